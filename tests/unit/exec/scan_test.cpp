#include <gtest/gtest.h>

#include "index/index_type.h"
#include "table/config_document.h"
#include "unit/exec/test_engine.h"

namespace gamay {
namespace {

// More than one morsel, and not a whole number of blocks.
constexpr size_t kRows = 40003;

const std::vector<std::pair<std::string, ColumnRecipe>> kColumns = {
    {"id", {TypeId::kInt, kRows, 1, 0, true}},
    {"rising", {TypeId::kLong, 50, 1, 0.01, true}},
    {"few", {TypeId::kInt, 9, 1, 0.1}},
    {"many", {TypeId::kInt, 3000, 1, 0.1}},
    {"sparse", {TypeId::kLong, 200, 1000003}},
    {"single", {TypeId::kFloat, 30000, 1, 0.1}},
    {"dbl", {TypeId::kDouble, 40}},
    {"word", {TypeId::kString, 900, 1, 0.1}},
    {"line", {TypeId::kString, 100000}},
    {"numbers", {Type(TypeId::kInt).array(), 700, 1, 0.1}},
    {"reals", {Type(TypeId::kDouble).array(), 50000}},
    {"words", {Type(TypeId::kString).array(), 30, 1, 0.1}},
};

class RandomFilters {
 public:
  std::string filter(int depth) {
    if (depth == 0 || pick(4) == 0) return test();
    if (pick(5) == 0) return fmt::format("NOT ({})", filter(depth - 1));
    return fmt::format("({} {} {})", filter(depth - 1), pick(2) == 0 ? "AND" : "OR",
                       filter(depth - 1));
  }

 private:
  uint64_t pick(uint64_t count) { return random_() % count; }

  // Mostly a value that the column has, and at times one between or beyond those.
  std::string literal(const ColumnRecipe& recipe) {
    const auto nth = static_cast<int64_t>(pick(recipe.distinct * 9 / 8 + 2)) - 1;
    if (recipe.type.physical() == Physical::kText) return fmt::format("'a long prefix {}'", nth);
    const int64_t number = (nth - static_cast<int64_t>(recipe.distinct / 2)) * recipe.step;
    if (recipe.type.physical() == Physical::kReal)
      return fmt::format("{:.3f}", number / (pick(8) == 0 ? 8.0 : 4.0));
    return pick(10) == 0 ? fmt::format("{}.5", number) : std::to_string(number);
  }

  std::string test() {
    const auto& [name, recipe] = kColumns[pick(kColumns.size())];
    const char* maybe_not = pick(3) == 0 ? "NOT" : "";
    switch (pick(8)) {
      case 0:
        return fmt::format("{} IS {} NULL", name, maybe_not);
      case 1:
        return fmt::format("{} {} BETWEEN {} AND {}", name, maybe_not, literal(recipe),
                           literal(recipe));
      case 2: {
        std::string list = pick(8) == 0 ? "NULL" : literal(recipe);
        for (uint64_t left = pick(2) == 0 ? pick(3) : pick(40); left > 0; --left)
          list += ", " + literal(recipe);
        return fmt::format("{} {} IN ({})", name, maybe_not, list);
      }
      case 3:
        if (recipe.type.physical() == Physical::kText) {
          const std::array starts = {"LIKE '%", "LIKE 'a long prefix ", "ILIKE 'A LONG prefix 1"};
          return fmt::format("{} {} {}{}_'", name, maybe_not, starts[pick(3)], pick(10));
        }
        return pick(2) == 0 ? "COALESCE(few, 2) > 1" : "few < many";
      default:
        return fmt::format("{} {} {}", name,
                           std::array{"=", "=", "<>", "<", "<=", ">", ">="}[pick(7)],
                           literal(recipe));
    }
  }

