// The H3 and vector indexes, through SQL, against the scan that does without them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "expr/geo/geometry.h"
#include "expr/geo/measures.h"
#include "index/index_type.h"
#include "index/vector/hnsw_graph.h"
#include "table/config_document.h"
#include "unit/exec/test_engine.h"

namespace gamay {
namespace {

using testing::HasSubstr;

// The table t, of `id` and one indexed column `v`, as one segment.
class IndexedTable {
 public:
  IndexedTable(Vector values, std::string_view index, std::string_view settings)
      : spec(specOf(values.type(), *findIndexType(index), settings)), engine(spec) {
    Batch rows;
    rows.row_count = values.size();
    Vector& ids = rows.columns.emplace_back(TypeId::kInt);
    for (size_t id = 0; id < rows.row_count; ++id) ids.push(static_cast<int64_t>(id));
    rows.columns.push_back(std::move(values));
    consuming = consumingSegmentOf(rows, spec);
    sealed = valueOrFail(openBytes(sealToBytes(*consuming, rows.row_count, spec).bytes));
    pinned = PinnedSegment::whole(sealed);
  }

  // An error's message stands in for the rows.
  std::vector<std::string> ask(const std::string& sql) {
    const auto rows = engine.query(sql, {{pinned}});
    return rows.ok() ? *rows : std::vector{std::string(rows.status().message())};
  }
  std::vector<std::string> askUnaided(const std::string& sql) {
    return ask("SET accelerate=false; " + sql);
  }

  SegmentSpec spec;
  TestEngine engine;
  std::shared_ptr<const Segment> consuming;
  std::shared_ptr<const Segment> sealed;
  PinnedSegment pinned;

 private:
  static SegmentSpec specOf(Type type, const IndexType& index, std::string_view settings) {
    ConfigDocument config(settings);
    const IndexSpec indexed{&index, index.readSettings(config.root(), config.root().absent())};
    return {
        {{columnIdFor("id"), "id", TypeId::kInt}, {columnIdFor("v"), "v", type, false, {indexed}}}};
  }
};

std::string bytesOf(std::string_view text, bool is_geography) {
  Geometry geometry{.is_geography = is_geography};
  geometry.readText(text);
  std::string bytes;
  geometry.appendBytes(bytes);
  return bytes;
}

// Crowds of many sizes at the poles, the antimeridian, one of H3's pentagons and a town.
class RandomPlaces {
 public:
  explicit RandomPlaces(bool is_geography) : is_geography_(is_geography) {}

  Vector column(size_t rows, size_t distinct) {
    while (places_.size() < distinct) places_.push_back(place());
    Vector values(TypeId::kBytes);
    for (size_t row = 0; row < rows; ++row) {
      const auto [x, y] = places_[row % distinct];
      values.push(bytesOf(fmt::format("POINT ({} {})", x, y), is_geography_));
      if (pick(50) == 0) values.markLastNull();
    }
    return values;
  }

  std::string filter() {
    const std::string test = pick(3) == 0 ? containment() : distanceTest();
    return fmt::format(fmt::runtime(std::array{"{}", "{}", "NOT ({})", "{} AND id > 700",
                                               "id < 90 OR {}"}[pick(5)]),
                       test);
  }

 private:
  size_t pick(size_t count) { return random_() % count; }
  GeoPoint known() { return places_[pick(places_.size())]; }

  GeoPoint place() {
    constexpr auto kCentres = std::to_array<GeoPoint>(
        {{0, 90}, {77, -90}, {180, 0}, {-180, 66}, {10.536199, 64.7}, {4.83, 45.76}});
    const GeoPoint centre = kCentres[pick(kCentres.size())];
    std::normal_distribution<double> offset(0, std::pow(10.0, 2.0 - pick(8)));
    const double x = std::abs(centre.y) == 90 ? pick(361) - 180.0 : centre.x + offset(random_);
    return {pick(20) == 0 ? centre.x : std::remainder(x, 360),
            std::clamp(centre.y + offset(random_), -90.0, 90.0)};
  }

  std::string shape(std::string_view text) const {
    return fmt::format("{}('{}')", is_geography_ ? "ST_GeogFromText" : "ST_GeomFromText", text);
  }

  // Its corners are places of the table.
  std::string polygonOrLine() {
    const auto [a, b, c] = std::array{known(), known(), known()};
    const std::string corners = fmt::format("{} {}, {} {}, {} {}", a.x, a.y, b.x, b.y, c.x, c.y);
    if (pick(5) == 0) return shape(fmt::format("LINESTRING ({})", corners));
    if (pick(2) == 0) return shape(fmt::format("POLYGON (({}, {} {}))", corners, a.x, a.y));
    return shape(fmt::format(
        "POLYGON ((-170 -95, 175 -95, 175 80, -170 80, -170 -95), (4 45, 4.83 45, 4.83 {0}, 4 {0}, "
        "4 45))",
        45.5 + (pick(100) / 200.0)));
  }

