// Between texts and bytes.
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include "expr/charset.h"
#include "expr/functions/family.h"
#include "expr/unicode.h"

namespace gamay {
namespace {

using namespace family;

void appendBase64(std::string& out, Text bytes) { out += absl::Base64Escape(bytes); }

void appendFromBase64(std::string& out, Text text) {
  if (!absl::Base64Unescape(text, &out)) failValue("{} is not Base64", quoteForMessage(text));
}

void appendFromHex(std::string& out, Text text) {
  if (!parseHex(text, out))
    failValue("{} is not made of pairs of hex digits", quoteForMessage(text));
}

int64_t parseHexNumber(Text text) {
  const Text digits = text.starts_with("0x") ? text.substr(2) : text;
  int64_t number = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    failValue("{} is not a LONG in hex", quoteForMessage(text));
  }
  return number;
}

constexpr std::array<size_t, 5> kUuidGroupBytes = {4, 2, 2, 2, 6};

void appendUuidText(std::string& out, Text bytes) {
  if (bytes.size() != 16) failValue("a UUID has 16 bytes, not {}", bytes.size());
  for (const size_t size : kUuidGroupBytes) {
    if (!out.empty()) out += '-';
    appendHex(out, bytes.substr(0, size));
    bytes.remove_prefix(size);
  }
}

void appendUuidBytes(std::string& out, Text text) {
  bool is_sound = text.size() == 36;
  size_t at = 0;
  for (const size_t size : kUuidGroupBytes) {
    is_sound =
        is_sound && (at == 0 || text[at - 1] == '-') && parseHex(text.substr(at, 2 * size), out);
    at += (2 * size) + 1;
  }
  if (!is_sound || out.size() != 16) failValue("{} is not a UUID", quoteForMessage(text));
}

// As Pinot stores one: the scale in two bytes, then the unscaled number in as few as hold it. Both
// are big-endian, in two's complement.
void negate(std::span<char> number) {
  bool carries = true;
  for (char& byte : std::views::reverse(number)) {
    byte = static_cast<char>(~byte + (carries ? 1 : 0));
    carries = carries && byte == 0;
  }
}

void appendDecimalBytes(std::string& out, const BigDecimal& decimal) {
  const std::string text = decimal.toString();
  std::string number((text.size() / 2) + 2, '\0');
  for (const char digit : text) {
    if (!absl::ascii_isdigit(digit)) continue;
    uint32_t carry = digit - '0';
    for (char& byte : std::views::reverse(number)) {
      carry += static_cast<uint8_t>(byte) * 10;
      byte = static_cast<char>(carry);
      carry >>= 8;
    }
  }
  if (decimal.isNegative()) negate(number);
  Text needed = number;
  while (needed.size() > 1 &&
         static_cast<int8_t>(needed[0]) == static_cast<int8_t>(needed[1]) >> 7) {
    needed.remove_prefix(1);
  }
  const size_t scale = text.size() - 1 - std::min(text.find('.'), text.size() - 1);
  out.append({static_cast<char>(scale >> 8), static_cast<char>(scale)}).append(needed);
}

BigDecimal decimalOfBytes(Bytes bytes) {
  if (bytes.size() < 3 || bytes.size() > BigDecimal::kDigitsMax) {
    failValue("a decimal has from 3 to {} bytes, not {}", BigDecimal::kDigitsMax, bytes.size());
  }
  const auto scale =
      static_cast<int16_t>(static_cast<uint8_t>(bytes[0]) << 8 | static_cast<uint8_t>(bytes[1]));
  std::string number(bytes.substr(2));
  const bool is_negative = static_cast<int8_t>(number[0]) < 0;
  if (is_negative) negate(number);
  std::string digits;
  do {
    uint32_t remainder = 0;
    for (char& byte : number) {
      remainder = (remainder << 8) + static_cast<uint8_t>(byte);
      byte = static_cast<char>(remainder / 10);
      remainder %= 10;
    }
    digits += static_cast<char>('0' + remainder);
  } while (number.find_first_not_of('\0') != Text::npos);
  std::ranges::reverse(digits);
  const std::string text = fmt::format("{}{}e{}", is_negative ? "-" : "", digits, -scale);
  if (std::optional<BigDecimal> decimal = BigDecimal::parse(text)) return *std::move(decimal);
  failValue("{} is out of range for a BIG_DECIMAL", quoteForMessage(text));
}

KernelFactory convertingBy(void (*Charset::*convert)(std::string&, Text)) {
  return [convert](const CallSite& site) {
    return makeRowKernel<Text>(site, prepared(findCharset(site.constants[1]->as<Text>())).*convert);
  };
}

}  // namespace

