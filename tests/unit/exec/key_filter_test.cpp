#include "exec/key_filter.h"

#include <gtest/gtest.h>

#include <deque>
#include <unordered_set>

#include "exec/key_filter_board.h"
#include "exec/scan/scan.h"
#include "index/index_type.h"
#include "support/random_rows.h"
#include "support/segments.h"
#include "table/config_document.h"

namespace gamay {
namespace {

using Form = KeyFilter::Form;

std::shared_ptr<const KeyFilter> filterOf(const Vector& keys, uint64_t part_count = 1) {
  KeyFilter::Outline outline{keys.type().physical(), keys.size() * part_count};
  Buffer<int64_t> scratch;
  if (outline.physical != Physical::kText) {
    outline.bounds = kNoCodes;
    for (const int64_t code : keyCodes(keys, Selection::first(keys.size()), scratch)) {
      outline.bounds = spanning(outline.bounds, {code, code});
    }
  }
  auto filter = std::make_shared<KeyFilter>(outline);
  filter->add(keys, Selection::first(keys.size()));
  filter->finish();
  return filter;
}

Vector integers(int64_t first, int64_t step, size_t count) {
  Vector keys(TypeId::kLong);
  for (size_t i = 0; i < count; ++i) keys.push(first + step * static_cast<int64_t>(i));
  return keys;
}

size_t countPassing(const KeyFilter& filter, const Vector& values) {
  Buffer<int64_t> scratch;
  std::vector<uint8_t> passes(values.size());
  filter.test(keyCodes(values, Selection::first(values.size()), scratch), passes.data());
  return std::ranges::count(passes, 1);
}

TEST(KeyFilterTest, TakesItsFormFromTheKeys) {
  const auto dense = filterOf(integers(-5000, 3, 5000));
  EXPECT_EQ(dense->form(), Form::kBitmap);
  EXPECT_FALSE(dense->list());
  EXPECT_EQ(countPassing(*dense, integers(-9000, 1, 30000)), 5000U);

  const auto sparse = filterOf(integers(0, 1000003, 50000));
  EXPECT_EQ(sparse->form(), Form::kBloom);
  EXPECT_EQ(countPassing(*sparse, integers(0, 1000003, 50000)), 50000U);
  EXPECT_LT(countPassing(*sparse, integers(1, 1000003, 50000)), 500U);

  Vector ends = integers(INT64_MIN, 0, 2);
  ends.push(int64_t{INT64_MAX});
  const auto listed = filterOf(ends);
  EXPECT_EQ(listed->list()->size(), 2U);
  EXPECT_FALSE(listed->mayPassAny({INT64_MIN + 1, INT64_MAX - 1}));
  EXPECT_TRUE(listed->mayPassAny({0, INT64_MAX}));
  EXPECT_LE(KeyFilter::bytesFor({.key_count = 10000000}), KeyFilter::kBytesMax);
}

// Each worker's messages reach the others twice.
struct Workers {
  explicit Workers(uint32_t count) {
    for (uint32_t worker = 0; worker < count; ++worker) {
      boards.emplace_back(worker, count, [this, worker, count](std::string message) {
        for (uint32_t i = 0; i < 2 * count; ++i) {
          if (i / 2 != worker) failIfError(boards[i / 2].receive(message));
        }
        last_message = std::move(message);
      });
    }
  }

