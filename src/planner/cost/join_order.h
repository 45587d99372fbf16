// Chooses the order of joins, and the side that each one holds.
#pragma once

#include "planner/cost/estimator.h"

namespace gamay {

// No join may be dependent. It gives the best results once conditions have been pushed down. A
// query without a join is left alone, and costs no statistics.
void orderJoins(logical::Query& query, ExprBuilder& builder, Estimator& estimator);

}  // namespace gamay
