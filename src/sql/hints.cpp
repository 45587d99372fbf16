#include "sql/hints.h"

#include <algorithm>
#include <iterator>

#include "sql/token_stream.h"

namespace gamay::sql {
namespace {

std::string takeWord(TokenStream& tokens) {
  const TokenKind kind = tokens.current().kind;
  if (kind == TokenKind::kSymbol || kind == TokenKind::kEnd) tokens.failExpecting("a word");
  return tokens.take().text();
}

Hint parseHint(TokenStream& tokens) {
  Hint hint{.name = takeWord(tokens)};
  if (!tokens.accept("(") || tokens.accept(")")) return hint;
  hint.options = tokens.takeList([&] {
    Setting option{.key = takeWord(tokens)};
    if (tokens.accept("=")) option.value = takeWord(tokens);
    return option;
  });
  tokens.expect(")");
  return hint;
}

std::vector<Hint> parseHints(std::string_view text) {
  TokenStream tokens(text);
  std::vector<Hint> hints;
  while (tokens.current().kind != TokenKind::kEnd) {
    hints.push_back(parseHint(tokens));
    tokens.accept(",");
  }
  return hints;
}

}  // namespace

void addHintsBefore(const Token& token, std::vector<Hint>& hints) {
  if (token.hints.empty()) return;
  Result<std::vector<Hint>> parsed = catchFailure([&] { return parseHints(token.hints); });
  if (parsed.ok()) std::ranges::move(*parsed, std::back_inserter(hints));
}

}  // namespace gamay::sql
