#include "tasks/merge.h"

#include "expr/time/calendar.h"
#include "tasks/merge_plan.h"
#include "tasks/rollup.h"
#include "tasks/row_copy.h"
#include "tasks/row_groups.h"
#include "tasks/row_times.h"

namespace gamay {
namespace {

// So few groups take little memory, whatever the size of a segment, and another pass costs more.
constexpr size_t kGroupsAlwaysHeld = 100'000;

class Merger {
 public:
  Merger(TaskAttempt& attempt, const MergeSettings& settings, const TableDefinition& target)
      : attempt_(attempt),
        settings_(settings),
        schema_(target.schema),
        time_column_(schema_.find(target.config.time_column)),
        reader_(schema_) {
    for (const TaskInput& input : attempt.lease().subtask.plan.inputs) {
      inputs_.push_back(withAllColumns(attempt, attempt.open(input)));
    }
    if (settings.rounding)
      rounder_.emplace(schema_.fields[time_column_.value()], *settings.rounding);
    for (const Field& field : schema_.fields) {
      hides_nulls_.push_back(!exposesNulls(schema_, target.config, field) &&
                             !exposesNulls(schema_, attempt.table().definition->config, field));
    }
  }

  const std::vector<std::shared_ptr<const Segment>>& inputs() const { return inputs_; }

  void copy(const RowGroup& group, bool rounds, SegmentCutter& cutter) {
    read(group, rounds, [&](const BatchView& batch) {
      cutter.append(batch);
      return true;
    });
  }

  void merge(const RowGroup& group, SegmentCutter& cutter) {
    if (settings_.type == MergeType::kConcat) {
      copy(group, /*rounds=*/true, cutter);
      return;
    }
    for (std::vector<KeyShare> shares(1); !shares.empty();) {
      const KeyShare share = shares.back();
      shares.pop_back();
      std::ranges::copy(rollUp(group, share, cutter), std::back_inserter(shares));
    }
  }

 private:
  // Stops once `take` returns false.
  void read(const RowGroup& group, bool rounds, const std::function<bool(const BatchView&)>& take) {
    std::vector<RowId> rows;
    for (const auto& [input, numbers] : group.rows) {
      for (auto next = numbers.begin(); next != numbers.end();) {
        attempt_.checkLease();
        for (rows.clear(); next != numbers.end() && rows.size() < kBatchRows; ++next) {
          rows.push_back(*next);
        }
        BatchView batch = reader_.read(*inputs_[input], rows);
        if (rounds && rounder_) {
          batch.columns[*time_column_] = &rounder_->round(*batch.columns[*time_column_]);
        }
        if (!take(batch)) return;
      }
    }
  }

  // If the share has too many keys, it writes nothing, and returns the parts to try in its place.
  std::vector<KeyShare> rollUp(const RowGroup& group, KeyShare share, SegmentCutter& cutter) {
    const size_t groups_max = std::max<size_t>(settings_.segment_rows_max, kGroupsAlwaysHeld);
    MemoryReservation memory(attempt_.memory(), MemoryUse::kIngestion);
    Rollup rollup(schema_, settings_.metrics, hides_nulls_, share);
    uint64_t read_count = 0;
    read(group, /*rounds=*/true, [&](const BatchView& batch) {
      rollup.add(batch);
      read_count += batch.rows.size;
      failIfError(memory.resize(rollup.memoryBytes()));
      const bool is_large =
          rollup.groupCount() > groups_max || memory.bytes() > shareOfMemory(attempt_);
      return !is_large || rollup.groupCount() <= kBatchRows || share.first == share.last;
    });
    if (read_count < group.row_count) return share.divide((group.row_count / read_count) + 1);
    rollup.finish([&](const BatchView& batch) { cutter.append(batch); });
    return {};
  }

  TaskAttempt& attempt_;
  const MergeSettings& settings_;
  const Schema& schema_;
  const std::optional<size_t> time_column_;
  std::vector<std::shared_ptr<const Segment>> inputs_;
  std::vector<bool> hides_nulls_;
  RowReader reader_;
  std::optional<TimeRounder> rounder_;
};

std::string summaryOf(const SubtaskOutcome& outcome, uint64_t merged_count, uint64_t left_count) {
  uint64_t written_count = 0;
  for (const NewSegment& output : outcome.added) written_count += output.file.row_count;
  return fmt::format("{} segments became {}: {} rows were merged into {}, and {} left for later",
                     outcome.removed.size(), outcome.added.size(), merged_count,
                     written_count - left_count, left_count);
}

}  // namespace

SubtaskOutcome mergeInputs(TaskAttempt& attempt, const MergeSettings& settings,
                           const MergeTarget& merged, const MergeTarget& left_over) {
  const SubtaskPlan& plan = attempt.lease().subtask.plan;
  Merger merger(attempt, settings, merged.table);
  RowGroups groups(settings, firstOpenBucketOf(plan), merged.table);
  MemoryReservation memory(attempt.memory(), MemoryUse::kIngestion);
  SubtaskOutcome outcome;
  for (size_t input = 0; input < plan.inputs.size(); ++input) {
    groups.add(input, *merger.inputs()[input], attempt);
    failIfError(memory.resize(groups.memoryBytes()));
    outcome.removed.push_back(plan.inputs[input].segment);
  }

  uint64_t merged_count = 0;
  uint64_t left_count = 0;
  for (const auto& [key, group] : groups.groups()) {
    if (key.first == RowGroups::kLeftOver) {
      SegmentCutter cutter(attempt, left_over, "rest", MergeSettings::kSegmentRowsDefault,
                           outcome.added);
      merger.copy(group, /*rounds=*/false, cutter);
      cutter.finish();
      left_count += group.row_count;
    } else {
      const std::string start_ms =
          fmt::to_string(saturatedProduct(key.first, settings.bucket.count()));
      SegmentCutter cutter(attempt, merged, start_ms, settings.segment_rows_max, outcome.added);
      merger.merge(group, cutter);
      cutter.finish();
      merged_count += group.row_count;
    }
  }
  outcome.summary = summaryOf(outcome, merged_count, left_count);
  return outcome;
}

}  // namespace gamay
