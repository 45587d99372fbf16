// Questions about the syntax of an expression. None looks inside a subquery.
#pragma once

#include <absl/functional/function_ref.h>

#include "sql/syntax.h"

namespace gamay {

// Of `node` and all below it, in arguments, FILTER and OVER.
bool holdsNode(const sql::Node& node, absl::FunctionRef<bool(const sql::Node&)> matches);
bool holdsNode(const sql::Window& window, absl::FunctionRef<bool(const sql::Node&)> matches);

bool holdsSubquery(const sql::Node& node);
bool holdsSubqueryOrWindow(const sql::Node& node);

// Whether it is the call of an aggregate over groups, and not over a window.
bool isAggregateCall(const sql::Node& node);

// Whether both say the same, with subqueries of the same text and no FILTER or OVER.
bool isWrittenAlike(const sql::Node& a, const sql::Node& b);

}  // namespace gamay
