// Receives rows that each sender has put in order already.
#pragma once

#include <memory>
#include <span>

#include "exec/exchange_queue.h"
#include "exec/operator.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

// Merges `queues`, each of which has one sender. The arguments must outlive the supply.
std::unique_ptr<RowSupply> makeOrderedReceive(
    const ReceiveNode& node, std::span<const std::shared_ptr<ExchangeQueue>> queues,
    std::span<const Type> types, const QueryContext& context);

}  // namespace gamay
