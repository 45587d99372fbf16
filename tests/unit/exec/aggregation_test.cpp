#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <set>

#include "common/compressed_texts.h"
#include "exec/aggregation/final_aggregation.h"
#include "exec/aggregation/partial_aggregation.h"
#include "expr/aggregate.h"
#include "unit/exec/breaker_rig.h"

namespace gamay {
namespace {

using Rows = std::vector<std::string>;
using Texts = std::vector<std::string_view>;

// The input is some keys, and then a LONG to be aggregated.
AggregateNode nodeFor(const Batch& input, bool has_calls) {
  AggregateNode node;
  const auto last = static_cast<uint32_t>(input.columns.size() - 1);
  for (uint32_t key = 0; key < last; ++key) node.keys.push_back(columnOf(input, key));
  if (!has_calls) return node;
  for (const std::string_view name : {"count", "sum", "min", "distinctcount"}) {
    node.calls.push_back({.function = findAggregateFunction(name),
                          .arguments = {columnOf(input, last)},
                          .result_type = TypeId::kLong});
  }
  return node;
}

Rows naivelyAggregated(const Batch& input, bool has_calls) {
  const size_t key_count = input.columns.size() - 1;
  std::map<std::string, std::vector<int64_t>> groups;
  if (key_count == 0) groups[""];
  for (size_t row = 0; row < input.row_count; ++row) {
    std::string key;
    for (size_t i = 0; i < key_count; ++i) key += describeRow(input.columns[i], row) + "|";
    std::vector<int64_t>& values = groups[key];
    if (!input.columns.back().isNull(row)) values.push_back(input.columns.back().at<int64_t>(row));
  }
  Rows rows;
  for (const auto& [key, values] : groups) {
    int64_t sum = 0;
    for (const int64_t value : values) sum += value;
    if (!has_calls) {
      rows.push_back(key.substr(0, key.size() - 1));
    } else if (values.empty()) {
      rows.push_back(key + "0|NULL|NULL|0");
    } else {
      rows.push_back(fmt::format("{}{}|{}|{}|{}", key, values.size(), sum, std::ranges::min(values),
                                 std::set(values.begin(), values.end()).size()));
    }
  }
  std::ranges::sort(rows);
  return rows;
}

Rows aggregated(BreakerRig& rig, const Batch& input, bool has_calls = true) {
  const AggregateNode node = nodeFor(input, has_calls);
  std::vector<Type> types = typesOf(input);
  types.pop_back();
  types.resize(types.size() + node.calls.size(), TypeId::kLong);
  Rows rows = describeRows(
      rig.run(*makeFinalAggregation(node, types, rig.context), input, types, [&](Operator& next) {
        return makePartialAggregation(node, input.columns.size(), {}, rig.context, next);
      }));
  std::ranges::sort(rows);
  return rows;
}

TEST(Aggregation, AgreesWithAMapOnAnyThreadsAndSpillsUnderAQuarterOfItsPeak) {
  const ColumnRecipe value{TypeId::kLong, 1000, 1, 0.2};
  const std::vector<std::pair<std::vector<ColumnRecipe>, size_t>> cases = {
      {{{TypeId::kInt, 5}, value}, 0},
      {{{TypeId::kInt, 4, 1, 0.2}, value}, 9000},
      {{{TypeId::kLong, 9000, 1, 0, true}, value}, 30'000},
      {{{TypeId::kString, 200, 1, 0.1}, {TypeId::kDouble, 60, 1, 0.1}, value}, 20'000},
      {{{TypeId::kLong, 1'000'000, 977}, value}, 80'000}};
  std::mt19937_64 random(3);
  for (const auto& [recipes, row_count] : cases) {
    SCOPED_TRACE(row_count);
    const Batch input = randomBatch(recipes, row_count, random);
    for (const auto& [threads, has_calls] : {std::pair(1U, true), {3U, true}, {2U, false}}) {
      const Rows expected = naivelyAggregated(input, has_calls);
      BreakerRig roomy(threads, SIZE_MAX);
      ASSERT_TRUE(aggregated(roomy, input, has_calls) == expected);
      EXPECT_EQ(roomy.spilledBytes(), 0);
      for (const size_t limit_bytes : {roomy.peakBytes() / 4, size_t{1}}) {
        BreakerRig tight(threads, limit_bytes);
        ASSERT_TRUE(aggregated(tight, input, has_calls) == expected);
        EXPECT_EQ(tight.spilledBytes() > 0, row_count > 0);
        EXPECT_LE(tight.peakBytes(), limit_bytes * 3 / 2 + threads * 600'000);
      }
    }
  }
}

TEST(Aggregation, WithoutKeysGivesOneRowAndHoldsNoOperatorMemory) {
  std::mt19937_64 random(4);
  for (const size_t row_count : {0, 40'000}) {
    const Batch input = randomBatch({{{TypeId::kLong, 30'000, 1, 0.1}}}, row_count, random);
    BreakerRig rig(3, 1);
    EXPECT_EQ(aggregated(rig, input), naivelyAggregated(input, true));
    EXPECT_EQ(rig.peakBytes(), 0);
  }
}

Batch numbers(int64_t count, const std::function<int64_t(int64_t)>& key_of) {
  Batch input(std::array<Type, 2>{TypeId::kLong, TypeId::kLong});
  for (int64_t row = 0; row < count; ++row, ++input.row_count) {
    input.columns[0].push(key_of(row));
    input.columns[1].push(row);
  }
  return input;
}

// Most keys are nearly unique, so rows go on as states of their own. The first key's sum passes 64
// bits each way before it comes back.
TEST(Aggregation, RowsThatSkipTheTableKeepTheirNullsAndExactSums) {
  constexpr int64_t kRows = 160'000;
  Batch input(std::array<Type, 2>{TypeId::kLong, TypeId::kLong});
  for (int64_t row = 0; row < kRows; ++row, ++input.row_count) {
    const bool is_huge = row % 100 == 0;
    const bool rises = row < kRows / 4 || row >= kRows / 4 * 3;
    input.columns[0].push(is_huge ? -1 : row % 150'000 * 1'000'003);
    input.columns[1].push(is_huge ? (rises ? INT64_MAX : -INT64_MAX) : row - 90'000);
    if (row % 10 == 3) input.columns[1].markLastNull();
  }
  AggregateNode node = nodeFor(input, true);
  node.calls.pop_back();
  const std::vector<Type> types(4, TypeId::kLong);
  BreakerRig rig(1, SIZE_MAX);
  const Batch output = rig.run(
      *makeFinalAggregation(node, types, rig.context), input, types,
      [&](Operator& next) { return makePartialAggregation(node, 2, {}, rig.context, next); });

  struct Expected {
    int64_t count = 0;
    __int128 sum = 0;
    int64_t least = INT64_MAX;
  };
  std::map<int64_t, Expected> groups;
  for (size_t row = 0; row < kRows; ++row) {
    Expected& group = groups[input.columns[0].at<int64_t>(row)];
    if (input.columns[1].isNull(row)) continue;
    const auto value = input.columns[1].at<int64_t>(row);
    group = {group.count + 1, group.sum + value, std::min(group.least, value)};
  }
  ASSERT_EQ(output.row_count, groups.size());
  for (size_t row = 0; row < output.row_count; ++row) {
    const Expected& group = groups.at(output.columns[0].at<int64_t>(row));
    ASSERT_EQ(output.columns[1].at<int64_t>(row), group.count);
    ASSERT_EQ(output.columns[2].isNull(row), group.count == 0);
    ASSERT_EQ(output.columns[3].isNull(row), group.count == 0);
    if (group.count == 0) continue;
    ASSERT_TRUE(output.columns[2].at<int64_t>(row) == group.sum);
    ASSERT_EQ(output.columns[3].at<int64_t>(row), group.least);
  }
}

// As a scan gives them: each segment's ids are its own, and some segments have plain texts.
TEST(Aggregation, IdsOfCompressedDictionariesMeetByTheirTexts) {
  std::mt19937_64 random(5);
  Batch all(std::array<Type, 2>{TypeId::kString, TypeId::kLong});
  const AggregateNode node = nodeFor(all, true);
  const std::vector<Type> types = {TypeId::kString, TypeId::kLong, TypeId::kLong, TypeId::kLong,
                                   TypeId::kLong};
  BreakerRig rig(1, SIZE_MAX);
  const auto aggregation = makeFinalAggregation(node, types, rig.context);
  const auto sink = aggregation->makeSink();
  const auto partial = makePartialAggregation(node, 2, {}, rig.context, *sink);
  const auto settle = [&] {
    while (sink->hasMore() || partial->hasMore()) (sink->hasMore() ? sink : partial)->resume();
  };

  std::deque<std::string> files;
  std::deque<CompressedTexts> dictionaries;
  for (const size_t segment : {0, 1, 2, 3}) {
    std::vector<std::string> entries(3000);
    for (size_t id = 0; id < entries.size(); ++id)
      entries[id] = fmt::format("page/{:05}", id + segment * 700);
    files.push_back(*compressTexts(Texts(entries.begin(), entries.end()), SIZE_MAX));
    const Dictionary dictionary{.identity = Dictionary::newIdentity(),
                                .size = 3000,
                                .compressed = &dictionaries.emplace_back(files.back())};
    for (const size_t rows : {segment == 1 ? 2000 : 30, 2000, 30}) {
      Vector ids(TypeId::kString);
      std::generate_n(ids.resetIds(rows, dictionary), rows, [&] { return random() % 3000; });
      if (segment == 1) ids.mutableNulls()[7] = 1;
      const Vector values = randomColumn({TypeId::kLong, 5}, rows, random);
      Vector texts;
      const BatchView input{{segment == 2 ? &ids.flat(texts) : &ids, &values},
                            Selection::first(rows)};
      all.append(input);
      partial->push(input);
      settle();
    }
  }
  while (partial->drain() != Flow::kEnough) settle();
  Rows rows = describeRows(rig.run(*aggregation, Batch(), types));
  std::ranges::sort(rows);
  EXPECT_TRUE(rows == naivelyAggregated(all, true));
}

TEST(Aggregation, APartTooLargeForMemoryIsDividedAgain) {
  const Batch input = numbers(600'000, [](int64_t row) { return row * -1'000'003; });
  const AggregateNode node = nodeFor(input, false);
  const std::vector<Type> types = {TypeId::kLong};
  BreakerRig rig(1, 1);
  Batch output = rig.run(
      *makeFinalAggregation(node, types, rig.context), input, types,
      [&](Operator& next) { return makePartialAggregation(node, 2, {}, rig.context, next); });
  const std::span keys(output.columns[0].mutableValues<int64_t>(), output.row_count);
  std::ranges::sort(keys, std::greater());
  EXPECT_TRUE(std::ranges::equal(keys, std::span(input.columns[0].values<int64_t>(), 600'000)));
  EXPECT_GT(rig.spilledBytes(), input.row_count * sizeof(int64_t) * 3 / 2);
  EXPECT_LT(rig.peakBytes(), 600'000);
}

TEST(Aggregation, OneGroupLargerThanTheLimitStillEnds) {
  const Batch input = numbers(60'000, [](int64_t row) { return row % 10 == 0 ? row : -1; });
  BreakerRig rig(2, 1);
  EXPECT_TRUE(aggregated(rig, input) == naivelyAggregated(input, true));
}

// As when the inputs of a union, or a join's unmatched rows, feed it one after another.
TEST(Aggregation, SinksThatFollowOneAnotherShareTheirGroups) {
  const std::vector<Type> types = {TypeId::kLong};
  for (const auto& counts : {std::array{100, 90'000}, {90'000, 100}, {30'000, 90'000}}) {
    BreakerRig rig(1, size_t{1} << 20);
    const AggregateNode node = nodeFor(numbers(0, {}), false);
    const auto aggregation = makeFinalAggregation(node, types, rig.context);
    const auto keys_up_to = [](int64_t count) {
      Batch keys = numbers(count, std::identity());
      keys.columns.pop_back();
      return keys;
    };
    rig.feed(*aggregation, keys_up_to(counts[0]));
    EXPECT_EQ(rig.run(*aggregation, keys_up_to(counts[1]), types).row_count, 90'000);
  }
}

TEST(Aggregation, SpillsWithinWhatOtherQueriesLeave) {
  const Batch input = numbers(200'000, [](int64_t row) { return row * 1'000'003; });
  BreakerRig rig(2, SIZE_MAX, size_t{256} << 20);
  MemoryReservation others(rig.memory, MemoryUse::kQuery);
  failIfError(others.resize(rig.memory.bytesLeftForQueries() - (size_t{4} << 20)));
  EXPECT_EQ(aggregated(rig, input).size(), input.row_count);
}

TEST(PartialAggregation, PassesOnEarlyUnlessKeysComeBack) {
  const auto counts_passed_on = [](const Batch& input) {
    const AggregateNode node = nodeFor(input, false);
    BreakerRig rig(1, SIZE_MAX);
    RowKeeper keeper(std::array<Type, 1>{TypeId::kLong});
    const auto partial = makePartialAggregation(node, 2, {}, rig.context, keeper);
    std::vector<uint32_t> rows;
    for (uint32_t row = 0; row < input.row_count; ++row) {
      rows.push_back(row);
      if (rows.size() < 2000) continue;
      partial->push({input.view().columns, Selection::of(rows)});
      while (partial->hasMore()) partial->resume();
      rows.clear();
    }
    const size_t early = keeper.rows.row_count;
    while (partial->drain() != Flow::kEnough) {
    }
    return std::pair(early, keeper.rows.row_count);
  };
  EXPECT_EQ(counts_passed_on(numbers(200'000, [](int64_t row) { return row; })).first, 200'000);
  const auto [early, all] = counts_passed_on(numbers(400'000, [](int64_t row) { return row / 4; }));
  EXPECT_GT(early, 80'000);
  EXPECT_EQ(all, 100'000);
  EXPECT_LT(counts_passed_on(numbers(1'000'000, [](int64_t row) { return row % 80'000; })).second,
            250'000);
}

}  // namespace
}  // namespace gamay
