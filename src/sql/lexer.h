// Splits SQL text into tokens, dropping white space and comments.
#pragma once

#include <string>
#include <string_view>

#include "sql/position.h"

namespace gamay::sql {

enum class TokenKind : uint8_t {
  kEnd,
  kWord,  // A keyword or a name.
  kQuotedName,
  kNumber,
  kString,
  kUnicodeString,  // U&'...'
  kBytes,          // X'...'
  kSymbol,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string_view source;  // As written, with any quotes.
  Position position;
  std::string_view hints;  // What the last /*+ comment */ just before it says.

  // What the token stands for, without quotes or escapes. Throws kSqlSyntax for a bad escape.
  std::string text() const;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) {}

  // Gives kEnd for ever once the text is used up. Throws a kSqlSyntax Failure.
  Token next();

 private:
  void skipBlanks();
  Token take(TokenKind kind, size_t bytes);
  void advance(size_t bytes);
  // Of the token whose opening quote is at `quote`.
  size_t quotedBytes(size_t quote) const;
  size_t numberBytes() const;
  char at(size_t offset) const { return offset < rest_.size() ? rest_[offset] : '\0'; }

  std::string_view rest_;
  Position position_;
  std::string_view hints_;
};

}  // namespace gamay::sql
