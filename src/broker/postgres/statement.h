// A statement as tokens, so that it can be rewritten. They are the SQL parser's own, so no part of
// a string or comment can pass for anything else.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/lexer.h"

namespace gamay::pg {

struct Piece {
  sql::TokenKind kind = sql::TokenKind::kWord;
  std::string text;        // As SQL.
  std::string lead = " ";  // The blanks and comments before it.

  // A keyword, in any case, or a symbol.
  bool is(std::string_view spelling) const;
  // Without quotes.
  std::string value() const;
};

using Pieces = std::vector<Piece>;

// None is empty. Throws a kSqlSyntax Failure.
std::vector<Pieces> splitStatements(std::string_view text);

// The setting that a SHOW asks for. Nothing for any other statement, Gamay's own SHOWs included.
std::optional<std::string> shownSetting(const Pieces& statement);
// Of a CREATE, DROP or REFRESH that the parser has accepted, such as "CREATE TABLE".
std::string definitionTag(const Pieces& statement);

std::string stringLiteral(std::string_view text);

}  // namespace gamay::pg
