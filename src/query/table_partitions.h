// Whether each of a table's segments was seen to hold one partition, as a co-located join needs.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "query/replica_map.h"

namespace gamay {

struct TablePartitioning {
  const PartitionedColumn* column = nullptr;  // It points into the route.
  std::string description;                    // Equal only if equal values get equal partitions.
};

// By the first column that will do. None for a stream's table: nobody has seen what its tails hold.
std::optional<TablePartitioning> partitioningOf(const TableRoute& table);

// Empty unless the segment's record names exactly one.
std::optional<int32_t> solePartitionOf(const RoutedSegment& segment,
                                       const PartitionedColumn& column);

using PartitionPieces = std::map<int32_t, Piece>;

// Merges each segment that is available and has rows into its partition's piece. `column` is that
// of the table's partitioning.
void addPartitions(const TableRoute& table, const PartitionedColumn& column,
                   std::span<const RoutedSegment> segments, ReplicaMap& replicas,
                   PartitionPieces& pieces);

}  // namespace gamay
