// A statement is parsed and, if it is a query, planned and run.
#include "fuzz/fuzz_target.h"
#include "fuzz/sample_table.h"
#include "sql/parser.h"
#include "support/random_rows.h"
#include "unit/server/test_cluster.h"

namespace gamay::fuzz {
namespace {

constexpr std::array kDialects = {"", "useMultistageEngine=true", "enableNullHandling=true",
                                  "dialect=standard"};

void parse(std::string_view input) {
  const std::string_view dialect = kDialects[takeChoice(input, kDialects.size())];
  // Any other statement could make the next input's outcome depend on this one.
  if (sql::kindOfStatement(input) != sql::StatementKind::kQuery) {
    sql::parseStatement(input);
    return;
  }
  const QueryResult result =
      sampleCluster().query(input, fmt::format("timeoutMs=5000;{}", dialect));
  failIfError(result.status);
  for (const Batch& batch : result.batches) describeRows(batch);
}

std::vector<std::string> seeds() {
  std::vector<std::string> seeds;
  for (const std::string_view statement : {
           "SELECT * FROM t WHERE i IN (1, 2) AND s LIKE 'w%' ORDER BY d DESC LIMIT 3 OFFSET 1",
           "SELECT s, SUM(l) FILTER (WHERE b) FROM t GROUP BY ROLLUP (s) HAVING MAX(f) > 1",
           "WITH c AS (SELECT i FROM t) SELECT l FROM t LEFT JOIN c USING (i) EXCEPT SELECT 1",
           "SELECT SUM(d) OVER (PARTITION BY s ORDER BY ts ROWS 1 PRECEDING) FROM t",
           "EXPLAIN PLAN FOR SELECT CAST(big AS DOUBLE), ts + INTERVAL '1' DAY FROM t",
           "CREATE TABLE u (a LONG, b STRING) CLUSTER BY HASH (a) WITH (replication = 1)",
           "CREATE EXTERNAL TABLE e USING iceberg LOCATION '/lake/e'",
           "CREATE INDEX by_a ON e (a) USING bloom",
           "CREATE MATERIALIZED VIEW v AS SELECT s, COUNT(*) FROM t GROUP BY s",
           "INSERT INTO u SELECT l, s FROM t",
           "SHOW TABLES",
       })
    seeds.push_back(withChoice(kDialects.size() - 1, statement));
  return seeds;
}

}  // namespace

const FuzzTarget kSql{"sql", parse, seeds};

}  // namespace gamay::fuzz
