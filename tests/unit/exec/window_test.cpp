#include "exec/window/window.h"

#include <gtest/gtest.h>

#include <map>
#include <numeric>

#include "common/big_decimal.h"
#include "exec/aggregation/aggregate_input.h"
#include "unit/exec/breaker_rig.h"

namespace gamay {
namespace {

using Kind = FrameBound::Kind;
using enum WindowFunction;

enum Column : uint32_t { kPartition, kKey, kId, kNumber, kText, kTruth, kSmall, kList };

Value longValue(int64_t value) { return Value::of(TypeId::kLong, value); }
Expr parameter(uint32_t index) {
  return {.kind = ExprKind::kParameter, .type = TypeId::kLong, .index = index};
}
// Parameter i is i.
void setParameters(QueryContext& context) {
  for (int64_t i = 0; i < 8; ++i) context.parameters.push_back(longValue(i));
}

// A whole number in any type that RANGE takes.
Value keyValue(Type type, int64_t number) {
  if (type == TypeId::kDouble) return Value::of(type, static_cast<double>(number));
  if (type == TypeId::kLong) return longValue(number);
  return Value::of(type, std::string_view(BigDecimal(number).encode()));
}

// Works out each row's results from their definitions, looking at its whole partition.
class NaiveWindow {
 public:
  NaiveWindow(const Batch& input, const std::vector<int64_t>& keys, const SortKey& order,
              const QueryContext& context)
      : input_(input), context_(context) {
    for (uint32_t row = 0; row < input.row_count; ++row) {
      const bool is_null = input.columns[kKey].isNull(row);
      const __int128 null_rank = __int128{order.nulls_first ? -1 : 1} << 100;
      ranks_.push_back(is_null ? null_rank : __int128{keys[row]} * (order.descending ? -1 : 1));
      partitions_[describeRow(input.columns[kPartition], row)].push_back(row);
    }
    for (auto& [name, rows] : partitions_) {
      std::ranges::stable_sort(rows, {}, [&](uint32_t row) { return ranks_[row]; });
    }
  }

  std::string resultOf(const WindowCall& call, uint32_t row, std::array<int64_t, 2> offsets) {
    const std::vector<uint32_t>& rows = partitions_[describeRow(input_.columns[kPartition], row)];
    const int64_t size = std::ssize(rows);
    const int64_t index = std::ranges::find(rows, row) - rows.begin();
    const auto count = [&](auto test) { return std::ranges::count_if(rows, test); };
    const int64_t before = count([&](uint32_t other) { return ranks_[other] < ranks_[row]; });
    const int64_t up_to = count([&](uint32_t other) { return ranks_[other] <= ranks_[row]; });
    const auto ratio = [](int64_t a, int64_t b) {
      Vector result(TypeId::kDouble);
      result.push(b == 0 ? 0 : static_cast<double>(a) / static_cast<double>(b));
      return describeRow(result, 0);
    };
    switch (call.function) {
      case kRowNumber:
        return std::to_string(index + 1);
      case kRank:
        return std::to_string(before + 1);
      case kDenseRank: {
        int64_t rank = 1;
        for (int64_t i = 0; i < index; ++i) rank += ranks_[rows[i]] != ranks_[rows[i + 1]] ? 1 : 0;
        return std::to_string(rank);
      }
      case kPercentRank:
        return ratio(before, size - 1);
      case kCumeDist:
        return ratio(up_to, size);
      case kNtile: {
        const int64_t buckets = *integerOf(call.arguments[0], row);
        int64_t bucket = 0;
        for (int64_t end = 0; end <= index; ++bucket)
          end += (size + buckets - 1 - bucket) / buckets;
        return std::to_string(bucket);
      }
      case kLag:
      case kLead:
        return neighbourOf(call, rows, index);
      default:
        return overFrame(call, frameOf(call.frame, rows, index, offsets), row);
    }
  }

