#include "query/row_observation.h"

#include <set>

#include "planner/plan_walk.h"

namespace gamay {
namespace {

class Observer {
 public:
  Observer(const Plan& plan, std::span<const FragmentProfile> profiles, ObservedRows& observed)
      : plan_(plan), profiles_(profiles), observed_(observed) {}

  // The key filters that reach into it from outside.
  std::set<uint32_t> visitFragment(uint32_t fragment, bool may_stop_early) {
    size_t position = 0;
    return visit(plan_.fragments[fragment].root, profiles_[fragment], position, may_stop_early);
  }

 private:
  // `position` counts the fragment's nodes, each before its inputs.
  std::set<uint32_t> visit(const PlanNode& node, const FragmentProfile& profile, size_t& position,
                           bool may_stop_early) {
    const size_t own = position++;
    const auto* join = std::get_if<JoinNode>(&node.operation);
    const bool reads_all = std::holds_alternative<AggregateNode>(node.operation) ||
                           std::holds_alternative<SortNode>(node.operation);
    const bool stops_inputs =
        std::holds_alternative<LimitNode>(node.operation) || (may_stop_early && !reads_all);
    std::set<uint32_t> filters;
    for (const PlanNode& input : node.inputs) {
      // A join that holds nothing need not read its other side.
      const bool is_streamed = join != nullptr && &input == node.inputs.data();
      filters.merge(visit(input, profile, position,
                          stops_inputs || (is_streamed && rowsAt(profile, own) == 0)));
    }
    if (const auto* receive = std::get_if<ReceiveNode>(&node.operation)) {
      filters = visitFragment(receive->fragment, stops_inputs);
    } else if (const auto* scan = std::get_if<ScanNode>(&node.operation)) {
      for (const KeyFilterUse& use : scan->key_filters) filters.insert(use.filter);
    } else if (join != nullptr) {
      for (const KeyFilterSource& source : join->key_filters) filters.erase(source.filter);
    }
    if (node.observation_key != 0 && own < profile.operators.size()) {
      observed_.note(node.observation_key, node.estimated_rows, rowsAt(profile, own),
                     may_stop_early || !filters.empty());
    }
    return filters;
  }

  static double rowsAt(const FragmentProfile& profile, size_t position) {
    return position < profile.operators.size()
               ? static_cast<double>(profile.operators[position].rows_out)
               : 0;
  }

  const Plan& plan_;
  const std::span<const FragmentProfile> profiles_;
  ObservedRows& observed_;
};

}  // namespace

bool shouldObserve(const Plan& plan, ObservedRows& observed) {
  if (!hasWorkers(plan)) return false;
  uint64_t key = 0;
  forEachOf<JoinNode>(
      plan, [&](const JoinNode& /*join*/, const PlanNode& node) { key += node.observation_key; });
  return key != 0 && observed.claimRun(key);
}

void observeRows(const Plan& plan, std::span<const FragmentProfile> profiles,
                 ObservedRows& observed) {
  if (profiles.size() == plan.fragments.size())
    Observer(plan, profiles, observed).visitFragment(0, false);
}

}  // namespace gamay
