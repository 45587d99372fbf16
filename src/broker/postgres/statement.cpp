#include "broker/postgres/statement.h"

#include <absl/strings/ascii.h>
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

std::optional<std::string> shownSetting(const Pieces& statement) {
  if (statement.size() < 2 || !statement[0].is("SHOW")) return std::nullopt;
  const Piece& name = statement[1];
  for (const char* own : {"CATALOGS", "CREATE", "DATABASES", "INDEXES", "MATERIALIZED", "TABLES"}) {
    if (name.is(own)) return std::nullopt;
  }
  if (name.is("TRANSACTION")) return "transaction_isolation";
  return name.is("TIME") ? "TimeZone" : name.value();
}

std::string definitionTag(const Pieces& statement) {
  const std::string verb = absl::AsciiStrToUpper(statement.front().text);
  const Piece& object = statement.at(statement.at(1).is("OR") ? 3 : 1);
  if (object.is("EXTERNAL")) return verb + " TABLE";
  if (object.is("MATERIALIZED")) return verb + " MATERIALIZED VIEW";
  return verb + ' ' + absl::AsciiStrToUpper(object.text);
}

std::string stringLiteral(std::string_view text) {
  return '\'' + absl::StrReplaceAll(text, {{"'", "''"}}) + '\'';
}

}  // namespace gamay::pg