  std::deque<KeyFilterBoard> boards;
  std::string last_message;
};

TEST(KeyFilterTest, PartsOfAnyFormsMergeOnEveryWorker) {
  std::vector<Vector> parts;
  parts.push_back(integers(0, 1, 0));
  parts.push_back(integers(-70, 2, 9));
  parts.push_back(integers(1000, 4, 3000));
  parts.push_back(integers(int64_t{1} << 40, 2, 3000));
  parts.push_back(integers(0, 1000004, 20));
  parts.push_back(integers(0, 2000006, 9000));
  const Vector odd_numbers = integers(-99, 2, 10000);
  for (const Vector& first : parts) {
    for (const Vector& second : parts) {
      Workers workers(2);
      int wakings = 0;
      const Waker waker = [&] { ++wakings; };
      workers.boards[0].publish(7, true, filterOf(first, 2));
      for (KeyFilterBoard& board : workers.boards) EXPECT_EQ(board.await(7, waker), nullptr);
      workers.boards[1].publish(7, true, filterOf(second, 2));
      EXPECT_EQ(wakings, 2);
      for (KeyFilterBoard& board : workers.boards) {
        const auto whole = board.await(7, waker);
        EXPECT_EQ(countPassing(*whole, first), first.size());
        EXPECT_EQ(countPassing(*whole, second), second.size());
        EXPECT_LT(countPassing(*whole, odd_numbers), 300U);
        EXPECT_EQ(whole->list().has_value(), first.size() + second.size() < 100);
      }
    }
  }
}

TEST(KeyFilterTest, OnePartThatPassesAllMakesTheWholeDoSo) {
  Workers workers(2);
  workers.boards[0].publish(0, true, filterOf(integers(0, 1, 5)));
  workers.boards[1].publish(0, true, std::make_shared<KeyFilter>());
  EXPECT_TRUE(workers.boards[0].await(0, {})->passesAll());
}

TEST(KeyFilterTest, RefusesADamagedMessageOrSurvivesIt) {
  for (const int64_t step : {int64_t{3}, int64_t{1} << 40}) {
    Workers workers(2);
    workers.boards[0].publish(0, true, filterOf(integers(5, step, 6)));
    const std::string message = workers.last_message;
    EXPECT_EQ(workers.boards[0].receive(message).code(), ErrorCode::kCorrupt);  // Its own.
    EXPECT_EQ(workers.boards[1].receive('\2' + message.substr(1)).code(), ErrorCode::kUnsupported);
    for (size_t place = 0; place < message.size(); ++place) {
      KeyFilterBoard board(1, 2, [](const std::string&) {});
      board.publish(0, true, filterOf(integers(0, 1, 3)));
      EXPECT_EQ(board.receive(message.substr(0, place)).code(), ErrorCode::kCorrupt);
      std::string damaged = message;
      damaged[place] ^= '\x81';
      if (!board.receive(damaged).ok()) continue;
      if (const auto whole = board.await(0, [] {}))
        EXPECT_EQ(countPassing(*whole, integers(0, 1, 3)), 3U);
    }
  }
}

constexpr size_t kRows = 40003;

// Scans column `id` of one segment, with a key filter on another.
class KeyFilterScanTest : public testing::Test {
 protected:
  enum ColumnPosition : uint32_t { kId, kRising, kMany, kSparse, kFew };

  static void SetUpTestSuite() {
    const std::vector<ColumnRecipe> recipes = {{TypeId::kLong, kRows, 1, 0, true},
                                               {TypeId::kLong, 40000, 7, 0, true},
                                               {TypeId::kInt, 50000, 1, 0.1},
                                               {TypeId::kLong, 60000, 1000003},
                                               {TypeId::kLong, 200, 1000003, 0.1},
                                               {TypeId::kFloat, 50000, 1, 0.1},
                                               {TypeId::kDouble, 40},
                                               {TypeId::kString, 900, 1, 0.1},
                                               {TypeId::kString, 100000}};
    std::mt19937_64 random(3);
    rows.row_count = kRows;
    for (const ColumnRecipe& recipe : recipes) {
      const std::string name = fmt::format("c{}", spec.columns.size());
      spec.columns.push_back({columnIdFor(name), name, recipe.type});
      rows.columns.push_back(randomColumn(recipe, kRows, random));
    }
    for (const std::string_view index : {"", "inverted", "bloom"}) {
      SegmentSpec own = spec;
      if (const IndexType* type = findIndexType(index)) {
        ConfigDocument defaults("{}");
        const std::string settings = type->readSettings(defaults.root(), defaults.root());
        for (ColumnSpec& column : own.columns) column.indexes = {{type, settings}};
      }
      own.sorted_column = kRising;
      const auto consuming = consumingSegmentOf(rows, own);
      segments.push_back(valueOrFail(openBytes(sealToBytes(*consuming, kRows, own).bytes)));
      segments.push_back(consuming);
    }
  }

  struct Ids final : Operator {
    Flow push(const BatchView& input) override {
      for (size_t i = 0; i < input.rows.size; ++i) {
        is_found[input.columns[0]->at<int64_t>(input.rows[i]) + kRows / 2] = true;
      }
      return Flow::kMore;
    }
    Flow drain() override { return Flow::kEnough; }

    std::array<bool, kRows> is_found{};
  };

  void scan(size_t segment, uint32_t column, const Vector& keys) {
    ScanNode node{.outputs = {kId}, .key_filters = {{0, column}}};
    for (const ColumnSpec& own : spec.columns)
      node.columns.push_back({own.id, own.name, own.type, true});
    QueryContext context{.memory = &memory_,
                         .key_filters = std::make_shared<KeyFilterBoard>(),
                         .accelerate = accelerate_,
                         .profiling = Profiling::kRun};
    const std::array pinned = {PinnedSegment::whole(segments[segment])};
    Scan scan(node, nullptr, pinned, context);
    bool woken = false;
    const Waker waker = [&] { woken = true; };
    ids_ = {};
    auto source = scan.makeSource(waker);
    EXPECT_EQ(source->produce(ids_), accelerate_ ? Flow::kBlocked : Flow::kMore);
    context.key_filters->publish(0, false, filterOf(keys));
    EXPECT_EQ(woken, accelerate_);
    while (source->produce(ids_) != Flow::kEnough) {
    }
    source.reset();
    stats_ = scan.stats();
  }

