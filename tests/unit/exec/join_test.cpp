#include "exec/join/join.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <thread>
#include <unordered_map>

#include "common/group_table.h"
#include "common/hash.h"
#include "common/ordered_code.h"
#include "exec/key_filter.h"
#include "exec/key_filter_board.h"
#include "exec/row_hash.h"
#include "exec/spill/spill_file.h"
#include "planner/binder/expr_builder.h"
#include "support/random_rows.h"

namespace gamay {
namespace {

using enum JoinKind;

// Both sides have these columns.
enum Column : uint32_t {
  kKey,
  kOtherKey,
  kTime,
  kFilter,
  kTested,
  kWord,
  kLine,
  kList,
  kId,
  kWidth
};

// Stands for a bag of rows. Tests are not optimised, so comparing the rows themselves is too slow.
struct Digest {
  uint64_t row_count = 0;
  uint64_t hash_sum = 0;

  static std::vector<uint64_t> hashValues(const Vector& column, Selection rows) {
    std::vector<uint64_t> hashes(rows.size);
    if (!column.type().is_array) {
      hashRows(std::array{&column}, rows, 0, hashes.data());
      return hashes;
    }
    Vector arrays;
    arrays.gather(column, rows);
    const auto elements = hashValues(arrays.elements(), Selection::first(arrays.elements().size()));
    const uint32_t* offsets = arrays.offsets();
    const uint64_t null_hash = hashOf(Value::null(TypeId::kLong));
    for (size_t row = 0; row < rows.size; ++row) {
      hashes[row] = arrays.isNull(row)
                        ? null_hash
                        : std::accumulate(elements.data() + offsets[row],
                                          elements.data() + offsets[row + 1], uint64_t{0});
    }
    return hashes;
  }
  static uint64_t hashOf(const Value& value) {
    Vector one(value.type());
    one.pushValue(value);
    return hashValues(one, Selection::first(1))[0];
  }

  void add(uint64_t row_hash) {
    ++row_count;
    hash_sum += row_hash;
  }
  friend bool operator==(const Digest&, const Digest&) = default;
};

class Collector final : public Operator {
 public:
  Flow push(const BatchView& input) override {
    EXPECT_GT(input.rows.size, 0U);
    ++push_count;
    std::vector<uint64_t> hashes(input.rows.size);
    for (const Vector* column : input.columns) {
      const std::vector<uint64_t> own = Digest::hashValues(*column, input.rows);
      for (size_t i = 0; i < input.rows.size; ++i) hashes[i] = mixBits(hashes[i] + own[i]);
    }
    for (const uint64_t hash : hashes) rows.add(hash);
    last = input;
    return answer;
  }
  Flow drain() override { return Flow::kEnough; }

  Flow answer = Flow::kMore;
  Digest rows;
  size_t push_count = 0;
  BatchView last;
};

// A side's rows, to be pushed in batches of every shape.
class Input {
 public:
  explicit Input(Batch rows) : rows_(std::move(rows)) {
    for (const Vector& column : rows_.columns) {
      Vector& coded = coded_.emplace_back(column.type());
      Vector& entries = entries_.emplace_back(column.type());
      if (column.type().is_array) continue;
      Vector values;
      values.gather(column, Selection::first(column.size()));
      values.dropNulls();
      GroupTable distinct(std::array{column.type()});
      std::vector<uint32_t> ids(column.size());
      if (!ids.empty())
        distinct.findOrAdd(std::array<const Vector*, 1>{&values}, ids.size(), ids.data());
      distinct.appendKeys(0, Selection::first(distinct.size()), values = Vector(column.type()));
      entries.append(values, Selection::first(values.size()));
      const Dictionary dictionary{.identity = Dictionary::newIdentity(),
                                  .size = static_cast<uint32_t>(entries.size()),
                                  .values = entries.values<std::byte>()};
      std::ranges::copy(ids, coded.resetIds(ids.size(), dictionary));
      if (column.nulls() != nullptr)
        std::copy_n(column.nulls(), column.size(), coded.mutableNulls());
    }
  }

  const Batch& rows() const { return rows_; }

