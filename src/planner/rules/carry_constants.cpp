// t.a = u.b AND t.a < 5 implies u.b < 5. That is put on u's side of the join, for pushFilters().
#include <algorithm>

#include "expr/cast.h"
#include "expr/type_families.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

// Bounds the work for each join.
constexpr size_t kFactsMax = 256;

// What holds for every row of a relation.
struct Facts {
  std::vector<Expr> ranges;  // Each compares a variable with constants.
  std::vector<std::pair<Variable, Variable>> equals;

  void add(const std::vector<Expr>& conditions) {
    for (const Expr& condition : conditions) {
      if (condition.kind != ExprKind::kCall || condition.function->accepted_ranges == nullptr ||
          !isVariable(condition.args[0])) {
        continue;
      }
      const std::span others = std::span(condition.args).subspan(1);
      if (std::ranges::all_of(others, ExprBuilder::isConstant)) {
        if (ranges.size() < kFactsMax) ranges.push_back(condition);
      } else if (isCallOf(condition, "equals") && isVariable(others[0])) {
        addEquals(variableOf(condition.args[0]), variableOf(others[0]));
      }
    }
  }

  void addEquals(Variable a, Variable b) {
    const bool are_alike = a.type == b.type || (isInteger(a.type) && isInteger(b.type));
    if (are_alike && equals.size() < kFactsMax) equals.emplace_back(a, b);
  }

  void add(const Facts& others) {
    add(others.ranges);
    for (const auto& [a, b] : others.equals) addEquals(a, b);
  }

  VariableSet equalTo(Variable variable) const {
    VariableSet found({variable});
    for (size_t size = 0; size != found.size();) {
      size = found.size();
      for (const auto& [a, b] : equals) {
        if (found.contains(a) != found.contains(b)) found.insert(found.contains(a) ? b : a);
      }
    }
    return found;
  }
};

std::optional<Expr> restated(Expr range, Variable variable, ExprBuilder& builder) {
  range.args[0] = variable.read();
  for (Expr& constant : std::span(range.args).subspan(1)) {
    if (constant.type == variable.type) continue;
    Result<Value> value = castValue(builder.exactValue(constant), variable.type);
    if (!value.ok()) return std::nullopt;
    constant = builder.constant(*std::move(value));
  }
  return range;
}

// Filters `side` by what `of_pairs` says of its variables, and `known` does not yet.
void carryTo(Relation& side, Facts& known, const Facts& of_pairs, Rewriting& rewriting) {
  if (of_pairs.ranges.empty()) return;
  const VariableSet own = yieldedSet(side);
  std::vector<Expr> added;
  for (const Expr& range : of_pairs.ranges) {
    const Variable subject = variableOf(range.args[0]);
    for (const Variable variable : of_pairs.equalTo(subject).intersection(own)) {
      if (variable == subject || !rewriting.mayCopy(range)) continue;
      std::optional<Expr> copy = restated(range, variable, rewriting.builder);
      const auto is_same = [&](const Expr& x) { return rewriting.builder.same(x, *copy); };
      if (!copy || std::ranges::any_of(known.ranges, is_same)) continue;
      known.ranges.push_back(*copy);
      added.push_back(*std::move(copy));
    }
  }
  addFilter(side, std::move(added));
}

Facts carry(Relation& relation, Rewriting& rewriting);

Facts carryAcrossJoin(Relation& relation, Rewriting& rewriting) {
  const Join& join = *relation.as<Join>();
  Facts left = carry(relation.inputs[0], rewriting);
  Facts right = carry(relation.inputs[1], rewriting);
  if (join.kind == JoinKind::kFull) return {};
  Facts of_pairs;
  of_pairs.add(join.conditions);
  of_pairs.add(left);
  of_pairs.add(right);
  const bool both_must_match = join.kind == JoinKind::kInner || join.kind == JoinKind::kSemi;
  const bool keeps_right = padsLeft(join.kind) || !yieldsLeft(join.kind);
  if (both_must_match || keeps_right) carryTo(relation.inputs[0], left, of_pairs, rewriting);
  if (!keeps_right) carryTo(relation.inputs[1], right, of_pairs, rewriting);
  if (join.kind != JoinKind::kInner) return keeps_right ? right : left;
  left.add(right);
  left.add(join.conditions);
  return left;
}

Facts carry(Relation& relation, Rewriting& rewriting) {
  if (relation.as<Join>()) return carryAcrossJoin(relation, rewriting);
  Facts facts;
  for (Relation& input : relation.inputs) facts = carry(input, rewriting);
  if (const auto* filter = relation.as<Filter>()) {
    facts.add(filter->conditions);
  } else if (const auto* aggregate = relation.as<Aggregate>()) {
    Renaming keys;
    for (const auto& [variable, value] : aggregate->keys) {
      if (isVariable(value)) keys[value.index] = variable;
    }
    std::erase_if(facts.ranges, [&](const Expr& x) { return !keys.contains(x.args[0].index); });
    for (Expr& range : facts.ranges) rename(range, keys);
    facts.equals.clear();
  } else if (relation.as<Union>() || relation.as<Gapfill>() || relation.as<AggregateHalf>()) {
    return {};
  }
  return facts;
}

}  // namespace

void carryConstants(Query& query, Rewriting& rewriting) {
  forEachTree(query, [&](Relation& tree) { carry(tree, rewriting); });
}

}  // namespace gamay::logical
