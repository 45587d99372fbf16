// To gather a row copies its array, so a batch that repeats a long one can be of any size.
#pragma once

#include <memory>

#include "common/memory_budget.h"
#include "common/vector.h"

namespace gamay {

// Of the one vector into which a column's rows are repeated.
class GatherMemory {
 public:
  explicit GatherMemory(MemoryBudget& budget) : budget_(&budget) {}

  // Before the rows are gathered. Throws a Failure if the budget has no room. A row past the end
  // of `source` counts as its first.
  void reserve(const Vector& source, Selection rows) {
    if (source.type().is_array && source.size() > 0) reserveElements(source, rows);
  }

 private:
  void reserveElements(const Vector& arrays, Selection rows);

  MemoryBudget* budget_;
  std::unique_ptr<MemoryReservation> memory_;
};

}  // namespace gamay
