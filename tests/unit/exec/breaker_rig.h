// Runs a breaker on real threads, under a limit on operator memory.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "exec/operator.h"
#include "exec/query_context.h"
#include "exec/spill/spill_file.h"
#include "expr/expr.h"
#include "support/random_rows.h"

namespace gamay {

// Keeps what it is pushed.
class RowKeeper final : public Operator {
 public:
  explicit RowKeeper(std::span<const Type> types) : rows(types) {}

  Flow push(const BatchView& input) override {
    rows.append(input);
    return Flow::kMore;
  }
  Flow drain() override { return Flow::kEnough; }

  Batch rows;
};

class BreakerRig {
 public:
  BreakerRig(uint32_t threads, size_t limit_bytes, size_t budget_bytes = size_t{1} << 30);
  ~BreakerRig();

  // Each thread takes every nth batch of `input`, through what `make_stage` makes if that is given.
  // Throws what any of them threw.
  using MakeStage = std::function<std::unique_ptr<Operator>(Operator& next)>;
  void feed(Breaker& breaker, const Batch& input, const MakeStage& make_stage = {},
            size_t batch_rows = kBatchRows) const;
  // The same, and then takes all the breaker's rows.
  Batch run(Breaker& breaker, const Batch& input, std::span<const Type> output_types,
            const MakeStage& make_stage = {}, size_t batch_rows = kBatchRows) const;

  size_t peakBytes() const { return context.operator_memory.peak_bytes; }
  uint64_t spilledBytes() const { return context.spill_file->bytesWritten(); }

  MemoryBudget memory;
  SpillSpace space;
  QueryContext context;
};

Batch randomBatch(std::span<const ColumnRecipe> recipes, size_t rows, std::mt19937_64& random);
std::vector<Type> typesOf(const Batch& batch);
// With only the chosen rows.
Batch rowsOf(const Batch& batch, std::span<const uint32_t> rows);
inline Expr columnOf(const Batch& batch, uint32_t index) {
  return {.type = batch.columns[index].type(), .index = index};
}

}  // namespace gamay