  std::mt19937_64 random_{11};
};

class ScanTest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    std::mt19937_64 random(7);
    Batch rows;
    rows.row_count = kRows;
    for (const auto& [name, recipe] : kColumns) {
      spec.columns.push_back({columnIdFor(name), name, recipe.type});
      rows.columns.push_back(randomColumn(recipe, kRows, random));
    }
    consuming = consumingSegmentOf(rows, spec);
    sealed = valueOrFail(openBytes(sealToBytes(*consuming, kRows, spec).bytes));
    for (const std::string_view name : {"range", "bloom", "fst"}) {
      other_indexes.push_back(
          valueOrFail(openBytes(sealToBytes(*consuming, kRows, specWith(name)).bytes)));
    }
    SegmentSpec with_indexes = specWith("inverted");
    consuming_indexed = consumingSegmentOf(rows, with_indexes);
    with_indexes.sorted_column = 2;
    indexed = valueOrFail(openBytes(sealToBytes(*consuming, kRows, with_indexes).bytes));
  }

  static SegmentSpec specWith(std::string_view index) {
    const IndexType* type = findIndexType(index);
    ConfigDocument defaults("{}");
    const std::string settings = type->readSettings(defaults.root(), defaults.root());
    SegmentSpec result = spec;
    for (ColumnSpec& column : result.columns) {
      if (type->objectionTo(column.type).empty()) column.indexes = {{type, settings}};
    }
    return result;
  }

  std::vector<std::string> ask(std::string_view sql, std::shared_ptr<const Segment> segment) {
    return valueOrFail(engine_.query(sql, {{PinnedSegment::whole(std::move(segment))}}));
  }

  static inline SegmentSpec spec;
  static inline std::shared_ptr<const Segment> consuming;
  static inline std::shared_ptr<const Segment> sealed;
  static inline std::shared_ptr<const Segment> indexed;
  static inline std::shared_ptr<const Segment> consuming_indexed;
  static inline std::vector<std::shared_ptr<const Segment>> other_indexes;  // Range, bloom, FST.
  TestEngine engine_{spec};
};

TEST_F(ScanTest, NoShortcutChangesAnAnswer) {
  RandomFilters filters;
  int partial_matches = 0;
  for (int round = 0; round < 600; ++round) {
    const std::string filter = filters.filter(round % 4);
    SCOPED_TRACE(filter);
    // Inside CASE the filter is one expression, which the scan cannot take apart.
    const auto expected = ask(
        fmt::format("SELECT COUNT(CASE WHEN {0} THEN 1 END), SUM(CASE WHEN {0} THEN id END) FROM t",
                    filter),
        consuming);
    const std::string sql = "SELECT COUNT(*), SUM(id) FROM t WHERE " + filter;
    ASSERT_EQ(ask(sql, consuming), expected);
    ASSERT_EQ(ask(sql, sealed), expected);
    ASSERT_EQ(ask(sql, indexed), expected);
    ASSERT_EQ(ask(sql, consuming_indexed), expected);
    for (const auto& segment : other_indexes) ASSERT_EQ(ask(sql, segment), expected);
    ASSERT_EQ(ask("SET accelerate=false; " + sql, indexed), expected);
    const uint64_t matched = engine_.last_stats.rows_matched;
    partial_matches += matched > 0 && matched < kRows ? 1 : 0;
  }
  EXPECT_GT(partial_matches, 400);
}

