#include "query/operator_tree.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/value_text.h"
#include "expr/aggregate.h"
#include "planner/expr_text.h"

namespace gamay {
namespace {

using Names = std::vector<std::string>;

std::string listOf(const Names& names) { return fmt::to_string(fmt::join(names, ", ")); }

Names pick(const Names& names, std::span<const uint32_t> positions) {
  Names picked;
  picked.reserve(positions.size());
  for (const uint32_t position : positions) picked.push_back(names[position]);
  return picked;
}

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

std::string_view combineName(const PlanNode& sender) {
  if (const auto* aggregate = std::get_if<AggregateNode>(&sender.operation)) {
    if (aggregate->calls.empty()) return "COMBINE_DISTINCT";
    return aggregate->keys.empty() ? "COMBINE_AGGREGATE" : "COMBINE_GROUP_BY";
  }
  return std::holds_alternative<SortNode>(sender.operation) ? "COMBINE_SELECT_ORDERBY"
                                                            : "COMBINE_SELECT";
}

// Works from the scan upward. `names_` are those of the columns of what was described last.
class PlanDescriber {
 public:
  PlanDescriber(const PlannedQuery& query, const QueryResult& result)
      : query_(query), result_(result) {}

  OperatorTree describeFragment(uint32_t fragment) {
    return describeNode(query_.plan->fragments[fragment].root, result_.profiles[fragment], 0);
  }

 private:
  OperatorTree describeNode(const PlanNode& node, const FragmentProfile& profile, size_t depth) {
    OperatorTree tree;
    for (const PlanNode& input : node.inputs) {
      tree.inputs.push_back(describeNode(input, profile, depth + 1));
    }
    if (const auto* receive = std::get_if<ReceiveNode>(&node.operation)) {
      tree.inputs.push_back(describeFragment(receive->fragment));
    } else if (const auto* scan = std::get_if<ScanNode>(&node.operation)) {
      tree.inputs.push_back(describeSegments(*scan, profile));
    }
    tree.text =
        std::visit([&](const auto& operation) { return textOf(operation); }, node.operation);
    if (query_.explain == sql::ExplainMode::kAnalyze) {
      tree.work = depth < profile.operators.size() ? profile.operators[depth] : OperatorProfile();
    }
    return tree;
  }

  OperatorTree describeSegments(const ScanNode& scan, const FragmentProfile& profile) const {
    const ScanCounters& counters = result_.counters;
    OperatorTree tree{fmt::format(
        "DOC_ID_SET(table:{},segments:{},prunedByBroker:{},prunedByServer:{},notReached:{})",
        scan.table, counters.segments_processed, result_.segments_pruned_by_broker,
        counters.segments_pruned_by_value, counters.segments_pruned_by_limit)};
    std::vector<FilterProfile> filters = profile.filters;
    std::ranges::stable_sort(filters, std::greater(), [](const FilterProfile& filter) {
      return std::pair(filter.segment_count, filter.row_count);
    });
    for (const FilterProfile& filter : filters) {
      OperatorTree& heading = tree.inputs.emplace_back();
      heading.text = fmt::format("PLAN_START(numSegmentsForThisPlan:{})", filter.segment_count);
      heading.is_heading = true;
      std::span<const FilterStep> steps = filter.steps;
      addFilterSteps(steps, 0, filter.row_count, heading);
    }
    return tree;
  }

  std::string textOf(const Expr& expr) const { return exprText(expr, names_, query_.parameters); }

  Names textsOf(std::span<const Expr> exprs) const {
    Names texts;
    texts.reserve(exprs.size());
    for (const Expr& expr : exprs) texts.push_back(textOf(expr));
    return texts;
  }

  std::string textOf(const ScanNode& scan) {
    names_.clear();
    for (const uint32_t output : scan.outputs) names_.push_back(scan.columns[output].name);
    return fmt::format("PROJECT({})", listOf(names_));
  }

  std::string textOf(const ReceiveNode& receive) const {
    return std::string(combineName(query_.plan->fragments[receive.fragment].root));
  }

