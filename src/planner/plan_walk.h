// Visits the nodes of a plan.
#pragma once

#include <algorithm>

#include "planner/plan.h"

namespace gamay {

// Calls `visit(operation, node)` for each node of that kind, parents first.
template <typename Operation>
void forEachOf(const PlanNode& node, const auto& visit) {
  if (const auto* operation = std::get_if<Operation>(&node.operation)) visit(*operation, node);
  for (const PlanNode& input : node.inputs) forEachOf<Operation>(input, visit);
}

template <typename Operation>
void forEachOf(const Plan& plan, const auto& visit) {
  for (const Fragment& fragment : plan.fragments) forEachOf<Operation>(fragment.root, visit);
}

inline bool scatters(const Plan& plan) {
  return std::ranges::count(plan.fragments, Placement::kTableServers, &Fragment::placement) > 0;
}

inline bool hasWorkers(const Plan& plan) {
  return std::ranges::any_of(plan.fragments, [](const Fragment& fragment) {
    return fragment.placement == Placement::kWorkers ||
           fragment.placement == Placement::kFirstWorker;
  });
}

}  // namespace gamay
