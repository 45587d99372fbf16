#include "query/table_layout.h"

#include <algorithm>
#include <numeric>

#include "query/table_partitions.h"

namespace gamay {
namespace {

struct TablePieces {
  const TableRoute* route = nullptr;  // nullptr if it has no route, or two.
  std::vector<Piece> pieces;
  uint64_t work = 0;
  bool has_tails = false;
};

// Rows that are unavailable have no say: the query prunes them, skips them or fails.
void addPieces(const TableRoute& route, ReplicaMap& replicas, TablePieces& table) {
  table.has_tails |= !route.tails().empty();
  for (LotId lot = 0; lot < route.work().size(); ++lot) {
    const uint64_t work = route.work()[lot];
    if (work == 0 || replicas.replicasOf(route, lot).empty()) continue;
    table.pieces.push_back({work, replicas.replicasOf(route, lot)});
    table.work += work;
  }
}

TablePieces piecesOf(const NamedRoute& named, ReplicaMap& replicas) {
  TablePieces table;
  if (!named.status.ok()) return table;
  addPieces(*named.route, replicas, table);
  if (named.offline == nullptr) {
    table.route = named.route.get();
  } else {
    addPieces(*named.offline->route, replicas, table);
  }
  return table;
}

std::vector<Replica> workersFor(std::span<const TablePieces> tables, const ReplicaMap& replicas) {
  std::vector<Piece> pieces;
  for (const TablePieces& table : tables)
    std::ranges::copy(table.pieces, std::back_inserter(pieces));
  std::vector<Replica> workers;
  for (const uint32_t server : replicas.place(pieces)) {
    if (std::ranges::count(workers, server, &Replica::server) == 0) workers.push_back({server});
  }
  return workers;
}

// Replicas of a tail are not at one offset, so each worker would see another table.
bool isWholeOnAll(const TablePieces& table, std::span<const Replica> workers) {
  std::optional<Piece> all = mergePieces(table.pieces);
  if (all) all->keepOnly(workers);
  return !table.has_tails && (!all || all->replicas.size() == workers.size());
}

// The largest tables go first, since they gain most by staying where they are.
void findPartitioned(std::span<const TablePieces> tables, std::span<const Replica> workers,
                     ReplicaMap& replicas, TableLayout& layout) {
  std::vector<size_t> order(tables.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return tables[i].work; });
  std::map<std::string, PartitionPieces> by_partitioning;
  for (const size_t i : order) {
    const TableRoute* route = tables[i].route;
    const auto partitioning = route != nullptr ? partitioningOf(*route) : std::nullopt;
    if (!partitioning) continue;
    PartitionPieces together = by_partitioning[partitioning->description];
    for (const auto& block : route->blocks()) {
      addPartitions(*route, *partitioning->column, block->segments, replicas, together);
    }
    for (auto& [partition, piece] : together) piece.keepOnly(workers);
    const auto is_apart = [](const auto& partition) { return partition.second.replicas.empty(); };
    if (std::ranges::any_of(together, is_apart)) continue;
    by_partitioning[partitioning->description] = std::move(together);
    layout.tables[i].partition_column = partitioning->column->column.name;
    layout.tables[i].partitioning = partitioning->description;
  }
}

}  // namespace

TableLayout findLayout(const RoutingSnapshot& routing, std::span<const std::string> tables,
                       ReplicaMap& replicas) {
  std::vector<TablePieces> pieces;
  for (const std::string& name : tables)
    pieces.push_back(piecesOf(routing.routeOf(name), replicas));
  const std::vector<Replica> workers = workersFor(pieces, replicas);
  TableLayout layout{.worker_count = static_cast<uint32_t>(std::max<size_t>(workers.size(), 1))};
  for (const TablePieces& table : pieces) {
    layout.tables.push_back(
        {.is_on_every_worker = layout.worker_count == 1 || isWholeOnAll(table, workers)});
  }
  if (layout.worker_count > 1) findPartitioned(pieces, workers, replicas, layout);
  return layout;
}

}  // namespace gamay
