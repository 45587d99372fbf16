#include "ingest/avro/avro_text.h"

#include <algorithm>
#include <cmath>

#include "common/big_decimal.h"
#include "common/value_text.h"
#include "ingest/logical_text.h"
#include "net/json_text.h"

namespace gamay {
namespace {

constexpr size_t kJsonBytesMax = size_t{64} << 20;
constexpr size_t kDecimalBytesMax = BigDecimal::kDigitsMax / 2;  // A byte holds over two digits.

// The digits of a number of any size, by long division.
void appendLongMagnitude(std::string& out, std::string_view bytes, bool is_negative) {
  std::vector<uint8_t> magnitude(bytes.begin(), bytes.end());
  bool carries = true;
  for (size_t i = magnitude.size(); is_negative && i-- > 0;) {
    magnitude[i] = static_cast<uint8_t>(~magnitude[i] + (carries ? 1 : 0));
    carries = carries && magnitude[i] == 0;
  }
  const size_t start = out.size();
  do {
    unsigned remainder = 0;
    for (uint8_t& byte : magnitude) {
      const unsigned dividend = remainder << 8 | byte;
      byte = static_cast<uint8_t>(dividend / 10);
      remainder = dividend % 10;
    }
    out += static_cast<char>('0' + remainder);
  } while (std::ranges::any_of(magnitude, [](uint8_t byte) { return byte != 0; }));
  std::reverse(out.begin() + static_cast<ptrdiff_t>(start), out.end());
}

// `bytes` is a big-endian two's complement number.
void appendScaled(std::string& out, std::string_view bytes, int64_t scale) {
  if (bytes.size() > kDecimalBytesMax || scale > BigDecimal::kExponentMax ||
      scale < -BigDecimal::kExponentMax) {
    fail(ErrorCode::kInvalidArgument, "a decimal has more than {} digits", BigDecimal::kDigitsMax);
  }
  const bool is_negative = !bytes.empty() && static_cast<uint8_t>(bytes.front()) >= 0x80;
  if (is_negative) out += '-';
  const size_t start = out.size();
  using Wide = unsigned __int128;
  if (bytes.size() <= sizeof(Wide)) {
    Wide bits = is_negative ? ~Wide{0} : 0;
    for (const char byte : bytes) bits = bits << 8 | static_cast<uint8_t>(byte);
    fmt::format_to(std::back_inserter(out), "{}", is_negative ? 0 - bits : bits);
  } else {
    appendLongMagnitude(out, bytes, is_negative);
  }
  if (scale < 0) fmt::format_to(std::back_inserter(out), "E{}", -scale);
  if (scale <= 0) return;
  const auto places = static_cast<size_t>(scale);
  const size_t digits = out.size() - start;
  if (digits <= places) out.insert(start, places + 1 - digits, '0');
  out.insert(out.size() - places, 1, '.');
}

void appendText(std::string& out, std::string_view text) {
  if (!isValidUtf8(text)) AvroInput::failAsDamaged("a string is not UTF-8");
  appendJsonString(out, text);
}

// The kinds that JSON has no type for.
void appendAsString(std::string& out, const AvroType& type, AvroInput& input) {
  out += '"';
  switch (type.kind) {
    case AvroKind::kDate:
      appendDate(out, input.readLong());
      break;
    case AvroKind::kTimeOfDay:
      appendTimeOfDay(out, input.readLong(), type.unit);
      break;
    case AvroKind::kInstant:
      appendIsoInstant(out, input.readLong(), type.unit);
      break;
    case AvroKind::kUuid:
      appendUuid(out, std::span<const char, kUuidBytes>(input.readBytes(type)));
      break;
    default:
      appendHex(out, input.readBytes(type));
  }
  out += '"';
}

void appendDuration(std::string& out, AvroInput& input) {
  const auto months = input.readLittleEndian<uint32_t>();
  const auto days = input.readLittleEndian<uint32_t>();
  const auto millis = input.readLittleEndian<uint32_t>();
  fmt::format_to(std::back_inserter(out), R"({{"months":{},"days":{},"milliseconds":{}}})", months,
                 days, millis);
}

void appendContainer(std::string& out, const AvroType& type, AvroInput& input, int depth) {
  AvroInput::checkDepth(depth);
  const std::string_view brackets = type.kind == AvroKind::kArray ? "[]" : "{}";
  out += brackets.front();
  const size_t start = out.size();
  const auto append_member = [&](std::optional<std::string_view> key, const AvroType& value) {
    if (out.size() > kJsonBytesMax) {
      fail(ErrorCode::kInvalidArgument, "a nested value is larger than {} MiB",
           kJsonBytesMax >> 20);
    }
    if (out.size() > start) out += ',';
    if (key) {
      appendText(out, *key);
      out += ':';
    }
    appendAvroJson(out, value, input, depth + 1);
  };
  if (type.kind == AvroKind::kRecord) {
    input.expectValues(type.children.size());
    for (size_t i = 0; i < type.names.size(); ++i) append_member(type.names[i], *type.children[i]);
  } else if (type.kind == AvroKind::kMap) {
    input.forEachItem([&] { append_member(input.readSized(), *type.children.front()); });
  } else {
    input.forEachItem([&] { append_member(std::nullopt, *type.children.front()); });
  }
  out += brackets.back();
}

}  // namespace

void appendAvroDecimal(std::string& out, const AvroType& type, AvroInput& input) {
  if (type.kind == AvroKind::kDecimal) return appendScaled(out, input.readBytes(type), type.scale);
  AvroInput parts(input.readSized());
  const std::string_view unscaled = parts.readSized();
  appendScaled(out, unscaled, parts.readLong());
}

void appendAvroJson(std::string& out, const AvroType& type, AvroInput& input, int depth) {
  const AvroType& actual = input.readBranch(type);
  switch (actual.kind) {
    case AvroKind::kBoolean:
      out += input.readBoolean() ? "true" : "false";
      return;
    case AvroKind::kInt:
    case AvroKind::kLong:
      return appendInteger(out, input.readLong());
    case AvroKind::kFloat:
      if (const auto real = input.readLittleEndian<float>(); std::isfinite(real)) {
        return appendFloat(out, real);
      }
      break;
    case AvroKind::kDouble:
      if (const auto real = input.readLittleEndian<double>(); std::isfinite(real)) {
        return appendDouble(out, real);
      }
      break;
    case AvroKind::kString:
      return appendText(out, input.readSized());
    case AvroKind::kEnum:
      return appendJsonString(out, input.readSymbol(actual));
    case AvroKind::kDecimal:
    case AvroKind::kBigDecimal:
      return appendAvroDecimal(out, actual, input);
    case AvroKind::kBytes:
    case AvroKind::kDate:
    case AvroKind::kTimeOfDay:
    case AvroKind::kInstant:
    case AvroKind::kUuid:
      return appendAsString(out, actual, input);
    case AvroKind::kDuration:
      return appendDuration(out, input);
    case AvroKind::kRecord:
    case AvroKind::kArray:
    case AvroKind::kMap:
      return appendContainer(out, actual, input, depth);
    case AvroKind::kNull:
    case AvroKind::kUnion:
      break;
  }
  out += "null";
}

}  // namespace gamay
