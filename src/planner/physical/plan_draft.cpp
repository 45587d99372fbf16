#include "planner/physical/plan_draft.h"

#include <algorithm>

#include "common/check.h"
#include "expr/expr_columns.h"

namespace gamay::physical {

Expr PlanDraft::lower(Expr expr, std::span<const Variable> columns) const {
  forEachColumn(expr, [&](Expr& column) {
    const auto found = std::ranges::find(columns, column.index, &Variable::id);
    GAMAY_CHECK(found != columns.end());
    column.index = static_cast<uint32_t>(found - columns.begin());
  });
  builder_.finish(expr, parameters_);
  return expr;
}

std::vector<Expr> PlanDraft::lower(std::vector<Expr> exprs,
                                   std::span<const Variable> columns) const {
  for (Expr& expr : exprs) expr = lower(std::move(expr), columns);
  return exprs;
}

AggregateCall PlanDraft::lower(AggregateCall call, std::span<const Variable> columns) const {
  call.arguments = lower(std::move(call.arguments), columns);
  if (call.filter) call.filter = lower(*std::move(call.filter), columns);
  return call;
}

void PlanDraft::gather(Stream& stream, Placement receiver, std::vector<SortKey> order) {
  receive(stream, {endFragment(stream, Delivery::kGather), std::move(order)}, receiver);
}

void PlanDraft::broadcast(Stream& stream) {
  receive(stream, {.fragment = endFragment(stream, Delivery::kBroadcast)}, Placement::kWorkers);
}

void PlanDraft::shuffle(Stream& stream, const std::vector<Variable>& keys) {
  const uint32_t sender = endFragment(stream, Delivery::kHash, stream.positionsOf(keys));
  receive(stream, {.fragment = sender}, Placement::kWorkers);
  stream.division.scheme = Division::kByExchange;
  for (const Variable key : keys) stream.division.keys.emplace_back(std::vector{key});
}

void PlanDraft::keep(Stream& stream) {
  stream.node.operation = KeptRowsNode{endFragment(stream, Delivery::kKeep)};
  // What one reader would drop, another may need.
  stream.origins.clear();
}

uint32_t PlanDraft::endFragment(Stream& stream, Delivery delivery,
                                std::vector<uint32_t> hash_columns) {
  PlanNode reader{.output_types = stream.node.output_types,
                  .estimated_rows = stream.node.estimated_rows};
  fragments_.push_back({stream.placement, std::exchange(stream.node, std::move(reader)), delivery,
                        std::move(hash_columns)});
  return static_cast<uint32_t>(fragments_.size() - 1);
}

void PlanDraft::receive(Stream& stream, ReceiveNode receive, Placement receiver) {
  stream.node.operation = std::move(receive);
  stream.placement = receiver;
  stream.division = {};
  for (auto& [variable, origins] : stream.origins) {
    for (Origin& origin : origins) origin.is_past_exchange = true;
  }
}

void PlanDraft::relyOn(const Division& division) {
  scans_by_partition_.insert(division.scans.begin(), division.scans.end());
}

void PlanDraft::addKeyFilter(uint32_t filter, const Origin& origin) {
  key_filters_[origin.scan].push_back({filter, origin.column});
}

Plan PlanDraft::finish(Stream result, std::vector<std::string> names) && {
  endFragment(result, Delivery::kGather);
  std::ranges::reverse(fragments_);
  for (Fragment& fragment : fragments_) complete(fragment.root);
  return {std::move(fragments_), std::move(names)};
}

// Adds what was decided only after the node was made.
void PlanDraft::complete(PlanNode& node) {
  const auto last = static_cast<uint32_t>(fragments_.size() - 1);
  if (auto* receive = std::get_if<ReceiveNode>(&node.operation)) {
    receive->fragment = last - receive->fragment;
  } else if (auto* kept = std::get_if<KeptRowsNode>(&node.operation)) {
    kept->fragment = last - kept->fragment;
  } else if (auto* scan = std::get_if<ScanNode>(&node.operation)) {
    if (scans_by_partition_.contains(scan->id)) scan->spread = Spread::kByPartition;
    if (const auto uses = key_filters_.find(scan->id); uses != key_filters_.end()) {
      scan->key_filters = std::move(uses->second);
    }
  }
  for (PlanNode& input : node.inputs) complete(input);
}

}  // namespace gamay::physical