  std::string containment() {
    const GeoPoint at = known();
    const std::string other =
        pick(6) == 0 ? shape(fmt::format("POINT ({} {})", at.x, at.y)) : polygonOrLine();
    return fmt::format(fmt::runtime(std::array{"ST_Contains({}, v)", "ST_Within(v, {}) = 1",
                                               "ST_Within(v, {}) = 0", "ST_Contains(v, {})",
                                               "ST_Equals({}, v)"}[pick(5)]),
                       other);
  }

  // The limits are the exact distances of some rows.
  std::string distanceTest() {
    GeoPoint from = pick(2) == 0 ? known() : place();
    if (pick(8) == 0) from = {std::remainder(from.x + 180, 360), -from.y};
    const auto limit = [&] {
      const GeoPoint to = known();
      return fmt::format("{:.17e}", is_geography_ ? sphereDistance(to, from)
                                                  : std::hypot(to.x - from.x, to.y - from.y));
    };
    std::string other = shape(fmt::format("POINT ({} {})", from.x, from.y));
    if (!is_geography_ && pick(3) == 0) other = polygonOrLine();
    const std::string distance = fmt::format(
        fmt::runtime(pick(2) == 0 ? "ST_Distance(v, {})" : "ST_Distance({}, v)"), other);
    if (pick(4) == 0) return fmt::format("{} BETWEEN {} AND {}", distance, limit(), limit());
    const char* comparison = std::array{"<", "<=", ">", ">=", "=", "<>"}[pick(6)];
    return pick(4) == 0 ? fmt::format("{} {} {}", limit(), comparison, distance)
                        : fmt::format("{} {} {}", distance, comparison, limit());
  }

  bool is_geography_;
  std::mt19937_64 random_{3};
  std::vector<GeoPoint> places_;
};

TEST(H3Index, NeverChangesAnAnswer) {
  constexpr size_t kRows = 4000;
  for (const auto& [is_geography, resolution, distinct] :
       {std::tuple(true, 15, kRows), std::tuple(true, 3, kRows / 2 - 200),
        std::tuple(false, 9, kRows), std::tuple(false, 0, kRows)}) {
    RandomPlaces places(is_geography);
    IndexedTable table(places.column(kRows, distinct), "h3",
                       fmt::format(R"({{"resolutions": [{}]}})", resolution));
    int served = 0;
    int partial_matches = 0;
    for (int round = 0; round < 200; ++round) {
      const std::string sql = "SELECT COUNT(*), SUM(id) FROM t WHERE " + places.filter();
      const auto expected = table.askUnaided(sql);
      ASSERT_EQ(table.ask(sql), expected) << sql;
      const ScanStats& stats = table.engine.last_stats;
      partial_matches += stats.rows_matched > 0 && stats.rows_matched < kRows * 9 / 10 ? 1 : 0;
      served += stats.values_read_in_filter < kRows / 2 ? 1 : 0;
    }
    EXPECT_GT(partial_matches, 100) << resolution;
    EXPECT_GT(served, 50) << resolution;
  }
}

TEST(H3Index, LeavesOtherValuesToTheScan) {
  const std::string near = "SELECT COUNT(*) FROM t WHERE ST_Distance(v, ST_Point(-60, 10)) < 0.001";
  const auto answer_with = [&](const std::string& value) {
    Vector values = RandomPlaces(false).column(2000, 2000);
    values.push(value);
    IndexedTable table(std::move(values), "h3", "{}");
    const auto answer = table.ask(near);
    EXPECT_EQ(answer, table.askUnaided(near));
    return answer.at(0);
  };
  EXPECT_EQ(answer_with(bytesOf("POLYGON ((-61 9, -50 9, -61 20, -61 9))", false)), "1");
  EXPECT_EQ(answer_with(bytesOf("POINT (300 10)", false)), "0");
  EXPECT_EQ(answer_with(bytesOf("POINT EMPTY", false)), "0");
  EXPECT_THAT(answer_with(bytesOf("POINT (1 1)", true)), HasSubstr("one argument is a geography"));
  EXPECT_THAT(answer_with("junk"), HasSubstr("not a geometry"));
}

// Normal noise around some centres. With one, there is no structure for a graph to follow.
class RandomVectors {
 public:
  RandomVectors(size_t dimension, size_t clusters, double spread)
      : centres_(clusters, std::vector<double>(dimension)), spread_(spread) {
    for (auto& centre : centres_) {
      for (double& x : centre) x = clusters == 1 ? 0 : normal_(random_);
    }
  }

  std::vector<double> next() {
    std::vector<double> vector = centres_[random_() % centres_.size()];
    for (double& x : vector) x = static_cast<float>(x + (spread_ * normal_(random_)));
    return vector;
  }

