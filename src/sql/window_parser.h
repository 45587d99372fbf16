// The grammar of windows, and of the ORDER BY that they share with queries.
#pragma once

#include <vector>

#include "sql/syntax.h"
#include "sql/token_stream.h"

namespace gamay::sql {

// A name, or a definition in parentheses.
Window parseWindow(TokenStream& tokens);

// Empty unless the tokens are at ORDER.
std::vector<OrderItem> parseOrderBy(TokenStream& tokens);

}  // namespace gamay::sql
