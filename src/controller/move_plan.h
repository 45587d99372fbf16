// Where a table's segments should be, given where they are. A plan is never stored: it is made anew
// for each step, and takes one pass over the table.
//
// A segment's first servers are those that it should have, and any after those are on their way
// out. So a move that has begun counts as made, and a later plan does not undo it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cluster/rebalance_record.h"
#include "cluster/rpc.h"
#include "common/clock.h"

namespace gamay {

// What the leader knows that the metadata does not say.
struct MoveConditions {
  WallTime now;
  std::set<InstanceId> lost_servers;      // Dead for longer than their grace.
  std::map<InstanceId, DiskSpace> disks;  // A server that is not listed is given nothing.
};

struct Move {
  SegmentChain segments;  // One that is durable, or all of a partition's that are not.
  std::vector<InstanceId> target;
  // For a durable segment of an upsert or dedup table: the servers that consume its partition now.
  // None of them can do so without it.
  std::vector<InstanceId> consumers;

  const std::vector<InstanceId>& current() const { return segments.back()->record.servers; }
};

// It points into the state that it was made from.
struct MovePlan {
  std::vector<ServerLayout> layouts;
  std::vector<Move> moves;
  // By server: the replicas that it has been assigned, and could serve, but does not yet.
  std::map<InstanceId, size_t> loading_counts;
  std::set<InstanceId> absent_servers;  // They would be given segments, if they answered.
  std::string shortfall;                // Why some segment cannot be where it should, if so.

  MoveCounts counts() const;
};

// Everything in its place, with the right number of copies, and the servers level.
MovePlan planRebalance(const ClusterState& state, const TableState& table,
                       const RebalanceOptions& options, const MoveConditions& conditions);

// Only what needs no operator: off servers that are draining or lost, and on to the next tier.
MovePlan planUpkeep(const ClusterState& state, const TableState& table,
                    const MoveConditions& conditions);

// Whether the server has all the rows of a move's segments, and keeps up with their stream.
bool serves(const InstanceId& server, const SegmentChain& segments);

}  // namespace gamay
