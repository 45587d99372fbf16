#include "ingest/json_cursor.h"

#include <hwy/highway.h>
#include <simdjson.h>

#include <charconv>
#include <optional>

#include "ingest/padded_text.h"

namespace gamay {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Most strings are short, so these are the vectors that every processor has, with no dispatch.
using Bytes = hn::CappedTag<uint8_t, 16>;
constexpr size_t kStepBytes = hn::MaxLanes(Bytes());

constexpr size_t kStretchBytes = 64;

[[noreturn]] void failAsMalformed() { failAsMalformedJson(/*is_for_encoding=*/false); }

// A bit for each byte that ends a plain run in a string: a quote, a backslash or a control.
HWY_INLINE uint64_t stopsIn(const char* text, size_t size) {
  uint64_t stops = 0;
  HWY_UNROLL(4)
  for (size_t first = 0; first < size; first += kStepBytes) {
    const auto step = hn::LoadU(Bytes(), reinterpret_cast<const uint8_t*>(text + first));
    const auto equals = [&](char mark) { return hn::Eq(step, hn::Set(Bytes(), mark)); };
    const auto controls = hn::Eq(hn::Min(step, hn::Set(Bytes(), 0x1F)), step);
    stops |= hn::BitsFromMask(Bytes(), hn::Or(hn::Or(equals('"'), equals('\\')), controls))
             << first;
  }
  return stops;
}

// Short strings are the rule. For the others, long stretches leave few turns to mispredict.
HWY_INLINE const char* nextStop(const char* text) {
  if (const uint64_t stops = stopsIn(text, kStepBytes)) return text + std::countr_zero(stops);
  for (text += kStepBytes;; text += kStretchBytes) {
    if (const uint64_t stops = stopsIn(text, kStretchBytes)) return text + std::countr_zero(stops);
  }
}

// What a backslash and one character stand for, or zero.
constexpr auto kShortEscapes = [] {
  std::array<char, 256> meanings{};
  constexpr std::string_view kWritten = "\"\\/bfnrt";
  for (size_t i = 0; i < kWritten.size(); ++i)
    meanings[static_cast<uint8_t>(kWritten[i])] = "\"\\/\b\f\n\r\t"[i];
  return meanings;
}();

std::optional<uint32_t> readUnicodeEscape(const char* text) {
  uint32_t unit = 0;
  const bool is_escape = text[0] == '\\' && text[1] == 'u' &&
                         std::from_chars(text + 2, text + 6, unit, 16).ptr == text + 6;
  return is_escape ? std::optional(unit) : std::nullopt;
}

char* writeUtf8(uint32_t code, char* out) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<uint8_t, 4> kLeadMarks = {0x00, 0xC0, 0xE0, 0xF0};
  *out++ = static_cast<char>(kLeadMarks[more] | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) *out++ = static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
  return out;
}

// Returns the character, and how many bytes spell it.
std::pair<uint32_t, size_t> readEscapedCharacter(const char* text) {
  const std::optional<uint32_t> first = readUnicodeEscape(text);
  if (!first) failAsMalformed();
  if (*first < 0xD800 || *first >= 0xE000) return {*first, 6};
  const uint32_t second = readUnicodeEscape(text + 6).value_or(0);
  if (*first >= 0xDC00 || second < 0xDC00 || second >= 0xE000) return {0xFFFD, 6};
  return {0x10000 + ((*first - 0xD800) << 10) + (second - 0xDC00), 12};
}

}  // namespace

void JsonCursor::start(std::string_view json) {
  char* text = text_.resize(json.size() + kLookAheadBytes);
  std::ranges::copy(json, text);
  std::memset(text + json.size(), 0, kLookAheadBytes);
  unescaped_.resize(text_.size());
  at_ = text;
  end_ = text + json.size();
  if (!simdjson::validate_utf8(json)) failAsMalformedJson(/*is_for_encoding=*/true);
}

std::string_view JsonCursor::takeString() {
  const char* first = at_ + 1;
  const char* stop = nextStop(first);
  if (*stop != '"') return takeEscapedString(first);
  at_ = stop + 1;
  return {first, stop};
}

// The stops of many bytes are found at once, so that no escape waits for the one before it.
std::string_view JsonCursor::takeEscapedString(const char* first) {
  char* const begin = unescaped_.data() + (first - text_.data());
  char* out = begin;
  const char* in = first;  // All before it is written.
  const auto copy_up_to = [&](const char* end) {
    copyPadded({in, end}, out);
    out += end - in;
    in = end;
  };
  for (const char* stretch = first;; stretch += kStretchBytes) {
    for (uint64_t stops = stopsIn(stretch, kStretchBytes); stops != 0; stops &= stops - 1) {
      const char* stop = stretch + std::countr_zero(stops);
      if (stop < in) continue;  // It is part of an escape.
      copy_up_to(stop);
      if (*stop == '"') {
        at_ = stop + 1;
        return {begin, out};
      }
      if (*stop != '\\') failAsMalformed();
      if (const char meaning = kShortEscapes[static_cast<uint8_t>(stop[1])]) {
        *out++ = meaning;
        in += 2;
        stops &= ~((stops & -stops) << 1);
      } else {
        const auto [character, bytes] = readEscapedCharacter(stop);
        out = writeUtf8(character, out);
        in += bytes;
      }
    }
  }
}

void JsonCursor::skipString() {
  const char* stop = nextStop(at_ + 1);
  while (*stop == '\\' && stop[1] != '\0') stop = nextStop(stop + 2);
  if (*stop != '"') failAsMalformed();
  at_ = stop + 1;
}

std::string_view JsonCursor::takeNested() {
  const char* first = at_;
  size_t depth = 0;
  do {
    if (at_ == end_) failAsMalformed();
    if (*at_ == '"') {
      skipString();
      continue;
    }
    const char mark = *at_++;
    depth += mark == '[' || mark == '{' ? 1 : 0;
    depth -= mark == ']' || mark == '}' ? 1 : 0;
  } while (depth > 0);
  return {first, at_};
}

std::string_view JsonCursor::takeToken() {
  const char* first = at_;
  while (!endsToken(*at_)) ++at_;
  if (at_ == first) failAsMalformed();
  return {first, at_};
}

void JsonCursor::skipValue() {
  const char first = peek();
  if (first == '"') return skipString();
  std::ignore = first == '[' || first == '{' ? takeNested() : takeToken();
}

}  // namespace gamay
