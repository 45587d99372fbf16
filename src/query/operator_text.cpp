#include "query/operator_text.h"

#include <fmt/ranges.h>

#include <array>

#include "common/value_text.h"
#include "expr/aggregate.h"
#include "planner/expr_text.h"

namespace gamay {
namespace {

using Texts = std::vector<std::string>;

std::string listOf(const Texts& texts) { return fmt::to_string(fmt::join(texts, ", ")); }

ColumnNames pick(const ColumnNames& names, std::span<const uint32_t> positions) {
  ColumnNames picked;
  picked.reserve(positions.size());
  for (const uint32_t position : positions) picked.push_back(names[position]);
  return picked;
}

// "NAME(a:1,b:[x, y])", without the details that are empty.
class Label {
 public:
  explicit Label(std::string_view name) : name_(name) {}

  Label& add(std::string_view key, std::string_view value) {
    if (!value.empty()) details_.push_back(fmt::format("{}:{}", key, value));
    return *this;
  }
  Label& add(std::string_view key, const Texts& values) {
    return values.empty() ? *this : add(key, "[" + listOf(values) + "]");
  }
  std::string text() const {
    return details_.empty() ? name_ : fmt::format("{}({})", name_, fmt::join(details_, ","));
  }

 private:
  std::string name_;
  Texts details_;
};

template <typename Enum, size_t kCount>
std::string_view nameOf(Enum value, const std::array<const char*, kCount>& names) {
  return names.at(static_cast<size_t>(value));
}

constexpr std::array kJoinKinds = {"INNER", "LEFT",       "RIGHT",      "FULL", "SEMI",
                                   "ANTI",  "RIGHT_SEMI", "RIGHT_ANTI", "MARK", "SINGLE"};
constexpr std::array kKeyComparisons = {"=", "IS NOT DISTINCT FROM", "IN"};
constexpr std::array kAsofComparisons = {">=", ">", "<=", "<"};
constexpr std::array kPlacements = {"broker", "tableServers", "workers", "firstWorker"};
constexpr std::array kExchanges = {"GATHER", "BROADCAST", "HASH", "KEEP"};
constexpr std::array kWindowFunctions = {
    "",      "row_number", "rank", "dense_rank",  "percent_rank", "cume_dist",
    "ntile", "lag",        "lead", "first_value", "last_value",   "nth_value"};
constexpr std::array kFrameBounds = {"UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW", "FOLLOWING",
                                     "UNBOUNDED FOLLOWING"};

std::string_view combineName(const PlanNode& sender) {
  if (const auto* aggregate = std::get_if<AggregateNode>(&sender.operation)) {
    if (aggregate->calls.empty()) return "COMBINE_DISTINCT";
    return aggregate->keys.empty() ? "COMBINE_AGGREGATE" : "COMBINE_GROUP_BY";
  }
  return std::holds_alternative<SortNode>(sender.operation) ? "COMBINE_SELECT_ORDERBY"
                                                            : "COMBINE_SELECT";
}

std::string boundText(const FrameBound& bound) {
  const bool has_offset =
      bound.kind == FrameBound::Kind::kPreceding || bound.kind == FrameBound::Kind::kFollowing;
  return (has_offset ? formatValue(bound.offset) + " " : "")
      .append(nameOf(bound.kind, kFrameBounds));
}

// Each call gives an operation's text, and turns `names` from its input's into its own.
struct Describer {
  const Plan& plan;
  std::span<const Value> parameters;
  ColumnNames names;
  ColumnNames right_names;

  std::string operator()(const ScanNode& scan) {
    for (const uint32_t output : scan.outputs) names.push_back(scan.columns[output].name);
    return fmt::format("PROJECT({})", listOf(names));
  }

  std::string operator()(const ReceiveNode& receive) const {
    const Fragment& sender = plan.fragments[receive.fragment];
    if (sender.placement == Placement::kTableServers) return std::string(combineName(sender.root));
    return fragmentLabel(fmt::format("EXCHANGE_{}", nameOf(sender.delivery, kExchanges)),
                         receive.fragment)
        .add("keys", pick(names, sender.hash_columns))
        .add("order", textsOf(receive.order))
        .text();
  }