 private:
  std::mt19937_64 random_{5};
  std::normal_distribution<double> normal_;
  std::vector<std::vector<double>> centres_;
  double spread_;
};

Vector columnOf(const std::vector<std::vector<double>>& vectors) {
  Vector values(Type(TypeId::kFloat).array());
  for (const auto& vector : vectors) {
    for (const double x : vector) values.mutableElements().push(x);
    values.pushArray();
  }
  return values;
}

TEST(VectorIndex, RecallsTheTenNearest) {
  constexpr size_t kRows = 6000;
  constexpr size_t kQueries = 50;
  for (const auto& [metric, dimension, clusters, spread, copies] :
       {std::tuple("EUCLIDEAN", 20, 1, 1.0, 1), std::tuple("EUCLIDEAN", 24, 150, 0.02, 1),
        std::tuple("COSINE", 35, 20, 0.3, 1), std::tuple("DOT_PRODUCT", 16, 40, 0.3, 1),
        std::tuple("L2", 8, 5, 0.1, 2)}) {
    RandomVectors source(dimension, clusters, spread);
    std::vector<std::vector<double>> vectors;
    while (vectors.size() < kRows) vectors.insert(vectors.end(), copies, source.next());
    IndexedTable table(columnOf(vectors), "vector",
                       fmt::format(R"({{"vectorDimension": {}, "vectorDistanceFunction": "{}",
                                        "properties": {{"maxCon": 8, "beamWidth": 50}}}})",
                                   dimension, metric));
    size_t recalled = 0;
    for (size_t query = 0; query < kQueries; ++query) {
      const std::string sql =
          fmt::format("SELECT id FROM t WHERE VECTOR_SIMILARITY(v, ARRAY[{:e}], 10, '{}')",
                      fmt::join(source.next(), ", "), metric);
      const auto exact = table.askUnaided(sql);
      const auto found = table.ask(sql);
      ASSERT_EQ(found.size(), 10) << found.at(0);
      for (const std::string& id : found) recalled += std::ranges::count(exact, id);
    }
    EXPECT_GE(recalled, kQueries * 10 * 95 / 100) << metric << " around " << clusters;
  }
}

// Else the recall above could be that of comparing every vector.
TEST(VectorIndex, SearchesAGraphAndRefusesABrokenOne) {
  RandomVectors source(8, 30, 0.1);
  std::vector<float> elements;
  while (elements.size() < 8 * 4000) std::ranges::copy(source.next(), back_inserter(elements));
  const VectorSpace space{{.dimension = 8, .links = 8, .build_beam = 50}, elements};
  ByteWriter out;
  HnswGraph::write(space, out);
  ByteReader in(out.bytes());
  size_t considered = 0;
  const auto nearest = HnswGraph(space, in).findNearest(space.at(77), 10,
                                                        [&](uint32_t) { return ++considered > 0; });
  EXPECT_EQ(nearest.at(0), (Neighbour{0, 77}));
  EXPECT_LT(considered, 400);

  std::string broken = out.bytes();
  broken[11] = 1;  // The top byte of the first link.
  ByteReader broken_in(broken);
  EXPECT_EQ(catchFailure([&] { HnswGraph(space, broken_in); }).code(), ErrorCode::kCorrupt);
}

TEST(VectorIndex, AgreesWithExactSearchOnWhichRowsCount) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Vector values = columnOf({{1, 0}, {2, 0}, {2, 0}, {0, 0}, {1}, {kInfinity, 1}, {9, 9}, {1, 0}});
  values.markLastNull();
  IndexedTable table(std::move(values), "vector",
                     R"({"vectorDimension": 2, "vectorDistanceFunction": "EUCLIDEAN"})");
  const auto ids = [&](std::string_view filter) {
    const std::string sql = fmt::format("SELECT id FROM t WHERE {} ORDER BY id", filter);
    EXPECT_EQ(table.ask(sql), table.askUnaided(sql)) << filter;
    return fmt::format("{}", fmt::join(table.ask(sql), " "));
  };
  for (const auto& segment : {table.consuming, table.sealed}) {
    table.pinned = PinnedSegment::whole(segment);
    EXPECT_EQ(ids("VECTOR_SIMILARITY(v, ARRAY[1.4, 0], 2)"), "0 1");
    EXPECT_EQ(ids("VECTOR_SIMILARITY(v, ARRAY[1, 0])"), "0 1 2 3 6");
    EXPECT_EQ(ids("VECTOR_SIMILARITY(v, ARRAY[1, 0], 9, 'cosine')"), "0 1 2 6");
    EXPECT_EQ(ids("VECTOR_SIMILARITY(v, ARRAY[1, 0], 1, 'INNER_PRODUCT')"), "6");
    EXPECT_EQ(ids("VECTOR_SIMILARITY(v, ARRAY[1.4, 0], 2) AND id > 0"), "1");
    EXPECT_EQ(ids("NOT VECTOR_SIMILARITY(v, ARRAY[1.4, 0], 3)"), "3 4 5 6");
    EXPECT_THAT(ids("VECTOR_SIMILARITY(v, ARRAY[1, 2, 3])"), HasSubstr("has 3 elements"));
    table.pinned.live_rows = std::make_shared<LiveRows>(LiveRows{0b11111100});
    EXPECT_EQ(ids("VECTOR_SIMILARITY(v, ARRAY[1.4, 0], 2)"), "2 3");
  }
}

}  // namespace
}  // namespace gamay
