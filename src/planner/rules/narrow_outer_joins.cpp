// An outer join need not pad a side with nulls if a condition above it would drop those rows.
#include <algorithm>

#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

// Conditions that a row must pass in order to matter.
using Demands = std::vector<const Expr*>;

Demands with(Demands demands, const std::vector<Expr>& conditions) {
  for (const Expr& condition : conditions) demands.push_back(&condition);
  return demands;
}

bool rejectsPadding(const Demands& demands, const Relation& side) {
  if (demands.empty()) return false;
  const VariableSet nulls = yieldedSet(side);
  return std::ranges::any_of(demands, [&](const Expr* x) { return rejectsNulls(*x, nulls); });
}

void narrow(Relation& relation, const Demands& demands);

void narrowJoin(Relation& relation, const Demands& demands) {
  using enum JoinKind;
  Join& join = *relation.as<Join>();
  if (padsLeft(join.kind) && rejectsPadding(demands, relation.inputs[0])) {
    join.kind = join.kind == kFull ? kLeft : kInner;
  }
  if ((join.kind == kLeft || join.kind == kFull) && rejectsPadding(demands, relation.inputs[1])) {
    join.kind = join.kind == kFull ? kRight : kInner;
  }
  const JoinKind kind = join.kind;
  const bool left_must_match = kind == kInner || kind == kRight || kind == kSemi;
  const bool right_must_match = kind != kRight && kind != kFull && kind != kRightAnti;
  const Demands of_left = padsLeft(kind) ? Demands() : demands;
  const Demands of_right = padsRight(kind) || join.asof ? Demands() : demands;
  narrow(relation.inputs[0], left_must_match ? with(of_left, join.conditions) : of_left);
  narrow(relation.inputs[1], right_must_match ? with(of_right, join.conditions) : of_right);
}

void narrow(Relation& relation, const Demands& demands) {
  if (relation.as<Join>()) {
    narrowJoin(relation, demands);
  } else if (const auto* filter = relation.as<Filter>()) {
    narrow(relation.inputs[0], with(demands, filter->conditions));
  } else if (relation.as<Compute>()) {
    narrow(relation.inputs[0], demands);
  } else {
    for (Relation& input : relation.inputs) narrow(input, {});
  }
}

}  // namespace

void narrowOuterJoins(Query& query) {
  forEachTree(query, [](Relation& tree) { narrow(tree, {}); });
}

}  // namespace gamay::logical
