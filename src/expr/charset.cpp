#include "expr/charset.h"

#include <absl/strings/ascii.h>
#include <utf8proc.h>

#include <array>
#include <bit>

#include "common/value_text.h"
#include "expr/unicode.h"

namespace gamay {
namespace {

using Text = std::string_view;
using std::endian;

template <int32_t kPointMax>
void appendSingleBytes(std::string& out, Text text) {
  while (!text.empty()) {
    const int32_t point = takeCodePoint(text);
    out += point <= kPointMax ? static_cast<char>(point) : '?';
  }
}

template <int32_t kPointMax>
void appendFromSingleBytes(std::string& out, Text bytes) {
  for (const char byte : bytes) {
    const int32_t point = static_cast<uint8_t>(byte);
    appendCodePoint(out, point <= kPointMax ? point : kReplacementCodePoint);
  }
}

template <endian kOrder>
void appendUtf16(std::string& out, Text text) {
  const auto append_unit = [&](int32_t unit) {
    out += static_cast<char>(kOrder == endian::big ? unit >> 8 : unit);
    out += static_cast<char>(kOrder == endian::big ? unit : unit >> 8);
  };
  while (!text.empty()) {
    const int32_t point = takeCodePoint(text);
    if (point > 0xFFFF) append_unit(0xD7C0 + (point >> 10));
    append_unit(point > 0xFFFF ? 0xDC00 + (point & 0x3FF) : point);
  }
}

template <endian kOrder>
void appendFromUtf16(std::string& out, Text bytes) {
  const auto unit_at = [&](size_t at) -> int32_t {
    if (at + 1 >= bytes.size()) return kReplacementCodePoint;
    const size_t high = kOrder == endian::big ? 0 : 1;
    return static_cast<uint8_t>(bytes[at + high]) << 8 | static_cast<uint8_t>(bytes[at + 1 - high]);
  };
  for (size_t at = 0; at < bytes.size(); at += 2) {
    int32_t point = unit_at(at);
    if ((point & 0xFC00) == 0xD800 && (unit_at(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      point = ((point - 0xD7C0) << 10) + (unit_at(at) & 0x3FF);
    }
    appendCodePoint(out, utf8proc_codepoint_valid(point) ? point : kReplacementCodePoint);
  }
}

void appendMarkedUtf16(std::string& out, Text text) {
  if (!text.empty()) out += "\xFE\xFF";
  appendUtf16<endian::big>(out, text);
}

void appendFromMarkedUtf16(std::string& out, Text bytes) {
  if (bytes.starts_with("\xFF\xFE")) return appendFromUtf16<endian::little>(out, bytes.substr(2));
  appendFromUtf16<endian::big>(out, bytes.substr(bytes.starts_with("\xFE\xFF") ? 2 : 0));
}

constexpr auto kCharsets = std::to_array<Charset>({
    {"UTF8", [](std::string& out, Text text) { out += text; }, appendRepairedUtf8},
    {"USASCII", appendSingleBytes<0x7F>, appendFromSingleBytes<0x7F>},
    {"ASCII", appendSingleBytes<0x7F>, appendFromSingleBytes<0x7F>},
    {"ISO88591", appendSingleBytes<0xFF>, appendFromSingleBytes<0xFF>},
    {"LATIN1", appendSingleBytes<0xFF>, appendFromSingleBytes<0xFF>},
    {"UTF16", appendMarkedUtf16, appendFromMarkedUtf16},
    {"UTF16BE", appendUtf16<endian::big>, appendFromUtf16<endian::big>},
    {"UTF16LE", appendUtf16<endian::little>, appendFromUtf16<endian::little>},
});

}  // namespace

Result<Charset> findCharset(Text name) {
  std::string key = absl::AsciiStrToUpper(name);
  std::erase_if(key, [](char c) { return c == '-' || c == '_'; });
  for (const Charset& charset : kCharsets) {
    if (charset.name == key) return charset;
  }
  return makeError(ErrorCode::kInvalidArgument,
                   "{} is not a character set; use UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE "
                   "or UTF-16LE",
                   quoteForMessage(name));
}

}  // namespace gamay
