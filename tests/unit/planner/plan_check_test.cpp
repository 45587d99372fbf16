// Plans with workers survive the wire, and each kind of fault in one is refused.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "planner/plan_codec.h"
#include "planner/plan_walk.h"
#include "unit/planner/sample_catalog.h"

namespace gamay {
namespace {

using testing::HasSubstr;

class SpreadCatalog final : public Catalog {
 public:
  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    return tables_.findTable(name);
  }
  std::vector<std::string> tableNames() const override { return tables_.tableNames(); }
  TableLayout layoutOf(std::span<const std::string> /*tables*/) const override {
    return {.worker_count = 3};
  }

 private:
  SampleCatalog tables_;
};

constexpr std::string_view kQuery =
    "WITH totals AS (SELECT i, SUM(d) AS total FROM wines GROUP BY ROLLUP (i)) "
    "SELECT w.l, SUM(w.d) OVER (PARTITION BY w.i ORDER BY w.l RANGE 3 PRECEDING), "
    "  LAG(w.name) OVER (PARTITION BY w.i ORDER BY w.l) "
    "FROM wines w JOIN (SELECT i FROM totals WHERE total > 1 UNION ALL SELECT i + 1 FROM totals) t "
    "  ON w.i = t.i AND w.l > t.i "
    "WHERE w.b OR w.name IN (SELECT name FROM grapes) ORDER BY 1";

Plan planned() {
  return *valueOrFail(planQuery(kQuery, "", Dialect::kStandard, SpreadCatalog())).plan;
}

std::string faultIn(const Plan& plan) { return decodePlan(encodePlan(plan)).status().message(); }

// The fault that is found once every node of that kind is changed.
template <typename Operation>
std::string faultAfter(const std::function<void(Operation&, PlanNode&)>& change) {
  Plan plan = planned();
  forEachOf<Operation>(plan, [&](const Operation& operation, const PlanNode& node) {
    change(const_cast<Operation&>(operation), const_cast<PlanNode&>(node));
  });
  return faultIn(plan);
}

std::string faultAfter(Delivery delivery, const std::function<void(Fragment&)>& change) {
  Plan plan = planned();
  for (Fragment& fragment : std::span(plan.fragments).subspan(1)) {
    if (fragment.delivery == delivery) change(fragment);
  }
  return faultIn(plan);
}

TEST(PlanCheck, OnlyWhatNeedsItTakesTheNewerFormat) {
  const std::string bytes = encodePlan(planned());
  EXPECT_EQ(bytes[0], 4);
  EXPECT_EQ(encodePlan(valueOrFail(decodePlan(bytes))), bytes);
  const PlannedQuery plain = *planSample("SELECT tags, MAX(d) FROM wines GROUP BY tags ORDER BY 2");
  EXPECT_EQ(encodePlan(*plain.plan)[0], 3);
  EXPECT_EQ(encodeParameters(plain.parameters)[0], 3);
}

TEST(PlanCheck, KeysOfOneFormMayDifferInType) {
  for (const std::string keys : {"a.i = b.l", "a.l = b.i", "a.f = b.d", "a.ts = b.l"}) {
    const std::string sql = "SELECT COUNT(*) FROM wines a JOIN wines b ON " + keys;
    EXPECT_EQ(faultIn(*valueOrFail(planQuery(sql, "", Dialect::kMultiStage, SpreadCatalog())).plan),
              "");
  }
}

TEST(PlanCheck, RefusesBadJoins) {
  const auto fault = faultAfter<JoinNode>;
  EXPECT_THAT(fault([](JoinNode&, PlanNode& node) { node.inputs.pop_back(); }),
              HasSubstr("two inputs"));
  EXPECT_THAT(fault([](JoinNode& join, PlanNode&) { join.keys[0].right = 99; }),
              HasSubstr("join key"));
  EXPECT_THAT(fault([](JoinNode& join, PlanNode&) { join.keys[0].nulls = KeyNulls::kAreUnknown; }),
              HasSubstr("join key"));
  EXPECT_THAT(fault([](JoinNode& join, PlanNode&) { join.asof.emplace(); }), HasSubstr("ASOF"));
  EXPECT_THAT(fault([](JoinNode& join, PlanNode&) { join.outputs[0] = 99; }),
              HasSubstr("a join lacks"));
  EXPECT_THAT(fault([](JoinNode& join, PlanNode&) { join.key_filters.push_back({77, 9}); }),
              HasSubstr("no plain key"));
}

TEST(PlanCheck, RefusesBadWindowsUnionsAndExpansions) {
  const auto fault = faultAfter<WindowNode>;
  EXPECT_THAT(fault([](WindowNode& window, PlanNode&) { window.order.clear(); }),
              HasSubstr("frame"));
  EXPECT_THAT(fault([](WindowNode& window, PlanNode&) { window.partition_columns = {99}; }),
              HasSubstr("partitions"));
  EXPECT_THAT(fault([](WindowNode& window, PlanNode&) {
                window.calls.back().function = WindowFunction::kNtile;
              }),
              HasSubstr("window function"));
  EXPECT_THAT(faultAfter<UnionNode>(
                  [](UnionNode&, PlanNode& node) { node.inputs.push_back({SingleRowNode()}); }),
              HasSubstr("unlike rows"));
  EXPECT_THAT(
      faultAfter<ExpandNode>([](ExpandNode& expand, PlanNode&) { expand.lists.emplace_back(); }),
      HasSubstr("unlike rows"));
}

TEST(PlanCheck, RefusesBadWiring) {
  EXPECT_THAT(faultAfter<ScanNode>([](ScanNode& scan, PlanNode&) { scan.id = 1; }),
              HasSubstr("one id"));
  EXPECT_THAT(faultAfter<ScanNode>([](ScanNode& scan, PlanNode&) { scan.key_filters = {{77, 0}}; }),
              HasSubstr("does not fit its scan"));
  EXPECT_THAT(
      faultAfter<ReceiveNode>([](ReceiveNode& receive, PlanNode&) { receive.fragment = 0; }),
      HasSubstr("no later fragment"));
  EXPECT_THAT(
      faultAfter<ReceiveNode>([](ReceiveNode& receive, PlanNode&) { receive.order = {{99}}; }),
      HasSubstr("sort key"));
  EXPECT_THAT(faultAfter(Delivery::kHash, [](Fragment& each) { each.hash_columns = {99}; }),
              HasSubstr("hash"));
  EXPECT_THAT(
      faultAfter(Delivery::kHash, [](Fragment& each) { each.delivery = Delivery::kGather; }),
      HasSubstr("gather to many"));
  EXPECT_THAT(
      faultAfter(Delivery::kHash, [](Fragment& each) { each.placement = Placement::kCoordinator; }),
      HasSubstr("between places"));
  EXPECT_THAT(
      faultAfter(Delivery::kKeep, [](Fragment& each) { each.delivery = Delivery::kBroadcast; }),
      HasSubstr("not kept"));
  Plan plan = planned();
  plan.fragments.push_back({.root = {SingleRowNode()}});
  EXPECT_THAT(faultIn(plan), HasSubstr("number of receivers"));
}

}  // namespace
}  // namespace gamay
