#include "cluster/rpc.h"

#include <algorithm>

namespace gamay {

std::optional<int64_t> ConsumerStatus::lag() const {
  if (!upstream_offset) return std::nullopt;
  return std::max<int64_t>(format_as(*upstream_offset) - format_as(offset), 0);
}

const PartitionExtent* StreamExtent::find(int32_t partition) const {
  const auto found = std::ranges::find(partitions, partition, &PartitionExtent::partition);
  return found == partitions.end() ? nullptr : &*found;
}

void ScanCounters::add(const ScanCounters& other) {
  total_docs += other.total_docs;
  docs_scanned += other.docs_scanned;
  entries_scanned_in_filter += other.entries_scanned_in_filter;
  entries_scanned_post_filter += other.entries_scanned_post_filter;
  segments_queried += other.segments_queried;
  segments_processed += other.segments_processed;
  segments_matched += other.segments_matched;
  segments_pruned_by_value += other.segments_pruned_by_value;
  segments_pruned_by_limit += other.segments_pruned_by_limit;
  consuming_segments_queried += other.consuming_segments_queried;
  consuming_segments_processed += other.consuming_segments_processed;
  consuming_segments_matched += other.consuming_segments_matched;
  noteFreshness(other.min_consuming_freshness_ms);
  operator_peak_bytes = std::max(operator_peak_bytes, other.operator_peak_bytes);
  spilled_bytes += other.spilled_bytes;
  remote_bytes_read += other.remote_bytes_read;
  profile.add(other.profile);
}

void ScanCounters::noteFreshness(int64_t freshness_ms) {
  if (freshness_ms == 0) return;
  if (min_consuming_freshness_ms == 0 || freshness_ms < min_consuming_freshness_ms) {
    min_consuming_freshness_ms = freshness_ms;
  }
}

}  // namespace gamay
