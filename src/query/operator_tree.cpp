#include "query/operator_tree.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "query/operator_text.h"

namespace gamay {
namespace {

// Takes the steps at `depth`, and those below them, off the front of `steps`.
void addFilterSteps(std::span<const FilterStep>& steps, uint32_t depth, uint64_t row_count,
                    OperatorTree& parent) {
  while (!steps.empty() && steps.front().depth == depth) {
    const FilterStep& step = steps.front();
    steps = steps.subspan(1);
    const std::string details =
        step.way == "MATCH_ENTIRE_SEGMENT" ? fmt::format("docs:{}", row_count) : step.details;
    OperatorTree& tree = parent.inputs.emplace_back();
    tree.text = "FILTER_" + step.way + (details.empty() ? "" : "(" + details + ")");
    addFilterSteps(steps, depth + 1, row_count, tree);
  }
}

// Whether it is the plan of one table: its servers send to the broker, which does the rest.
bool isScatterGather(const Plan& plan) {
  return plan.fragments.size() == 1 ||
         (plan.fragments.size() == 2 && plan.fragments[1].placement == Placement::kTableServers);
}

std::string keyFiltersOf(const ScanNode& scan) {
  std::vector<std::string> uses;
  uses.reserve(scan.key_filters.size());
  for (const KeyFilterUse& use : scan.key_filters) {
    uses.push_back(fmt::format("#{} on {}", use.filter, scan.columns[use.column].name));
  }
  return uses.empty() ? "" : fmt::format(",keyFilters:[{}]", fmt::join(uses, ", "));
}

class PlanDescriber {
 public:
  PlanDescriber(const PlannedQuery& query, const QueryResult& result)
      : query_(query), plan_(*query.plan), result_(result) {}

  // Adds its tree to `parent`, unless it is kept and has been described for another reader.
  ColumnNames addFragment(uint32_t fragment, OperatorTree& parent) {
    if (!names_.contains(fragment)) {
      const FragmentProfile none;
      const FragmentProfile& profile =
          fragment < result_.profiles.size() ? result_.profiles[fragment] : none;
      size_t position = 0;
      ColumnNames names = addNode(plan_.fragments[fragment].root, profile, position, parent);
      names_.emplace(fragment, std::move(names));
    }
    return names_.at(fragment);
  }

 private:
  // `position` counts the fragment's nodes, each before its inputs.
  ColumnNames addNode(const PlanNode& node, const FragmentProfile& profile, size_t& position,
                      OperatorTree& parent) {
    OperatorTree& tree = parent.inputs.emplace_back();
    if (query_.explain == sql::ExplainMode::kAnalyze) {
      const bool has_run = position < profile.operators.size();
      tree.work = has_run ? profile.operators[position] : OperatorProfile();
    }
    ++position;
    if (node.estimated_rows >= 0 && (tree.work || !isScatterGather(plan_))) {
      tree.estimated_rows = node.estimated_rows;
    }

    std::vector<ColumnNames> inputs;
    inputs.reserve(node.inputs.size());
    for (const PlanNode& input : node.inputs) {
      inputs.push_back(addNode(input, profile, position, tree));
    }
    if (const auto* receive = std::get_if<ReceiveNode>(&node.operation)) {
      inputs.push_back(addFragment(receive->fragment, tree));
    } else if (const auto* kept = std::get_if<KeptRowsNode>(&node.operation)) {
      inputs.push_back(addFragment(kept->fragment, tree));
    } else if (const auto* scan = std::get_if<ScanNode>(&node.operation)) {
      tree.inputs.push_back(describeSegments(*scan, profile));
    }
    OperatorText own = describeOperator(node, std::move(inputs), plan_, query_.parameters);
    tree.text = std::move(own.text);
    return std::move(own.names);
  }

  OperatorTree describeSegments(const ScanNode& scan, const FragmentProfile& profile) const {
    std::vector<FilterProfile> filters = profile.filters;
    std::erase_if(filters, [&](const FilterProfile& filter) { return filter.scan != scan.id; });
    std::ranges::stable_sort(filters, std::greater(), [](const FilterProfile& filter) {
      return std::pair(filter.segment_count, filter.row_count);
    });
    OperatorTree tree;
    uint64_t segment_count = 0;
    for (const FilterProfile& filter : filters) {
      segment_count += filter.segment_count;
      OperatorTree& heading = tree.inputs.emplace_back();
      heading.text = fmt::format("PLAN_START(numSegmentsForThisPlan:{})", filter.segment_count);
      heading.is_heading = true;
      std::span<const FilterStep> steps = filter.steps;
      addFilterSteps(steps, 0, filter.row_count, heading);
    }
    tree.text = fmt::format("DOC_ID_SET(table:{},{})", scan.table, detailsOf(scan, segment_count));
    return tree;
  }

  // The response's counters are sums over all the scans.
  std::string detailsOf(const ScanNode& scan, uint64_t segment_count) const {
    if (isScatterGather(plan_)) {
      const ScanCounters& counters = result_.counters;
      return fmt::format("segments:{},prunedByBroker:{},prunedByServer:{},notReached:{}",
                         counters.segments_processed, result_.segments_pruned_by_broker,
                         counters.segments_pruned_by_value, counters.segments_pruned_by_limit);
    }
    const std::string_view spread = scan.spread == Spread::kWhole ? ",spread:whole"
                                    : scan.spread == Spread::kAny ? ""
                                                                  : ",spread:byPartition";
    return fmt::format("segments:{}{}{}", segment_count, spread, keyFiltersOf(scan));
  }

  const PlannedQuery& query_;
  const Plan& plan_;
  const QueryResult& result_;
  std::map<uint32_t, ColumnNames> names_;  // Of the fragments described so far.
};

}  // namespace

OperatorTree describeOperators(const PlannedQuery& query, const QueryResult& result) {
  OperatorTree root{fmt::format("BROKER_REDUCE(servers:{})", result.servers_responded)};
  PlanDescriber(query, result).addFragment(0, root);
  for (const Shortcuts::View& view : query.shortcuts.views) {
    root.inputs.push_back({fmt::format(
        "{}(name:{},{})", view.is_used ? "VIEW_USED" : "VIEW_NOT_USED", view.name, view.remark)});
  }
  return root;
}

}  // namespace gamay
