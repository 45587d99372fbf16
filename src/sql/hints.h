// The grammar of hints, which stand in comments that start with a plus sign.
#pragma once

#include <vector>

#include "sql/lexer.h"
#include "sql/syntax.h"

namespace gamay::sql {

// Adds those just before `token`. A comment that is not a list of hints is only a comment.
void addHintsBefore(const Token& token, std::vector<Hint>& hints);

}  // namespace gamay::sql
