#include "cluster/lake_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "cluster/lake_record.h"
#include "cluster/view_record.h"
#include "common/database_name.h"
#include "sql/parser.h"
#include "table/association_config.h"

namespace gamay {
namespace {

// Routing knows a lake table by that name too, as it does any offline table.
std::string withoutOfflineSuffix(const std::string& name) {
  constexpr std::string_view kSuffix = "_OFFLINE";
  return name.substr(0,
                     name.size() - (absl::EndsWithIgnoreCase(name, kSuffix) ? kSuffix.size() : 0));
}

void addThroughViews(const ClusterState& state, std::vector<std::string> left, const User& user,
                     LakeNames& names) {
  std::set<const ViewState*> seen;
  while (!left.empty()) {
    const std::string name = std::move(left.back());
    left.pop_back();
    if (!user.may(Action::kRead, name)) continue;
    for (const std::string& spelling : {name, withoutOfflineSuffix(name)}) {
      if (findSourceOfTable(state, spelling) == nullptr) continue;
      names.insert(absl::AsciiStrToLower(spelling));
      break;
    }
    const ViewState* view = findView(state, name);
    if (view == nullptr || !seen.insert(view).second) continue;
    const Result<sql::Statement> statement =
        catchFailure([&] { return sql::parseStatement(view->view.sql); });
    if (!statement.ok()) continue;  // Planning says why.
    for (const sql::NamedTable& table : statement->tables_named)
      left.push_back(nameInDatabase(table.name, databaseOf(name)) + table.as_of);
  }
}

}  // namespace

void addLakeTables(const ClusterState& state, std::string_view table, const User& user,
                   LakeNames& names) {
  if (!state.lake_sources.empty()) addThroughViews(state, {std::string(table)}, user, names);
}

void addLakeTables(const ClusterState& state, const sql::Statement& statement,
                   std::string_view database, const User& user, LakeNames& names) {
  std::vector<std::string> tables;
  tables.reserve(statement.tables_named.size());
  for (const sql::NamedTable& table : statement.tables_named)
    tables.push_back(nameInDatabase(table.name, database) + table.as_of);
  addThroughViews(state, std::move(tables), user, names);
}

void addLakeDimensions(const ClusterState& state, const TableConfig& table, LakeNames& names) {
  for (const AssociationConfig& association : associationsOf(table))
    addLakeTables(state, association.table, *User::unrestricted(), names);
}

}  // namespace gamay
