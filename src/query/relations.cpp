#include "query/relations.h"

#include "cluster/lake_record.h"
#include "cluster/view_record.h"
#include "common/database_name.h"
#include "common/view_database.h"
#include "planner/planner.h"
#include "planner/row_expression.h"

namespace gamay {

std::string_view ListedRelation::typeName() const {
  if (view != nullptr && view->materialization) return "MATERIALIZED VIEW";
  if (kind == Kind::kExternalTable) return "EXTERNAL";
  if (kind != Kind::kTable) return kind == Kind::kView ? "VIEW" : "LOGICAL";
  return halves.size() > 1 ? "HYBRID" : tableTypeName(halves.front()->definition->config.type);
}

std::optional<std::string_view> ListedColumn::roleName() const {
  constexpr std::array kNames = {"DIMENSION", "METRIC", "DATETIME"};
  if (field == nullptr) return std::nullopt;
  return kNames.at(static_cast<size_t>(field->role));
}

TableTotals totalsOf(const TableState& table) {
  TableTotals totals;
  for (const auto& [name, segment] : table.segments) {
    if (!table.isVisible(segment->record)) continue;
    ++totals.segment_count;
    if (!segment->record.file) continue;
    totals.sealed_row_count += segment->record.file->row_count;
    totals.size_bytes += segment->record.file->size_bytes;
  }
  return totals;
}

std::string_view dialectName(Dialect dialect) {
  constexpr std::array kNames = {"single-stage", "multi-stage", "standard"};
  return kNames.at(static_cast<size_t>(dialect));
}

std::vector<ListedRelation> listRelations(const ClusterState& state, const User& user) {
  using Kind = ListedRelation::Kind;
  std::map<std::string, ListedRelation> by_name;
  for (const auto& [name, table] : state.tables) {
    if (isInViewDatabase(name) || table->definition->lake) continue;
    ListedRelation& relation = by_name[table->definition->config.name];
    relation.schema = &table->definition->schema;
    relation.halves.push_back(table.get());
  }
  for (const auto& [key, logical] : state.logical_tables) {
    if (const SchemaState* schema = state.findSchema(logical->config.name)) {
      by_name[logical->config.name] = {.kind = Kind::kLogicalTable, .schema = &schema->schema};
    }
  }
  for (const auto& [key, source] : state.lake_sources) {
    if (source->record.is_catalog) continue;
    static const Schema kUnread;
    const TableState* table =
        state.findTable(nameWithType(source->record.name, TableType::kOffline));
    by_name[source->record.name] = {
        .kind = Kind::kExternalTable,
        .schema = table != nullptr ? &table->definition->schema : &kUnread};
  }
  for (const auto& [key, stored] : state.views) {
    by_name[stored->view.name] = {.kind = Kind::kView, .view = &stored->view};
  }
  std::vector<ListedRelation> relations;
  for (auto& [name, relation] : by_name) {
    relation.name = name;
    if (user.may(Action::kDescribe, name)) relations.push_back(std::move(relation));
  }
  return relations;
}

std::set<std::string> listDatabases(const ClusterState& state, const User& user) {
  std::set<std::string> databases = {std::string(kDefaultDatabase)};
  for (const ListedRelation& relation : listRelations(state, user)) {
    databases.emplace(databaseOf(relation.name));
  }
  return databases;
}

Result<std::vector<ListedColumn>> columnsOf(const ListedRelation& relation,
                                            const Catalog& catalog) {
  std::vector<ListedColumn> columns;
  if (relation.schema != nullptr) {
    for (const Field& field : relation.schema->fields) {
      columns.push_back({field.name, field.type, &field});
    }
    return columns;
  }
  GAMAY_ASSIGN_OR_RETURN(const PlannedQuery query,
                         planQuery("SELECT * FROM " + quoteIdentifier(relation.name), "",
                                   Dialect::kStandard, catalog));
  const Plan& plan = *query.plan;
  for (size_t i = 0; i < plan.column_names.size(); ++i) {
    columns.push_back({plan.column_names[i], plan.fragments.front().root.output_types[i]});
  }
  return columns;
}

}  // namespace gamay
