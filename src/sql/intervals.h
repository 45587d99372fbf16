// INTERVAL literals and their arithmetic. An interval is no type of value: it lasts only until it
// meets a time.
//
//   t + INTERVAL '2' YEAR         plusInterval(t, 24, 'MONTH')
//   t - INTERVAL '1 week' * n     plusInterval(t, negate(times(7, n)), 'DAY')
//   t + INTERVAL '1 month 1 day'  plusInterval(plusInterval(t, 1, 'MONTH'), 1, 'DAY')
#pragma once

#include <string_view>

#include "sql/syntax.h"
#include "sql/token_stream.h"

namespace gamay::sql {

// False where INTERVAL is a column's name.
bool atInterval(const TokenStream& tokens);
Node parseInterval(TokenStream& tokens);

// The call of an operator's function, unless an interval gives it another meaning.
Node applyOperator(std::string_view function, Position position, Node left, Node right);
Node applyMinusSign(Position position, Node operand);

}  // namespace gamay::sql
