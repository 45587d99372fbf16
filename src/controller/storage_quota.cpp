#include "controller/storage_quota.h"

#include "table/quota_config.h"

namespace gamay {

void requireStorageQuota(const TableState& table, std::span<const SegmentRecord> added,
                         std::set<std::string> replaced, const std::string& swap) {
  const std::optional<uint64_t> quota = quotaOf(table.definition->config).storage_bytes;
  if (!quota) return;
  uint64_t bytes_before = 0;
  uint64_t bytes_after = 0;
  for (const SegmentRecord& segment : added) {
    bytes_after += segment.file->size_bytes;
    replaced.insert(segment.name);
  }
  for (const auto& [name, segment] : table.segments) {
    const SegmentRecord& record = segment->record;
    if (!record.file) continue;
    // Another upload that is under way has its place already.
    const bool counts = table.isVisible(record) ||
                        (record.phase == SegmentPhase::kStaged && record.added_by.empty());
    const bool is_in_swap = !swap.empty() && (record.added_by == swap || record.removed_by == swap);
    const bool stays = is_in_swap ? record.added_by == swap : counts;
    if (counts) bytes_before += record.file->size_bytes;
    if (stays && !replaced.contains(record.name)) bytes_after += record.file->size_bytes;
  }
  if (bytes_after <= std::max(*quota, bytes_before)) return;
  fail(ErrorCode::kInvalidArgument,
       "{} would hold {} bytes of segments, past its quota.storage of {}: raise that, or delete "
       "some",
       table.definition->name, bytes_after, *quota);
}

}  // namespace gamay
