#include "planner/plan_wiring_check.h"

#include <map>
#include <set>

#include "common/bytes.h"
#include "planner/plan_walk.h"

namespace gamay {
namespace {

void require(bool sound, std::string_view fault) { ByteReader::require(sound, fault); }

void checkExchanges(const Plan& plan) {
  std::vector<size_t> receiver_counts(plan.fragments.size());
  receiver_counts[0] = 1;  // The client.
  for (const Fragment& fragment : plan.fragments) {
    forEachOf<ReceiveNode>(fragment.root, [&](const ReceiveNode& receive, const PlanNode&) {
      const Fragment& sender = plan.fragments[receive.fragment];
      ++receiver_counts[receive.fragment];
      require(fragment.placement == Placement::kCoordinator ||
                  (fragment.placement != Placement::kTableServers &&
                   sender.placement != Placement::kCoordinator),
              "an exchange between places that have none");
      require(sender.delivery != Delivery::kGather || fragment.placement != Placement::kWorkers,
              "a gather to many");
    });
    forEachOf<KeptRowsNode>(fragment.root, [&](const KeptRowsNode& kept, const PlanNode&) {
      const Fragment& keeper = plan.fragments[kept.fragment];
      require(keeper.delivery == Delivery::kKeep && keeper.placement == fragment.placement,
              "rows that are not kept where they are read");
    });
  }
  for (size_t i = 0; i < plan.fragments.size(); ++i) {
    require(receiver_counts[i] == (plan.fragments[i].delivery == Delivery::kKeep ? 0 : 1),
            "a fragment with the wrong number of receivers");
  }
}

bool startsWithScan(const PlanNode& node) {
  return node.inputs.empty() ? std::holds_alternative<ScanNode>(node.operation)
                             : startsWithScan(node.inputs.front());
}

void checkScans(const Plan& plan) {
  const bool has_workers = hasWorkers(plan);
  std::set<uint32_t> ids;
  for (const Fragment& fragment : plan.fragments) {
    const size_t count_before = ids.size();
    forEachOf<ScanNode>(fragment.root, [&](const ScanNode& scan, const PlanNode& /*node*/) {
      require(ids.insert(scan.id).second, "two scans with one id");
      require(fragment.placement != Placement::kCoordinator &&
                  (fragment.placement != Placement::kFirstWorker || scan.spread == Spread::kWhole),
              "a misplaced scan");
    });
    if (fragment.placement != Placement::kTableServers) continue;
    require(!has_workers && fragment.delivery == Delivery::kGather &&
                ids.size() == count_before + 1 && startsWithScan(fragment.root),
            "a fragment that a table's servers cannot run");
  }
}

void checkKeyFilters(const Plan& plan) {
  std::map<uint32_t, Type> key_types;
  forEachOf<JoinNode>(plan, [&](const JoinNode& join, const PlanNode& node) {
    for (const KeyFilterSource& source : join.key_filters) {
      require(
          source.key < join.keys.size() && join.keys[source.key].nulls == KeyNulls::kMatchNothing,
          "a key filter of no plain key");
      const Type type = node.inputs[1].output_types[join.keys[source.key].right];
      require(key_types.emplace(source.filter, type).second, "two key filters with one id");
    }
  });
  forEachOf<ScanNode>(plan, [&](const ScanNode& scan, const PlanNode& /*node*/) {
    for (const KeyFilterUse& use : scan.key_filters) {
      const auto found = key_types.find(use.filter);
      require(found != key_types.end() && use.column < scan.columns.size() &&
                  scan.columns[use.column].type.physical() == found->second.physical(),
              "a key filter that does not fit its scan");
    }
  });
}

}  // namespace

void checkWiring(const Plan& plan) {
  require(plan.fragments[0].placement == Placement::kCoordinator, "a result on a server");
  checkExchanges(plan);
  checkScans(plan);
  checkKeyFilters(plan);
}

}  // namespace gamay