  std::string operator()(const KeptRowsNode& kept) const {
    return fragmentLabel("KEPT_ROWS", kept.fragment).text();
  }

  std::string operator()(const SingleRowNode& /*row*/) const { return "SINGLE_ROW"; }
  std::string operator()(const UnionNode& /*all*/) const { return "UNION_ALL"; }

  std::string operator()(const FilterNode& filter) const {
    return Label("FILTER").add("predicate", textOf(filter.condition)).text();
  }

  std::string operator()(const ProjectNode& project) {
    names = textsOf(project.columns);
    return fmt::format("TRANSFORM({})", listOf(names));
  }

  // A column is named after what the first list puts in it, unless that is a constant.
  std::string operator()(const ExpandNode& expand) {
    constexpr size_t kListsShown = 8;
    Texts lists;
    for (const std::vector<Expr>& list : expand.lists) {
      lists.push_back(lists.size() == kListsShown ? "..." : "[" + listOf(textsOf(list)) + "]");
      if (lists.size() > kListsShown) break;
    }
    ColumnNames own;
    for (size_t i = 0; !expand.lists.empty() && i < expand.lists[0].size(); ++i) {
      const Expr& first = expand.lists[0][i];
      own.push_back(first.kind == ExprKind::kParameter ? fmt::format("${}", i) : textOf(first));
    }
    names = std::move(own);
    return fmt::format("EXPAND({})", listOf(lists));
  }

  std::string operator()(const UnnestNode& unnest) {
    const Texts arrays = textsOf(unnest.arrays);
    names.insert(names.end(), arrays.begin(), arrays.end());
    if (unnest.rules.adds_position) names.emplace_back("position");
    return fmt::format("UNNEST({})", listOf(arrays));
  }

  // Nothing reads a state by name, so the partial step's columns take the names of the results.
  std::string operator()(const AggregateNode& aggregate) {
    if (aggregate.step == AggregateStep::kFinal) return "MERGE_GROUPS";
    const Texts keys = textsOf(aggregate.keys);
    Texts calls;
    for (const AggregateCall& call : aggregate.calls) {
      calls.push_back(textOf(call, /*merges=*/calls.size() < aggregate.merging_call_count));
    }
    names = keys;
    names.insert(names.end(), calls.begin(), calls.end());
    if (calls.empty()) return fmt::format("DISTINCT(keyColumns:{})", listOf(keys));
    if (keys.empty()) return fmt::format("AGGREGATE(aggregations:{})", listOf(calls));
    return fmt::format("GROUP_BY(groupKeys:{}, aggregations:{})", listOf(keys), listOf(calls));
  }

  std::string operator()(const SortNode& sort) const {
    return fmt::format("SORT(sort:[{}]{})", listOf(textsOf(sort.keys)),
                       sort.limit ? fmt::format(",limit:{}", *sort.limit) : "");
  }

  std::string operator()(const LimitNode& limit) const {
    return fmt::format("LIMIT(limit:{}{})", limit.count ? fmt::to_string(*limit.count) : "all",
                       limit.offset > 0 ? fmt::format(",offset:{}", limit.offset) : "");
  }

  std::string operator()(const GapfillNode& gapfill) {
    const std::string time = names[gapfill.time_column];
    names.push_back(fmt::format("span({})", time));
    return fmt::format("GAPFILL(time:{},bucketMs:{},series:[{}],previous:[{}])", time,
                       gapfill.bucket_ms, listOf(pick(names, gapfill.series_columns)),
                       listOf(pick(names, gapfill.carried_columns)));
  }

