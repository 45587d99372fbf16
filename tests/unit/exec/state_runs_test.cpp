#include "exec/aggregation/state_runs.h"

#include <gtest/gtest.h>

#include <map>
#include <numeric>

#include "unit/exec/breaker_rig.h"

namespace gamay {
namespace {

constexpr uint32_t kPartBits = 4;

// Adds `inputs` in batches. Each row must come back once, in the one part that has its key.
void expectRowsBack(const std::vector<Batch>& inputs, size_t key_count) {
  AggregateShape shape{AggregateNode()};
  shape.key_count = key_count;
  shape.state_types = typesOf(inputs[0]);
  const MemoryBudget budget(size_t{1} << 30);
  StateRuns runs(shape, kPartBits, 1, budget);
  std::vector<std::string> expected;
  for (const Batch& input : inputs) {
    std::ranges::move(describeRows(input), std::back_inserter(expected));
    for (size_t first = 0; first < input.row_count; first += 1500) {
      std::vector<uint32_t> rows(std::min<size_t>(1500, input.row_count - first));
      std::iota(rows.begin(), rows.end(), first);
      runs.add({input.view().columns, Selection::of(rows)});
    }
  }
  runs.seal();

  std::vector<std::string> found;
  std::map<std::string, uint32_t> part_of_key;
  StateRows rows{Batch(shape.state_types)};
  for (const PartRange parts : {PartRange{0, 1}, {1, 2}, {2, 9}, {9, 1 << kPartBits}}) {
    for (StateRuns::Reader reader(runs, parts); reader.read(rows);) {
      std::ranges::move(describeRows(rows.batch), std::back_inserter(found));
      for (size_t row = 0; row < rows.batch.row_count; ++row) {
        std::string key;
        for (size_t i = 0; i < key_count; ++i) {
          const Vector& column = rows.batch.columns[i];
          key += describeRow(column, row) + "|";
          if (rows.text_hashes[i] == nullptr) continue;
          ASSERT_EQ(rows.text_hashes[i][row],
                    TextInterner::hashOf(column.at<std::string_view>(row)));
        }
        ASSERT_EQ(part_of_key.emplace(key, parts.begin).first->second, parts.begin) << key;
      }
    }
  }
  std::ranges::sort(expected);
  std::ranges::sort(found);
  EXPECT_TRUE(found == expected);
}

TEST(StateRuns, HoldNumbersOfAnyWidthAndArrays) {
  std::mt19937_64 random(1);
  std::vector<Batch> inputs;
  for (const auto& [distinct, null_share] : {std::pair(1U, 0.0), {300, 0.2}, {1, 0}}) {
    inputs.push_back(randomBatch({{{TypeId::kLong, distinct, 0x1234'5678'9abc'def1, null_share},
                                   {TypeId::kDouble, distinct},
                                   {TypeId::kInt, distinct, 70'000},
                                   {Type(TypeId::kInt).array(), 5}}},
                                 12'000, random));
  }
  expectRowsBack(inputs, 2);
}

TEST(StateRuns, ATextKeepsItsPartWhenItsColumnOutgrowsNumbers) {
  std::mt19937_64 random(2);
  std::vector<Batch> inputs;
  for (const uint64_t distinct : {20, 5000, 20}) {
    inputs.push_back(randomBatch(
        {{{TypeId::kString, distinct, 1, 0.1}, {TypeId::kString, 2}, {TypeId::kString, 9, 1, 0.5}}},
        4000, random));
  }
  expectRowsBack(inputs, 2);
}

}  // namespace
}  // namespace gamay
