// A logical query on one line, for tests and for debugging rules.
#pragma once

#include <string>

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"

namespace gamay::logical {

// Operations follow their input, and a join or union holds its inputs in brackets:
//
//   semi(scan t | filter t.a > 1; scan u) on t.b = u.b | aggregate $1=count() by t.a
//
// A scanned variable is named after its column, with a ' for each earlier one of that name, and a
// key that only repeats a variable has that one's name. The rest are $1, $2... as they appear.
std::string textOf(const Relation& relation, const ExprBuilder& builder);

// The shared relations come first, each as "#0 = ...; ".
std::string textOf(const Query& query, const ExprBuilder& builder);

}  // namespace gamay::logical
