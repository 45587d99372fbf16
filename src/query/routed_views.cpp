#include "query/routed_views.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "cluster/view_record.h"
#include "common/view_database.h"
#include "query/routing.h"
#include "query/user_catalog.h"

namespace gamay {
namespace {

std::vector<std::shared_ptr<const void>> definitionsIn(const ClusterState& state) {
  std::vector<std::shared_ptr<const void>> definitions;
  for (const auto& [name, table] : state.tables) {
    if (!isInViewDatabase(name)) definitions.push_back(table->definition);
  }
  for (const auto& [name, view] : state.views) definitions.push_back(view);
  for (const auto& [name, table] : state.logical_tables) definitions.push_back(table);
  return definitions;
}

std::vector<ColumnId> lookupColumnsOf(const TableConfig& config) {
  std::vector<ColumnId> columns;
  if (config.indexes.sorted_column)
    columns.push_back(columnIdFor(config.indexes.sorted_column->name));
  for (const IndexRequest& request : config.indexes.requests) {
    if (config.indexes.find("inverted", request.column.name) == &request)
      columns.push_back(columnIdFor(request.column.name));
  }
  return columns;
}

}  // namespace

// Cached plans keep it for long, so it must not keep a state's routes alive.
class RoutedViews::OfTable final : public TableViews {
 public:
  ViewCoverage coverageOf(size_t view, const ViewFacts& needed) const override {
    const std::shared_ptr<const RoutedView> known = routed[view].lock();
    return known ? known->coverage(needed) : ViewCoverage();
  }

  bool isOf(std::span<const Entry* const> entries) const {
    return std::ranges::equal(routed, entries, [](const auto& own, const Entry* entry) {
      return own.lock() == entry->routed;
    });
  }

  std::vector<std::weak_ptr<const RoutedView>> routed;
};

const CatalogView& RoutedViews::Entry::view() const { return stored->view; }

RoutedViews::RoutedViews(const ClusterState& state, const RoutingSnapshot& routing,
                         const RoutedViews& previous) {
  for (const auto& [key, stored] : state.views) {
    if (stored->view.materialization) entries_[key].stored = stored;
  }
  if (entries_.empty()) return;
  definitions_ = definitionsIn(state);
  const bool are_shapes_same = definitions_ == previous.definitions_;
  for (auto& [key, entry] : entries_) {
    const Entry* old = previous.find(key);
    if (are_shapes_same && old != nullptr) {
      entry.shape = old->shape;
      entry.status = old->status;
    } else {
      entry.status = catchFailure([&] {
        entry.shape =
            std::make_shared<const ViewShape>(shapeOf(entry.view(), UserCatalog(routing)));
      });
    }
    if (!entry.shape) continue;
    Result<RoutedView::Tables> tables = RoutedView::Tables::of(*entry.shape, routing);
    entry.status = tables.status();
    if (!tables.ok()) continue;
    const RoutedView* before = old != nullptr ? old->routed.get() : nullptr;
    const bool is_unchanged =
        before != nullptr && before->shape() == entry.shape && before->tables() == *tables;
    entry.routed = is_unchanged ? old->routed
                                : std::make_shared<const RoutedView>(entry.shape, *tables, before);
    by_signature_[entry.shape->signature] = entry.routed.get();
  }
  groupByTable(previous);
}

void RoutedViews::groupByTable(const RoutedViews& previous) {
  std::map<std::string, std::vector<const Entry*>> groups;
  for (const auto& [key, entry] : entries_) {
    if (entry.routed) groups[entry.shape->sources[0].table->name].push_back(&entry);
  }
  for (const auto& [table, entries] : groups) {
    const auto old = previous.by_table_.find(table);
    if (old != previous.by_table_.end() && old->second->isOf(entries)) {
      by_table_.insert(*old);
      continue;
    }
    const auto all = std::make_shared<OfTable>();
    all->lookup_columns =
        lookupColumnsOf(entries[0]->routed->tables().fact.route->definition().config);
    for (const Entry* entry : entries) {
      all->routed.emplace_back(entry->routed);
      TableViews::View& view = all->views.emplace_back(entry->view().name, entry->shape);
      if (const auto& storage = entry->routed->tables().storage)
        view.lookup_columns = lookupColumnsOf(storage->definition().config);
    }
    by_table_[table] = all;
  }
}

const RoutedViews::Entry* RoutedViews::find(std::string_view name) const {
  const auto found = entries_.find(absl::AsciiStrToLower(name));
  return found != entries_.end() ? &found->second : nullptr;
}

std::shared_ptr<const TableViews> RoutedViews::viewsOf(const std::string& fact_table) const {
  const auto found = by_table_.find(fact_table);
  return found != by_table_.end() ? found->second : nullptr;
}

const NamedRoute* RoutedViews::findRoute(std::string_view name) const {
  const std::optional<uint64_t> signature = RoutedView::signatureIn(name);
  const auto found = signature ? by_signature_.find(*signature) : by_signature_.end();
  return found != by_signature_.end() ? found->second->findRoute(name) : nullptr;
}

}  // namespace gamay
