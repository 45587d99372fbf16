// The types and values of literals.
#pragma once

#include "planner/binder/expr_builder.h"
#include "sql/syntax.h"

namespace gamay {

// For a node of the kinds from kNull to kBytes.
Expr bindLiteral(ExprBuilder& builder, const sql::Node& literal);

}  // namespace gamay
