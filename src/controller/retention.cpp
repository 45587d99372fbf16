#include "controller/retention.h"

#include "common/log.h"
#include "controller/batched_edits.h"
#include "controller/deletion.h"
#include "controller/segment_swap.h"
#include "controller/upsert_limits.h"

namespace gamay {
namespace {

constexpr std::chrono::milliseconds kNewSegmentGraceMax = std::chrono::hours(6);
// An earlier time is most likely a null, or in another unit than the schema says.
constexpr WallTime kCredibleTimeMin = std::chrono::sys_days(std::chrono::year(1971) / 1 / 1);

}  // namespace

StreamAnchors::StreamAnchors(const TableState& table) {
  for (const auto& [partition, chain] : table.unsealedPartitions()) {
    first_sequences_[partition] = std::max(chain.front()->record.stream->sequence, 1U) - 1;
  }
}

bool StreamAnchors::contain(const SegmentRecord& segment) const {
  if (!segment.stream) return false;
  const auto first = first_sequences_.find(segment.stream->partition);
  return first == first_sequences_.end() || segment.stream->sequence >= first->second;
}

bool isPastRetention(const TableDefinition& table, const SegmentFile& file, WallTime now) {
  const std::optional<std::chrono::milliseconds>& period = table.config.retention.rows;
  return period && file.time_max_ms && *file.time_max_ms >= millisOf(kCredibleTimeMin) &&
         *file.time_max_ms < millisOf(now - *period);
}

std::string pastRetentionWarning(std::string_view segment) {
  return fmt::format(
      "all rows of {} are older than the table's retention, so it will be deleted within hours; "
      "to keep it, raise or remove retentionTimeValue",
      segment);
}

std::vector<const SegmentState*> expiredSegments(const TableState& table, WallTime now,
                                                 Leniency leniency) {
  const std::optional<std::chrono::milliseconds>& period = table.definition->config.retention.rows;
  if (!period) return {};
  const int64_t created_max_ms = leniency == Leniency::kStrict
                                     ? INT64_MAX
                                     : millisOf(now - std::min(*period, kNewSegmentGraceMax));
  const StreamAnchors anchors(table);

  std::vector<const SegmentState*> expired;
  for (const auto& [name, segment] : table.segments) {
    const SegmentRecord& record = segment->record;
    if (!record.file) continue;
    // One whose messages were all filtered or rejected has no time but its own.
    const bool is_old_and_empty =
        record.stream && record.file->row_count == 0 && record.created_ms < millisOf(now - *period);
    if (!is_old_and_empty && !isPastRetention(*table.definition, *record.file, now)) continue;
    if (anchors.contain(record)) continue;
    if (record.created_ms <= created_max_ms && table.isVisible(record) &&
        checkNoSwapHolds(table, record).ok()) {
      expired.push_back(segment.get());
    }
  }
  return deletableAmong(table, std::move(expired));
}

size_t applyRetention(ClusterEditor& editor, TableId table_id, WallTime now, Leniency leniency) {
  size_t total = 0;
  for (size_t count = 1; count > 0; total += count) {
    std::string table_name;
    editor.edit([&](const ClusterState& state, Transaction& transaction) {
      count = 0;
      const TableState* table = state.findTable(table_id);
      if (table == nullptr) return;
      table_name = table->definition->name;
      for (const SegmentState* segment : expiredSegments(*table, now, leniency)) {
        if (isFull(transaction)) break;
        deleteSegmentRecord(state, transaction, *table->definition, *segment,
                            {now, DeletionCause::kRetention});
        ++count;
      }
    });
    if (count > 0) logInfo("retention deleted {} segments of {}", count, table_name);
  }
  return total;
}

}  // namespace gamay
