// Computes expressions on the samples of tables.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "common/vector.h"
#include "planner/binder/expr_builder.h"
#include "planner/cost/estimate.h"

namespace gamay {

// What it gives lasts as long as it does.
class Sampler {
 public:
  explicit Sampler(const ExprBuilder& builder) : builder_(builder) {}

  const Value& valueOf(const Expr& constant) const { return builder_.constants()[constant.index]; }

  // One of the variables that `expr` reads, if all have samples of the same rows. Or nullptr.
  static const ValueEstimate* sourceOf(const Estimate& input, const Expr& expr);

  // The value in every row of that sample. nullptr if there is no such sample, or if the expression
  // fails, may cost much, or comes after too many others.
  const Vector* evaluate(const Estimate& input, const Expr& expr);

  // As a column reads where its nulls are not exposed.
  const Vector* withoutNulls(const Vector& sample);
  const std::vector<uint32_t>* keep(std::vector<uint32_t> rows);

 private:
  struct Computed {
    Expr expr;
    std::vector<const Vector*> inputs;
    std::optional<Vector> values;
  };

  const ExprBuilder& builder_;
  std::deque<Computed> computed_;
  std::deque<std::pair<const Vector*, Vector>> without_nulls_;
  std::deque<std::vector<uint32_t>> row_lists_;
};

// The rows of its sample that are left.
Selection rowsLeftOf(const ValueEstimate& values);

}  // namespace gamay
