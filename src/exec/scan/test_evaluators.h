// Evaluates a filter's tests by their definitions. Evaluators are made on first use, as most tests
// never need one. For one thread at a time.
#pragma once

#include <any>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "exec/query_context.h"
#include "exec/scan/filter_term.h"
#include "expr/evaluator.h"

namespace gamay {

// The results are a flag, 0 or 1, for each row. They last until the next call.
class TestEvaluators {
 public:
  explicit TestEvaluators(const QueryContext& context) : context_(context) {}

  const QueryContext& context() const { return context_; }

  // Whether each of the scan's rows passes.
  std::span<const uint8_t> passes(const FilterTest& test, const BatchView& rows);

  // Whether the test's ValueTest comes out as `wanted`, rather than the opposite or null.
  std::span<const uint8_t> valuesGive(const FilterTest& test, const Vector& values, bool wanted);

  // For IndexedCall::parsed.
  std::any& parsedCallOf(const FilterTest& test) { return parsed_calls_[test.number]; }

 private:
  std::span<const uint8_t> evaluate(size_t slot, const Expr& condition, const BatchView& rows,
                                    bool wanted);

  const QueryContext& context_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;
  std::map<uint32_t, std::any> parsed_calls_;
  Vector scratch_;
  Buffer<uint8_t> flags_;
};

}  // namespace gamay