  std::string operator()(const JoinNode& join) {
    const auto compare = [&](const auto& key, std::string_view comparison) {
      return fmt::format("{} {} {}", names[key.left], comparison, right_names[key.right]);
    };
    Texts keys;
    keys.reserve(join.keys.size());
    for (const JoinKey& key : join.keys) {
      keys.push_back(compare(key, nameOf(key.nulls, kKeyComparisons)));
    }
    Texts filters;
    filters.reserve(join.key_filters.size());
    for (const KeyFilterSource& source : join.key_filters) {
      filters.push_back(fmt::format("#{} of {}{}", source.filter,
                                    right_names[join.keys[source.key].right],
                                    source.is_partial ? " merged" : ""));
    }
    Label label(fmt::format("JOIN_{}", nameOf(join.kind, kJoinKinds)));
    label.add("keys", keys);
    if (join.asof) {
      label.add("asof", compare(*join.asof, nameOf(join.asof->comparison, kAsofComparisons)));
    }
    names.insert(names.end(), right_names.begin(), right_names.end());
    if (join.kind == JoinKind::kMark) names.emplace_back("mark");
    if (join.condition) label.add("condition", textOf(*join.condition));
    if (join.test) label.add("test", textOf(*join.test));
    names = pick(names, join.outputs);
    return label.add("keyFilters", filters).text();
  }

  std::string operator()(const WindowNode& window) {
    Label label("WINDOW");
    label.add("partition", pick(names, window.partition_columns))
        .add("order", textsOf(window.order));
    Texts calls;
    ColumnNames own;
    for (const WindowCall& call : window.calls) {
      own.push_back(textOf(call));
      const bool uses_frame = call.aggregate || call.function >= WindowFunction::kFirstValue;
      calls.push_back(own.back() + (call.ignores_nulls ? " IGNORE NULLS" : ""));
      if (!uses_frame) continue;
      calls.back() +=
          fmt::format(" {} BETWEEN {} AND {}", call.frame.counts_rows ? "ROWS" : "RANGE",
                      boundText(call.frame.start), boundText(call.frame.end));
    }
    names.insert(names.end(), own.begin(), own.end());
    return label.add("calls", calls).text();
  }

  Label fragmentLabel(std::string_view name, uint32_t fragment) const {
    return Label(name)
        .add("fragment", fmt::to_string(fragment))
        .add("on", nameOf(plan.fragments[fragment].placement, kPlacements));
  }

  std::string textOf(const Expr& expr) const { return exprText(expr, names, parameters); }

  std::string textOf(const SortKey& key) const {
    return names[key.column] + (key.descending ? " DESC" : " ASC");
  }

  std::string textOf(const AggregateCall& call, bool merges = false) const {
    Texts arguments = merges ? Texts{"stored"} : textsOf(call.arguments);
    for (const AggregateSetting& setting : call.settings) {
      const auto* value = std::get_if<Value>(&setting);
      arguments.push_back(value != nullptr ? formatValue(*value) : "ARRAY[...]");
    }
    return fmt::format("{}({}{}){}", call.function->name, call.distinct ? "DISTINCT " : "",
                       arguments.empty() ? "*" : listOf(arguments),
                       call.filter ? fmt::format(" FILTER(WHERE {})", textOf(*call.filter)) : "");
  }

  std::string textOf(const WindowCall& call) const {
    if (call.aggregate) return textOf(*call.aggregate);
    return fmt::format("{}({})", nameOf(call.function, kWindowFunctions),
                       listOf(textsOf(call.arguments)));
  }

  template <typename Item>
  Texts textsOf(const std::vector<Item>& items) const {
    Texts texts;
    texts.reserve(items.size());
    for (const Item& item : items) texts.push_back(textOf(item));
    return texts;
  }
};

}  // namespace

OperatorText describeOperator(const PlanNode& node, std::vector<ColumnNames> inputs,
                              const Plan& plan, std::span<const Value> parameters) {
  inputs.resize(2);
  Describer describer{plan, parameters, std::move(inputs[0]), std::move(inputs[1])};
  OperatorText described{std::visit(describer, node.operation), std::move(describer.names)};
  // An aggregate's state may take several columns, and its result takes one.
  described.names.resize(node.output_types.size(), "state");
  return described;
}

}  // namespace gamay
