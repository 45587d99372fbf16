// Times the planning of queries that match no materialized view, with 100 views of their table and
// with none. It fails if they take a tenth longer. See docs/materialized-views.md.
#include <absl/strings/str_join.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <random>

#include "planner/planner.h"
#include "planner/view_command.h"
#include "planner/views/table_views.h"

namespace gamay {
namespace {

constexpr size_t kViewCount = 100;
constexpr size_t kKeyCount = 12;
constexpr size_t kMeasureCount = 6;
constexpr size_t kRounds = 201;
constexpr size_t kPlansPerRound = 50;
constexpr double kRatioMax = 1.1;

// The views group by one to four of k0 to k11, and sum some of m0 to m5. A third join `shops`.
constexpr auto kQueries = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"A column that no view has", "SELECT k1, SUM(m1) FROM sales WHERE other = 5 GROUP BY k1"},
    {"Rows, not groups", "SELECT k1, m1 FROM sales WHERE k2 = 5 ORDER BY m1 DESC LIMIT 10"},
    {"Too many keys",
     "SELECT k1, k2, k3, SUM(m1) FROM sales WHERE k4 = 5 AND k5 > 2 GROUP BY k1, k2, k3"},
    {"Another aggregate", "SELECT k1, MAX(m1) FROM sales GROUP BY k1"},
    {"A join on another key",
     "SELECT city, SUM(m1) FROM sales JOIN shops ON other = shops.id GROUP BY city"},
    {"A join, and another aggregate",
     "SELECT city, MIN(m1) FROM sales JOIN shops ON shop = shops.id GROUP BY city"},
});

class UnmatchedViews final : public TableViews {
 public:
  ViewCoverage coverageOf(size_t view, const ViewFacts& /*needed*/) const override {
    fail(ErrorCode::kInternal, "the query matches {}", views[view].name);
  }
};

class Tables final : public Catalog {
 public:
  Tables() {
    std::vector<std::string> columns = {"shop", "other"};
    for (size_t i = 0; i < kKeyCount; ++i) columns.push_back(fmt::format("k{}", i));
    for (size_t i = 0; i < kMeasureCount; ++i) columns.push_back(fmt::format("m{}", i));
    add("sales", columns);
    add("shops", {"id", "city"});
  }

  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    const auto found = tables_.find(name);
    return found != tables_.end() ? found->second : nullptr;
  }
  std::vector<std::string> tableNames() const override { return {"sales", "shops"}; }

  void addViews(uint32_t seed) {
    std::mt19937 random(seed);
    const auto views = std::make_shared<UnmatchedViews>();
    for (size_t i = 0; i < kViewCount; ++i) {
      std::set<std::string> keys;
      std::set<std::string> sums;
      for (size_t k = 0; k <= i % 4; ++k) keys.insert(fmt::format("k{}", random() % kKeyCount));
      for (size_t k = 0; k < 3; ++k) sums.insert(fmt::format("SUM(m{})", random() % kMeasureCount));
      if (i % 3 == 0) keys.insert("city");
      const std::string sql =
          fmt::format("SELECT {0}, {1} FROM sales {2} GROUP BY {0}", absl::StrJoin(keys, ", "),
                      absl::StrJoin(sums, ", "), i % 3 == 0 ? "JOIN shops ON shop = shops.id" : "");
      const CatalogView view{
          fmt::format("v{}", i), sql, Dialect::kStandard, {}, Materialization{i, "sales"}};
      views->views.emplace_back(view.name, std::make_shared<const ViewShape>(
                                               shapeOf(view, CatalogWithView(*this, view))));
    }
    tables_.at("sales")->views = views;
  }

 private:
  void add(const std::string& name, const std::vector<std::string>& columns) {
    CatalogTable& table = *(tables_[name] = std::make_shared<CatalogTable>(name));
    for (const std::string& column : columns) {
      table.columns.push_back(
          {columnIdFor(column), column, TypeId::kLong, Value::of(TypeId::kLong, int64_t{0})});
    }
  }

  std::map<std::string, std::shared_ptr<CatalogTable>, std::less<>> tables_;
};

double microsecondsToPlan(std::string_view sql, const Catalog& catalog) {
  const auto start = std::chrono::steady_clock::now();
  for (size_t i = 0; i < kPlansPerRound; ++i)
    valueOrFail(planQuery(sql, "", Dialect::kStandard, catalog));
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         kPlansPerRound;
}

double medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

bool run() {
  const Tables without;
  Tables with;
  with.addViews(/*seed=*/1);
  bool passes = true;
  fmt::print("| Planning, µs | No view | {} views | Ratio |\n|---|--:|--:|--:|\n", kViewCount);
  for (const auto& [name, sql] : kQueries) {
    std::vector<double> plain;
    std::vector<double> beside_views;
    for (size_t round = 0; round < kRounds; ++round) {
      plain.push_back(microsecondsToPlan(sql, without));
      beside_views.push_back(microsecondsToPlan(sql, with));
    }
    const double ratio = medianOf(beside_views) / medianOf(plain);
    fmt::print("| {} | {:.1f} | {:.1f} | {:.2f}x |\n", name, medianOf(plain),
               medianOf(beside_views), ratio);
    passes &= ratio < kRatioMax;
  }
  return passes;
}

}  // namespace
}  // namespace gamay

int main() {
  const gamay::Result<bool> passes = gamay::catchFailure(gamay::run);
  if (!passes.ok()) std::fprintf(stderr, "%s\n", passes.status().message().c_str());
  return passes.ok() && *passes ? 0 : 1;
}
