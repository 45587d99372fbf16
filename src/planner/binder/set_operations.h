// UNION, INTERSECT, EXCEPT and VALUES: rows from several places, whose types must meet.
#pragma once

#include "planner/binder/bind_context.h"
#include "sql/syntax.h"

namespace gamay {

// The columns have the names of the first operand's.
BoundRows bindSetOperation(BindContext& context, const Environment& environment,
                           const sql::SetOperation& operation);

BoundRows bindValues(BindContext& context, const Environment& environment,
                     const sql::Values& values);

}  // namespace gamay
