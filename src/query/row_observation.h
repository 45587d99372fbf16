// Learns from a query's run how many rows the parts of its joins give.
#pragma once

#include <span>

#include "exec/profile.h"
#include "planner/cost/observed_rows.h"
#include "planner/plan.h"

namespace gamay {

// Whether to profile this run of the plan.
bool shouldObserve(const Plan& plan, ObservedRows& observed);
// `profiles` are by fragment.
void observeRows(const Plan& plan, std::span<const FragmentProfile> profiles,
                 ObservedRows& observed);

}  // namespace gamay
