// Estimates, and the order of joins.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "common/hash.h"
#include "planner/binder/expr_builder.h"
#include "planner/cost/join_order.h"
#include "planner/cost/table_statistics.h"
#include "planner/logical/conditions.h"
#include "planner/logical/text.h"
#include "planner/logical/walk.h"

namespace gamay {
namespace {

using logical::Relation;
using testing::HasSubstr;
using testing::Not;
using Cell = std::optional<int64_t>;
using Cells = std::function<Cell(int64_t row)>;

Cell rowNumber(int64_t row) { return row; }
Cells scattered(int64_t count, uint64_t seed = 0) {
  return [=](int64_t row) { return static_cast<int64_t>(mixBits(row + (seed << 40)) % count); };
}

auto isAbout(double expected, double factor) {
  return testing::AllOf(testing::Ge(expected / factor), testing::Le(expected * factor));
}

// Its tables have LONG columns, whose values follow from their rows' numbers.
class MadeCatalog final : public Catalog {
 public:
  struct Table {
    std::shared_ptr<CatalogTable> catalog;
    std::shared_ptr<TableStatistics> statistics;
    int64_t row_count = 0;
    std::vector<Cells> cells;
  };

  void add(const std::string& name, int64_t row_count,
           const std::vector<std::pair<std::string, Cells>>& columns) {
    Table& table = tables[name] = {std::make_shared<CatalogTable>(name),
                                   std::make_shared<TableStatistics>(row_count), row_count};
    const size_t sample_rows = table.statistics->sample_rows = std::min<int64_t>(row_count, 2048);
    std::vector<uint32_t> sampled(sample_rows);
    for (size_t i = 0; i < sample_rows; ++i) sampled[i] = samplePosition(i, sample_rows, row_count);
    for (const auto& [column_name, cells] : columns) {
      table.cells.push_back(cells);
      table.catalog->columns.push_back({columnIdFor(column_name), column_name, TypeId::kLong});
      ColumnStatistics column{
          .id = columnIdFor(column_name), .type = TypeId::kLong, .sample = Vector(TypeId::kLong)};
      Vector all(TypeId::kLong);
      for (int64_t row = 0; row < row_count; ++row) {
        const Cell cell = cells(row);
        all.push(cell.value_or(0));
        column.sketch.add(cell.value_or(0));
        if (!cell) all.markLastNull();
        if (!cell) ++column.null_count;
      }
      column.histogram = Histogram::of(all);
      column.sample.append(all, Selection::of(sampled));
      table.statistics->columns.push_back(std::move(column));
    }
    table.statistics->settle();
  }

  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    return tables.at(std::string(name)).catalog;
  }
  std::vector<std::string> tableNames() const override { return {}; }
  std::shared_ptr<const TableStatistics> statisticsOf(std::string_view name) const override {
    ++request_count;
    return tables.at(std::string(name)).statistics;
  }

