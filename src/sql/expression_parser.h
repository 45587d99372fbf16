// The grammar of expressions.
#pragma once

#include <vector>

#include "sql/syntax.h"
#include "sql/token_stream.h"

namespace gamay::sql {

// Takes the longest expression that starts at the current token. * and t.* count as expressions
// here; the binder knows where they may stand.
Node parseExpression(TokenStream& tokens);
// One or more, with commas between.
std::vector<Node> parseExpressions(TokenStream& tokens);

}  // namespace gamay::sql
