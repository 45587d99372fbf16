// Which servers can answer for which rows of one table, in one state of the cluster.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "cluster/rpc.h"
#include "query/replica_choice.h"
#include "query/segment_pruner.h"
#include "query/time_boundary.h"

namespace gamay {

struct RoutedSegment {
  const SegmentState* state = nullptr;
  LotId lot = 0;
  uint32_t row_count = 0;
  bool is_moved = false;

  // In rows. Opening a segment costs about as much as scanning a few thousand.
  uint64_t work() const { return uint64_t{row_count} + 4096; }
};

// The sealed segments that queries read, of those whose names are from `first_name` up to the next
// block's. Routes share the blocks in which nothing has changed.
struct SegmentBlock {
  std::string first_name;
  std::vector<RoutedSegment> segments;
  SegmentPruner pruner;  // Over `segments`.

  // So that no later route need look at the segments again.
  std::map<LotId, uint64_t> work;
  std::map<int32_t, uint32_t> newest_sequences;  // By partition.
  std::vector<const SegmentState*> unserved;
  OfflineTimes times;  // Of those that were not moved.
  size_t moved_count = 0;
  std::set<std::string> swap_ids;  // Those that its segments name, hidden ones included.
  bool is_trimmed = false;         // It leaves out segments that a tail runs through.
};

// The end of a partition, which is asked for by its place in the stream. The answer is then the
// same whenever a server ends, seals or swaps those segments.
struct TailRoute {
  PartitionTail tail;
  SegmentChain segments;  // Those that it now runs through.
  std::vector<Replica> replicas;
};

// It divides the table's rows into lots, each of which a query gives whole to one server: some
// sealed segments that have the same replicas, or one tail. It never changes, so any thread may
// read it.
class TableRoute {
 public:
  static constexpr size_t kBlockSegmentsMax = 1024;

  // Costs in proportion to what has changed since `previous`, which may be nullptr.
  TableRoute(std::shared_ptr<const TableState> table, const TableRoute* previous);

  const TableState& state() const { return *table_; }
  const TableDefinition& definition() const { return *table_->definition; }

  // What Replica::server numbers. Some may have left.
  const std::vector<InstanceId>& servers() const { return servers_; }
  const std::vector<std::shared_ptr<const SegmentBlock>>& blocks() const { return blocks_; }
  const std::vector<TailRoute>& tails() const { return tails_; }
  size_t sealedCount() const { return sealed_count_; }
  // Those of them that a task moved from the real-time half.
  size_t movedCount() const { return moved_count_; }
  const OfflineTimes& times() const { return times_; }

  // By lot, the work of reading it all. Zero for a lot that is no longer in use.
  const std::vector<uint64_t>& work() const { return work_; }
  // Empty if nothing serves the lot.
  std::span<const Replica> replicasOf(LotId lot) const;
  // nullptr for a lot of sealed segments.
  const TailRoute* tailOf(LotId lot) const;

  // All the rows, for a server that is asked for them all. Listed once, when first wanted.
  std::shared_ptr<const ScanRoute> wholeScan() const;

 private:
  class Builder;

  struct SealedLot {
    std::vector<Replica> replicas;
    // Segments with the same replicas make a lot for each, so that all can work on a large query.
    size_t stripe = 0;

    friend auto operator<=>(const SealedLot&, const SealedLot&) = default;
  };

  std::shared_ptr<const TableState> table_;  // Keeps alive all the segments that are pointed to.
  // These two only grow from one route to the next, since shared blocks refer to them.
  std::vector<InstanceId> servers_;
  std::vector<SealedLot> sealed_lots_;
  std::vector<std::shared_ptr<const SegmentBlock>> blocks_;
  std::vector<TailRoute> tails_;  // By partition. Their lots follow the sealed ones.
  std::vector<uint64_t> work_;
  size_t sealed_count_ = 0;
  size_t moved_count_ = 0;
  OfflineTimes times_;

  mutable std::once_flag whole_scan_is_listed_;
  mutable std::shared_ptr<const ScanRoute> whole_scan_;
};

}  // namespace gamay