  // Pushes this thread's share of the rows, and drains.
  void pushTo(Operator& target, size_t thread, size_t thread_count, uint64_t seed) const {
    std::mt19937_64 random(seed + thread);
    const size_t end = rows_.row_count * (thread + 1) / thread_count;
    Flow flow = Flow::kMore;
    for (size_t first = rows_.row_count * thread / thread_count;
         first < end && flow != Flow::kEnough;) {
      const size_t count =
          std::min<size_t>(end - first, random() % 2 == 0 ? kBatchRows : 1 + random() % 700);
      const bool selects = random() % 3 == 0;
      std::vector<uint32_t> gathered;
      std::vector<uint32_t> selected;
      for (size_t i = 0; i < count; ++i) {
        if (selects && random() % 2 == 0) gathered.push_back(random() % rows_.row_count);
        selected.push_back(gathered.size());
        gathered.push_back(first++);
      }
      std::vector<Vector> vectors(rows_.columns.size());
      BatchView view{.rows = selects ? Selection::of(selected) : Selection::first(count)};
      for (size_t c = 0; c < vectors.size(); ++c) {
        const bool is_coded = !rows_.columns[c].type().is_array && random() % 2 == 0;
        vectors[c].gather(is_coded ? coded_[c] : rows_.columns[c], Selection::of(gathered));
        view.columns.push_back(&vectors[c]);
      }
      flow = target.push(view);
      view = {};
      while (target.hasMore()) flow = target.resume();
    }
    while (target.drain() != Flow::kEnough) {
    }
  }

 private:
  Batch rows_;
  std::vector<Vector> entries_;
  std::vector<Vector> coded_;
};

// A join on one node, taken through its steps as a fragment would take it.
class JoinRun {
 public:
  JoinRun(JoinNode node, const Batch& left, const Batch& right, size_t thread_count = 1,
          size_t limit_bytes = SIZE_MAX)
      : collectors(thread_count), plan{.operation = std::move(node)} {
    for (const Batch* side : {&left, &right}) {
      PlanNode& input = plan.inputs.emplace_back();
      for (const Vector& column : side->columns) input.output_types.push_back(column.type());
    }
    context.memory = &memory;
    context.thread_count = thread_count;
    context.operator_memory.limit_bytes = limit_bytes;
    context.spill_file = std::make_shared<SpillFile>(space);
    context.key_filters = std::make_shared<KeyFilterBoard>();
    join.emplace(plan, context);
  }

  void build(const Input& right, uint64_t seed = 0) {
    onThreads(
        [&](size_t thread) { right.pushTo(*join->makeSink(), thread, collectors.size(), seed); });
    join->finishInput();
    exhaust(join->tableBuilding());
  }

  Digest probe(const Input& left, uint64_t seed = 0) {
    onThreads([&](size_t thread) {
      left.pushTo(*join->makeProbe(collectors[thread]), thread, collectors.size(), seed);
    });
    join->finishProbing();
    if (join->partsLeft() > 0) exhaust(*join);
    Digest rows;
    for (const Collector& own : collectors) {
      rows = {rows.row_count + own.rows.row_count, rows.hash_sum + own.rows.hash_sum};
    }
    return rows;
  }

  std::vector<Collector> collectors;
  PlanNode plan;
  MemoryBudget memory{size_t{1} << 30};
  SpillSpace space{.folder = testing::TempDir()};
  QueryContext context;
  std::optional<Join> join;

 private:
  void onThreads(const std::function<void(size_t)>& work) {
    std::vector<Status> outcomes(collectors.size());
    {
      std::vector<std::jthread> threads;
      threads.reserve(outcomes.size());
      for (size_t thread = 0; thread < outcomes.size(); ++thread) {
        threads.emplace_back(
            [&, thread] { outcomes[thread] = catchFailure([&] { work(thread); }); });
      }
    }
    for (const Status& outcome : outcomes) failIfError(outcome);
  }

