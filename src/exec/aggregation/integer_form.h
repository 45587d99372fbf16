// Pinot's arithmetic is on doubles. Where the columns' extremes prove that integers give the same
// numbers, the engine computes on integers, which it reads without converting and sums exactly.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/value.h"
#include "expr/expr.h"

namespace gamay {

// For each column of a batch: bounds on its values, if it holds integers and they are known.
using ColumnBounds = std::span<const std::optional<IntegerRange>>;

// An integer expression equal to the DOUBLE `expr`, if one is certain to be. The constants that it
// needs are added to `parameters`.
std::optional<Expr> integerForm(const Expr& expr, ColumnBounds bounds,
                                std::vector<Value>& parameters);

}  // namespace gamay
