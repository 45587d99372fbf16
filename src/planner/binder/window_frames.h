// ROWS and RANGE.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "planner/binder/expr_builder.h"
#include "planner/operations.h"
#include "sql/syntax.h"

namespace gamay {

using BindPart = absl::FunctionRef<Expr(const sql::Node&)>;

// `order` has the types of the window's sort keys.
WindowFrame bindFrame(ExprBuilder& builder, const sql::Frame& frame, std::span<const Type> order,
                      BindPart bind);

}  // namespace gamay