 private:
  std::optional<int64_t> integerOf(const Expr& expr, uint32_t row) const {
    if (expr.kind == ExprKind::kParameter) return expr.index;
    if (input_.columns[expr.index].isNull(row)) return std::nullopt;
    return input_.columns[expr.index].at<int64_t>(row);
  }

  std::string neighbourOf(const WindowCall& call, const std::vector<uint32_t>& rows,
                          int64_t index) {
    const Vector& values = input_.columns[call.arguments[0].index];
    const std::optional<int64_t> distance = integerOf(call.arguments[1], rows[index]);
    if (!distance) return "NULL";
    const int64_t step = (call.function == kLag) == (*distance > 0) ? -1 : 1;
    int64_t at = index;
    for (int64_t left = std::abs(*distance); left > 0;) {
      at += step;
      if (at < 0 || at >= std::ssize(rows)) {
        return describeRow(input_.columns[call.arguments[2].index], rows[index]);
      }
      if (!call.ignores_nulls || !values.isNull(rows[at])) --left;
    }
    return describeRow(values, rows[at]);
  }

  std::vector<uint32_t> frameOf(const WindowFrame& frame, const std::vector<uint32_t>& rows,
                                int64_t index, std::array<int64_t, 2> offsets) const {
    const auto place_of = [&](int64_t i) { return frame.counts_rows ? i : ranks_[rows[i]]; };
    const auto edge_of = [&](Kind kind, int64_t offset) {
      const __int128 far = __int128{1} << 110;
      return place_of(index) + std::array<__int128, 5>{-far, -offset, 0, offset, far}[size_t(kind)];
    };
    const bool is_null = !frame.counts_rows && input_.columns[kKey].isNull(rows[index]);
    const __int128 low = edge_of(frame.start.kind, is_null ? 0 : offsets[0]);
    const __int128 high = edge_of(frame.end.kind, is_null ? 0 : offsets[1]);
    std::vector<uint32_t> members;
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      const bool is_peer = ranks_[rows[i]] == ranks_[rows[index]];
      const std::array is_excluded = {false, i == index, is_peer, is_peer && i != index};
      if (place_of(i) >= low && place_of(i) <= high && !is_excluded[size_t(frame.exclusion)]) {
        members.push_back(rows[i]);
      }
    }
    return members;
  }

  std::string overFrame(const WindowCall& call, std::vector<uint32_t> members, uint32_t row) const {
    if (call.aggregate) {
      const AggregateForm form = resolveAggregate(*call.aggregate);
      const auto accumulator = form.make_accumulator(call.result_type);
      accumulator->grow(1);
      if (!members.empty()) {
        AggregateInput(*call.aggregate, form, {}, context_)
            .feed({input_.view().columns, Selection::of(members)}, nullptr, *accumulator);
      }
      Vector result(call.result_type);
      accumulator->writeResults(Selection::first(1), result);
      return describeRow(result, 0);
    }
    const Vector& values = input_.columns[call.arguments[0].index];
    if (call.ignores_nulls) std::erase_if(members, [&](uint32_t at) { return values.isNull(at); });
    int64_t nth = call.function == kLastValue ? std::ssize(members) : 1;
    if (call.function == kNthValue) nth = integerOf(call.arguments[1], row).value_or(0);
    return nth < 1 || nth > std::ssize(members) ? "NULL" : describeRow(values, members[nth - 1]);
  }

