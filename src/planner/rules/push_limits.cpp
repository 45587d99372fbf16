// Tells a sort how many rows the limit above it needs. Repeats a limit or a top-N below a union,
// and on the side of a join that keeps each of its rows.
#include <algorithm>

#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

using Order = std::vector<OrderKey>;

// Past this, sorting twice may cost more than it saves.
constexpr uint64_t kRepeatedCountMax = 10'000;

void keepFirst(Relation& relation, const Order& order, uint64_t count) {
  if (order.empty()) {
    relation.stack(Limit{.count = count});
  } else if (count <= kRepeatedCountMax) {
    relation.stack(Sort{order, count});
  }
}

bool yieldsAll(const Relation& relation, const Order& order) {
  if (order.empty()) return true;
  const VariableSet yielded = yieldedSet(relation);
  return std::ranges::all_of(order,
                             [&](const OrderKey& x) { return yielded.contains(x.variable); });
}

// Only the first `count` rows of `relation` in this order are needed.
void bound(Relation& relation, const Order& order, uint64_t count) {
  if (relation.as<Compute>()) {
    if (yieldsAll(relation.inputs[0], order)) bound(relation.inputs[0], order, count);
  } else if (auto* sort = relation.as<Sort>()) {
    if (order.empty()) sort->limit = std::min(count, sort->limit.value_or(count));
  } else if (const auto* all = relation.as<Union>()) {
    for (size_t i = 0; i < relation.inputs.size(); ++i) {
      Order of_input = order;
      for (OrderKey& key : of_input) {
        const auto found = std::ranges::find(all->variables, key.variable);
        key.variable = all->sources[i][found - all->variables.begin()];
      }
      keepFirst(relation.inputs[i], of_input, count);
    }
  } else if (const auto* join = relation.as<Join>()) {
    using enum JoinKind;
    if (join->kind != kLeft && join->kind != kRight && join->kind != kMark) return;
    Relation& kept = relation.inputs[join->kind == kRight ? 1 : 0];
    // A plain limit stops a join by itself, which is cheaper than gathering the rows for it.
    if (!order.empty() && yieldsAll(kept, order)) keepFirst(kept, order, count);
  }
}

void visit(Relation& relation) {
  if (const auto* limit = relation.as<Limit>(); limit && limit->count) {
    if (*limit->count <= UINT64_MAX - limit->offset) {
      bound(relation.inputs[0], {}, limit->offset + *limit->count);
    }
  } else if (const auto* sort = relation.as<Sort>(); sort && sort->limit) {
    bound(relation.inputs[0], sort->keys, *sort->limit);
  }
  for (Relation& input : relation.inputs) visit(input);
}

}  // namespace

void pushLimits(Query& query) { forEachTree(query, visit); }

}  // namespace gamay::logical
