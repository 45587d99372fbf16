#include "sql/query_shape.h"

#include "sql/lexer.h"

namespace gamay::sql {
namespace {

// No token starts with either, so they cannot be mistaken for what was written.
constexpr char kNumberMark = '#';
constexpr char kStringMark = '?';

constexpr size_t kUsualLiteralsMax = 16;

}  // namespace

// White space and comments are kept, as they may be part of a column's name or hold a hint.
QueryShape shapeOf(std::string_view statement) {
  QueryShape shape;
  shape.text.reserve(statement.size());
  shape.literals.reserve(kUsualLiteralsMax);
  const auto* copied = statement.begin();
  Lexer lexer(statement);
  for (Token token = lexer.next(); token.kind != TokenKind::kEnd; token = lexer.next()) {
    if (token.kind != TokenKind::kNumber && token.kind != TokenKind::kString) continue;
    shape.text.append(std::exchange(copied, token.source.end()), token.source.begin());
    shape.text += token.kind == TokenKind::kNumber ? kNumberMark : kStringMark;
    shape.literals.push_back(token.source);
  }
  shape.text.append(copied, statement.end());
  return shape;
}

std::string textOfString(std::string_view token) {
  return Token{.kind = TokenKind::kString, .source = token}.text();
}

}  // namespace gamay::sql
