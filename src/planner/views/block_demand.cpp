#include "planner/views/block_demand.h"

#include <algorithm>

#include "planner/logical/variables.h"
#include "planner/rules/shared_relations.h"

namespace gamay::logical {
namespace {

std::optional<BlockDemand> demandOn(const JoinBlock& block, const Aggregate* aggregate,
                                    std::span<const Variable> yielded) {
  BlockDemand demand{block, aggregate != nullptr};
  bool is_repeatable = true;
  const auto write_out = [&](Expr& expr) {
    is_repeatable &= isRepeatable(expr);
    substitute(expr, block.definitions);
  };
  if (aggregate == nullptr) {
    for (const Variable variable : yielded) write_out(demand.keys.emplace_back(variable.read()));
    return demand;
  }
  for (const Definition& key : aggregate->keys) write_out(demand.keys.emplace_back(key.value));
  for (const Aggregate::Call& each : aggregate->calls) {
    AggregateCall& call = demand.calls.emplace_back(each.call);
    std::ranges::for_each(call.arguments, write_out);
    if (call.filter) write_out(*call.filter);
  }
  return is_repeatable ? std::optional(std::move(demand)) : std::nullopt;
}

// `needed` has all that is read of the relation.
void search(Relation& relation, VariableSet needed, const ExprBuilder& builder,
            DemandVisitor visit) {
  const auto* aggregate = relation.as<Aggregate>();
  const auto is_array = [](const Definition& key) { return key.value.type.is_array; };
  if (aggregate != nullptr && std::ranges::any_of(aggregate->keys, is_array)) aggregate = nullptr;
  const Relation& rows = aggregate != nullptr ? relation.inputs[0] : relation;
  if (const std::optional<JoinBlock> block = JoinBlock::of(rows, builder)) {
    const std::vector<Variable> yielded = yieldedSet(relation).intersection(needed).list();
    if (const std::optional<BlockDemand> demand = demandOn(*block, aggregate, yielded))
      visit(relation, *demand, yielded);
    return;
  }
  needed.insertAll(readByTop(relation));
  for (Relation& input : relation.inputs) search(input, needed, builder, visit);
}

}  // namespace

void forEachDemand(Query& query, const ExprBuilder& builder, DemandVisitor visit) {
  search(query.root, VariableSet(query.outputs), builder, visit);
  for (size_t i = 0; i < query.shared.size(); ++i)
    search(query.shared[i], sourcesOfShared(query, i), builder, visit);
}

}  // namespace gamay::logical