  void exhaust(RowSupply& supply) {
    onThreads([&](size_t thread) {
      const auto woken = std::make_shared<std::atomic<bool>>();
      const Waker waker = [woken] {
        *woken = true;
        woken->notify_one();
      };
      const auto source = supply.makeSource(waker);
      for (Flow flow = Flow::kMore; flow != Flow::kEnough;) {
        *woken = false;
        const size_t pushes_before = collectors[thread].push_count;
        flow = source->produce(collectors[thread]);
        EXPECT_LE(collectors[thread].push_count, pushes_before + 1);
        if (flow == Flow::kBlocked) woken->wait(false);
      }
    });
  }
};

// Whether the left side's `column` is below the right side's.
Expr leftIsBelow(uint32_t column) {
  ExprBuilder builder(Dialect::kStandard, true);
  return builder.call("lessthan", TypeId::kLong, TypeId::kBoolean,
                      listOf(builder.column(column, TypeId::kLong),
                             builder.column(kWidth + column, TypeId::kLong)));
}

// Tries every pair that has the same first key.
class NestedLoops {
 public:
  NestedLoops(const JoinNode& node, const Batch& left, const Batch& right)
      : node_(node), left_(left), right_(right) {
    for (const JoinKey& key : node.keys) rank(key.left);
    if (node.asof) rank(kTime);
    if (node.condition) rank(kFilter);
    if (node.test) rank(kTested);
    for (uint32_t r = 0; r < right.row_count; ++r) {
      right_rows_by_first_key_[node.keys.empty() ? 0 : right_ranks_[kKey][r]].push_back(r);
      right_has_null_key_ |= right.columns[kKey].isNull(r);
    }
    for (const uint32_t position : node.outputs) {
      const Batch& side = position < kWidth ? left : right;
      hashes_.push_back(
          Digest::hashValues(side.columns[position % kWidth], Selection::first(side.row_count)));
    }
  }

  // Nothing if the join must fail.
  std::optional<Digest> run() {
    std::vector<bool> is_matched(right_.row_count);
    for (uint32_t l = 0; l < left_.row_count; ++l) {
      const std::vector<uint32_t> matches = matchesOf(l);
      if (node_.kind == kSingle && matches.size() > 1) return std::nullopt;
      for (const uint32_t r : matches) {
        is_matched[r] = true;
        if (is({kInner, kLeft, kRight, kFull, kSingle})) yield(l, r);
      }
      if (matches.empty() ? is({kLeft, kFull, kSingle, kAnti}) : is({kSemi})) yield(l, {});
      if (is({kMark})) yield(l, {}, markOf(l, matches));
    }
    for (uint32_t r = 0; r < right_.row_count; ++r) {
      if (is_matched[r] ? is({kRightSemi}) : is({kRight, kFull, kRightAnti})) yield({}, r);
    }
    return rows_;
  }

 private:
  static constexpr int kNull = -1;

  bool is(std::initializer_list<JoinKind> kinds) const {
    return std::ranges::count(kinds, node_.kind) > 0;
  }

  // Numbers a column's values in order, over both sides.
  void rank(uint32_t column) {
    withPhysicalType(left_.columns[column].type().physical(), [&]<typename T>() {
      std::map<T, int, decltype(&sortsBefore<T>)> ranks(&sortsBefore<T>);
      for (const Batch* side : {&left_, &right_}) {
        for (size_t row = 0; row < side->row_count; ++row) ranks[side->columns[column].at<T>(row)];
      }
      int next = 0;
      for (auto& entry : ranks) entry.second = next++;
      for (const Batch* side : {&left_, &right_}) {
        const Vector& values = side->columns[column];
        auto& own = (side == &left_ ? left_ranks_ : right_ranks_)[column];
        for (size_t row = 0; row < side->row_count; ++row) {
          own.push_back(values.isNull(row) ? kNull : ranks[values.at<T>(row)]);
        }
      }
    });
  }

  std::optional<bool> isBelow(uint32_t column, uint32_t l, uint32_t r) const {
    const int a = left_ranks_[column][l];
    const int b = right_ranks_[column][r];
    return a == kNull || b == kNull ? std::nullopt : std::optional(a < b);
  }

