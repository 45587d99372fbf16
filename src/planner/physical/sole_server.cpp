#include "planner/physical/sole_server.h"

#include <utility>

#include "common/check.h"

namespace gamay {

Plan planForSoleServer(Plan plan) {
  GAMAY_CHECK(plan.fragments.size() == 2);
  PlanNode& coordinated = plan.fragments[0].root;
  PlanNode& scattered = plan.fragments[1].root;
  PlanNode* receiver = &coordinated;
  PlanNode* above = nullptr;
  while (!receiver->inputs.empty()) above = std::exchange(receiver, receiver->inputs.data());

  // A top-N is taken on both sides of the exchange, and now once is enough.
  const auto* first_sort = std::get_if<SortNode>(&scattered.operation);
  const bool sorts_twice = first_sort != nullptr && above != nullptr &&
                           std::holds_alternative<SortNode>(above->operation);
  *(sorts_twice ? above : receiver) = std::move(scattered);

  PlanNode result{.operation = ReceiveNode{.fragment = 1},
                  .output_types = coordinated.output_types,
                  .estimated_rows = coordinated.estimated_rows};
  scattered = std::exchange(coordinated, std::move(result));
  return plan;
}

}  // namespace gamay
