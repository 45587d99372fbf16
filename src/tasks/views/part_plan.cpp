#include "tasks/views/part_plan.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <unordered_set>

#include "tasks/merge_plan.h"

namespace gamay {
namespace {

constexpr const char* kCoversDetail = "covers";
constexpr const char* kMergesDetail = "merges";

constexpr uint64_t kPlainPartRowsMax = 2'000'000;
constexpr size_t kCoveredMax = 250;
// A part joins newer ones only if it is not much larger, so that a row is copied few times.
constexpr uint64_t kSizeRatioMax = 2;
constexpr uint64_t kRowsAlwaysMerged = 10'000;

// Oldest first, so that retention takes segments from one part at a time.
auto placeOf(const FactSegment& fact) {
  const SegmentRecord& record = fact.segment->record;
  return std::tuple(record.file->time_max_ms, record.created_ms, std::string_view(record.name));
}

class PartPlanner {
 public:
  explicit PartPlanner(const PartPlanning& planning)
      : planning_(planning),
        rows_max_(planning.is_aggregated ? kAggregatedPartRowsMax : kPlainPartRowsMax),
        // Any upsert outdates a whole part.
        covered_max_(planning.follows_upserts ? 1 : kCoveredMax) {}

  TaskPlan plan() && {
    for (const FactSegment& fact : planning_.facts) uncovered_.insert(fact.identity);
    std::vector<const ViewPart*> kept;
    for (const ViewPart& part : planning_.parts) {
      if (keep(part))
        kept.push_back(&part);
      else
        drop(part);
    }
    build();
    merge(std::move(kept));
    return std::move(plan_);
  }

 private:
  bool keep(const ViewPart& part) {
    const auto is_wanted = [&](const FactSegment& fact) {
      return uncovered_.contains(fact.identity);
    };
    if (!part.isCurrent() || !std::ranges::all_of(part.facts, is_wanted) ||
        std::ranges::count(planning_.outdated, &part) > 0) {
      return false;
    }
    for (const FactSegment& fact : part.facts) uncovered_.erase(fact.identity);
    return true;
  }

  void drop(const ViewPart& part) {
    for (const SegmentState* segment : part.segments) {
      if (plan_.subtasks.empty() || plan_.subtasks.back().inputs.size() == kMergeInputsMax)
        plan_.subtasks.emplace_back();
      plan_.subtasks.back().inputs.push_back(inputOf(*segment));
    }
  }

  void build() {
    std::vector<FactSegment> facts = planning_.facts;
    std::erase_if(facts,
                  [&](const FactSegment& fact) { return !uncovered_.contains(fact.identity); });
    std::ranges::sort(facts, {}, placeOf);
    for (auto next = facts.begin(); next != facts.end();) {
      std::vector<uint64_t> identities;
      for (uint64_t row_count = 0; next != facts.end() && identities.size() < covered_max_;
           ++next) {
        row_count += next->segment->record.file->row_count;
        if (row_count > rows_max_ && !identities.empty()) break;
        identities.push_back(next->identity);
      }
      plan_.subtasks.push_back({.details = {{kCoversDetail, absl::StrJoin(identities, ",")}}});
    }
  }

  // From the newest back. Parts whose facts differ stay apart, since the merged one would serve
  // only the queries that all do.
  void merge(std::vector<const ViewPart*> parts) {
    std::ranges::sort(parts, std::greater(),
                      [](const ViewPart* part) { return placeOf(part->facts.front()); });
    for (auto first = parts.begin(); first != parts.end();) {
      ViewPart sum = **first;
      auto next = first + 1;
      for (; next != parts.end() && mayJoin(sum, **next); ++next) {
        sum.row_count += (*next)->row_count;
        sum.fact_row_count += (*next)->fact_row_count;
        std::ranges::copy((*next)->facts, std::back_inserter(sum.facts));
        std::ranges::copy((*next)->segments, std::back_inserter(sum.segments));
      }
      if (next - first > 1) {
        SubtaskPlan& subtask = plan_.subtasks.emplace_back();
        subtask.details[kMergesDetail] = "true";
        for (const SegmentState* segment : sum.segments)
          subtask.inputs.push_back(inputOf(*segment));
      }
      first = next;
    }
  }

  bool mayJoin(const ViewPart& newer, const ViewPart& older) const {
    return newer.mark.facts.bits == older.mark.facts.bits &&
           older.row_count <= std::max(kRowsAlwaysMerged, kSizeRatioMax * newer.row_count) &&
           newer.fact_row_count + older.fact_row_count <= rows_max_ &&
           newer.facts.size() + older.facts.size() <= covered_max_ &&
           newer.segments.size() + older.segments.size() <= kMergeInputsMax;
  }

  const PartPlanning& planning_;
  const uint64_t rows_max_;
  const size_t covered_max_;
  std::unordered_set<uint64_t> uncovered_;
  TaskPlan plan_;
};

}  // namespace

TaskPlan planParts(const PartPlanning& planning) { return PartPlanner(planning).plan(); }

std::vector<uint64_t> factsToCover(const SubtaskPlan& plan) {
  std::vector<uint64_t> identities;
  const auto listed = plan.details.find(kCoversDetail);
  if (listed == plan.details.end()) return identities;
  for (const std::string_view text : absl::StrSplit(listed->second, ',')) {
    if (!absl::SimpleAtoi(text, &identities.emplace_back()))
      fail(ErrorCode::kCorrupt, "a subtask names no segment");
  }
  return identities;
}

bool mergesParts(const SubtaskPlan& plan) { return plan.details.contains(kMergesDetail); }

}  // namespace gamay
