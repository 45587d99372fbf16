// All the materialized views, in one state of the cluster.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "query/routed_view.h"

namespace gamay {

// It never changes, so any thread may read it.
class RoutedViews {
 public:
  struct Entry {
    std::shared_ptr<const ViewState> stored;
    Status status;                             // Why it cannot be kept, as its tables now are.
    std::shared_ptr<const ViewShape> shape;    // Null if its query is at fault.
    std::shared_ptr<const RoutedView> routed;  // Null after any fault.

    const CatalogView& view() const;
  };

  RoutedViews() = default;
  // `routing` must have its tables and views, and is not kept. It takes from `previous` what has
  // not changed.
  RoutedViews(const ClusterState& state, const RoutingSnapshot& routing,
              const RoutedViews& previous);

  // By name in lower case.
  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }
  const Entry* find(std::string_view name) const;

  // For CatalogTable::views. It gives no coverage once this is gone.
  std::shared_ptr<const TableViews> viewsOf(const std::string& fact_table) const;
  // As RoutedView's.
  const NamedRoute* findRoute(std::string_view name) const;

 private:
  class OfTable;

  void groupByTable(const RoutedViews& previous);

  std::map<std::string, Entry, std::less<>> entries_;
  std::map<uint64_t, const RoutedView*> by_signature_;
  std::map<std::string, std::shared_ptr<const OfTable>> by_table_;
  std::vector<std::shared_ptr<const void>> definitions_;  // All on which a shape may depend.
};

}  // namespace gamay
