#include "query/routing.h"

#include <absl/strings/ascii.h>

#include "cluster/dimension_version.h"
#include "cluster/view_record.h"
#include "common/check.h"
#include "common/view_database.h"
#include "lake/lake_read.h"
#include "planner/cost/table_statistics.h"
#include "planner/logical_tables.h"
#include "query/associated_columns.h"
#include "query/broker_tenants.h"
#include "query/logical_routes.h"
#include "query/routed_views.h"
#include "query/statistics_cache.h"
#include "table/star_tree_config.h"
#include "table/timestamp_index.h"

namespace gamay {
namespace {

// Copies the settings that decide what a search means, for those indexes that the column has.
void addSearchSettings(const TableDefinition& table, CatalogColumn& column) {
  const IndexConfig& indexes = table.config.indexes;
  if (const IndexRequest* text = indexes.find("text", column.name)) {
    column.text_options = text->settings;
  }
  if (const IndexRequest* vector = indexes.find("vector", column.name)) {
    column.vector_settings = vector->settings;
  }
}

bool splitsAStarTree(ColumnId column, const IndexConfig& indexes, const Schema& schema) {
  return std::ranges::any_of(resolveStarTrees(indexes, schema), [&](const StarTreeSpec& tree) {
    return std::ranges::count(tree.dimensions, column, &StarTreeSpec::Dimension::column) > 0;
  });
}

// As planner/timestamp_rewrite.h wants them listed. A star-tree that splits on the source serves
// dateTrunc() better, and could not serve the hidden column.
void addHiddenColumns(const IndexConfig& indexes, const Schema& schema, CatalogTable& catalog) {
  for (const ColumnReference& hidden : indexes.truncated_times) {
    const ColumnId id = columnIdFor(hidden.name);
    const std::optional<TruncatedTime> time = TruncatedTime::named(hidden.name);
    const std::optional<size_t> position = time ? schema.find(time->source) : std::nullopt;
    if (!time || !position || !checkTruncatedTime(hidden, schema).ok() ||
        std::ranges::count(catalog.columns, id, &CatalogColumn::id) > 0) {
      continue;
    }
    const CatalogColumn source = catalog.columns[*position];
    auto default_time = source.default_value.as<int64_t>();
    time->truncate({&default_time, 1});
    std::vector<Type> types = {TypeId::kTimestamp, TypeId::kTimestamp, TypeId::kLong};
    if (splitsAStarTree(source.id, indexes, schema) && !splitsAStarTree(id, indexes, schema)) {
      types.resize(1);
    }
    for (const Type type : types) {
      catalog.columns.push_back({.id = id,
                                 .name = hidden.name,
                                 .type = type,
                                 .default_value = Value::of(type, default_time),
                                 .exposes_nulls = source.exposes_nulls,
                                 .is_hidden = true});
    }
  }
}

void addHiddenColumns(const TableConfig& config, const Schema& schema, CatalogTable& catalog) {
  addHiddenColumns(config.indexes, schema, catalog);
  for (const auto& [tier, own] : config.tier_indexes) addHiddenColumns(own, schema, catalog);
}

CatalogColumn catalogColumnOf(const Field& field) {
  return {.id = columnIdFor(field.name),
          .name = field.name,
          .type = field.type,
          .default_value = field.default_value};
}

std::shared_ptr<CatalogTable> makeCatalogTable(std::string name, const TableDefinition& table) {
  auto catalog = std::make_shared<CatalogTable>(std::move(name));
  for (const Field& field : table.schema.fields) {
    CatalogColumn& column = catalog->columns.emplace_back(catalogColumnOf(field));
    column.exposes_nulls = exposesNulls(table.schema, table.config, field);
    column.is_hidden = table.lake && table.lake->schema->find(column.id)->isNested();
    addSearchSettings(table, column);
  }
  addHiddenColumns(table.config, table.schema, *catalog);
  catalog->stores_sets = storesSets(table.config.indexes);
  return catalog;
}

// Unlike the rest of a table's entry, its version depends on its segments.
std::shared_ptr<const CatalogTable> withLookups(CatalogTable catalog, const TableState& table) {
  catalog.lookup_key = table.definition->schema.primary_key;
  catalog.lookup_version = dimensionVersionOf(table);
  return std::make_shared<const CatalogTable>(std::move(catalog));
}

Status checkTenant(const TableDefinition& table, const NodeRecord* broker) {
  const std::string_view tenant = table.config.broker_tenant;
  if (broker == nullptr || isBrokerOf(*broker, tenant)) return {};
  return makeError(ErrorCode::kNotFound,
                   "{} does not serve {}, which is for brokers tagged {}{}: the controller lists "
                   "those at /v2/brokers/tables/{}",
                   broker->id, table.name, tenant, kBrokerTagSuffix, table.name);
}

}  // namespace

RoutingSnapshot::RoutingSnapshot(const ClusterState& state, const RoutingSnapshot& previous,
                                 const NodeRecord* broker)
    : statistics_(previous.statistics_) {
  for (const auto& [name, table] : state.tables) addNameWithType(table, previous, broker);
  for (const auto& [name, table] : state.tables) addBareName(table->definition->config, previous);
  for (auto& [name, entry] : entries_) {
    if (!entry.definition->config.is_dimension_table) continue;
    entry.catalog = withLookups(*entry.catalog, *state.findTable(entry.definition->name));
  }
  for (const auto& [key, logical] : state.logical_tables) {
    // The controller keeps a logical table's schema and tables for as long as it.
    const LogicalTableConfig& config = logical->config;
    const auto exists = [&](const std::string& table) { return state.findTable(table) != nullptr; };
    const SchemaState* schema = state.findSchema(config.name);
    if (schema != nullptr && std::ranges::all_of(config.tables, exists)) {
      addLogicalTable(config, schema->schema);
    }
  }
  views_ = state.views;
  addShortcuts(state, previous);
  for (const auto& [id, node] : state.nodes) {
    if (!node->record.is_enabled) disabled_.insert(id);
  }
}

void RoutingSnapshot::addNameWithType(const std::shared_ptr<const TableState>& table,
                                      const RoutingSnapshot& previous, const NodeRecord* broker) {
  const TableDefinition& definition = *table->definition;
  const Entry* old = previous.findEntry(definition.name);
  Entry& entry = entries_[absl::AsciiStrToLower(definition.name)];
  entry.definition = table->definition;
  entry.catalog = old != nullptr && old->definition == table->definition
                      ? old->catalog
                      : makeCatalogTable(definition.name, definition);
  entry.named.status = checkTenant(definition, broker);
  if (!entry.named.status.ok()) return;
  const TableRoute* old_route = old == nullptr ? nullptr : old->named.route.get();
  entry.named.route = old_route != nullptr && &old_route->state() == table.get()
                          ? old->named.route
                          : std::make_shared<const TableRoute>(table, old_route);
}

void RoutingSnapshot::addBareName(const TableConfig& table, const RoutingSnapshot& previous) {
  // Names ignore case here, so "a_OFFLINE" could also find a table that is called "a_offline".
  const auto find_half = [&](TableType type) {
    const Entry* half = findEntry(nameWithType(table.name, type));
    return half != nullptr && half->definition->config.name == table.name ? half : nullptr;
  };
  const Entry* offline = find_half(TableType::kOffline);
  const bool is_hybrid = offline != nullptr && find_half(TableType::kRealtime) != nullptr;
  if (is_hybrid && table.type == TableType::kOffline) return;

  const Entry& own = *findEntry(table.nameWithType());
  Entry& entry = entries_[absl::AsciiStrToLower(table.name)];
  if (is_hybrid) {
    entry = joinHalves(*offline, own);
    return;
  }
  const Entry* old = previous.findEntry(table.name);
  const bool is_unchanged = old != nullptr && old->definition == own.definition && !old->is_hybrid;
  entry = {own.definition,
           is_unchanged ? old->catalog : makeCatalogTable(table.name, *own.definition), own.named};
}

RoutingSnapshot::Entry RoutingSnapshot::joinHalves(const Entry& offline, const Entry& realtime) {
  const TableDefinition& stream = *realtime.definition;
  // One plan reads both halves, so it sees a column's nulls if either's settings expose them.
  const std::shared_ptr<CatalogTable> catalog = makeCatalogTable(stream.config.name, stream);
  catalog->columns.resize(stream.schema.fields.size());  // The hidden ones follow their sources.
  for (size_t i = 0; i < catalog->columns.size(); ++i) {
    catalog->columns[i].exposes_nulls |=
        exposesNulls(stream.schema, offline.definition->config, stream.schema.fields[i]);
    addSearchSettings(*offline.definition, catalog->columns[i]);
    addSearchSettings(stream, catalog->columns[i]);  // Where both have some, these count.
  }
  addHiddenColumns(stream.config, stream.schema, *catalog);
  addHiddenColumns(offline.definition->config, stream.schema, *catalog);
  Entry entry{realtime.definition, catalog, realtime.named, /*is_hybrid=*/true};
  if (!offline.named.status.ok()) entry.named.status = offline.named.status;
  if (!entry.named.status.ok()) return entry;

  const Result<std::optional<TimeBoundary>> boundary =
      TimeBoundary::between(*offline.definition, offline.named.route->times(), stream);
  if (!boundary.ok()) {
    entry.named.status = boundary.status();
  } else if (boundary->has_value() || offline.named.route->movedCount() > 0) {
    entry.named.offline = std::make_shared<const OfflineHalf>(offline.named.route, *boundary);
  }
  return entry;
}

void RoutingSnapshot::addLogicalTable(const LogicalTableConfig& config, const Schema& schema) {
  const auto catalog = std::make_shared<CatalogTable>(config.name);
  for (const Field& field : schema.fields) {
    CatalogColumn& column = catalog->columns.emplace_back(catalogColumnOf(field));
    for (const std::string& name : {config.offline_reference, config.realtime_reference}) {
      if (name.empty()) continue;
      const TableDefinition& reference = *findEntry(name)->definition;
      column.exposes_nulls |= exposesNulls(schema, reference.config, field);
      addSearchSettings(reference, column);
    }
  }
  const auto parts = std::make_shared<LogicalTableParts>();
  for (LogicalPart& part : partsOf(config, *this)) {
    Entry entry = *findEntry(part.table);
    if (!part.label.empty()) {
      const auto renamed = std::make_shared<CatalogTable>(*entry.catalog);
      renamed->name = fmt::format("{}:{}", part.label, part.table);
      entry.catalog = renamed;
      entry.named = std::move(part.named);
      entries_[absl::AsciiStrToLower(renamed->name)] = entry;
    }
    parts->tables.push_back(entry.catalog);
  }
  catalog->parts = parts;
  logical_tables_[absl::AsciiStrToLower(config.name)] = catalog;
}

// A cached plan is kept while its tables are the same objects, so those change no more than they
// must.
void RoutingSnapshot::addShortcuts(const ClusterState& state, const RoutingSnapshot& previous) {
  materialized_ = std::make_shared<const RoutedViews>(state, *this, previous.materializedViews());
  for (auto& [name, entry] : entries_) {
    const Entry* old = previous.findEntry(name);
    const CatalogTable* before = old != nullptr ? old->with_shortcuts.get() : nullptr;
    auto views = materialized_->viewsOf(entry.catalog->name);
    auto associated = associatedColumnsOf(state, entry.named,
                                          before != nullptr ? before->associated_columns : nullptr);
    if (!views && !associated) continue;
    if (before != nullptr && old->catalog == entry.catalog && before->views == views &&
        before->associated_columns == associated) {
      entry.with_shortcuts = old->with_shortcuts;
      continue;
    }
    const auto table = std::make_shared<CatalogTable>(*entry.catalog);
    table->views = std::move(views);
    table->associated_columns = std::move(associated);
    entry.with_shortcuts = table;
  }
}

const RoutedViews& RoutingSnapshot::materializedViews() const {
  static const RoutedViews kNone;
  return materialized_ ? *materialized_ : kNone;
}

const RoutingSnapshot::Entry* RoutingSnapshot::findEntry(std::string_view name) const {
  const auto found = entries_.find(absl::AsciiStrToLower(name));
  return found == entries_.end() ? nullptr : &found->second;
}

std::shared_ptr<const CatalogTable> RoutingSnapshot::findTable(std::string_view name) const {
  const Entry* entry = findEntry(name);
  if (entry == nullptr) return findPlainTable(name);
  return entry->with_shortcuts ? entry->with_shortcuts : entry->catalog;
}

std::shared_ptr<const CatalogTable> RoutingSnapshot::findPlainTable(std::string_view name) const {
  if (const Entry* entry = findEntry(name)) return entry->catalog;
  const auto logical = logical_tables_.find(absl::AsciiStrToLower(name));
  return logical == logical_tables_.end() ? nullptr : logical->second;
}

std::optional<CatalogView> RoutingSnapshot::findView(std::string_view name) const {
  const auto found = views_.find(absl::AsciiStrToLower(name));
  return found == views_.end() ? std::nullopt : std::optional(found->second->view);
}

std::vector<std::string> RoutingSnapshot::tableNames() const {
  std::vector<std::string> names;
  for (const auto& [key, entry] : entries_) {
    const std::string& bare = entry.definition->config.name;
    if (entry.catalog->name == bare && !isInViewDatabase(bare)) names.push_back(bare);
  }
  for (const auto& [key, logical] : logical_tables_) names.push_back(logical->name);
  for (const auto& [key, stored] : views_) names.push_back(stored->view.name);
  return names;
}

std::shared_ptr<const TableStatistics> RoutingSnapshot::statisticsOf(std::string_view table) const {
  const Entry* entry = findEntry(table);
  const NamedRoute* named = entry != nullptr ? &entry->named : materializedViews().findRoute(table);
  if (named == nullptr || statistics_ == nullptr) return nullptr;
  if (!named->choice) return statistics_->find(*this, *named);
  if (named->choice->keeps)
    return std::make_shared<const TableStatistics>(named->choice->row_count);
  const std::shared_ptr<const TableStatistics> whole = statistics_->find(*this, *named);
  return whole ? TableStatistics::withoutRows(whole, named->choice->row_count) : nullptr;
}

const NamedRoute& RoutingSnapshot::routeOf(std::string_view name) const {
  const Entry* entry = findEntry(name);
  const NamedRoute* named = entry != nullptr ? &entry->named : materializedViews().findRoute(name);
  GAMAY_CHECK(named != nullptr);
  return *named;
}

const std::string& RoutingSnapshot::bareNameOf(std::string_view name) const {
  const Entry* entry = findEntry(name);
  return (entry != nullptr ? *entry->definition : routeOf(name).route->definition()).config.name;
}

}  // namespace gamay