TEST_F(ScanTest, TheFirstRowsAreThoseOfAWholeSort) {
  RandomFilters filters;
  std::mt19937_64 random(3);
  const std::array keys = {"id",  "rising", "few",  "many",       "sparse",       "single",
                           "dbl", "word",   "line", "many - few", "reverse(word)"};
  const auto key = [&] {
    return fmt::format("{} {} NULLS {}", keys[random() % keys.size()],
                       random() % 2 == 0 ? "ASC" : "DESC", random() % 2 == 0 ? "FIRST" : "LAST");
  };
  auto every_third = std::make_shared<LiveRows>(500, 0x9249'2492'4924'9249);
  const std::vector<PinnedSegment> segments = {{consuming, 3000, nullptr},
                                               PinnedSegment::whole(sealed),
                                               {indexed, kRows, every_third},
                                               {sealed, 0, nullptr}};
  for (int round = 0; round < 150; ++round) {
    const std::string sql = fmt::format(
        "SELECT {} FROM t WHERE {} ORDER BY {}, {}, id LIMIT {}",
        round % 2 == 0 ? "*" : "upper(line), words", round % 3 == 0 ? "TRUE" : filters.filter(1),
        key(), key(), round % 25 == 0 ? 2500 : std::array{0, 1, 7, 7, 300}[random() % 5]);
    ASSERT_EQ(valueOrFail(engine_.query(sql, {segments})),
              valueOrFail(engine_.query("SET accelerate=false; " + sql, {segments})))
        << sql;
  }
}

TEST_F(ScanTest, TheFirstRowsAreFoundWithoutReadingTheRest) {
  engine_.adjust_context = [](QueryContext& context) { context.threads_max = 1; };
  for (const char* order : {"id", "id DESC", "rising DESC NULLS LAST, id", "single, id"}) {
    EXPECT_EQ(ask(fmt::format("SELECT * FROM t ORDER BY {} LIMIT 3", order), sealed).size(), 3);
    EXPECT_LT(engine_.last_stats.values_read_after_filter,
              order[0] == 's' ? 2 * kRows : 3 * kBatchRows)
        << order;
  }
}

TEST_F(ScanTest, AWindowOfSortedRowsChangesNoAnswer) {
  RandomFilters filters;
  std::mt19937 random(13);
  for (int round = 0; round < 200; ++round) {
    // At times across the end of a block, of a morsel or of the segment.
    const int64_t near = std::array{0, 1024, 32768, 40003, 17000}[round % 5] - 20001;
    const int64_t first = near - static_cast<int64_t>(random() % 60);
    const std::string sql =
        fmt::format("SELECT COUNT(*), SUM(id) FROM t WHERE {} AND id >= {} AND id < {} AND {}",
                    filters.filter(round % 3), first, first + (int64_t{1} << random() % 15),
                    round % 4 == 0 ? "rising > -20" : "TRUE");
    const auto expected = ask(sql, consuming);
    ASSERT_EQ(ask(sql, sealed), expected) << sql;
    ASSERT_EQ(ask(sql, other_indexes[round % other_indexes.size()]), expected) << sql;
  }
  ask("SELECT COUNT(*) FROM t WHERE many > 5 AND id BETWEEN 5 AND 9", other_indexes[0]);
  EXPECT_LE(engine_.last_stats.values_read_in_filter, 1024);
}

TEST_F(ScanTest, ShortcutsReadLess) {
  const auto values_read = [&](std::string_view sql,
                               const std::shared_ptr<const Segment>& segment) {
    EXPECT_NE(ask(sql, segment)[0], "0");
    return engine_.last_stats.values_read_in_filter;
  };
  EXPECT_EQ(values_read("SELECT COUNT(*) FROM t WHERE id BETWEEN 5 AND 9", sealed), 0)
      << "sort order";
  EXPECT_EQ(values_read("SELECT COUNT(*) FROM t WHERE many = 5", indexed), 0) << "index";
  EXPECT_GE(values_read("SELECT COUNT(*) FROM t WHERE many > 5", indexed), kRows)
      << "no index for half the rows";
  EXPECT_LE(values_read("SELECT COUNT(*) FROM t WHERE id IN (5, 9000)", sealed), 2048)
      << "block extremes";
  EXPECT_EQ(values_read("SET accelerate=false; SELECT COUNT(*) FROM t WHERE many = 5", indexed),
            kRows);
  for (const auto& segment : {consuming, sealed}) {
    ask("SELECT COUNT(*) FROM t WHERE many > 1 AND word = 'absent'", segment);
    EXPECT_EQ(engine_.last_stats.segments, std::vector{ScanStats::Outcome::kPruned});
  }
}

TEST_F(ScanTest, AGrowingDictionaryIsEvaluatedOnlyForManyRows) {
  std::mt19937_64 random(7);
  Batch rows;
  rows.row_count = kRows;
  SegmentSpec own{.sorted_column = 0};
  for (auto [name, recipe] : kColumns) {
    if (name != std::string_view("many") && name != std::string_view("word")) continue;
    recipe.distinct = 3000;
    own.columns.push_back({columnIdFor(name), name, recipe.type});
    rows.columns.push_back(randomColumn(recipe, kRows, random));
  }
  const auto segment = consumingSegmentOf(rows, own);
  for (const auto& [filter, way] :
       {std::pair("TRUE", "reads:codes"), {"many = 5", "reads:values"}}) {
    const std::string sql =
        fmt::format("SELECT COUNT(*) FROM t WHERE {} AND word NOT LIKE '%1_'", filter);
    engine_.adjust_context = [](QueryContext&) {};
    EXPECT_EQ(ask(sql, segment), ask("SET accelerate=false; " + sql, segment));
    engine_.adjust_context = [](QueryContext& context) { context.profiling = Profiling::kPlan; };
    ask(sql, segment);
    const FilterStep& last = engine_.last_stats.profile.filters.at(0).steps.back();
    EXPECT_TRUE(last.details.starts_with(way)) << last.details;
  }
}

TEST_F(ScanTest, EachIndexSparesTheScan) {
  const auto spares = [&](std::string_view filter, const std::shared_ptr<const Segment>& with,
                          const std::shared_ptr<const Segment>& without) {
    const std::string sql = fmt::format("SELECT COUNT(*) FROM t WHERE {}", filter);
    const auto expected = ask(sql, without);
    const uint64_t read_without = engine_.last_stats.values_read_in_filter;
    EXPECT_EQ(ask(sql, with), expected) << filter;
    return read_without > 0 && engine_.last_stats.values_read_in_filter == 0;
  };
  for (const char* filter :
       {"many = 5", "many NOT IN (5, 6)", "single = 2.25", "word = 'a long prefix 7'",
        "numbers = 3", "reals IN (1, 2.25)", "words <> 'a long prefix 7'"}) {
    EXPECT_TRUE(spares(filter, consuming_indexed, consuming)) << filter;
    EXPECT_TRUE(spares(filter, indexed, sealed)) << filter;
  }
  EXPECT_FALSE(spares("many > 5", consuming_indexed, consuming));
  EXPECT_TRUE(spares("reals > 100", other_indexes[0], sealed));
  EXPECT_FALSE(spares("few IN (1, 3)", other_indexes[0], sealed));
  EXPECT_TRUE(spares("line = 'absent'", other_indexes[1], sealed));
  EXPECT_TRUE(spares("line LIKE 'a long prefix x%'", other_indexes[2], sealed));
}

TEST_F(ScanTest, ReadsOnlyPinnedLiveRows) {
  auto live = std::make_shared<LiveRows>(600);
  (*live)[0] = 0b101;
  (*live)[599] = 0b11;
  for (const auto& segment : {consuming, sealed}) {
    EXPECT_EQ(*engine_.query("SELECT id + 20001 FROM t WHERE id < 20000 ORDER BY 1",
                             {{{segment, 599 * 64 + 1, live}}}),
              (std::vector<std::string>{"0", "2", "38336"}));
  }
}

TEST_F(ScanTest, AGuardKeepsALaterTestFromFailing) {
  const auto expected = ask("SELECT COUNT(*) FROM t WHERE sparse > 0", consuming);
  for (const auto& segment : {consuming, sealed, indexed}) {
    EXPECT_EQ(
        ask("SELECT COUNT(*) FROM t WHERE sparse <> 0 AND 100000000000 / sparse > 0", segment),
        expected);
  }
}

TEST_F(ScanTest, AColumnNewerThanTheSegmentIsNull) {
  SegmentSpec wider = spec;
  wider.columns.push_back({columnIdFor("added"), "added", TypeId::kLong});
  TestEngine engine(wider);
  EXPECT_EQ(
      *engine.query("SELECT added, COUNT(*) FROM t WHERE added IS NULL AND id < -20000 GROUP BY 1",
                    {{PinnedSegment::whole(sealed)}}),
      std::vector<std::string>{"NULL|1"});
  EXPECT_EQ(
      *engine.query("SELECT COUNT(*) FROM t WHERE added = 0", {{PinnedSegment::whole(sealed)}}),
      std::vector<std::string>{"0"});
}

}  // namespace
}  // namespace gamay