void registerEncodingFunctions(FunctionRegistry& registry) {
  registry.startFamily("Encodings");
  const auto add = [&](Text usage, Text summary, FunctionExample example, Type from, Type to,
                       void (*append)(std::string&, Text)) {
    registry.define(usage, summary, example).overload({from}, to, rowsBy<Text>(append));
  };
  registry.define("toUtf8(text)", "A text's bytes.", {"toUtf8('é')", "c3a9"})
      .overload<Text>([](Text text) { return Bytes{text}; });
  add("fromUtf8(bytes)", "The text, with U+FFFD for each stray byte.", {"fromUtf8(X'c3a9')", "é"},
      kBytes, kText, appendRepairedUtf8);
  add("toAscii(text)", "ASCII bytes, with `?` for other characters.", {"toAscii('aé')", "613f"},
      kText, kBytes, findCharset("ASCII")->append_bytes);
  add("fromAscii(bytes)", "The text, with U+FFFD for other bytes.", {"fromAscii(X'6162')", "ab"},
      kBytes, kText, findCharset("ASCII")->append_text);
  registry
      .define("toBytes(text, charset)",
              "Its bytes in UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE or UTF-16LE.",
              {"toBytes('é', 'UTF-16LE')", "e900"})
      .overloadsWithConstants({kText, kText}, 2, kBytes, convertingBy(&Charset::append_bytes));
  registry
      .define("fromBytes(bytes, charset)", "Reads them.", {"fromBytes(X'e9', 'ISO-8859-1')", "é"})
      .overloadsWithConstants({kBytes, kText}, 2, kText, convertingBy(&Charset::append_text));
  add("bytesToHex(bytes)", "Two hex digits for each byte.", {"bytesToHex(toUtf8('az'))", "617a"},
      kBytes, kText, appendHex);
  add("hexToBytes(text)", "Reads them.", {"fromUtf8(hexToBytes('617A'))", "az"}, kText, kBytes,
      appendFromHex);
  add("toBase64(bytes)", "Bytes in Base64.", {"toBase64(toUtf8('foob'))", "Zm9vYg=="}, kBytes,
      kText, appendBase64);
  add("fromBase64(text)", "Reads Base64.", {"fromUtf8(fromBase64('Zm9vYmE='))", "fooba"}, kText,
      kBytes, appendFromBase64);
  add("base64Encode(bytes)", "As `toBase64`, giving BYTES.", {"base64Encode(X'ff')", "2f773d3d"},
      kBytes, kBytes, appendBase64);
  add("base64Decode(bytes)", "As `fromBase64`, taking BYTES.", {"base64Decode(X'2f773d3d')", "ff"},
      kBytes, kBytes, appendFromBase64);
  add("toUUIDBytes(text)", "A UUID's 16 bytes.",
      {"toUUIDBytes('123e4567-e89b-12d3-a456-426614174000')", "123e4567e89b12d3a456426614174000"},
      kText, kBytes, appendUuidBytes);
  add("fromUUIDBytes(bytes)", "Their text.",
      {"fromUUIDBytes(X'123e4567e89b12d3a456426614174000')",
       "123e4567-e89b-12d3-a456-426614174000"},
      kBytes, kText, appendUuidText);
  registry
      .define("hexDecimalToLong(text)", "Reads a number in hex.",
              {"hexDecimalToLong('0xff')", "255"})
      .overload<Text>(&parseHexNumber);
  registry.define("longToHexDecimal(x)", "A LONG's bits in hex.", {"longToHexDecimal(255)", "ff"})
      .overload<int64_t>([](std::string& out, int64_t x) {
        fmt::format_to(std::back_inserter(out), "{:x}", static_cast<uint64_t>(x));
      });
  registry
      .define(
          "bigDecimalToBytes(x)",
          "Two bytes of scale, then the unscaled number. Zeros that end a fraction are dropped.",
          {"bigDecimalToBytes(CAST('-1.5' AS BIG_DECIMAL))", "0001f1"})
      .overload({TypeId::kBigDecimal}, kBytes, rowsBy<BigDecimal>(&appendDecimalBytes));
  registry
      .define("bytesToBigDecimal(bytes)", "Reads them.",
              {"bytesToBigDecimal(X'00023039')", "123.45"})
      .overload<Bytes>(&decimalOfBytes);
}

}  // namespace gamay