  static std::string textOf(const SingleRowNode& /*node*/) { return "SINGLE_ROW"; }

  std::string textOf(const FilterNode& filter) const {
    return fmt::format("FILTER(predicate:{})", textOf(filter.condition));
  }

  std::string textOf(const ProjectNode& project) {
    names_ = textsOf(project.columns);
    return fmt::format("TRANSFORM({})", listOf(names_));
  }

  std::string textOf(const UnnestNode& unnest) {
    names_.push_back(textOf(unnest.arrays.front()));
    return fmt::format("UNNEST({})", names_.back());
  }

  static std::string textOf(const KeptRowsNode& /*kept*/) { return "KEPT_ROWS"; }
  static std::string textOf(const UnionNode& /*all*/) { return "UNION_ALL"; }
  static std::string textOf(const ExpandNode& /*expand*/) { return "EXPAND"; }
  static std::string textOf(const JoinNode& /*join*/) { return "JOIN"; }
  static std::string textOf(const WindowNode& /*window*/) { return "WINDOW"; }

  std::string textOf(const AggregateCall& call) const {
    Names arguments = textsOf(call.arguments);
    for (const AggregateSetting& setting : call.settings) {
      const auto* value = std::get_if<Value>(&setting);
      arguments.push_back(value != nullptr ? formatValue(*value) : "ARRAY[...]");
    }
    return fmt::format("{}({}{}){}", call.function->name, call.distinct ? "DISTINCT " : "",
                       arguments.empty() ? "*" : listOf(arguments),
                       call.filter ? fmt::format(" FILTER(WHERE {})", textOf(*call.filter)) : "");
  }

  // Nothing reads a state by name, so the partial step's columns take the names of the results.
  std::string textOf(const AggregateNode& aggregate) {
    if (aggregate.step == AggregateStep::kFinal) return "MERGE_GROUPS";
    const Names keys = textsOf(aggregate.keys);
    Names calls;
    calls.reserve(aggregate.calls.size());
    for (const AggregateCall& call : aggregate.calls) calls.push_back(textOf(call));
    names_ = keys;
    names_.insert(names_.end(), calls.begin(), calls.end());
    if (calls.empty()) return fmt::format("DISTINCT(keyColumns:{})", listOf(keys));
    if (keys.empty()) return fmt::format("AGGREGATE(aggregations:{})", listOf(calls));
    return fmt::format("GROUP_BY(groupKeys:{}, aggregations:{})", listOf(keys), listOf(calls));
  }

  std::string textOf(const SortNode& sort) const {
    Names keys;
    keys.reserve(sort.keys.size());
    for (const SortKey& key : sort.keys) {
      keys.push_back(names_[key.column] + (key.descending ? " DESC" : " ASC"));
    }
    return fmt::format("SORT(sort:[{}]{})", listOf(keys),
                       sort.limit ? fmt::format(",limit:{}", *sort.limit) : "");
  }

  static std::string textOf(const LimitNode& limit) {
    return fmt::format("LIMIT(limit:{}{})", limit.count ? fmt::to_string(*limit.count) : "all",
                       limit.offset > 0 ? fmt::format(",offset:{}", limit.offset) : "");
  }

  std::string textOf(const GapfillNode& gapfill) {
    const std::string time = names_[gapfill.time_column];
    names_.push_back(fmt::format("span({})", time));
    return fmt::format("GAPFILL(time:{},bucketMs:{},series:[{}],previous:[{}])", time,
                       gapfill.bucket_ms, listOf(pick(names_, gapfill.series_columns)),
                       listOf(pick(names_, gapfill.carried_columns)));
  }

  const PlannedQuery& query_;
  const QueryResult& result_;
  Names names_;
};

}  // namespace

OperatorTree describeOperators(const PlannedQuery& query, const QueryResult& result) {
  OperatorTree root{fmt::format("BROKER_REDUCE(servers:{})", result.servers_responded)};
  root.inputs.push_back(PlanDescriber(query, result).describeFragment(0));
  return root;
}

}  // namespace gamay
