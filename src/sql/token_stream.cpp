#include "sql/token_stream.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "common/value_text.h"

namespace gamay::sql {
namespace {

// Only the words that would make the grammar ambiguous; all others can name a column.
constexpr auto kReservedWords = std::to_array<std::string_view>(
    {"AND",   "AS",     "BETWEEN", "CASE",    "CROSS",  "DISTINCT", "ELSE",   "EXCEPT",    "FALSE",
     "FETCH", "FROM",   "FULL",    "GROUP",   "HAVING", "IN",       "INNER",  "INTERSECT", "IS",
     "JOIN",  "LIKE",   "LIMIT",   "NATURAL", "NOT",    "NULL",     "OFFSET", "ON",        "OR",
     "ORDER", "SELECT", "THEN",    "TRUE",    "UNION",  "WHEN",     "WHERE",  "WITH"});

}  // namespace

TokenStream::TokenStream(std::string_view text, std::vector<NamedTable>* tables_named)
    : lexer_(text),
      current_(lexer_.next()),
      following_(lexer_.next()),
      tables_named_(tables_named) {}

Token TokenStream::take() {
  taken_end_ = current_.source.data() + current_.source.size();
  return std::exchange(current_, std::exchange(following_, lexer_.next()));
}

TokenStream TokenStream::after(size_t count) const {
  TokenStream ahead = *this;
  for (size_t i = 0; i < count; ++i) ahead.take();
  return ahead;
}

bool TokenStream::spells(const Token& token, std::string_view spelling) {
  // No quoted token can match, since its source includes the quotes.
  return token.source.size() == spelling.size() && absl::EqualsIgnoreCase(token.source, spelling);
}

bool TokenStream::atAny(std::span<const std::string_view> spellings) const {
  return std::ranges::any_of(spellings, [&](std::string_view spelling) { return at(spelling); });
}

bool TokenStream::accept(std::string_view spelling) {
  const bool found = at(spelling);
  if (found) take();
  return found;
}

bool TokenStream::accept(std::string_view first, std::string_view second) {
  return at(first, second) && accept(first) && accept(second);
}

void TokenStream::expect(std::string_view spelling) {
  if (!accept(spelling)) {
    failExpecting(spelling.size() == 1 ? fmt::format("'{}'", spelling) : spelling);
  }
}

bool TokenStream::acceptIfNotExists() {
  if (!accept("IF", "NOT")) return false;
  expect("EXISTS");
  return true;
}

bool TokenStream::atName() const {
  if (current_.kind != TokenKind::kWord) return current_.kind == TokenKind::kQuotedName;
  return !atAny(kReservedWords);
}

std::string TokenStream::takeName(std::string_view expected) {
  if (!atName()) failExpecting(expected);
  return take().text();
}

void TokenStream::failExpecting(std::string_view expected) const {
  std::string found =
      current_.kind == TokenKind::kEnd ? "the end of the query" : quoteForMessage(current_.source);
  if (current_.kind == TokenKind::kWord && !atName()) {
    found = fmt::format("the keyword {} (as a name, it needs double quotes)", current_.source);
  }
  failAt(position(), ErrorCode::kSqlSyntax, "expected {}, but found {}", expected, found);
}

void TokenStream::failUnsupported(std::string_view feature) const {
  failAt(position(), ErrorCode::kUnsupported, "{} are not supported", feature);
}

}  // namespace gamay::sql
