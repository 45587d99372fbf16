#include "server/covered_segments.h"

#include <unordered_map>

#include "cluster/stream_identity.h"
#include "common/bits.h"
#include "common/checksum.h"
#include "table/upsert_config.h"

namespace gamay {
namespace {

// Nothing for a segment that is still read from memory.
std::optional<LiveSegmentRows> describe(const PinnedSegment& pinned, bool lists_rows) {
  const auto* sealed = dynamic_cast<const SealedSegment*>(pinned.segment.get());
  if (sealed == nullptr) return std::nullopt;
  LiveRows live =
      pinned.live_rows ? *pinned.live_rows : LiveRows(wordsForBits(pinned.row_count), UINT64_MAX);
  live.resize(wordsForBits(pinned.row_count));
  keepBitRange(live, 0, pinned.row_count);
  const std::string_view bytes(reinterpret_cast<const char*>(live.data()),
                               live.size() * sizeof(uint64_t));
  return LiveSegmentRows{sealed->info().name, sealed->info().checksum, checksumOf(bytes),
                         lists_rows ? std::string(bytes) : ""};
}

}  // namespace

Status leaveOutCovered(std::span<const LiveSegmentRows> covered, PinnedRows& rows) {
  if (covered.empty()) return {};
  std::unordered_map<std::string_view, const LiveSegmentRows*> awaited;
  for (const LiveSegmentRows& each : covered) awaited.emplace(each.segment, &each);
  PinnedRows kept{.sealed_count = rows.sealed_count, .counters = rows.counters};
  for (size_t i = 0; i < rows.segments.size(); ++i) {
    const auto found = awaited.find(rows.names[i]);
    if (found == awaited.end()) {
      kept.segments.push_back(rows.segments[i]);
      kept.names.push_back(rows.names[i]);
      continue;
    }
    const std::optional<LiveSegmentRows> now = describe(rows.segments[i], /*lists_rows=*/false);
    if (!now || now->file_checksum != found->second->file_checksum ||
        now->rows_checksum != found->second->rows_checksum)
      break;
    awaited.erase(found);
    kept.sealed_count -= i < rows.sealed_count ? 1 : 0;
    --kept.counters.segments_queried;
  }
  if (!awaited.empty()) return {ErrorCode::kConflict, "rows that a view stands for have changed"};
  rows = std::move(kept);
  return {};
}

Result<std::vector<LiveSegmentRows>> findLiveRowsIn(const TableState& table,
                                                    const ServedTable& served,
                                                    const LiveRowsRequest& request) {
  const SegmentChain chain = partitionChain(table, request.partition);
  if (!replacesRows(table.definition->config) || chain.empty()) {
    return makeError(ErrorCode::kInvalidArgument, "{} has no upserts in partition {}",
                     table.definition->name, request.partition);
  }
  const StreamRange& first = chain.front()->record.stream.value();
  const PartitionTail all{request.partition, first.start_offset, first.sequence,
                          chain.back()->record.stream.value().sequence};
  GAMAY_ASSIGN_OR_RETURN(const PinnedRows pinned,
                         served.pin({.table = request.table, .tails = {all}}));
  std::vector<LiveSegmentRows> found;
  for (size_t i = 0; i < pinned.segments.size(); ++i) {
    if (auto rows = describe(pinned.segments[i], pinned.names[i] == request.listed_segment))
      found.push_back(*std::move(rows));
  }
  return found;
}

}  // namespace gamay
