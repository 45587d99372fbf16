// Puts a timestamp index's hidden column in the place of each dateTrunc() that it holds.
#pragma once

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"

namespace gamay {

// The catalog lists a hidden column once for users to name and, if it is to stand in for the call,
// right after that once for each type that a dialect gives the call.
//
// Right for every segment, since a server computes the column for those that do not store it.
void useTimestampIndexes(logical::Query& query, ExprBuilder& builder);

}  // namespace gamay
