#include "server/row_pinner.h"

#include <unordered_map>

#include "cluster/cluster_view.h"
#include "cluster/computed_columns.h"
#include "cluster/lake_segments.h"
#include "planner/plan_walk.h"
#include "server/covered_segments.h"
#include "server/table_host.h"
#include "server/virtual_segment.h"

namespace gamay {
namespace {

using Reads = std::vector<const TableRead*>;

Result<PinnedRows> pinRoute(TableHost& host, const ScanRoute& route,
                            const std::optional<StreamExtent>& must_reach, bool skips_upsert) {
  if (must_reach && host.stream() != nullptr) {
    GAMAY_RETURN_IF_ERROR(host.stream()->checkReached(route.tails, *must_reach));
  }
  return host.served().pin(route, must_reach, skips_upsert);
}

// Pruning may leave the scans of a table different sealed segments, but it prunes no tail.
std::vector<Reads> groupBySnapshot(std::span<const TableRead> reads) {
  std::vector<Reads> groups;
  for (const TableRead& read : reads) {
    if (read.route->lake) continue;
    const auto same = std::ranges::find_if(groups, [&](const Reads& group) {
      const ScanRoute& other = *group.front()->route;
      return other.table == read.route->table &&
             std::ranges::equal(other.tails, read.route->tails, {}, &PartitionTail::partition,
                                &PartitionTail::partition);
    });
    (same == groups.end() ? groups.emplace_back() : *same).push_back(&read);
  }
  return groups;
}

// All the rows that some reads ask for.
class JointRoute {
 public:
  explicit JointRoute(const Reads& reads)
      : route_{.table = reads.front()->route->table, .tails = reads.front()->route->tails} {
    for (const TableRead* read : reads) {
      for (const std::string& name : read->route->sealed_segments) {
        if (places_.emplace(name, places_.size()).second) route_.sealed_segments.push_back(name);
      }
    }
  }

  const ScanRoute& route() const { return route_; }

  PinnedRows partFor(const TableRead& read, const PinnedRows& all) const {
    PinnedRows part{.counters = all.counters};
    const auto take = [&](size_t place) {
      part.segments.push_back(all.segments[place]);
      part.names.push_back(all.names[place]);
    };
    for (const std::string& name : read.route->sealed_segments) take(places_.at(name));
    for (size_t place = places_.size(); place < all.segments.size(); ++place) take(place);
    part.sealed_count = part.segments.size() - (all.segments.size() - all.sealed_count);
    part.counters.segments_queried = part.segments.size();
    return part;
  }

 private:
  ScanRoute route_;
  std::unordered_map<std::string_view, size_t> places_;
};

Status checkReliedOn(const TableRead& read, const PinnedRows& rows) {
  for (size_t i = 0; i < read.checksums.size(); ++i) {
    const auto* sealed = dynamic_cast<const SealedSegment*>(rows.segments[i].segment.get());
    if (sealed == nullptr || sealed->info().checksum != read.checksums[i]) {
      return makeError(ErrorCode::kConflict, "segment {} is being replaced", rows.names[i]);
    }
    if (!read.column_without_nulls) continue;
    const Column* column = sealed->findColumn(*read.column_without_nulls);  // None, if remote.
    if (column == nullptr || column->mayHaveNulls()) {
      return makeError(ErrorCode::kConflict, "segment {} has null partition keys", rows.names[i]);
    }
  }
  return {};
}

}  // namespace

Result<PinnedRows> RowPinner::pin(const FragmentRequest& request) const {
  GAMAY_RETURN_IF_ERROR(refusal_());
  const ScanRoute& route = *request.route;
  const PlanNode& root = request.plan->fragments[request.fragment].root;
  if (route.lake) return pinLake(route, root);
  GAMAY_ASSIGN_OR_RETURN(const auto host, find_host_(route.table));
  GAMAY_ASSIGN_OR_RETURN(PinnedRows rows,
                         pinRoute(*host, route, request.must_reach, request.skips_upsert));
  GAMAY_RETURN_IF_ERROR(leaveOutCovered(route.covered, rows));
  GAMAY_RETURN_IF_ERROR(addColumns(*host, route.table, root, rows));
  return rows;
}

Result<std::map<uint32_t, PinnedRows>> RowPinner::pin(const WorkerRequest& request) const {
  std::map<uint32_t, const PlanNode*> scans;
  forEachOf<ScanNode>(*request.plan,
                      [&](const ScanNode& scan, const PlanNode& node) { scans[scan.id] = &node; });
  GAMAY_RETURN_IF_ERROR(refusal_());
  std::map<uint32_t, PinnedRows> pinned;
  for (const TableRead& read : request.reads) {
    if (!read.route->lake || !scans.contains(read.scan)) continue;
    GAMAY_ASSIGN_OR_RETURN(pinned[read.scan], pinLake(*read.route, *scans.at(read.scan)));
  }
  for (const Reads& reads : groupBySnapshot(request.reads)) {
    const JointRoute joint(reads);
    const ScanRoute& route = joint.route();
    GAMAY_ASSIGN_OR_RETURN(const auto host, find_host_(route.table));
    GAMAY_ASSIGN_OR_RETURN(const PinnedRows all,
                           pinRoute(*host, route, reads.front()->must_reach, request.skips_upsert));
    for (const TableRead* read : reads) {
      if (!scans.contains(read->scan) || all.sealed_count < route.sealed_segments.size() ||
          read->checksums.size() > read->route->sealed_segments.size()) {
        return Status(ErrorCode::kCorrupt, "a request for rows does not fit its plan or table");
      }
      PinnedRows& rows = pinned[read->scan] = joint.partFor(*read, all);
      GAMAY_RETURN_IF_ERROR(checkReliedOn(*read, rows));
      GAMAY_RETURN_IF_ERROR(leaveOutCovered(read->route->covered, rows));
      GAMAY_RETURN_IF_ERROR(addColumns(*host, route.table, *scans.at(read->scan), rows));
    }
  }
  return pinned;
}

Result<PinnedRows> RowPinner::pinLake(const ScanRoute& route, const PlanNode& scan) const {
  PinnedRows rows{.names = {route.sealed_segments.begin(), route.sealed_segments.end()},
                  .sealed_count = route.sealed_segments.size()};
  GAMAY_ASSIGN_OR_RETURN(rows.segments, openLakeSegments(fetcher_, *view_.state(), *route.lake));
  if (rows.segments.size() != rows.names.size())
    return Status(ErrorCode::kCorrupt, "a request for lake files does not name each");
  rows.counters.segments_queried = rows.segments.size();
  if (readsVirtualColumns(scan)) addVirtualColumns(rows, std::make_shared<const TableDefinition>());
  return rows;
}

Status RowPinner::addColumns(const TableHost& host, TableId table, const PlanNode& scan,
                             PinnedRows& rows) const {
  GAMAY_RETURN_IF_ERROR(host.computedColumns()->addTo(rows.segments, scan));
  if (!readsVirtualColumns(scan)) return {};
  const auto state = view_.state();
  const TableState* found = state->findTable(table);
  if (found == nullptr) return {ErrorCode::kUnavailable, "the table was dropped"};
  addVirtualColumns(rows, found->definition);
  return {};
}

}  // namespace gamay
