// Where a pipeline meets an exchange. What their arguments refer to must outlive them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "exec/exchange_queue.h"
#include "exec/operator.h"
#include "planner/plan.h"

namespace gamay {

// Delivers the fragment's rows as the plan says. There is an output for each receiving run.
std::unique_ptr<Operator> makeSend(const Fragment& fragment, const std::vector<Exchange*>& outputs,
                                   const Waker& waker);

// Sends every row to every output, in full batches.
std::unique_ptr<Operator> makeBufferedSend(std::span<const Type> types,
                                           const std::vector<Exchange*>& outputs,
                                           const Waker& waker);

std::unique_ptr<RowSupply> makeReceive(ExchangeQueue& queue);

}  // namespace gamay