  std::vector<uint32_t> matchesOf(uint32_t l) {
    std::vector<uint32_t> matches =
        right_rows_by_first_key_[node_.keys.empty() ? 0 : left_ranks_[kKey][l]];
    for (const JoinKey& key : node_.keys) {
      const int wanted = left_ranks_[key.left][l];
      const int* ranks = right_ranks_[key.right].data();
      if (wanted == kNull && key.nulls != KeyNulls::kMatchNulls) return {};
      std::erase_if(matches, [=](uint32_t r) { return ranks[r] != wanted; });
    }
    if (node_.condition)
      std::erase_if(matches, [&](uint32_t r) { return isBelow(kFilter, l, r) != true; });
    if (!node_.asof) return matches;

    const int a = left_ranks_[kTime][l];
    std::erase_if(matches, [&](uint32_t r) {
      const int b = right_ranks_[kTime][r];
      return a == kNull || b == kNull ||
             !std::array{a >= b, a > b, a <= b, a < b}[static_cast<size_t>(node_.asof->comparison)];
    });
    if (matches.empty()) return {};
    return {std::ranges::min(matches, {},
                             [&](uint32_t r) { return std::abs(right_ranks_[kTime][r] - a); })};
  }

  uint64_t markOf(uint32_t l, const std::vector<uint32_t>& matches) const {
    bool is_open = false;
    for (const uint32_t r : matches) {
      const std::optional<bool> holds = node_.test ? isBelow(kTested, l, r) : true;
      if (holds == true) return true_hash_;
      is_open |= !holds;
    }
    if (!node_.keys.empty() && node_.keys[0].nulls == KeyNulls::kAreUnknown) {
      is_open = right_.row_count > 0 && (left_ranks_[kKey][l] == kNull || right_has_null_key_);
    }
    return is_open ? null_hash_ : false_hash_;
  }

  void yield(std::optional<uint32_t> l, std::optional<uint32_t> r, uint64_t mark_hash = 0) {
    uint64_t hash = 0;
    for (size_t i = 0; i < hashes_.size(); ++i) {
      const uint32_t position = node_.outputs[i];
      const std::optional<uint32_t>& row = position < kWidth ? l : r;
      hash = mixBits(hash + (position == 2 * kWidth ? mark_hash
                             : row                  ? hashes_[i][*row]
                                                    : null_hash_));
    }
    rows_.add(hash);
  }

