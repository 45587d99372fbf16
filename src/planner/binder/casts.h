// CAST, and the names of types.
#pragma once

#include "planner/binder/expr_builder.h"
#include "sql/syntax.h"

namespace gamay {

// By any of its names in SQL: "BIGINT", "varchar".
std::optional<TypeId> typeNamed(std::string_view written);

// For a kCast node, given what its first argument was bound to.
Expr bindCast(ExprBuilder& builder, const sql::Node& cast, Expr operand);

}  // namespace gamay
