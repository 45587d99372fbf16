#include "exec/sort/sort.h"

#include <gtest/gtest.h>

#include <numeric>

#include "exec/sort/ordered_receive.h"
#include "unit/exec/breaker_rig.h"

namespace gamay {
namespace {

constexpr int64_t kWideStep = 0x1234'5678'9abc'def1;

Batch naivelySorted(const Batch& input, std::span<const SortKey> keys, uint64_t limit) {
  std::vector<std::vector<Value>> values(keys.size());
  for (size_t key = 0; key < keys.size(); ++key) {
    for (size_t row = 0; row < input.row_count; ++row) {
      values[key].push_back(input.columns[keys[key].column].valueAt(row));
    }
  }
  std::vector<uint32_t> rows(input.row_count);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, [&](uint32_t a, uint32_t b) {
    for (size_t key = 0; key < keys.size(); ++key) {
      const Value& x = values[key][a];
      const Value& y = values[key][b];
      if (x == y) continue;
      if (x.isNull() || y.isNull()) return x.isNull() == keys[key].nulls_first;
      return (x < y) != keys[key].descending;
    }
    return false;
  });
  rows.resize(std::min<uint64_t>(rows.size(), limit));
  return rowsOf(input, rows);
}

Batch sorted(BreakerRig& rig, const Batch& input, const SortNode& node,
             size_t batch_rows = kBatchRows) {
  const std::vector<Type> types = typesOf(input);
  return rig.run(*makeSort(node, types, rig.context), input, types, {}, batch_rows);
}

// Texts that begin alike, hold zero bytes, and are prefixes of one another.
Vector trickyTexts(size_t rows, std::mt19937_64& random) {
  Vector texts(TypeId::kString);
  for (size_t row = 0; row < rows; ++row) {
    std::string text(random() % 3 * 9, 'a');
    for (size_t left = random() % 10; left > 0; --left) text += "\0a\xff"[random() % 3];
    texts.push(std::string_view(text));
    if (random() % 20 == 0) texts.markLastNull();
  }
  return texts;
}

TEST(Sort, AgreesWithAStableSort) {
  const std::vector<ColumnRecipe> recipes = {{TypeId::kInt, 3, 1, 0.2},
                                             {TypeId::kLong, 40, kWideStep, 0.1},
                                             {TypeId::kLong, 100000, kWideStep},
                                             {TypeId::kDouble, 30, 1, 0.1},
                                             {TypeId::kString, 500},
                                             {TypeId::kLong, 5000, 1, 0, true}};
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    Batch input = randomBatch(recipes, seed % 4 == 0 ? random() % 30 : random() % 9000, random);
    input.columns.push_back(trickyTexts(input.row_count, random));
    SortNode node;
    for (size_t left = 1 + random() % 4; left > 0; --left) {
      node.keys.push_back({static_cast<uint32_t>(random() % input.columns.size()),
                           random() % 2 == 0, random() % 2 == 0});
    }
    // Threads settle ties in any order, so there all columns are keys.
    const uint32_t threads = seed % 3 == 0 ? 3 : 1;
    for (uint32_t column = 0; threads > 1 && column < input.columns.size(); ++column) {
      node.keys.push_back({column});
    }
    if (threads == 1) {
      input.columns.push_back(
          randomColumn({Type(TypeId::kString).array()}, input.row_count, random));
    }
    if (random() % 2 == 0) node.limit = random() % (random() % 2 == 0 ? 20 : 6000);
    BreakerRig rig(threads, std::array<size_t, 3>{SIZE_MAX, 300'000, 1}[random() % 3]);
    ASSERT_TRUE(describeRows(sorted(rig, input, node, 100 + random() % 1900)) ==
                describeRows(naivelySorted(input, node.keys, node.limit.value_or(UINT64_MAX))));
  }
}

TEST(Sort, ManyRunsAreMergedInSeveralPassesWithinTheLimit) {
  std::mt19937_64 random(1);
  Batch input = randomBatch({{{TypeId::kLong, 1000}}}, 300'000, random);
  Vector& numbers = input.columns.emplace_back(TypeId::kLong);
  for (size_t row = 0; row < input.row_count; ++row) numbers.push(static_cast<int64_t>(row));

  for (const size_t limit_bytes : {SIZE_MAX, size_t{1}}) {
    for (const uint64_t count : {300'000, 100'000}) {
      BreakerRig rig(1, limit_bytes);
      const Batch output = sorted(rig, input, {{{0}}, count});
      ASSERT_EQ(output.row_count, count);
      const auto pair_at = [&](size_t row) {
        return std::pair(output.columns[0].at<int64_t>(row), output.columns[1].at<int64_t>(row));
      };
      for (size_t row = 1; row < count; ++row) ASSERT_LT(pair_at(row - 1), pair_at(row));
      size_t within = 0;
      for (size_t row = 0; row < input.row_count; ++row) {
        within += std::pair(input.columns[0].at<int64_t>(row), int64_t(row)) <= pair_at(count - 1);
      }
      EXPECT_EQ(within, count);
      if (limit_bytes == SIZE_MAX) {
        EXPECT_EQ(rig.spilledBytes(), 0);
      } else {
        EXPECT_GT(rig.spilledBytes(), count * 16 * 3 / 2);
        EXPECT_LT(rig.peakBytes(), 256 << 10);
      }
    }
  }
}

// Here a thread may work with more memory than a run takes, as it may under any usual budget.
TEST(Sort, GoesOnSpillingOnceRefused) {
  Batch input(std::array<Type, 1>{TypeId::kLong});
  for (; input.row_count < 3'000'000; ++input.row_count) {
    input.columns[0].push(static_cast<int64_t>(input.row_count));
  }
  constexpr size_t kLimit = size_t{16} << 20;
  BreakerRig rig(1, kLimit);
  EXPECT_EQ(sorted(rig, input, {{{0}}}).row_count, input.row_count);
  EXPECT_LE(rig.peakBytes(), kLimit);
}

TEST(Sort, FailsClearlyIfItCannotSpill) {
  std::mt19937_64 random(5);
  const Batch input = randomBatch({{{TypeId::kLong, 1000}}}, 20'000, random);
  const auto expect_failure = [&](BreakerRig& rig, std::string_view cause) {
    const Status status = catchFailure([&] { sorted(rig, input, {{{0}}}); });
    EXPECT_EQ(status.code(), ErrorCode::kResourceLimit);
    EXPECT_NE(status.message().find(cause), std::string::npos) << status.message();
    rig.context.spill_file.reset();
    EXPECT_EQ(rig.space.used_bytes, 0);
  };
  BreakerRig limited(2, 1);
  limited.space.limit_bytes = 50'000;
  expect_failure(limited, "--spill-limit");
  BreakerRig homeless(2, 1);
  homeless.space.folder += "/absent";
  expect_failure(homeless, "cannot create its spill file");
}

TEST(Sort, ALimitBoundsMemoryEvenIfEachRowBeatsAllBefore) {
  std::mt19937_64 random(2);
  const Batch input = randomBatch({{{TypeId::kLong, 1'000'000, 1, 0, true}}}, 100'000, random);
  const SortNode node{{{.descending = true}}, 5};
  BreakerRig rig(1, SIZE_MAX);
  EXPECT_EQ(describeRows(sorted(rig, input, node)),
            describeRows(naivelySorted(input, node.keys, 5)));
  EXPECT_LT(rig.peakBytes(), 20'000);
}

TEST(Sort, NaNsAreEqualAndLastAndZerosAreEqual) {
  Batch input(std::array<Type, 2>{TypeId::kDouble, TypeId::kLong});
  const std::array values = {std::nan(""), 0.0, -std::nan("1"), -0.0, HUGE_VAL, -HUGE_VAL};
  for (int64_t row = 0; row < 12; ++row, ++input.row_count) {
    input.columns[0].push(values[row % 6]);
    input.columns[1].push(row);
  }
  BreakerRig rig(1, SIZE_MAX);
  const Batch output = sorted(rig, input, {{{0}}});
  const auto* rows = output.columns[1].values<int64_t>();
  EXPECT_EQ(std::vector(rows, rows + 12),
            (std::vector<int64_t>{5, 11, 1, 3, 7, 9, 4, 10, 0, 2, 6, 8}));
}

TEST(OrderedReceive, MergesSendersThatKeepItWaiting) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    const ReceiveNode node{.order = {{0, true, true}, {1}}};
    const std::vector<ColumnRecipe> recipes = {{TypeId::kInt, 9, 1, 0.1}, {TypeId::kString, 90}};
    const std::vector<Type> types = {TypeId::kInt, TypeId::kString};
    Batch all(types);
    std::vector<Batch> senders(1 + seed % 5);
    std::vector<std::shared_ptr<ExchangeQueue>> queues;
    for (Batch& rows : senders) {
      rows =
          naivelySorted(randomBatch(recipes, random() % 4 * 700, random), node.order, UINT64_MAX);
      all.append(rows.view());
      queues.push_back(std::make_shared<ExchangeQueue>(1));
    }

    BreakerRig rig(1, SIZE_MAX);
    bool was_woken = false;
    const Waker waker = [&] { was_woken = true; };
    const auto supply = makeOrderedReceive(node, queues, types, rig.context);
    const auto source = supply->makeSource(waker);
    RowKeeper keeper(types);
    std::vector<size_t> sent(senders.size());
    for (Flow flow; (flow = source->produce(keeper)) != Flow::kEnough;) {
      for (was_woken = false; flow == Flow::kBlocked && !was_woken;) {
        const size_t i = random() % senders.size();
        if (sent[i] == senders[i].row_count) queues[i]->finishSender({}), ++sent[i];
        if (sent[i] > senders[i].row_count) continue;
        std::vector<uint32_t> rows(
            std::min<size_t>(random() % 400, senders[i].row_count - sent[i]));
        std::iota(rows.begin(), rows.end(), sent[i]);
        sent[i] += rows.size();
        queues[i]->send(rowsOf(senders[i], rows), [] {});
      }
    }
    EXPECT_TRUE(describeRows(keeper.rows) ==
                describeRows(naivelySorted(all, node.order, UINT64_MAX)));
  }
}

}  // namespace
}  // namespace gamay
