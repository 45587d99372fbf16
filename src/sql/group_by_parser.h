// The grammar of GROUP BY.
#pragma once

#include "sql/syntax.h"
#include "sql/token_stream.h"

namespace gamay::sql {

// After GROUP BY. Fills in `group_by` and `grouping_sets`.
void parseGroupBy(TokenStream& tokens, Select& select);

}  // namespace gamay::sql
