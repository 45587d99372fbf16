// COUNT(DISTINCT x) holds a set for each group, which can neither spill nor be shared among
// threads. It becomes an aggregation by the keys and x, and a plain COUNT(x) above that.
//
// With several such arguments, or beside a call that cannot be split, each row is first repeated:
// once for each argument, with nulls for the others, and once with none for the plain calls.
#include <algorithm>

#include "expr/aggregate.h"
#include "planner/cost/estimator.h"
#include "planner/rules/aggregate_calls.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

// The pairs of a group and a value from which it pays.
constexpr double kPairsMin = 100'000;
constexpr size_t kArgumentsMax = 8;

// The function that gives the same over values that are distinct already. Empty for other calls.
std::string_view plainFunctionOf(const AggregateCall& call) {
  if (call.arguments.size() != 1 || call.arguments[0].type.is_array) return {};
  const std::string_view name = call.function->name;
  if (name == "distinctcount") return "count";
  if (name == "distinctsum") return "sum";
  return name == "distinctavg" ? "avg" : "";
}

class Split {
 public:
  Split(Relation& relation, Rewriting& rewriting)
      : relation_(relation), rewriting_(rewriting), builder_(rewriting.builder) {
    for (const Aggregate::Call& call : relation.as<Aggregate>()->calls) {
      if (plainFunctionOf(call.call).empty()) {
        plain_calls_.push_back(call);
      } else {
        distinct_calls_.emplace_back(call, positionOf(call.call));
      }
    }
  }

  bool isPossible() const {
    const auto gives_array = [](const Aggregate::Call& x) { return x.variable.type.is_array; };
    return !arguments_.empty() && arguments_.size() <= kArgumentsMax &&
           std::ranges::none_of(plain_calls_, gives_array);
  }

  bool pays(Estimator& estimator) const {
    const Estimate input = estimator.estimate(relation_.inputs[0]);
    std::vector<Expr> keys = arguments_;
    for (const Definition& key : relation_.as<Aggregate>()->keys) keys.push_back(key.value);
    return estimator.distinctCount(input, keys) >= kPairsMin;
  }

  // No row is repeated, each pair carries only small states, and no sum of doubles changes order.
  bool isFree() const {
    const auto is_count = [](const auto& x) {
      return x.first.call.function->name == "distinctcount";
    };
    const auto has_small_part = [](const Aggregate::Call& x) {
      return isSplittable(x.call) && partTypeOf(x.call).physical() != Physical::kText;
    };
    return arguments_.size() == 1 && std::ranges::all_of(distinct_calls_, is_count) &&
           std::ranges::all_of(plain_calls_, has_small_part);
  }

  void apply() {
    const auto splits = [](const Aggregate::Call& x) { return isSplittable(x.call); };
    const bool repeats = arguments_.size() > 1 || !std::ranges::all_of(plain_calls_, splits);
    const std::optional<Variable> is_plain_row = repeats ? repeatRows() : std::nullopt;

    Aggregate lower;
    Aggregate upper{.keys = relation_.as<Aggregate>()->keys};
    const auto group_by = [&](Expr& value) {
      const Variable key = rewriting_.newVariable(value.type.element());
      lower.keys.push_back({key, std::exchange(value, key.read())});
    };
    for (Definition& key : upper.keys) group_by(key.value);
    for (Expr& argument : arguments_) group_by(argument);

    CallSplitter splitter(rewriting_);
    for (const auto& [whole, position] : distinct_calls_) {
      splitter.define(whole.variable,
                      makeCall(plainFunctionOf(whole.call), listOf(arguments_[position])), {},
                      upper);
    }
    for (Aggregate::Call& whole : plain_calls_) {
      if (is_plain_row) {
        takeWhole(whole, *is_plain_row, lower, splitter, upper);
      } else {
        lower.calls.push_back(splitter.partOf(whole.call));
        splitter.merge(whole, lower.calls.back().variable.read(), upper);
      }
    }
    relation_.operation = std::move(lower);
    relation_.stack(std::move(upper));
    splitter.finish(relation_);
  }

 private:
  size_t positionOf(const AggregateCall& call) {
    Expr value = call.arguments[0];
    if (const Type type = value.type; call.filter) {
      value =
          builder_.make(ExprKind::kCase, type, listOf(*call.filter, std::move(value), null(type)));
    }
    const auto is_same = [&](const Expr& x) { return builder_.same(x, value); };
    const size_t position = std::ranges::find_if(arguments_, is_same) - arguments_.begin();
    if (position == arguments_.size()) arguments_.push_back(std::move(value));
    return position;
  }

  Expr null(Type type) { return builder_.constant(Value::null(type)); }

  // Returns what is true of the rows for the plain calls, if there are any.
  std::optional<Variable> repeatRows() {
    if (!plain_calls_.empty()) arguments_.push_back(builder_.boolean(true));
    Expand expand;
    std::vector<Expr> nulls;
    nulls.reserve(arguments_.size());
    for (const Expr& argument : arguments_) nulls.push_back(null(argument.type));
    for (size_t i = 0; i < arguments_.size(); ++i) {
      expand.variables.push_back(rewriting_.newVariable(arguments_[i].type));
      expand.lists.emplace_back(nulls)[i] =
          std::exchange(arguments_[i], expand.variables[i].read());
    }
    const Variable last = expand.variables.back();
    relation_.inputs[0].stack(std::move(expand));
    return plain_calls_.empty() ? std::nullopt : std::optional(last);
  }

  // One lower group has all the plain rows of an upper one, which takes its result.
  void takeWhole(Aggregate::Call& whole, Variable is_plain_row, Aggregate& lower,
                 CallSplitter& splitter, Aggregate& upper) {
    const Value over_no_rows = *resultOverNoRows(whole.call);
    restrictCall(whole.call, is_plain_row.read(), builder_);
    const Variable result = rewriting_.newVariable(whole.variable.type);
    lower.calls.push_back({result, std::move(whole.call)});
    AggregateCall pick = makeCall("anyvalue", listOf(result.read()));
    pick.filter = arguments_.back();
    splitter.define(whole.variable, std::move(pick), over_no_rows, upper);
  }

  Relation& relation_;
  Rewriting& rewriting_;
  ExprBuilder& builder_;
  std::vector<Expr> arguments_;
  std::vector<std::pair<Aggregate::Call, size_t>> distinct_calls_;  // With places in arguments_.
  std::vector<Aggregate::Call> plain_calls_;
};

}  // namespace

void splitDistinctAggregates(Query& query, Rewriting& rewriting, Estimator* estimator) {
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      if (!relation.as<Aggregate>()) return;
      Split split(relation, rewriting);
      if (split.isPossible() && (estimator == nullptr || split.pays(*estimator))) split.apply();
    });
  });
}

void splitPlainDistinctCounts(Query& query, Rewriting& rewriting) {
  bool may_use_stored_sets = false;
  forEachRelation(query.root, [&](Relation& relation) {
    if (const auto* scan = relation.as<Scan>()) may_use_stored_sets = scan->table->stores_sets;
    if (!relation.as<Aggregate>() || std::exchange(may_use_stored_sets, false)) return;
    Split split(relation, rewriting);
    if (split.isPossible() && split.isFree()) split.apply();
  });
}

}  // namespace gamay::logical
