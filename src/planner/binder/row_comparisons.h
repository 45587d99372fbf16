// Comparisons of rows, as in (a, b) < (1, 2).
#pragma once

#include <string_view>

#include "planner/binder/expr_builder.h"

namespace gamay {

// Whether `name` is that of = <> < <= > or >=.
bool isComparison(std::string_view name);

// A row may be a single value.
Expr bindRowComparison(ExprBuilder& builder, std::string_view name, const Arguments& left,
                       const Arguments& right);

}  // namespace gamay
