// The routes of all tables, worked out once for each state of the cluster.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "planner/catalog.h"
#include "query/named_route.h"

namespace gamay {

class RoutedViews;
class StatisticsCache;
struct LogicalTableConfig;

// It never changes, so a query is planned and routed by one moment's metadata.
class RoutingSnapshot final : public Catalog {
 public:
  RoutingSnapshot() = default;
  // Of no table. The snapshots that follow from it share `statistics`, which must outlive them.
  explicit RoutingSnapshot(StatisticsCache& statistics) : statistics_(&statistics) {}
  // Takes from `previous` what has not changed. Routes the tables of the broker's tenants or,
  // without a broker, all.
  RoutingSnapshot(const ClusterState& state, const RoutingSnapshot& previous,
                  const NodeRecord* broker = nullptr);

  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override;
  std::vector<std::string> tableNames() const override;
  std::shared_ptr<const TableStatistics> statisticsOf(std::string_view table) const override;
  std::optional<CatalogView> findView(std::string_view name) const override;

  // Without its materialized views and associated columns.
  std::shared_ptr<const CatalogTable> findPlainTable(std::string_view name) const;
  const RoutedViews& materializedViews() const;

  // `name` is that of a physical table that findTable() gave, or of a part of a logical one, or
  // one of a ViewCoverage.
  const NamedRoute& routeOf(std::string_view name) const;
  const std::string& bareNameOf(std::string_view name) const;
  bool isDisabled(const InstanceId& server) const { return disabled_.contains(server); }

 private:
  struct Entry {
    std::shared_ptr<const TableDefinition> definition;
    std::shared_ptr<const CatalogTable> catalog;
    NamedRoute named;
    bool is_hybrid = false;
    std::shared_ptr<const CatalogTable> with_shortcuts;  // Null if it has none.
  };

  const Entry* findEntry(std::string_view name) const;
  void addNameWithType(const std::shared_ptr<const TableState>& table,
                       const RoutingSnapshot& previous, const NodeRecord* broker);
  void addBareName(const TableConfig& table, const RoutingSnapshot& previous);
  static Entry joinHalves(const Entry& offline, const Entry& realtime);
  void addLogicalTable(const LogicalTableConfig& config, const Schema& schema);
  void addShortcuts(const ClusterState& state, const RoutingSnapshot& previous);

  StatisticsCache* statistics_ = nullptr;
  // By name in lower case, both with the type and without. A slice is "logical:physical".
  std::map<std::string, Entry, std::less<>> entries_;
  SharedByName<CatalogTable> logical_tables_;  // These two by name in lower case as well.
  SharedByName<ViewState> views_;
  std::shared_ptr<const RoutedViews> materialized_;
  std::set<InstanceId> disabled_;
};

}  // namespace gamay
