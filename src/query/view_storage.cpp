#include "query/view_storage.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "common/value_text.h"
#include "index/index_type.h"
#include "planner/view_command.h"
#include "query/relations.h"
#include "query/routed_view.h"
#include "query/routing.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

// None of these can change which rows the table has, or what they hold.
constexpr auto kAllowedSettings = std::to_array<std::string_view>(
    {"/fieldConfigList", "/segmentsConfig/replication", "/tableIndexConfig/bloomFilterColumns",
     "/tableIndexConfig/invertedIndexColumns", "/tableIndexConfig/jsonIndexColumns",
     "/tableIndexConfig/rangeIndexColumns", "/tableIndexConfig/sortedColumn", "/tenants/server"});

void checkSettings(const Json& settings) {
  const Json leaves = settings.flatten();
  for (const auto& [path, value] : leaves.items()) {
    const auto allows = [&](std::string_view allowed) {
      return (path + '/').starts_with(std::string(allowed) + '/');
    };
    if (path.empty() || std::ranges::any_of(kAllowedSettings, allows)) continue;
    fail(ErrorCode::kSqlValidation, "a materialized view has no setting {}; it has {}",
         quoteForMessage(path), fmt::to_string(fmt::join(kAllowedSettings, ", ")));
  }
}

Json fieldOf(const ViewShape::StoredColumn& column) {
  const Type element = column.type.element();
  if (element == TypeId::kUnknown) {
    fail(ErrorCode::kSqlValidation,
         "the view cannot be materialized, since {} has no type: add a CAST", column.name);
  }
  Json field = {{"name", column.name}, {"dataType", Type(element.id).name()}};
  if (element.id == TypeId::kDecimal)
    field.update({{"dataType", "DECIMAL"}, {"scale", element.scale}});
  if (column.type.is_array) field["singleValueField"] = false;
  return field;
}

Json indexesOf(const ViewShape& shape, const IndexConfig& fact) {
  Json indexes = Json::object();
  for (size_t i = 0; i < shape.stored.size(); ++i) {
    const std::string& name = shape.stored[i].name;
    if (i >= shape.keys.size()) {
      indexes["noDictionaryColumns"].push_back(name);
    } else if (const Expr& key = shape.keys[i];
               key.kind == ExprKind::kColumn && shape.columns[key.index].source == 0) {
      const CatalogColumn& source = shape.describe(key.index);
      if (fact.sorted_column && columnIdFor(fact.sorted_column->name) == source.id)
        indexes["sortedColumn"] = {name};
      if (fact.find("inverted", source.name) != nullptr)
        indexes["invertedIndexColumns"].push_back(name);
    }
  }
  return indexes;
}

uint64_t weightOf(const CatalogTable& table, const RoutingSnapshot& routing) {
  if (table.rows) return 0;
  const NamedRoute& named = routing.routeOf(table.name);
  failIfError(named.status);
  if (named.route->definition().config.stream) return UINT64_MAX;
  return totalsOf(named.route->state()).sealed_row_count;
}

}  // namespace

ViewStorage storageOf(const CatalogView& view, const ViewShape& shape, const TableConfig& fact) {
  const std::string name = storageNameOf(shape);
  Json schema = {{"schemaName", name}, {"enableColumnBasedNullHandling", true}};
  for (const ViewShape::StoredColumn& column : shape.stored)
    schema["dimensionFieldSpecs"].push_back(fieldOf(column));

  Json config = {{"tableName", name},
                 {"tableType", "OFFLINE"},
                 {"tenants", Json::parse(fact.json).value("tenants", Json::object())},
                 {"tableIndexConfig", indexesOf(shape, fact.indexes)},
                 {"segmentsConfig",
                  {{"replication", fact.replication},
                   {"deletedSegmentsRetentionPeriod", "0s"},
                   {"replacedSegmentsRetentionPeriod", "1m"}}}};
  config["tenants"].erase("tagOverrideConfig");
  const Json settings = Json::parse(view.materialization.value().config_json);
  checkSettings(settings);
  config.merge_patch(settings);

  ViewStorage storage{valueOrFail(parseSchema(schema.dump())),
                      valueOrFail(parseTableConfig(config.dump(), indexSyntaxes()))};
  failIfError(checkTableAgainstSchema(storage.config, storage.schema));
  return storage;
}

ViewShape materialize(CatalogView& view, const Catalog& catalog, const RoutingSnapshot& routing) {
  const CatalogWithView with_view(catalog, view);
  Materialization& materialization = view.materialization.value();
  materialization.id = randomId();
  materialization.fact_table = chooseFactTable(
      view, with_view, [&](const CatalogTable& table) { return weightOf(table, routing); });
  ViewShape shape = shapeOf(view, with_view);
  const RoutedView::Tables tables = valueOrFail(RoutedView::Tables::of(shape, routing));
  const Status stored =
      catchFailure([&] { storageOf(view, shape, tables.fact.route->definition().config); });
  if (!stored.ok()) fail(ErrorCode::kSqlValidation, "{}", stored.message());
  return shape;
}

}  // namespace gamay
