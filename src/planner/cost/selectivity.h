// What conditions let through, and what values an expression takes.
#pragma once

#include <span>

#include "planner/cost/estimate.h"
#include "planner/cost/sampler.h"

namespace gamay {

ValueEstimate estimateValues(const Estimate& input, const Expr& expr, Sampler& sampler);

// The share of rows for which all the conditions are true. Never 0.
double estimateShare(const Estimate& input, std::span<const Expr> conditions, Sampler& sampler);

// Leaves those rows, and what they are known to hold.
void applyConditions(Estimate& estimate, std::span<const Expr> conditions, Sampler& sampler);

}  // namespace gamay
