// What the planner may assume of where a query's tables lie.
#pragma once

#include <span>
#include <string>

#include "planner/catalog.h"
#include "query/replica_map.h"

namespace gamay {

// chooseWorkers() can route any plan that is made for it, given the same `replicas`.
TableLayout findLayout(const RoutingSnapshot& routing, std::span<const std::string> tables,
                       ReplicaMap& replicas);

// A snapshot's tables, with their layout. Its arguments must outlive it.
class CatalogWithLayout final : public Catalog {
 public:
  // Without `replicas`, the layout promises nothing, and so holds wherever the rows are.
  CatalogWithLayout(const RoutingSnapshot& routing, ReplicaMap* replicas, bool has_shortcuts = true,
                    const ObservedRows* observed = nullptr)
      : routing_(routing),
        replicas_(replicas),
        has_shortcuts_(has_shortcuts),
        observed_(observed) {}

  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    return has_shortcuts_ ? routing_.findTable(name) : routing_.findPlainTable(name);
  }
  std::vector<std::string> tableNames() const override { return routing_.tableNames(); }
  std::optional<CatalogView> findView(std::string_view name) const override {
    return routing_.findView(name);
  }
  std::shared_ptr<const TableStatistics> statisticsOf(std::string_view table) const override {
    return routing_.statisticsOf(table);
  }
  TableLayout layoutOf(std::span<const std::string> tables) const override {
    return replicas_ != nullptr ? findLayout(routing_, tables, *replicas_)
                                : TableLayout{.worker_count = 2};
  }
  const ObservedRows* observedRows() const override { return observed_; }

 private:
  const RoutingSnapshot& routing_;
  ReplicaMap* const replicas_;
  const bool has_shortcuts_;
  const ObservedRows* const observed_;
};

}  // namespace gamay