  std::map<std::string, Table> tables;
  mutable int request_count = 0;
};

// A shop: each sale is of a product from one of its four makers, and that pair has an offer.
const MadeCatalog& shop() {
  static const MadeCatalog kShop = [] {
    const auto maker_of = [](int64_t offer) { return (offer / 4 + (offer % 4 * 51)) % 200; };
    const Cells offer = scattered(20'000, 1);
    MadeCatalog made;
    made.add("sale", 200'000,
             {{"product", [=](int64_t row) { return *offer(row) / 4; }},
              {"maker", [=](int64_t row) { return maker_of(*offer(row)); }},
              {"buyer", scattered(10'000, 2)},
              {"day", [](int64_t row) { return 3650 + (row / 200); }},
              {"paid", [](int64_t row) { return 3655 + (row / 200); }},
              {"coupon", [](int64_t row) { return row % 10 == 0 ? Cell(row) : std::nullopt; }},
              {"size", [](int64_t row) { return row % 5 == 0 ? row : 7; }}});
    made.add("offer", 20'000,
             {{"product", [](int64_t row) { return row / 4; }}, {"maker", maker_of}});
    made.add("product", 5000, {{"id", rowNumber}, {"colour", scattered(20, 3)}});
    made.add("maker", 200, {{"id", rowNumber}, {"land", scattered(10, 4)}});
    made.add("buyer", 15'000, {{"id", rowNumber}, {"land", scattered(10, 5)}});
    made.add("land", 10, {{"id", rowNumber}});
    made.add("day", 36'500,
             {{"id", rowNumber},
              {"year", [](int64_t row) { return row / 365; }},
              {"weekday", [](int64_t row) { return row % 7; }}});
    return made;
  }();
  return kShop;
}

// Writes one query. A column is "alias.name".
class Sketch {
 public:
  explicit Sketch(const MadeCatalog& catalog = shop()) : catalog_(catalog) {}

  Relation scan(const std::string& table, const std::string& alias = "") {
    logical::Scan scan{catalog_.findTable(table)};
    for (uint32_t i = 0; i < scan.table->columns.size(); ++i) {
      const logical::Variable variable = logical::newVariable(builder, TypeId::kLong);
      variables_[(alias.empty() ? table : alias) + "." + scan.table->columns[i].name] = variable;
      scan.columns.push_back({variable, i, /*reads_nulls=*/true});
    }
    return {std::move(scan)};
  }

  Expr column(const std::string& name) const { return variables_.at(name).read(); }
  Expr compare(Expr left, std::string_view function, Expr right) {
    return builder.call(function, TypeId::kLong, TypeId::kBoolean,
                        listOf(std::move(left), std::move(right)));
  }
  Expr test(const std::string& name, std::string_view function, int64_t value) {
    return compare(column(name), function, builder.constant(Value::of(TypeId::kLong, value)));
  }
  Expr equal(const std::string& a, const std::string& b) {
    return compare(column(a), "equals", column(b));
  }

  static Relation where(Relation relation, std::vector<Expr> conditions) {
    logical::addFilter(relation, std::move(conditions));
    return relation;
  }
  Relation scanWhere(const std::string& name, std::string_view function, int64_t value) {
    Relation rows = scan(name.substr(0, name.find('.')));
    return where(std::move(rows), {test(name, function, value)});
  }
  Relation join(JoinKind kind, Relation left, Relation right,
                const std::vector<std::pair<std::string, std::string>>& keys) {
    logical::Join join{.kind = kind};
    for (const auto& [a, b] : keys) join.conditions.push_back(equal(a, b));
    return logical::makeJoin(std::move(join), std::move(left), std::move(right));
  }
  // As in "FROM a, b, c WHERE".
  Relation from(std::vector<Relation> tables,
                const std::vector<std::pair<std::string, std::string>>& keys) {
    Relation all = std::move(tables[0]);
    for (Relation& next : std::span(tables).subspan(1)) {
      all = logical::makeJoin({}, std::move(all), std::move(next));
    }
    for (const auto& [a, b] : keys) logical::addFilter(all, {equal(a, b)});
    return all;
  }

  double rowsOf(const Relation& relation) {
    return Estimator(query, builder, catalog_).rowsOf(relation);
  }
  std::string order(Relation relation) {
    query.root = std::move(relation);
    Estimator estimator(query, builder, catalog_);
    orderJoins(query, builder, estimator);
    estimateRows(query, estimator);
    return logical::textOf(query.root, builder);
  }

  ExprBuilder builder{Dialect::kStandard, true};
  logical::Query query;

 private:
  const MadeCatalog& catalog_;
  std::map<std::string, logical::Variable> variables_;
};

TEST(EstimatorTest, FiltersAreJudgedBySamplesAndHistograms) {
  Sketch s;
  const Relation sales = s.scan("sale");
  const auto rows = [&](std::vector<Expr> conditions) {
    return s.rowsOf(Sketch::where(sales, std::move(conditions)));
  };
  EXPECT_EQ(rows({}), 200'000);
  EXPECT_THAT(rows({s.test("sale.size", "equals", 7)}), isAbout(160'000, 1.1));
  EXPECT_THAT(rows({s.test("sale.buyer", "equals", 7)}), isAbout(20, 1.2));
  EXPECT_THAT(rows({s.test("sale.day", "greaterthan", 4000), s.test("sale.day", "lessthan", 4003)}),
              isAbout(400, 2));
  EXPECT_LT(rows({s.test("sale.day", "greaterthan", 9000)}), 300);
  EXPECT_THAT(
      rows({s.builder.make(ExprKind::kIsNull, TypeId::kBoolean, {s.column("sale.coupon")})}),
      isAbout(180'000, 1.05));
  // Columns that go together, which independence would put at 2,000 and 50,000 rows.
  EXPECT_THAT(rows({s.test("sale.day", "lessthan", 3750), s.test("sale.paid", "lessthan", 3755)}),
              isAbout(20'000, 1.1));
  EXPECT_EQ(rows({s.compare(s.column("sale.day"), "lessthan", s.column("sale.paid"))}), 200'000);
}

TEST(EstimatorTest, AKeyOfTwoColumnsIsOneKey) {
  Sketch s;
  EXPECT_THAT(s.rowsOf(s.join(JoinKind::kInner, s.scan("sale"), s.scan("offer"),
                              {{"sale.product", "offer.product"}, {"sale.maker", "offer.maker"}})),
              isAbout(200'000, 1.1));
}

TEST(EstimatorTest, ItKnowsWhichKeysAFilterLeaves) {
  Sketch s;
  const auto rows = [&](const std::string& column, int64_t value) {
    return s.rowsOf(s.join(JoinKind::kInner, s.scan("sale"), s.scanWhere(column, "equals", value),
                           {{"sale.day", "day.id"}}));
  };
  EXPECT_THAT(rows("day.year", 11), isAbout(73'000, 1.5));
  EXPECT_THAT(rows("day.weekday", 1), isAbout(28'500, 1.3));
}

TEST(EstimatorTest, EachKindOfJoinHasItsOwnRows) {
  Sketch s;
  const auto rows = [&](JoinKind kind) {
    return s.rowsOf(s.join(kind, s.scan("buyer"), s.scan("sale"), {{"buyer.id", "sale.buyer"}}));
  };
  EXPECT_THAT(rows(JoinKind::kInner), isAbout(200'000, 1.1));
  EXPECT_THAT(rows(JoinKind::kLeft), isAbout(205'000, 1.1));
  EXPECT_THAT(rows(JoinKind::kSemi), isAbout(10'000, 1.1));
  EXPECT_THAT(rows(JoinKind::kAnti), isAbout(5000, 1.1));
  EXPECT_THAT(rows(JoinKind::kRightSemi), isAbout(200'000, 1.1));
}

TEST(EstimatorTest, GroupsAreNoMoreThanTheRowsThatTheirKeysComeFrom) {
  Sketch s;
  const Relation joined =
      s.join(JoinKind::kInner, s.scan("sale"), s.scan("maker"), {{"sale.maker", "maker.id"}});
  Estimator estimator(s.query, s.builder, shop());
  const Estimate estimate = estimator.estimate(joined);
  const std::vector keys = {s.column("maker.id"), s.column("maker.land")};
  EXPECT_THAT(estimator.distinctCount(estimate, keys), isAbout(200, 1.01));
  const std::vector computed = {s.test("sale.buyer", "lessthan", 5000)};
  EXPECT_EQ(estimator.distinctCount(estimate, computed), 2);
}

TEST(JoinOrderTest, OneTableCostsNoStatistics) {
  Sketch s;
  s.query.root = s.scanWhere("sale.day", "equals", 1);
  const int before = shop().request_count;
  Estimator estimator(s.query, s.builder, shop());
  orderJoins(s.query, s.builder, estimator);
  EXPECT_EQ(shop().request_count, before);
}

TEST(JoinOrderTest, TheSmallerSideIsHeld) {
  for (const auto& [kind, start] : std::map<JoinKind, std::string>{{JoinKind::kInner, "inner"},
                                                                   {JoinKind::kLeft, "right"},
                                                                   {JoinKind::kRight, "left"},
                                                                   {JoinKind::kFull, "full"},
                                                                   {JoinKind::kSemi, "right"},
                                                                   {JoinKind::kAnti, "right"}}) {
    Sketch s;
    EXPECT_THAT(
        s.order(s.join(kind, s.scan("maker"), s.scan("sale"), {{"maker.id", "sale.maker"}})),
        testing::AllOf(testing::StartsWith(start), HasSubstr("(scan sale; scan maker)")));
  }
}

TEST(JoinOrderTest, AHintedJoinKeepsItsSides) {
  Sketch s;
  Relation hinted =
      s.join(JoinKind::kInner, s.scan("maker"), s.scan("sale"), {{"maker.id", "sale.maker"}});
  hinted.as<logical::Join>()->strategy = logical::JoinStrategy::kBroadcast;
  EXPECT_THAT(s.order(s.join(JoinKind::kInner, std::move(hinted),
                             s.scanWhere("land.id", "equals", 1), {{"maker.land", "land.id"}})),
              HasSubstr("(scan maker; scan sale)"));
}

TEST(JoinOrderTest, ASemiJoinGoesToTheTableThatItReads) {
  Sketch s;
  Relation joined =
      s.join(JoinKind::kInner, s.scan("sale"), s.scan("buyer"), {{"sale.buyer", "buyer.id"}});
  EXPECT_THAT(s.order(s.join(JoinKind::kSemi, std::move(joined),
                             s.scanWhere("land.id", "equals", 1), {{"buyer.land", "land.id"}})),
              HasSubstr("(scan sale; semi(scan buyer; scan land"));
}

// The buyers' keys would drop most rows of a cross join of sales and products, but none from its
// scans.
TEST(JoinOrderTest, AKeyFilterDoesNotExcuseACrossJoin) {
  Sketch s;
  Relation all = s.from({s.scan("sale"), s.scan("buyer"), s.scan("product")},
                        {{"sale.buyer", "buyer.id"}, {"buyer.land", "product.id"}});
  logical::addFilter(all,
                     {s.compare(s.column("sale.size"), "notequals", s.column("product.colour"))});
  s.order(std::move(all));
  logical::forEachRelation(std::as_const(s.query.root), [](const Relation& relation) {
    EXPECT_LE(relation.estimated_rows, 250'000);
  });
}

TEST(JoinOrderTest, AScalarSubqueryGoesToTheTableThatItIsComparedWith) {
  Sketch s;
  Relation joined =
      s.join(JoinKind::kInner, s.scan("sale"), s.scan("day"), {{"sale.day", "day.id"}});
  joined = s.join(JoinKind::kSingle, std::move(joined), s.scanWhere("land.id", "equals", 1), {});
  EXPECT_THAT(s.order(Sketch::where(std::move(joined), {s.equal("day.year", "land.id")})),
              HasSubstr("(scan sale; single(scan day; scan land"));
}

TEST(JoinOrderTest, TheListOfTablesChangesNoPlan) {
  std::set<std::string> plans;
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    Sketch s;
    std::vector<std::function<Relation()>> makers = {
        [&] { return s.scan("sale"); },
        [&] { return s.scan("offer"); },
        [&] { return s.scanWhere("product.colour", "equals", 3); },
        [&] { return s.scan("maker"); },
        [&] { return s.scan("buyer"); },
        [&] { return s.scan("land", "from"); },
        [&] { return s.scan("land", "to"); },
        [&] { return s.scanWhere("day.year", "equals", 11); }};
    std::ranges::shuffle(makers, random);
    std::vector<Relation> tables;
    tables.reserve(makers.size());
    for (const auto& make : makers) tables.push_back(make());
    plans.insert(s.order(s.from(std::move(tables), {{"sale.product", "product.id"},
                                                    {"sale.product", "offer.product"},
                                                    {"offer.product", "product.id"},
                                                    {"sale.maker", "offer.maker"},
                                                    {"sale.maker", "maker.id"},
                                                    {"sale.buyer", "buyer.id"},
                                                    {"maker.land", "from.id"},
                                                    {"buyer.land", "to.id"},
                                                    {"sale.day", "day.id"}})));
    EXPECT_THAT(s.query.root.estimated_rows, isAbout(3650, 1.6));
  }
  ASSERT_EQ(plans.size(), 1);
  EXPECT_THAT(*plans.begin(), Not(HasSubstr("; scan sale")));
}

TEST(JoinOrderTest, ManyTablesAreJoinedWithoutAProduct) {
  for (const int count : {14, 40, 100}) {
    Sketch s;
    Relation all = s.scan("sale");
    for (int i = 0; i < count; ++i) {
      const std::string alias = fmt::format("m{}", i);
      all = s.join(JoinKind::kInner, std::move(all), s.scan("maker", alias),
                   {{"sale.maker", alias + ".id"}});
    }
    s.order(std::move(all));
    int join_count = 0;
    logical::forEachRelation(std::as_const(s.query.root), [&](const Relation& relation) {
      if (relation.as<logical::Join>() == nullptr) return;
      ++join_count;
      EXPECT_EQ(relation.as<logical::Join>()->conditions.size(), 1);
      EXPECT_LT(relation.inputs[1].estimated_rows, 1000);
    });
    EXPECT_EQ(join_count, count);
  }
}

// Runs a plan by its definition.
class Interpreter {
 public:
  using Row = std::map<uint32_t, Cell>;

  Interpreter(const MadeCatalog& catalog, const ExprBuilder& builder)
      : catalog_(catalog), builder_(builder) {}

  std::multiset<Row> run(const Relation& relation) const {
    std::multiset<Row> rows;
    if (const auto* scan = relation.as<logical::Scan>()) {
      const MadeCatalog::Table& table = catalog_.tables.at(scan->table->name);
      for (int64_t i = 0; i < table.row_count; ++i) {
        Row row;
        for (const auto& each : scan->columns)
          row[each.variable.id] = table.cells[each.position](i);
        rows.insert(row);
      }
      return rows;
    }
    if (relation.as<logical::Join>() != nullptr) return runJoin(relation);
    for (Row row : run(relation.inputs[0])) {
      if (const auto* compute = relation.as<logical::Compute>()) {
        for (const auto& each : compute->definitions)
          row[each.variable.id] = valueOf(each.value, row);
      } else if (!passes(relation.as<logical::Filter>()->conditions, row)) {
        continue;
      }
      rows.insert(row);
    }
    return rows;
  }

 private:
  Cell valueOf(const Expr& expr, const Row& row) const {
    if (expr.kind == ExprKind::kColumn) return row.at(expr.index);
    if (ExprBuilder::isConstant(expr)) return builder_.constants()[expr.index].as<int64_t>();
    const Cell a = valueOf(expr.args[0], row);
    if (expr.kind == ExprKind::kIsNull) return a ? 0 : 1;
    const Cell b = valueOf(expr.args[1], row);
    if (expr.kind == ExprKind::kCoalesce) return a ? a : b;
    if (!a || !b) return std::nullopt;
    if (logical::isCallOf(expr, "equals")) return *a == *b;
    if (logical::isCallOf(expr, "lessthanorequal")) return *a <= *b;
    if (*b == 0) throw std::runtime_error("division by zero");
    return *a / *b;
  }

  bool passes(const std::vector<Expr>& conditions, const Row& row) const {
    return std::ranges::all_of(conditions,
                               [&](const Expr& each) { return valueOf(each, row) == 1; });
  }

  std::multiset<Row> runJoin(const Relation& relation) const {
    const logical::Join& join = *relation.as<logical::Join>();
    const std::array sides = {run(relation.inputs[0]), run(relation.inputs[1])};
    std::multiset<Row> rows;
    std::set<const Row*> matched;
    for (const Row& left : sides[0]) {
      for (const Row& right : sides[1]) {
        Row pair = left;
        pair.insert(right.begin(), right.end());
        if (!passes(join.conditions, pair)) continue;
        matched.insert({&left, &right});
        if (join.kind <= JoinKind::kFull) rows.insert(pair);
      }
    }
    for (const bool is_left : {true, false}) {
      const bool is_semi = join.kind == (is_left ? JoinKind::kSemi : JoinKind::kRightSemi);
      const bool is_anti = join.kind == (is_left ? JoinKind::kAnti : JoinKind::kRightAnti);
      const bool is_outer = is_left ? logical::padsRight(join.kind) : logical::padsLeft(join.kind);
      const bool is_marked = is_left && join.mark;
      for (const Row& own : sides[is_left ? 0 : 1]) {
        Row row = own;
        if (is_marked) row[join.mark->id] = matched.contains(&own);
        if (is_outer) {
          for (const auto& other : logical::yieldedBy(relation.inputs[is_left ? 1 : 0]))
            row[other.id];
        }
        if (is_marked || (matched.contains(&own) ? is_semi : is_anti || is_outer)) rows.insert(row);
      }
    }
    return rows;
  }

  const MadeCatalog& catalog_;
  const ExprBuilder& builder_;
};

class RandomJoins {
 public:
  RandomJoins(Sketch& sketch, uint32_t seed) : s_(sketch), random_(seed) {}

  Relation make(size_t table_count) {
    if (table_count == 1) return s_.scan(fmt::format("t{}", random_() % 4));
    const size_t left_count = 1 + (random_() % (table_count - 1));
    Relation left = make(left_count);
    Relation right = make(table_count - left_count);
    logical::Join join{.kind = static_cast<JoinKind>(random_() % 2 == 0 ? 0 : random_() % 9)};
    if (join.kind == JoinKind::kMark)
      join.mark = logical::newVariable(s_.builder, TypeId::kBoolean);
    for (size_t count = random_() % 8 == 0 ? 0 : 1 + (random_() % 4 / 3); count > 0; --count) {
      Expr one = pick(left);
      join.conditions.push_back(condition(std::move(one), pick(random_() % 8 == 0 ? left : right)));
    }
    Relation joined = logical::makeJoin(std::move(join), std::move(left), std::move(right));
    if (random_() % 4 == 0) {
      const Expr value =
          s_.builder.make(ExprKind::kCoalesce, TypeId::kLong, {pick(joined), pick(joined)});
      joined.stack(logical::Compute{{{logical::newVariable(s_.builder, TypeId::kLong), value}}});
    }
    if (random_() % 4 == 0) {
      Expr one = pick(joined);
      logical::addFilter(joined, {condition(std::move(one), pick(joined))});
    }
    return joined;
  }

 private:
  Expr pick(const Relation& relation) {
    const std::vector<logical::Variable> variables = logical::yieldedBy(relation);
    return variables[random_() % variables.size()].read();
  }

  Expr condition(Expr a, Expr b) {
    if (a.type == TypeId::kBoolean) return a;
    if (b.type == TypeId::kBoolean) return b;
    if (random_() % 12 == 0) return s_.builder.make(ExprKind::kIsNull, TypeId::kBoolean, {b});
    return s_.compare(std::move(a), random_() % 4 == 0 ? "lessthanorequal" : "equals",
                      std::move(b));
  }

  Sketch& s_;
  std::mt19937 random_;
};

TEST(JoinOrderTest, NoOrderChangesAnAnswer) {
  int answered_count = 0;
  int changed_count = 0;
  for (uint32_t seed = 0; seed < 1500; ++seed) {
    MadeCatalog catalog;
    for (uint64_t i = 0; i < 4; ++i) {
      const auto cells = [salt = (uint64_t{seed} * 8) + i](uint64_t column) -> Cells {
        return [=](int64_t row) {
          const Cell cell = scattered(4, (salt * 2) + column)(row);
          return cell == 3 ? std::nullopt : cell;
        };
      };
      const std::string name = fmt::format("t{}", i);
      catalog.add(name, 3, {{"a", cells(0)}, {"b", cells(1)}});
      // Wrong statistics bring out other orders.
      catalog.tables[name].statistics->row_count = 3 << (mixBits((seed * 4) + i) % 20);
      if (seed % 3 == 0) catalog.tables[name].statistics->columns.clear();
    }
    Sketch s(catalog);
    const Relation written = RandomJoins(s, seed).make(2 + (seed % 6));
    const std::string before = logical::textOf(written, s.builder);
    const std::string after = s.order(written);
    const Interpreter interpreter(catalog, s.builder);
    const auto expected = interpreter.run(written);
    ASSERT_EQ(interpreter.run(s.query.root), expected) << before << "\n" << after;
    answered_count += expected.empty() ? 0 : 1;
    changed_count += before == after ? 0 : 1;
  }
  EXPECT_GT(answered_count, 500);
  EXPECT_GT(changed_count, 750);
}

TEST(JoinOrderTest, AConditionThatMayFailWaitsForTheJoinThatGuardsIt) {
  MadeCatalog catalog;
  catalog.add("a", 4, {{"n", rowNumber}});
  catalog.add("b", 3, {{"n", rowNumber}});
  catalog.add("positive", 500, {{"n", [](int64_t row) { return (row % 3) + 1; }}});
  Sketch s(catalog);
  Relation written = s.from({s.scan("a"), s.scan("positive"), s.scan("b")},
                            {{"a.n", "b.n"}, {"a.n", "positive.n"}});
  Expr ratio =
      s.builder.call("divide", TypeId::kLong, TypeId::kLong, {s.column("a.n"), s.column("b.n")});
  ASSERT_TRUE(logical::canFail(ratio));
  logical::addFilter(written, {s.compare(std::move(ratio), "lessthanorequal", s.column("a.n"))});
  s.order(written);
  const Interpreter interpreter(catalog, s.builder);
  EXPECT_EQ(interpreter.run(s.query.root), interpreter.run(written));
}

TEST(TableStatisticsTest, PartsCountByTheirRows) {
  MadeCatalog catalog;
  catalog.add("small", 10'000, {{"n", rowNumber}});
  catalog.add("large", 90'000, {{"n", [](int64_t row) { return 5000 + row; }}});
  std::vector<TableStatistics> parts;
  parts.reserve(catalog.tables.size());
  for (auto& [name, table] : catalog.tables) parts.push_back(std::move(*table.statistics));
  const TableStatistics merged = TableStatistics::merge(parts);
  const ColumnStatistics& column = merged.columns.at(0);
  EXPECT_EQ(merged.row_count, 100'000);
  EXPECT_THAT(column.distinct_count, isAbout(95'000, 1.06));
  EXPECT_EQ(column.histogram.min().as<int64_t>(), 0);
  EXPECT_EQ(column.histogram.max().as<int64_t>(), 94'999);
  EXPECT_NEAR(column.histogram.shareBelow(Value::of(TypeId::kLong, int64_t{45'000}), false), 0.5,
              0.03);
  const std::span sample(column.sample.values<int64_t>(), merged.sample_rows);
  EXPECT_THAT(std::ranges::count_if(sample, [](int64_t n) { return n < 5000; }), isAbout(102, 1.1));
}

}  // namespace
}  // namespace gamay