  const Batch& input_;
  const QueryContext& context_;
  std::vector<__int128> ranks_;
  std::map<std::string, std::vector<uint32_t>> partitions_;
};

WindowCall aggregateCall(std::string_view name, std::vector<Expr> arguments,
                         std::vector<AggregateSetting> settings = {}) {
  AggregateCall call{findAggregateFunction(name), std::move(arguments), std::move(settings)};
  call.result_type = resolveAggregate(call).result_types[0];
  return {.aggregate = call, .result_type = call.result_type};
}

WindowCall randomCall(const Batch& input, std::mt19937_64& random) {
  const auto column = [&](uint32_t index) { return columnOf(input, index); };
  const auto function = static_cast<WindowFunction>(random() % 2 == 0 ? 0 : random() % 12);
  const Expr value = column(std::array{kNumber, kText, kList}[random() % 3]);
  WindowCall call{
      .function = function, .ignores_nulls = random() % 2 == 0, .result_type = value.type};
  if (function == kAggregate) {
    call = std::array{aggregateCall("count", {}),
                      aggregateCall("sum", {column(kNumber)}),
                      aggregateCall("sum", {column(kList)}),
                      aggregateCall("max", {column(kText)}),
                      aggregateCall("distinctcount", {value}),
                      aggregateCall("distinctsum", {column(kNumber)}),
                      aggregateCall("percentile", {column(kNumber)}, {longValue(50)}),
                      aggregateCall("distinctcounthll", {column(kText)}),
                      aggregateCall("arrayagg", {column(kNumber)})}[random() % 9];
    if (random() % 3 == 0) call.aggregate->filter = column(kTruth);
  } else if (function <= kNtile) {
    call.result_type =
        function == kPercentRank || function == kCumeDist ? TypeId::kDouble : TypeId::kLong;
    if (function == kNtile) call.arguments = {parameter(1 + random() % 7)};
  } else if (function <= kLead) {
    call.arguments = {value, random() % 3 == 0 ? column(kNumber) : parameter(random() % 4), value};
  } else {
    call.arguments = {value};
    if (function == kNthValue) {
      call.arguments.push_back(random() % 3 == 0 ? column(kSmall) : parameter(1 + random() % 4));
    }
  }
  return call;
}

Batch windowed(BreakerRig& rig, const Batch& input, const WindowNode& node) {
  const std::vector<Type> types = typesOf(input);
  std::vector<Type> output_types = types;
  for (const WindowCall& call : node.calls) output_types.push_back(call.result_type);
  return rig.run(*makeWindow(node, types, rig.context), input, output_types);
}

TEST(Window, AgreesWithTheDefinitions) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    std::mt19937_64 random(seed);
    // Threads settle ties in any order, so they get none.
    const uint32_t threads = seed % 5 == 0 ? 3 : 1;
    const size_t row_count = seed % 3 == 0 ? random() % 60 : 2000 + random() % 9000;
    const uint64_t partitions = std::array{1, 3, 40, 3000}[random() % 4];
    const Type key_type =
        std::array<Type, 3>{TypeId::kLong, TypeId::kDouble, TypeId::kBigDecimal}[random() % 3];
    Batch input = randomBatch({{{TypeId::kString, partitions, 1, 0.02},
                                {key_type},
                                {TypeId::kLong},
                                {TypeId::kLong, 40, 1, 0.3},
                                {TypeId::kString, 90, 1, 0.3},
                                {TypeId::kBoolean, 2, 1, 0.1},
                                {TypeId::kLong},
                                {Type(TypeId::kLong).array(), 9, 1, 0.1}}},
                              row_count, random);
    for (const Column column : {kKey, kId, kSmall}) input.columns[column].clear();
    std::vector<int64_t> keys(row_count);
    std::iota(keys.begin(), keys.end(), 0);
    std::ranges::shuffle(keys, random);
    const int64_t ties = threads > 1 ? 1 : std::array{1, 4, 3000}[random() % 3];
    const bool is_extreme = key_type == TypeId::kLong && random() % 2 == 0;
    for (size_t row = 0; row < row_count; ++row) {
      int64_t& key = keys[row] /= ties;
      if (is_extreme) key = key % 2 == 0 ? INT64_MAX - key : INT64_MIN + key - 1;
      input.columns[kKey].pushValue(keyValue(key_type, key));
      if (threads == 1 && random() % 20 == 0) input.columns[kKey].markLastNull();
      input.columns[kId].push(static_cast<int64_t>(row));
      input.columns[kSmall].push(static_cast<int64_t>(1 + random() % 5));
    }

