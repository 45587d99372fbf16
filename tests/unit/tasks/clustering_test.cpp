#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tasks/clustering/cluster_plan.h"
#include "tasks/clustering/curves.h"

namespace gamay {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Layout = ClusteringConfig::Layout;
using Point = std::vector<uint32_t>;

TEST(Curves, HilbertVisitsEachCellOnceAndStepsToANeighbour) {
  constexpr size_t kBits = 3;
  constexpr size_t kLowBits = kCoordinateBits - kBits;
  std::mt19937 random(1);
  for (const size_t dimensions : {2, 3, 4}) {
    std::vector<std::vector<int>> path(size_t{1} << (kBits * dimensions));
    for (size_t number = 0; number < path.size(); ++number) {
      std::vector<int> cell(dimensions);
      Point point(dimensions);  // Anywhere in the cell.
      for (size_t i = 0; i < dimensions; ++i) {
        cell[i] = static_cast<int>((number >> (kBits * i)) % (1 << kBits));
        point[i] = (cell[i] << kLowBits) + (random() % (1 << kLowBits));
      }
      const CurvePlace step = placeOnCurve(Layout::kHilbert, point) >> (kLowBits * dimensions);
      ASSERT_THAT(std::exchange(path.at(static_cast<size_t>(step)), cell), IsEmpty());
    }
    for (size_t step = 1; step < path.size(); ++step) {
      int distance = 0;
      for (size_t i = 0; i < dimensions; ++i)
        distance += std::abs(path[step][i] - path[step - 1][i]);
      ASSERT_EQ(distance, 1) << dimensions << " dimensions, step " << step;
    }
  }
}

TEST(Curves, ZOrderInterleavesAndRangeConcatenates) {
  const auto place_of = [](Layout layout, Point point) { return placeOnCurve(layout, point); };
  EXPECT_EQ(place_of(Layout::kZOrder, {0b110, 0b011}), 0b10'11'01);
  EXPECT_EQ(place_of(Layout::kZOrder, {0b10, 0b00, 0b11}), 0b101'001);
  EXPECT_EQ(place_of(Layout::kRange, {5, 3}), (5 << kCoordinateBits) + 3);
  const Point last(ClusteringConfig::kColumnsMax, (1 << kCoordinateBits) - 1);
  EXPECT_EQ(place_of(Layout::kZOrder, last) + 1, CurvePlace{1} << (last.size() * kCoordinateBits));
}

class ClusterPlanTest : public testing::Test {
 protected:
  void add(const std::string& name, uint32_t row_count, std::optional<ClusterMark> mark = {}) {
    SegmentFile file{.name = name, .row_count = row_count};
    if (mark) file.marks[ClusterMark::kKey] = mark->text();
    segments[name].record = {.name = name, .file = std::move(file)};
  }
  ClusterMark finished(uint64_t run) const { return {fingerprintOf(clustering), run}; }

  TaskPlan plan() const {
    std::vector<const SegmentState*> all;
    all.reserve(segments.size());
    for (const auto& [name, segment] : segments) all.push_back(&segment);
    return planClustering(clustering, all);
  }

  // The inputs of each subtask, whose names are letters.
  std::vector<std::string> groups() const {
    std::vector<std::string> all;
    for (const SubtaskPlan& subtask : plan().subtasks) {
      std::string& names = all.emplace_back();
      for (const TaskInput& input : subtask.inputs) names += input.segment;
      std::ranges::sort(names);
    }
    return all;
  }

  ClusteringConfig clustering{.columns = {{"x"}, {"y"}}, .rows_per_segment = 1000};
  std::map<std::string, SegmentState> segments;
};

TEST_F(ClusterPlanTest, AFinishedRunIsLeftUntilTheConfigChanges) {
  EXPECT_THAT(groups(), IsEmpty());
  for (const char* name : {"a", "b"}) add(name, 1000, finished(1));
  EXPECT_THAT(groups(), IsEmpty());
  clustering.layout = Layout::kZOrder;
  EXPECT_THAT(groups(), ElementsAre("ab"));
}

TEST_F(ClusterPlanTest, SmallRunsMergeAndALargeOneIsLeft) {
  for (const char* name : {"a", "b"}) add(name, 1000, finished(1));
  add("c", 250, finished(2));
  add("d", 100, finished(3));
  EXPECT_THAT(groups(), IsEmpty());
  add("e", 10);
  EXPECT_THAT(groups(), ElementsAre("e"));
  add("f", 50);
  EXPECT_THAT(groups(), ElementsAre("cdef"));
}

TEST_F(ClusterPlanTest, GroupsKeepToTheLimitsAndThePassesEnd) {
  for (const uint32_t rows_each : {1, 1000}) {
    for (int i = 0; i < 1500; ++i) add(std::to_string(i), rows_each);
    int pass_count = 0;
    for (TaskPlan next = plan(); !next.subtasks.empty(); next = plan()) {
      ASSERT_LE(++pass_count, 3);
      std::multiset<std::string> inputs;
      for (const SubtaskPlan& subtask : next.subtasks) {
        EXPECT_LE(subtask.inputs.size(), SubtaskPlan::kInputsMax);
        EXPECT_LE(subtask.inputs.size() * rows_each,
                  kClusterOutputsMax * clustering.rows_per_segment);
        for (const TaskInput& input : subtask.inputs) {
          inputs.insert(input.segment);
          add(input.segment, rows_each, ClusterMark::parse(subtask.details.at(ClusterMark::kKey)));
        }
      }
      EXPECT_TRUE(std::ranges::equal(inputs, std::views::keys(segments)));
    }
    EXPECT_GT(pass_count, 1);
  }
}

}  // namespace
}  // namespace gamay
