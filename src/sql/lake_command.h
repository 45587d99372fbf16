// The statements about external tables, catalogs and their indexes, and those that copy rows.
#pragma once

#include <string>
#include <vector>

#include "sql/table_command.h"

namespace gamay::sql {

struct LakeCommand {
  enum class Kind : uint8_t {
    kCreateTable,
    kCreateCatalog,
    kDropCatalog,
    kShowCatalogs,
    kCreateIndex,
    kDropIndex,
    kShowIndexes,
    kInsert,
    kCopy,
  };

  Kind kind = Kind::kShowCatalogs;
  std::string name;          // Of the table or the catalog.
  bool replaces = false;     // OR REPLACE
  bool is_optional = false;  // IF NOT EXISTS, IF EXISTS
  std::string index;
  std::string index_kind;
  std::vector<std::string> columns;     // The index's one, or those that INSERT lists.
  std::vector<ConfigSetting> settings;  // With USING as "using", and the location as "uri".
  std::string query;                    // The text of the one that gives the rows.
  std::string target;                   // Of COPY.
};

bool atLakeCommand(const TokenStream& tokens);
LakeCommand parseLakeCommand(TokenStream& tokens);

}  // namespace gamay::sql
