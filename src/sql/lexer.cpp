#include "sql/lexer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "common/value_text.h"

namespace gamay::sql {
namespace {

constexpr std::array<std::string_view, 7> kPairSymbols = {"<=", ">=", "<>", "!=", "||", "::", "!~"};
constexpr std::string_view kSingleSymbols = "()[],.;+-*/%=<>~";

bool isDigit(char c) { return c >= '0' && c <= '9'; }

constexpr std::array<bool, 256> kIsWordByte = [] {
  std::array<bool, 256> is_word{};
  for (int byte = 0; byte < 256; ++byte) {
    is_word[byte] = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                    (byte >= '0' && byte <= '9') || byte == '_' || byte == '$' || byte >= 0x80;
  }
  return is_word;
}();

bool isWordByte(char c) { return kIsWordByte[static_cast<unsigned char>(c)]; }

// A doubled quote stands for one.
std::string unquote(std::string_view quoted) {
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    text += quoted[i];
    if (quoted[i] == quoted.front()) ++i;
  }
  return text;
}

// \XXXX and \+XXXXXX are code points, and \\ is a backslash.
std::string resolveUnicodeEscapes(std::string_view rest, Position position) {
  std::string text;
  while (!rest.empty()) {
    if (rest.front() != '\\' || rest.starts_with("\\\\")) {
      text += rest.front();
      rest.remove_prefix(rest.front() == '\\' ? 2 : 1);
      continue;
    }
    const bool is_long = rest.starts_with("\\+");
    const size_t digit_count = is_long ? 6 : 4;
    rest.remove_prefix(is_long ? 2 : 1);
    const std::string_view digits = rest.substr(0, digit_count);
    int32_t code_point = -1;
    const char* end = std::from_chars(digits.begin(), digits.end(), code_point, 16).ptr;
    if (digits.size() != digit_count || end != digits.end() ||
        !utf8proc_codepoint_valid(code_point)) {
      failAt(position, ErrorCode::kSqlSyntax,
             "a Unicode escape is \\XXXX or \\+XXXXXX, with the hex digits of a code point");
    }
    std::array<uint8_t, 4> bytes{};
    text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code_point, bytes.data()));
    rest.remove_prefix(digit_count);
  }
  return text;
}

}  // namespace

std::string Token::text() const {
  switch (kind) {
    case TokenKind::kQuotedName:
    case TokenKind::kString:
      return unquote(source);
    case TokenKind::kBytes:
      return unquote(source.substr(1));
    case TokenKind::kUnicodeString:
      return resolveUnicodeEscapes(unquote(source.substr(2)), position);
    default:
      return std::string(source);
  }
}

Token Lexer::next() {
  skipBlanks();
  if (rest_.empty()) return take(TokenKind::kEnd, 0);
  const char first = rest_.front();
  if (first == '\'') return take(TokenKind::kString, quotedBytes(0));
  if (first == '"') return take(TokenKind::kQuotedName, quotedBytes(0));
  if (at(1) == '\'' && (first == 'x' || first == 'X')) {
    return take(TokenKind::kBytes, quotedBytes(1));
  }
  if (at(1) == '&' && absl::StartsWithIgnoreCase(rest_, "u&'")) {
    return take(TokenKind::kUnicodeString, quotedBytes(2));
  }
  if (isDigit(first) || (first == '.' && isDigit(at(1)))) {
    return take(TokenKind::kNumber, numberBytes());
  }
  if (isWordByte(first)) {
    return take(TokenKind::kWord, std::ranges::find_if_not(rest_, isWordByte) - rest_.begin());
  }
  for (const std::string_view symbol : kPairSymbols) {
    if (rest_.starts_with(symbol)) return take(TokenKind::kSymbol, 2);
  }
  if (kSingleSymbols.find(first) != std::string_view::npos) return take(TokenKind::kSymbol, 1);
  failAt(position_, ErrorCode::kSqlSyntax, "unexpected character {:?}{}", first,
         first == '`' ? "; put a name in double quotes" : "");
}

void Lexer::skipBlanks() {
  while (!rest_.empty()) {
    if (absl::ascii_isspace(static_cast<unsigned char>(rest_.front()))) {
      advance(1);
    } else if (rest_.starts_with("--") || rest_.starts_with("//")) {
      advance(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    } else if (rest_.starts_with("/*")) {
      const size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) {
        failAt(position_, ErrorCode::kSqlSyntax, "this comment has no closing */");
      }
      if (at(2) == '+') hints_ = rest_.substr(3, end - 3);
      advance(end + 2);
    } else {
      return;
    }
  }
}

Token Lexer::take(TokenKind kind, size_t bytes) {
  const Token token{.kind = kind,
                    .source = rest_.substr(0, bytes),
                    .position = position_,
                    .hints = std::exchange(hints_, {})};
  advance(bytes);
  return token;
}

void Lexer::advance(size_t bytes) {
  for (size_t i = 0; i < bytes; ++position_.column) {
    if (rest_[i] == '\n') position_ = {.line = position_.line + 1, .column = 0};
    const bool is_ascii = static_cast<unsigned char>(rest_[i]) < 0x80;
    const size_t character_bytes = is_ascii ? 1 : utf8CharacterBytes(rest_.substr(i));
    if (character_bytes == 0) failAt(position_, ErrorCode::kSqlSyntax, "the text is not UTF-8");
    i += character_bytes;
  }
  rest_.remove_prefix(bytes);
}

size_t Lexer::quotedBytes(size_t quote) const {
  const char mark = rest_[quote];
  size_t end = rest_.find(mark, quote + 1);
  while (end != std::string_view::npos && at(end + 1) == mark) end = rest_.find(mark, end + 2);
  if (end == std::string_view::npos) {
    failAt(position_, ErrorCode::kSqlSyntax, "this {} has no closing {}",
           mark == '"' ? "name" : "string", mark);
  }
  return end + 1;
}

size_t Lexer::numberBytes() const {
  const auto after_digits = [&](size_t offset) {
    while (isDigit(at(offset))) ++offset;
    return offset;
  };
  size_t end = after_digits(0);
  if (at(end) == '.') end = after_digits(end + 1);
  if (at(end) == 'e' || at(end) == 'E') {
    const size_t exponent = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
    if (isDigit(at(exponent))) end = after_digits(exponent);
  }
  return end;
}

}  // namespace gamay::sql
