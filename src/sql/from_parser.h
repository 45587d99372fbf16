// The grammar of FROM: tables and their joins.
#pragma once

#include "sql/syntax.h"
#include "sql/token_stream.h"

namespace gamay::sql {

// After FROM.
TableRef parseFrom(TokenStream& tokens);

// "database.table" if it is qualified.
std::string parseTableName(TokenStream& tokens, std::string_view expected);

// Empty unless the tokens are at a parenthesis.
std::vector<std::string> parseColumnNames(TokenStream& tokens);

}  // namespace gamay::sql
