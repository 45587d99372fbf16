// A batch that repeats a long array or text can be of any size. To gather a row copies its array,
// and most operators copy the texts of a batch before they count them.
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
  void reserve(const Vector& source, Selection rows);

 private:
  MemoryBudget* budget_;
  std::unique_ptr<MemoryReservation> memory_;
};

}  // namespace gamay