    WindowNode node{{kPartition}, {{kKey, random() % 2 == 0, random() % 2 == 0}}};
    std::vector<std::array<int64_t, 2>> offsets;
    while (node.calls.size() < 5) {
      WindowCall call = randomCall(input, random);
      WindowFrame& frame = call.frame;
      frame.counts_rows = random() % 2 == 0;
      frame.start.kind = static_cast<Kind>(random() % 3 == 0 ? 0 : random() % 4);
      frame.end.kind = std::max(frame.start.kind, static_cast<Kind>(1 + random() % 4));
      if (random() % 4 == 0) frame.exclusion = static_cast<FrameExclusion>(random() % 4);
      // A set or list for each of thousands of long frames would take seconds.
      const bool keeps_all =
          call.aggregate && resolveAggregate(*call.aggregate).state_types[0].is_array;
      const bool is_short = keeps_all && row_count / partitions > 300;
      if (is_short) {
        frame.counts_rows = true;
        frame.start.kind = std::max(frame.start.kind, Kind::kPreceding);
        frame.end.kind = std::min(frame.end.kind, Kind::kFollowing);
      }
      auto& own = offsets.emplace_back();
      for (int64_t& offset : own) {
        const int64_t far = frame.counts_rows || key_type == TypeId::kLong ? INT64_MAX : 1 << 30;
        offset = std::array<int64_t, 6>{0, 1, 3, 20, 2500, far}[random() % (is_short ? 4 : 6)];
      }
      frame.start.offset = keyValue(frame.counts_rows ? TypeId::kLong : key_type, own[0]);
      frame.end.offset = keyValue(frame.counts_rows ? TypeId::kLong : key_type, own[1]);
      node.calls.push_back(call);
    }

    BreakerRig rig(threads, random() % 3 == 0 ? 1 : SIZE_MAX);
    setParameters(rig.context);
    const Batch output = windowed(rig, input, node);
    ASSERT_EQ(output.row_count, row_count);
    NaiveWindow naive(input, keys, node.order[0], rig.context);
    for (size_t row = 0; row < row_count; row += 1 + (row_count < 60 ? 0 : random() % 300)) {
      const auto id = static_cast<uint32_t>(output.columns[kId].at<int64_t>(row));
      for (size_t call = 0; call < node.calls.size(); ++call) {
        ASSERT_EQ(describeRow(output.columns[input.columns.size() + call], row),
                  naive.resultOf(node.calls[call], id, offsets[call]))
            << "seed " << seed << ", call " << call << ", row " << row;
      }
    }
  }
}

class OneLargePartition : public testing::Test {
 protected:
  static constexpr int64_t kRows = 400'000;

  OneLargePartition() : input_(std::array<Type, 1>{TypeId::kLong}), value_(columnOf(input_, 0)) {
    for (int64_t row = kRows; row-- > 0; ++input_.row_count) input_.columns[0].push(row);
  }

  static WindowCall framed(WindowCall call, FrameBound start, FrameBound end) {
    call.frame = {true, std::move(start), std::move(end)};
    return call;
  }

  Batch input_;
  const Expr value_;
};

TEST_F(OneLargePartition, StreamsThroughLessMemoryThanItsRowsTake) {
  const WindowCall sum = aggregateCall("sum", {value_});
  const WindowNode node{
      .order = {{0}},
      .calls = {
          sum,
          framed(sum, {Kind::kPreceding, longValue(2)}, {Kind::kFollowing, longValue(1)}),
          {.function = kLag,
           .arguments = {value_, parameter(2), value_},
           .result_type = value_.type},
          {.function = kNthValue, .arguments = {value_, parameter(3)}, .result_type = value_.type},
          {.function = kRank, .result_type = TypeId::kLong}}};
  BreakerRig rig(1, 1, size_t{3} << 20);
  setParameters(rig.context);
  const Batch output = windowed(rig, input_, node);
  for (int64_t row = 2; row < kRows - 1; ++row) {
    const std::array expected = {row,     row * (row + 1) / 2, row * 4 - 2,
                                 row - 2, int64_t{2},          row + 1};
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_EQ(output.columns[i].at<int64_t>(row), expected[i]) << i;
    }
  }
}