  const JoinNode& node_;
  const Batch& left_;
  const Batch& right_;
  std::array<std::vector<int>, kWidth> left_ranks_;
  std::array<std::vector<int>, kWidth> right_ranks_;
  std::unordered_map<int, std::vector<uint32_t>> right_rows_by_first_key_;
  bool right_has_null_key_ = false;
  std::vector<std::vector<uint64_t>> hashes_;  // By output and row.
  const uint64_t null_hash_ = Digest::hashOf(Value::null(TypeId::kBoolean));
  const uint64_t false_hash_ = Digest::hashOf(Value::of(TypeId::kBoolean, int64_t{0}));
  const uint64_t true_hash_ = Digest::hashOf(Value::of(TypeId::kBoolean, int64_t{1}));
  Digest rows_;
};

// The columns from kFilter on. Every side takes its own from these.
const std::vector<Vector>& payloads() {
  static const std::vector<Vector> columns = [] {
    std::mt19937_64 random(1);
    std::vector<Vector> made;
    for (const ColumnRecipe& recipe : {ColumnRecipe{TypeId::kLong, 20, 1, 0.1},
                                       {TypeId::kLong, 20, 1, 0.2},
                                       {TypeId::kString, 7, 1, 0.1},
                                       {TypeId::kString, 1000000, 1, 0.01},
                                       {Type(TypeId::kString).array(), 9, 1, 0.1},
                                       {TypeId::kInt, 1000000}}) {
      made.push_back(randomColumn(recipe, 30000, random));
    }
    return made;
  }();
  return columns;
}

Batch randomSide(std::span<const ColumnRecipe> recipes, size_t count, std::mt19937_64& random) {
  Batch side;
  side.row_count = count;
  for (const ColumnRecipe& recipe : recipes)
    side.columns.push_back(randomColumn(recipe, count, random));
  std::vector<uint32_t> rows(count);
  for (uint32_t& row : rows) row = random() % payloads()[0].size();
  for (const Vector& column : payloads())
    side.columns.emplace_back().gather(column, Selection::of(rows));
  // A computed real may be either zero, or any NaN.
  for (size_t column = 0; column < kTime; ++column) {
    if (recipes[column].type.physical() != Physical::kReal) continue;
    for (double& value : std::span(side.columns[column].mutableValues<double>(), count)) {
      if (value == 0.25) value = std::nan("");
      if ((value == 0 || std::isnan(value)) && random() % 2 == 0) value = -value;
    }
  }
  return side;
}

Batch plainSide(ColumnRecipe key, size_t count) {
  std::mt19937_64 random(count);
  return randomSide(std::array{key, key, key}, count, random);
}

class RandomJoin {
 public:
  explicit RandomJoin(uint64_t seed) : random_(seed) {
    node.kind = static_cast<JoinKind>(seed % 10);
    const bool is_asof = (node.kind == kInner || node.kind == kLeft) && oneIn(2);
    const size_t key_count = oneOf({0, 1, 1, 1, 2});
    right_count_ = oneOf({0, 1, 40, 40, 40, 900, 900, 900, 900, 5000, 5000, 19000});
    const uint64_t distinct =
        oneOf<uint64_t>({1, 3, right_count_ / 4 + 1, right_count_ * 2 + 1, right_count_ * 2 + 1});
    // Few enough pairs to be tried and compared quickly.
    const size_t matches_per_row = key_count == 0 ? right_count_ : right_count_ / distinct;
    left_count_ =
        std::min(oneOf<size_t>({0, 1, 300, 300, 3000, 3000}), 40000 / (matches_per_row + 1) + 1);

    for (uint32_t k = 0; k < key_count; ++k) {
      node.keys.push_back({k, k, oneIn(3) ? KeyNulls::kMatchNulls : KeyNulls::kMatchNothing});
      if (node.keys[k].nulls == KeyNulls::kMatchNothing) node.key_filters.push_back({k, k});
    }
    if (is_asof) node.asof = {kTime, kTime, static_cast<AsofComparison>(random_() % 4)};
    if (!is_asof && oneIn(3)) node.condition = leftIsBelow(kFilter);
    if (node.kind == kMark && oneIn(3)) node.test = leftIsBelow(kTested);
    if (node.kind == kMark && key_count == 1 && !node.condition && !node.test) {
      node.keys[0].nulls = KeyNulls::kAreUnknown;
      node.key_filters.clear();
    }

    const bool times_tie = oneIn(2);
    std::array recipes = {recipeOf(distinct), recipeOf(oneOf({2, 50})),
                          recipeOf(times_tie ? 30 : 1ULL << 40)};
    if (!times_tie) recipes[kTime].step = 1;
    for (size_t column = key_count; column < recipes.size(); ++column) {
      if (column != kTime || !is_asof) recipes[column].type = TypeId::kLong;  // Quick to make.
    }
    left.emplace(randomSide(recipes, left_count_, random_));
    recipes[kKey].ascending = oneIn(2);  // And so no key repeats, if there are enough.
    recipes[kKey].null_share *= oneOf({0, 1});
    right.emplace(randomSide(recipes, right_count_, random_));
    chooseOutputs(is_asof && times_tie);
  }

  JoinNode node;
  std::optional<Input> left;
  std::optional<Input> right;

 private:
  bool oneIn(uint64_t count) { return random_() % count == 0; }
  template <typename T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  // The steps lead to an array, a bitmap, a table of exact codes and one of hashes.
  ColumnRecipe recipeOf(uint64_t distinct) {
    return {oneOf({TypeId::kLong, TypeId::kLong, TypeId::kLong, TypeId::kDouble, TypeId::kString}),
            distinct, oneOf<int64_t>({1, 29, 1000003, 0x61c8864680b583eb}), oneOf({0.0, 0.02})};
  }

  void chooseOutputs(bool right_rows_tie) {
    const bool yields_left = node.kind != kRightSemi && node.kind != kRightAnti;
    const bool yields_right = node.kind != kSemi && node.kind != kAnti && node.kind != kMark;
    const int rarity = oneOf({2, 3, 12});
    for (uint32_t column = 0; column < kWidth; ++column) {
      if (yields_left && oneIn(rarity)) node.outputs.push_back(column);
      if (yields_right && (right_rows_tie ? column == kTime : oneIn(rarity))) {
        node.outputs.push_back(kWidth + column);
      }
    }
    if (node.kind == kMark) node.outputs.push_back(2 * kWidth);
    std::ranges::shuffle(node.outputs, random_);
  }

