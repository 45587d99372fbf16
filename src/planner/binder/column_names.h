// The name of a result column, for a select item that binds without error.
#pragma once

#include <string>

#include "planner/binder/expression_binder.h"
#include "sql/syntax.h"

namespace gamay {

// `position` counts the select list from zero.
std::string resultColumnName(const sql::SelectItem& item, size_t position,
                             const ExpressionBinder& names, const ExprBuilder& builder);

}  // namespace gamay