TEST_F(OneLargePartition, SpillsWhileItsCallsWaitForItsEnd) {
  const FrameBound first{Kind::kUnboundedPreceding};
  const FrameBound last{Kind::kUnboundedFollowing};
  const WindowCall sum = aggregateCall("sum", {value_});
  const WindowNode node{
      .order = {{0}},
      .calls = {sum,
                framed(sum, first, last),
                {.function = kNtile, .arguments = {parameter(4)}, .result_type = TypeId::kLong},
                framed({.function = kLastValue, .arguments = {value_}, .result_type = value_.type},
                       first, last),
                framed({.function = kNthValue,
                        .arguments = {value_, parameter(3)},
                        .result_type = value_.type},
                       first, last)}};
  BreakerRig rig(1, 1, size_t{3} << 20);
  setParameters(rig.context);
  const Batch output = windowed(rig, input_, node);
  ASSERT_EQ(output.row_count, kRows);
  for (int64_t row = 0; row < kRows; ++row) {
    const std::array expected = {
        row,       row * (row + 1) / 2, kRows * (kRows - 1) / 2, 1 + row * 4 / kRows,
        kRows - 1, int64_t{2}};
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_EQ(output.columns[i].at<int64_t>(row), expected[i]) << i;
    }
  }
}

TEST_F(OneLargePartition, SpillsWhileItsCallsWaitForTheirPeers) {
  constexpr int64_t kPeers = kRows / 2 - 77;
  for (int64_t& value : std::span(input_.columns[0].mutableValues<int64_t>(), kRows))
    value /= kPeers;
  BreakerRig rig(1, 1, size_t{3} << 20);
  const Batch output =
      windowed(rig, input_, {.order = {{0}}, .calls = {aggregateCall("count", {value_})}});
  for (int64_t row = 0; row < kRows; ++row) {
    ASSERT_EQ(output.columns[1].at<int64_t>(row), std::min((row / kPeers + 1) * kPeers, kRows));
  }
}

TEST_F(OneLargePartition, RepeatingAnArrayOfItFailsClearlyPastTheBudget) {
  BreakerRig rig(1, SIZE_MAX);
  const WindowNode node{.calls = {aggregateCall("arrayagg", {value_})}};
  EXPECT_EQ(catchFailure([&] { windowed(rig, input_, node); }).code(), ErrorCode::kResourceLimit);
}

TEST_F(OneLargePartition, ThatMustBeHeldFailsClearlyPastTheBudget) {
  BreakerRig rig(1, 1, size_t{3} << 20);
  const WindowNode node{
      .calls = {framed(aggregateCall("sum", {value_}), {}, {Kind::kUnboundedFollowing})}};
  const Status status = catchFailure([&] { windowed(rig, input_, node); });
  EXPECT_EQ(status.code(), ErrorCode::kResourceLimit);
  EXPECT_NE(status.message().find("PARTITION BY"), std::string::npos) << status.message();
}

// Adding each frame afresh would take minutes.
TEST_F(OneLargePartition, HasLongSlidingFrames) {
  constexpr int64_t kBack = 100'000;
  const FrameBound start{Kind::kPreceding, longValue(kBack)};
  const WindowNode node{.order = {{0}},
                        .calls = {framed(aggregateCall("min", {value_}), start, {}),
                                  framed(aggregateCall("distinctcount", {value_}), start, {}),
                                  aggregateCall("distinctcount", {value_}),
                                  framed(aggregateCall("count", {}), {Kind::kUnboundedPreceding},
                                         {Kind::kUnboundedFollowing})}};
  BreakerRig rig(1, SIZE_MAX);
  const Batch output = windowed(rig, input_, node);
  for (int64_t row = 0; row < kRows; ++row) {
    const std::array expected = {row, std::max<int64_t>(row - kBack, 0), std::min(row, kBack) + 1,
                                 row + 1, kRows};
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_EQ(output.columns[i].at<int64_t>(row), expected[i]) << i;
    }
  }
}

}  // namespace
}  // namespace gamay
