// Whether a query's conditions leave only rows that pass a condition of a view.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "common/value.h"
#include "expr/expr.h"

namespace gamay {

// The expressions of the two have columns and constants of their own.
struct ExprComparison {
  absl::FunctionRef<bool(const Expr& of_view, const Expr& of_query)> are_same;
  absl::FunctionRef<const Value&(const Expr& constant)> value_in_view;
  absl::FunctionRef<const Value&(const Expr& constant)> value_in_query;
};

// Where it says false, it may just not know.
bool implies(std::span<const Expr> of_query, const Expr& of_view, const ExprComparison& comparison);

}  // namespace gamay