  std::mt19937_64 random_;
  size_t left_count_ = 0;
  size_t right_count_ = 0;
};

void expectAllPass(const KeyFilter& filter, const Vector& keys) {
  Buffer<int64_t> scratch;
  std::vector<uint8_t> passes(keys.size());
  filter.test(keyCodes(keys, Selection::first(keys.size()), scratch), passes.data());
  size_t lost = 0;
  for (size_t row = 0; row < keys.size(); ++row)
    lost += passes[row] != 0 || keys.isNull(row) ? 0 : 1;
  EXPECT_EQ(lost, 0U);
}

TEST(JoinTest, AgreesWithNestedLoops) {
  // --gtest_random_seed=N with --gtest_shuffle tries other joins.
  const uint64_t first_seed =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * 1000 : 0;
  int spilled = 0;
  int failed = 0;
  for (uint64_t seed = first_seed; seed < first_seed + 300; ++seed) {
    const RandomJoin join(seed);
    const Batch& left = join.left->rows();
    const Batch& right = join.right->rows();
    const auto expected = NestedLoops(join.node, left, right).run();
    failed += expected ? 0 : 1;
    for (const size_t limit : {SIZE_MAX, size_t{seed / 10 % 2 == 0 ? 1U : 300000U}}) {
      SCOPED_TRACE(fmt::format("seed {}, limit {}", seed, limit));
      JoinRun run(join.node, left, right, 1 + seed % 3, limit);
      run.build(*join.right, seed);
      for (const KeyFilterSource& source : join.node.key_filters) {
        const auto filter = run.context.key_filters->await(source.filter, {});
        ASSERT_TRUE(filter && !filter->passesAll());
        if (join.node.keys.size() == 1) expectAllPass(*filter, right.columns[source.key]);
      }
      const auto rows = catchFailure([&] { return run.probe(*join.left, seed); });
      ASSERT_EQ(rows.ok(), expected.has_value()) << rows.status().message();
      if (!expected) continue;
      ASSERT_EQ(rows->row_count, expected->row_count);
      ASSERT_EQ(rows->hash_sum, expected->hash_sum);
      EXPECT_EQ(run.context.operator_memory.used_bytes, 0U);
      spilled += run.context.spill_file->bytesWritten() > 0 ? 1 : 0;
    }
  }
  EXPECT_GT(spilled, 100);
  EXPECT_GT(failed, 0);
}

TEST(JoinTest, HoldsLittleMoreThanItsLimit) {
  constexpr size_t kLimit = size_t{1} << 20;
  for (const uint64_t distinct : {200000, 1}) {
    const Input left(plainSide({TypeId::kLong, distinct}, distinct == 1 ? 2 : 20000));
    const Input right(plainSide({TypeId::kLong, distinct}, 50000));
    const JoinNode node{.kind = kFull, .keys = {{}}, .outputs = {kId, kWidth + kLine}};
    JoinRun whole(node, left.rows(), right.rows(), 2);
    JoinRun spilling(node, left.rows(), right.rows(), 2, kLimit);
    whole.build(right);
    spilling.build(right);
    EXPECT_EQ(whole.probe(left), spilling.probe(left));
    EXPECT_GT(whole.context.operator_memory.peak_bytes, 4 * kLimit);
    EXPECT_LT(spilling.context.operator_memory.peak_bytes, 2 * kLimit);
  }
}

TEST(JoinTest, ASmallTableWithARoomyIndexSpillsUnderAQuarterOfItsPeak) {
  const Input side(plainSide({TypeId::kLong, 100000}, 500));
  const JoinNode node{.keys = {{}}, .outputs = {kId}};
  JoinRun whole(node, side.rows(), side.rows());
  whole.build(side);
  JoinRun tight(node, side.rows(), side.rows(), 1, whole.context.operator_memory.peak_bytes / 4);
  tight.build(side);
  EXPECT_GT(tight.context.spill_file->bytesWritten(), 0U);
}

TEST(JoinTest, AsofSortsAChainThatIsTooLongForOneStep) {
  const Input left(plainSide({TypeId::kLong, 300000}, 6));
  const Input right(plainSide({TypeId::kLong, 300000}, 67000));
  const JoinNode node{.asof = AsofKey{kTime, kTime}, .outputs = {kTime, kWidth + kTime}};
  JoinRun run(node, left.rows(), right.rows(), 2);
  run.build(right);
  EXPECT_EQ(run.probe(left), NestedLoops(node, left.rows(), right.rows()).run());
}

TEST(JoinTest, ACrossJoinYieldsABatchAtATimeAndStopsWhenTold) {
  const Input side(plainSide({TypeId::kLong}, 2000));
  JoinRun run({.outputs = {kId, kWidth + kId}}, side.rows(), side.rows());
  run.build(side);
  Collector& next = run.collectors[0];
  const auto probe = run.join->makeProbe(next);
  next.answer = Flow::kBlocked;
  EXPECT_EQ(probe->push(side.rows().view()), Flow::kBlocked);
  EXPECT_EQ(next.rows.row_count, kBatchRows);
  ASSERT_TRUE(probe->hasMore());
  next.answer = Flow::kEnough;
  EXPECT_EQ(probe->resume(), Flow::kEnough);
  EXPECT_EQ(next.rows.row_count, 2 * kBatchRows);
  EXPECT_FALSE(probe->hasMore());
}

TEST(JoinTest, RepeatingALongArrayFailsClearlyPastTheBudget) {
  const Input left(plainSide({TypeId::kLong}, 2000));
  Batch one_row(std::array{Type(TypeId::kLong).array()});
  one_row.row_count = 1;
  for (int64_t i = 0; i < 100'000; ++i) one_row.columns[0].mutableElements().push(i);
  one_row.columns[0].pushArray();
  const Input right(std::move(one_row));
  JoinRun run({.outputs = {kWidth}}, left.rows(), right.rows());
  run.build(right);
  const auto probe = run.join->makeProbe(run.collectors[0]);
  EXPECT_EQ(catchFailure([&] { probe->push(left.rows().view()); }).code(),
            ErrorCode::kResourceLimit);
}

TEST(JoinTest, AnEmptyRightSideEndsAnInnerJoinAtOnce) {
  const Input left(plainSide({TypeId::kLong}, 10));
  const Input right(plainSide({TypeId::kLong}, 0));
  JoinRun run({.keys = {{}}, .key_filters = {{}}}, left.rows(), right.rows());
  run.build(right);
  EXPECT_EQ(run.join->makeProbe(run.collectors[0])->push(left.rows().view()), Flow::kEnough);
  EXPECT_TRUE(run.context.key_filters->await(0, {})->passesNone());
}

TEST(JoinTest, PassesLeftColumnsInPlaceAndFewTextsAsADictionary) {
  const Input left(plainSide({TypeId::kLong, 30000, 1, 0, true}, 1000));
  const Input right(plainSide({TypeId::kLong, 30000, 1, 0, true}, 30000));
  JoinRun run({.keys = {{}}, .outputs = {kLine, kWidth + kWord, kWidth + kLine}}, left.rows(),
              right.rows(), 2);
  run.build(right);
  const auto probe = run.join->makeProbe(run.collectors[0]);
  probe->push(left.rows().view());
  const BatchView& output = run.collectors[0].last;
  EXPECT_EQ(output.columns[0], &left.rows().columns[kLine]);
  ASSERT_NE(output.columns[1]->dictionary(), nullptr);
  EXPECT_EQ(output.columns[1]->dictionary()->size, 7U);
  EXPECT_EQ(output.columns[2]->dictionary(), nullptr);
}

TEST(JoinTest, OneThatIsGivenUpLetsItsScansGoOn) {
  const Batch side = plainSide({TypeId::kLong}, 1);
  JoinRun run({.keys = {{}}, .key_filters = {{.filter = 4}}}, side, side);
  bool woken = false;
  const Waker waker = [&] { woken = true; };
  EXPECT_EQ(run.context.key_filters->await(4, waker), nullptr);
  run.join.reset();
  EXPECT_TRUE(woken);
  EXPECT_TRUE(run.context.key_filters->await(4, waker)->passesAll());
}

}  // namespace
}  // namespace gamay
