#include "tasks/clustering/cluster_plan.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>

#include "cluster/cluster_extremes.h"
#include "common/bytes.h"
#include "common/checksum.h"
#include "expr/divisor.h"

namespace gamay {
namespace {

using Layout = ClusteringConfig::Layout;
using Segments = std::vector<const SegmentState*>;

constexpr size_t kInputsMax = 400;
constexpr uint64_t kRowsMax = 64'000'000;  // A subtask holds a byte for each.

const SegmentFile& fileOf(const SegmentState* segment) { return segment->record.file.value(); }

uint64_t rowsIn(std::span<const SegmentState* const> segments) {
  uint64_t count = 0;
  for (const SegmentState* segment : segments) count += fileOf(segment).row_count;
  return count;
}

// Of the segments that may share their rows: those of one bucket of time, and one origin.
class BucketPlanner {
 public:
  BucketPlanner(const ClusteringConfig& clustering, TaskPlan& plan)
      : clustering_(clustering),
        plan_(plan),
        rows_max_(std::min(kRowsMax, kClusterOutputsMax * clustering.rows_per_segment)) {}

  void add(const SegmentState* segment, const std::optional<ClusterMark>& mark) {
    if (!mark || mark->run == 0) {
      unclustered_.push_back(segment);
    } else if (mark->passes_left > 0) {
      unfinished_[{mark->run, mark->passes_left}].push_back(segment);
    } else {
      runs_[mark->run].push_back(segment);
    }
  }

  void plan() {
    for (auto& [key, segments] : unfinished_)
      addSubtasks(divide(segments), key.first, key.second - 1);
    if (!unfinished_.empty()) return;
    Segments merged = chooseMerged();
    if (merged.empty()) return;
    const std::vector<Group> groups = divide(merged);
    // Each pass narrows a segment's part of the space by as many times as a group has outputs.
    const uint64_t fan_out = std::max<uint64_t>(rows_max_ / clustering_.rows_per_segment / 2, 2);
    uint64_t passes_left = 0;
    for (uint64_t reach = 1; reach < groups.size(); reach *= fan_out) ++passes_left;
    addSubtasks(groups, randomId() | 1, passes_left);
  }

 private:
  struct Group {
    std::span<const SegmentState*> segments;
    size_t depth = 0;
  };

  // The new segments, and each run up to the last that is at most twice all the smaller ones.
  Segments chooseMerged() const {
    std::vector<const Segments*> runs;
    runs.reserve(runs_.size());
    for (const auto& [run, segments] : runs_) runs.push_back(&segments);
    std::ranges::sort(runs, {}, [](const Segments* run) { return rowsIn(*run); });
    Segments all = unclustered_;
    size_t count = all.size();
    for (const Segments* run : runs) {
      const bool is_merged = !all.empty() && rowsIn(*run) <= 2 * rowsIn(all);
      all.insert(all.end(), run->begin(), run->end());
      if (is_merged) count = all.size();
    }
    all.resize(count);
    return all;
  }

  // Halves them, by one column after another, until each part is small enough.
  std::vector<Group> divide(std::span<const SegmentState*> segments, size_t depth = 0) const {
    const uint64_t row_count = rowsIn(segments);
    if (segments.size() == 1 || (segments.size() <= kInputsMax && row_count <= rows_max_))
      return {{segments, depth}};
    const size_t position =
        clustering_.layout == Layout::kRange ? 0 : depth % clustering_.columns.size();
    const ColumnId column = clustering_.layout == Layout::kHash
                                ? hashColumnOf(clustering_)
                                : columnIdFor(clustering_.columns[position].name);
    std::ranges::stable_sort(
        segments, [](const Value& a, const Value& b) { return a < b; },
        [&](const SegmentState* segment) { return recordedBoundsOf(fileOf(segment), column).min; });
    size_t half = 1;
    for (uint64_t rows = fileOf(segments[0]).row_count; half + 1 < segments.size(); ++half) {
      const uint64_t next = fileOf(segments[half]).row_count;
      if ((2 * rows) + next > row_count) break;
      rows += next;
    }
    std::vector<Group> groups = divide(segments.first(half), depth + 1);
    std::ranges::copy(divide(segments.subspan(half), depth + 1), std::back_inserter(groups));
    return groups;
  }

  void addSubtasks(std::span<const Group> groups, uint64_t run, uint64_t passes_left) {
    const bool is_first_pass = unfinished_.empty();
    for (const Group& group : groups) {
      SubtaskPlan& subtask = plan_.subtasks.emplace_back();
      for (const SegmentState* segment : group.segments)
        subtask.inputs.push_back(inputOf(*segment));
      subtask.details = {
          {ClusterMark::kKey, ClusterMark{fingerprintOf(clustering_), run, passes_left}.text()},
          {kDepthKey, fmt::to_string(is_first_pass ? 0 : group.depth)}};
    }
  }

  const ClusteringConfig& clustering_;
  TaskPlan& plan_;
  const uint64_t rows_max_;
  Segments unclustered_;
  std::map<uint64_t, Segments> runs_;
  std::map<std::pair<uint64_t, uint64_t>, Segments> unfinished_;  // By run and passes left.
};

}  // namespace

std::string ClusterMark::text() const { return fmt::format("{} {} {}", config, run, passes_left); }

std::optional<ClusterMark> ClusterMark::parse(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, ' ');
  ClusterMark mark;
  const bool is_sound = parts.size() == 3 && absl::SimpleAtoi(parts[0], &mark.config) &&
                        absl::SimpleAtoi(parts[1], &mark.run) &&
                        absl::SimpleAtoi(parts[2], &mark.passes_left);
  return is_sound ? std::optional(mark) : std::nullopt;
}

uint64_t fingerprintOf(const ClusteringConfig& clustering) {
  ByteWriter content;
  content.put(clustering.layout);
  content.put(hashColumnOf(clustering));
  content.put(clustering.rows_per_segment);
  content.put(clustering.bucket ? clustering.bucket->count() : 0);
  return checksumOf(content.bytes());
}

int64_t timeBucketOf(const ClusteringConfig& clustering, std::optional<int64_t> time_ms) {
  if (!clustering.bucket || !time_ms) return INT64_MIN;
  return floorDivide(*time_ms, clustering.bucket->count());
}

TaskPlan planClustering(const ClusteringConfig& clustering,
                        std::span<const SegmentState* const> segments) {
  TaskPlan plan;
  const uint64_t config = fingerprintOf(clustering);
  std::map<std::pair<int64_t, bool>, BucketPlanner> buckets;
  for (const SegmentState* segment : segments) {
    const SegmentFile& file = fileOf(segment);
    const auto text = file.marks.find(ClusterMark::kKey);
    std::optional<ClusterMark> mark =
        text != file.marks.end() ? ClusterMark::parse(text->second) : std::nullopt;
    if (mark && mark->config != config) mark.reset();
    const int64_t bucket = timeBucketOf(clustering, file.time_max_ms);
    if (!mark && bucket != timeBucketOf(clustering, file.time_min_ms)) {
      plan.subtasks.push_back(
          {{inputOf(*segment)}, {{ClusterMark::kKey, ClusterMark{config}.text()}}});
      continue;
    }
    buckets.try_emplace({bucket, segment->record.is_moved}, clustering, plan)
        .first->second.add(segment, mark);
  }
  // Otherwise each bucket would be clustered again once it has those rows.
  if (!plan.subtasks.empty()) return plan;
  for (auto& [key, bucket] : buckets) bucket.plan();
  return plan;
}

}  // namespace gamay
