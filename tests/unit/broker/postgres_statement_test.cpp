#include <gtest/gtest.h>

#include "broker/postgres/statement.h"

namespace gamay::pg {
namespace {

Pieces piecesOf(std::string_view sql) { return splitStatements(sql).at(0); }

TEST(PostgresStatementTest, GamaysOwnShowsNameNoSetting) {
  for (const char* sql : {"SHOW TABLES", "SHOW DATABASES", "SHOW CREATE TABLE t",
                          "SHOW MATERIALIZED VIEWS", "show catalogs", "SHOW INDEXES FROM t"}) {
    EXPECT_EQ(shownSetting(piecesOf(sql)), std::nullopt) << sql;
  }
  EXPECT_EQ(shownSetting(piecesOf("SHOW search_path")), "search_path");
  EXPECT_EQ(shownSetting(piecesOf("SHOW TIME ZONE")), "TimeZone");
}

TEST(PostgresStatementTest, ATagNamesWhatWasDefined) {
  const auto tag_of = [](std::string_view sql) { return definitionTag(piecesOf(sql)); };
  EXPECT_EQ(tag_of("drop index i on t"), "DROP INDEX");
  EXPECT_EQ(tag_of("CREATE EXTERNAL TABLE t USING parquet LOCATION '/t'"), "CREATE TABLE");
  EXPECT_EQ(tag_of("CREATE OR REPLACE CATALOG c USING hive URI 'u'"), "CREATE CATALOG");
  EXPECT_EQ(tag_of("CREATE OR REPLACE VIEW v AS SELECT 1"), "CREATE VIEW");
  EXPECT_EQ(tag_of("DROP VIEW external"), "DROP VIEW");
  EXPECT_EQ(tag_of("REFRESH MATERIALIZED VIEW v"), "REFRESH MATERIALIZED VIEW");
}

}  // namespace
}  // namespace gamay::pg
