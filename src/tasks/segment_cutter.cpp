#include "tasks/segment_cutter.h"

#include <numeric>

namespace gamay {
namespace {

// Several tasks may run at once, and beside consumers.
constexpr size_t kBudgetShares = 12;
constexpr size_t kNamePartBytesMax = 60;

}  // namespace

size_t shareOfMemory(const TaskAttempt& attempt) {
  return attempt.memory().limitBytes() / kBudgetShares;
}

SegmentCutter::SegmentCutter(TaskAttempt& attempt, const MergeTarget& target,
                             std::string_view label, uint64_t rows_max,
                             std::vector<NewSegment>& outputs)
    : target_(target),
      name_start_(fmt::format("{}_{}_{}_{}",
                              toNameText(target.name_prefix.substr(0, kNamePartBytesMax)),
                              target.table.config.name.substr(0, kNamePartBytesMax), label,
                              idText(attempt.lease().subtask.lease))),
      rows_max_(rows_max),
      bytes_max_(shareOfMemory(attempt)),
      outputs_(outputs),
      writer_(attempt, target.table) {}

void SegmentCutter::append(BatchView batch) {
  std::vector<uint32_t> rows(batch.rows.size);
  std::iota(rows.begin(), rows.end(), 0);
  for (std::span<const uint32_t> rest = rows; !rest.empty();) {
    if (isFullBefore(batch)) store(/*is_full=*/true);
    const size_t count = std::min<size_t>(rest.size(), rows_max_ - writer_.rowCount());
    if (count < rows.size()) batch.rows = Selection::of(rest.first(count));
    writer_.append(batch);
    rest = rest.subspan(count);
  }
}

bool SegmentCutter::isFullBefore(const BatchView& batch) const {
  return writer_.rowCount() > 0 &&
         (writer_.rowCount() == rows_max_ || writer_.memoryBytes() >= bytes_max_ ||
          !writer_.hasRoomFor(batch));
}

void SegmentCutter::store(bool is_full) {
  if (outputs_.size() == SubtaskOutcome::kSegmentsMax) {
    fail(ErrorCode::kInvalidArgument,
         "one bucket would make over {} segments: raise maxNumRecordsPerSegment or the minion's "
         "memory, or shorten bucketTimePeriod",
         outputs_.size());
  }
  std::string name = fmt::format("{}_{}", name_start_, outputs_.size());
  SegmentFile file = writer_.store(name);
  file.marks = target_.marks;
  if (is_full) file.marks[kFullMark] = "";
  outputs_.push_back({target_.table.id, std::move(name), std::move(file), target_.is_moved});
}

}  // namespace gamay
