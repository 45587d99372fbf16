// The grammar of queries: WITH, SELECT, VALUES, set operations, and the order and limit of each.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sql/syntax.h"
#include "sql/token_stream.h"

namespace gamay::sql {

// Whether what follows can only be a query. A parenthesis may start other things too.
bool atQuery(const TokenStream& tokens);

Query parseQuery(TokenStream& tokens);
// With its parentheses.
std::shared_ptr<const Query> parseSubquery(TokenStream& tokens);

// "((q)" may go on as a value, a table or a query. So `first` is parsed as one of the former, and
// this makes it the start of a longer query if UNION, ORDER BY or the like comes next.
void continueQuery(TokenStream& tokens, std::shared_ptr<const Query>& first);

// Without AS, a word that starts the next clause is no alias.
std::optional<std::string> parseAlias(TokenStream& tokens);

}  // namespace gamay::sql
