// Where all the calls of an aggregation read one side of the join below it, that side is first
// aggregated by the variables that the join and the keys read, if that leaves far fewer rows. Each
// part is then repeated for its matches, just as its rows would have been.
#include <algorithm>

#include "planner/cost/estimator.h"
#include "planner/rules/aggregate_calls.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

// The lower aggregation must shrink its input this much, and the join must keep this share of it.
constexpr double kShrinkingMin = 8;
constexpr double kJoinedShareMin = 0.5;
constexpr double kRowsMin = 10'000;

bool mayGoBelow(const AggregateCall& call, const VariableSet& side, bool is_padded,
                const Rewriting& rewriting) {
  const auto serves = [&](const Expr& x) { return side.covers(x) && !rewriting.canFail(x); };
  if (!isSplittable(call) || !std::ranges::all_of(call.arguments, serves)) return false;
  if (call.filter && !serves(*call.filter)) return false;
  if (!is_padded) return true;
  // A padded row must count for nothing, or else for one in a plain COUNT(*).
  if (call.filter && rejectsNulls(*call.filter, side)) return true;
  return call.arguments.empty() ? !call.filter : isNullWhere(call.arguments[0], side);
}

bool pays(const Relation& join, const Relation& side, const VariableSet& keys,
          Estimator& estimator) {
  const Estimate input = estimator.estimate(side);
  std::vector<Expr> reads;
  for (const Variable key : keys) reads.push_back(key.read());
  return input.rows >= kRowsMin &&
         estimator.distinctCount(input, reads) * kShrinkingMin <= input.rows &&
         estimator.rowsOf(join) >= input.rows * kJoinedShareMin;
}

bool pushToSide(Relation& relation, size_t position, Rewriting& rewriting, Estimator& estimator) {
  Aggregate& upper = *relation.as<Aggregate>();
  Relation& joined = relation.inputs[0];
  Relation& side = joined.inputs[position];
  const bool is_padded = (position == 0 ? padsLeft : padsRight)(joined.as<Join>()->kind);
  const VariableSet own = yieldedSet(side);
  VariableSet read = readByTop(joined);
  for (const Definition& key : upper.keys) read.insertReadBy(key.value);
  const VariableSet keys = read.intersection(own);
  const auto may_go = [&](const auto& x) { return mayGoBelow(x.call, own, is_padded, rewriting); };
  if (keys.empty() || std::ranges::any_of(keys, [](Variable x) { return x.type.is_array; }) ||
      !std::ranges::all_of(upper.calls, may_go) || !pays(joined, side, keys, estimator)) {
    return false;
  }

  Aggregate lower;
  Renaming grouped;
  for (const Variable key : keys) {
    grouped[key.id] = rewriting.newVariable(key.type);
    lower.keys.push_back({grouped[key.id], key.read()});
  }
  CallSplitter splitter(rewriting);
  for (const Aggregate::Call& whole : std::exchange(upper.calls, {})) {
    Expr part = lower.calls.emplace_back(splitter.partOf(whole.call)).variable.read();
    if (is_padded && whole.call.arguments.empty() && !whole.call.filter) {
      Expr one = rewriting.builder.constant(Value::of(TypeId::kLong, int64_t{1}));
      part = rewriting.builder.make(ExprKind::kCoalesce, TypeId::kLong,
                                    listOf(std::move(part), std::move(one)));
    }
    splitter.merge(whole, std::move(part), upper);
  }
  side.stack(std::move(lower));
  renameTopReads(joined, grouped);
  renameTopReads(relation, grouped);
  splitter.finish(relation);
  return true;
}

bool pushOnce(Relation& relation, Rewriting& rewriting, Estimator& estimator) {
  using enum JoinKind;
  const Join* join = relation.as<Aggregate>() ? relation.inputs[0].as<Join>() : nullptr;
  if (!join || join->asof || join->strategy != JoinStrategy::kAny) return false;
  if (join->kind != kInner && join->kind != kLeft && join->kind != kRight) return false;
  return pushToSide(relation, 0, rewriting, estimator) ||
         pushToSide(relation, 1, rewriting, estimator);
}

bool visit(Relation& relation, Rewriting& rewriting, Estimator& estimator) {
  bool has_changed = pushOnce(relation, rewriting, estimator);
  // A Compute may now stand over the aggregation, which must not be split a second time.
  Relation& done = has_changed && relation.as<Compute>() ? relation.inputs[0] : relation;
  for (Relation& input : done.inputs) has_changed |= visit(input, rewriting, estimator);
  return has_changed;
}

}  // namespace

bool pushAggregatesBelowJoins(Query& query, Rewriting& rewriting, Estimator& estimator) {
  bool has_changed = false;
  forEachTree(query, [&](Relation& tree) { has_changed |= visit(tree, rewriting, estimator); });
  return has_changed;
}

}  // namespace gamay::logical
