#include "query/table_partitions.h"

#include "cluster/segment_summary.h"

namespace gamay {

std::optional<TablePartitioning> partitioningOf(const TableRoute& table) {
  const TableDefinition& definition = table.definition();
  if (definition.config.stream) return std::nullopt;
  for (const PartitionedColumn& column : definition.config.pruning.partitioned_columns) {
    const std::optional<size_t> position = definition.schema.find(column.column.name);
    const PartitionFunction& function = column.function;
    if (!position || function.partitionCount() < 2) continue;
    const Type type = definition.schema.fields[*position].type;
    const auto is_pure = [&](const std::shared_ptr<const SegmentBlock>& block) {
      return std::ranges::all_of(block->segments, [&](const RoutedSegment& segment) {
        return segment.row_count == 0 || solePartitionOf(segment, column).has_value();
      });
    };
    if (type.is_array || !std::ranges::all_of(table.blocks(), is_pure)) continue;
    // The function reads a value's text, which is the same for an INT and a LONG.
    const Type written_as = type == TypeId::kInt ? Type(TypeId::kLong) : type;
    return TablePartitioning{
        &column, fmt::format("{}/{}/{:x}/{}", function.name(), function.partitionCount(),
                             function.settingsChecksum(), written_as.name())};
  }
  return std::nullopt;
}

std::optional<int32_t> solePartitionOf(const RoutedSegment& segment,
                                       const PartitionedColumn& column) {
  const std::optional<SegmentFile>& file = segment.state->record.file;
  const SeenPartitions* seen = file ? findSeenPartitions(*file, column) : nullptr;
  if (seen == nullptr || seen->partitions.size() != 1) return std::nullopt;
  return seen->partitions.front();
}

void addPartitions(const TableRoute& table, const PartitionedColumn& column,
                   std::span<const RoutedSegment> segments, ReplicaMap& replicas,
                   PartitionPieces& pieces) {
  for (const RoutedSegment& segment : segments) {
    const std::optional<int32_t> partition = solePartitionOf(segment, column);
    const Piece piece{segment.work(), replicas.replicasOf(table, segment.lot)};
    if (!partition || piece.replicas.empty()) continue;
    const auto [entry, is_new] = pieces.try_emplace(*partition, piece);
    if (!is_new) entry->second.merge(piece);
  }
}

}  // namespace gamay
