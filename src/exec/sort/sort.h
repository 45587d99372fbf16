// ORDER BY. The arguments must outlive the sort.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "exec/operator.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

class Sorting : public Breaker {
 public:
  // No row within the limit has a greater prefix of the first key, as writePrefixes() gives it.
  virtual const std::atomic<uint64_t>& worstPrefix() const = 0;
};

// Rows that tie, and that one sink took, keep their order. With a limit it holds only a few times
// that many rows, however many pass through.
std::unique_ptr<Sorting> makeSort(const SortNode& node, std::span<const Type> types,
                                  const QueryContext& context);

}  // namespace gamay
