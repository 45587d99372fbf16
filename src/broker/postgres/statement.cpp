#include "broker/postgres/statement.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

namespace gamay::pg {
namespace {

using sql::TokenKind;

// E'a\nb' has C's escapes.
std::string resolveEscapes(const sql::Token& token) {
  std::string text;
  if (absl::StrContains(absl::StrReplaceAll(token.source, {{"\\\\", ""}}), "\\'") ||
      !absl::CUnescape(token.text(), &text)) {
    sql::failAt(token.position, ErrorCode::kSqlSyntax,
                "this E'' string has an unknown escape; write a quote as ''");
  }
  return stringLiteral(text);
}

}  // namespace

bool Piece::is(std::string_view spelling) const { return absl::EqualsIgnoreCase(text, spelling); }

std::string Piece::value() const { return sql::Token{.kind = kind, .source = text}.text(); }

std::vector<Pieces> splitStatements(std::string_view text) {
  std::vector<Pieces> statements(1);
  sql::Lexer lexer(text);
  const char* end = text.data();
  for (sql::Token token = lexer.next(); token.kind != TokenKind::kEnd; token = lexer.next()) {
    Piece piece{token.kind, std::string(token.source), std::string(end, token.source.data())};
    end = token.source.data() + token.source.size();
    Pieces& pieces = statements.back();
    if (piece.is(";")) {
      if (!pieces.empty()) statements.emplace_back();
    } else if (token.kind == TokenKind::kString && piece.lead.empty() && !pieces.empty() &&
               pieces.back().is("E")) {
      pieces.back() = {TokenKind::kString, resolveEscapes(token)};
    } else {
      pieces.push_back(std::move(piece));
    }
  }
  if (statements.back().empty()) statements.pop_back();
  return statements;
}

std::string stringLiteral(std::string_view text) {
  return '\'' + absl::StrReplaceAll(text, {{"'", "''"}}) + '\'';
}

}  // namespace gamay::pg