  static Vector everyNth(uint32_t column, size_t step, size_t first = 0, size_t end = kRows) {
    std::vector<uint32_t> chosen;
    for (size_t row = first; row < end; row += step) {
      if (!rows.columns[column].isNull(row)) chosen.push_back(row);
    }
    Vector keys;
    keys.gather(rows.columns[column], Selection::of(chosen));
    return keys;
  }

  std::string way() const {
    const FilterStep& step = stats_.profile.filters.at(0).steps.at(0);
    return step.way + " " + step.details;
  }

  static inline SegmentSpec spec;
  static inline Batch rows;
  static inline std::vector<std::shared_ptr<const Segment>> segments;  // Sealed, then consuming.
  MemoryBudget memory_{size_t{1} << 30};
  bool accelerate_ = true;
  Ids ids_;
  ScanStats stats_;
};

TEST_F(KeyFilterScanTest, KeepsEveryRowThatHasAKeyAndFewOthers) {
  for (uint32_t column = 0; column < rows.columns.size(); ++column) {
    Buffer<int64_t> scratch;
    const auto codes = keyCodes(rows.columns[column], Selection::first(kRows), scratch);
    for (const size_t step : {15000, 1500, 100, 5}) {
      const Vector keys = everyNth(column, step, 5);
      Buffer<int64_t> key_scratch;
      const auto listed = keyCodes(keys, Selection::first(keys.size()), key_scratch);
      const std::unordered_set<int64_t> wanted(listed.begin(), listed.end());
      std::vector<uint32_t> matches;
      for (uint32_t row = 0; row < kRows; ++row) {
        if (wanted.contains(codes[row]) && !rows.columns[column].isNull(row))
          matches.push_back(row);
      }
      for (size_t segment = 0; segment < segments.size(); ++segment) {
        SCOPED_TRACE(fmt::format("column {}, step {}, segment {}", column, step, segment));
        scan(segment, column, keys);
        ASSERT_TRUE(std::ranges::all_of(matches, [&](uint32_t row) { return ids_.is_found[row]; }));
        if (matches.size() < kRows / 2)
          EXPECT_LT(stats_.rows_matched, matches.size() * 6 / 5 + kRows / 50);
      }
    }
  }
}

TEST_F(KeyFilterScanTest, TakesTheCheapestWay) {
  scan(0, kRising, integers(10000000, 3, 5000));
  EXPECT_EQ(stats_.segments[0], ScanStats::Outcome::kPruned);
  scan(0, kRising, everyNth(kRising, kRows, 900));
  EXPECT_EQ(way(), "SORTED_INDEX predicate:c1 IN joinKeys(list)");
  scan(2, kSparse, everyNth(kSparse, 7000));
  EXPECT_EQ(way(), "INVERTED_INDEX predicate:c3 IN joinKeys(list)");
  scan(0, kFew, everyNth(kFew, 7000));
  EXPECT_EQ(way(), "FULL_SCAN reads:packedCodes,predicate:c4 IN joinKeys(list)");
  scan(0, kSparse, everyNth(kSparse, 5));
  EXPECT_EQ(way(), "KEY_FILTER predicate:c3 IN joinKeys(bloom)");

  Vector two_clusters = everyNth(kId, 2, 0, 2048);
  two_clusters.append(everyNth(kId, 2, 32768, 33792), Selection::first(512));
  scan(0, kId, two_clusters);
  EXPECT_EQ(way(), "KEY_FILTER predicate:c0 IN joinKeys(bitmap)");
  EXPECT_LE(stats_.values_read_in_filter, 5 * kBlockRows);
}

TEST_F(KeyFilterScanTest, OneThatRejectsLittleIsLeftOut) {
  scan(0, kSparse, everyNth(kSparse, 1, 1000));
  EXPECT_EQ(stats_.values_read_in_filter, 32 * kBlockRows);
  accelerate_ = false;
  scan(0, kSparse, everyNth(kSparse, 900));
  EXPECT_EQ(stats_.rows_matched, kRows);
}

}  // namespace
}  // namespace gamay
