#include "broker/postgres/types.h"

#include <absl/time/time.h>

#include <bit>
#include <cmath>

#include "broker/postgres/connection.h"
#include "common/value_text.h"

namespace gamay::pg {
namespace {

using enum TypeId;

constexpr auto kTypes = std::to_array<PgType>({
    {16, 1000, kBoolean, 1, "bool", "boolean"},
    {23, 1007, kInt, 4, "int4", "integer"},
    {20, 1016, kLong, 8, "int8", "bigint"},
    {700, 1021, kFloat, 4, "float4", "real"},
    {701, 1022, kDouble, 8, "float8", "double precision"},
    {1700, 1231, kBigDecimal, -1, "numeric", "numeric"},
    {1184, 1185, kTimestamp, 8, "timestamptz", "timestamp with time zone"},
    {1082, 1182, kDate, 4, "date", "date"},
    {kTextOid, 1009, kString, -1, "text", "text"},
    {114, 199, kJson, -1, "json", "json"},
    {17, 1001, kBytes, -1, "bytea", "bytea"},
    {21, 1005, kInt, 2, "int2", "smallint"},
    {26, 1028, kLong, 4, "oid", "oid"},
    {1114, 1115, kTimestamp, 8, "timestamp", "timestamp without time zone"},
    {1043, 1015, kString, -1, "varchar", "character varying"},
    {1042, 1014, kString, -1, "bpchar", "character"},
    {19, 1003, kString, -1, "name", "name"},
});

void appendText(std::string& out, Type type, const Vector& values, size_t index) {
  switch (type.id) {
    case kBoolean:
      out += values.at<int64_t>(index) != 0 ? 't' : 'f';
      break;
    case kTimestamp:
      out += absl::FormatTime("%E4Y-%m-%d %H:%M:%E*S+00",
                              absl::FromUnixMillis(values.at<int64_t>(index)), absl::UTCTimeZone());
      break;
    case kBytes:
      appendHex(out += "\\x", values.at<std::string_view>(index));
      break;
    default:
      withPhysicalType(type.physical(),
                       [&]<typename T>() { appendValueText(out, type, values.at<T>(index)); });
  }
}

// Digits in base 10,000, after their count, the power of the first, the sign and the scale.
void appendNumeric(std::string& out, std::string_view text) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = text.substr(std::min(whole.size() + 1, text.size()));
  const auto padding = [](std::string_view part) {
    return std::string((4 - (part.size() % 4)) % 4, '0');
  };
  const std::string decimal =
      fmt::format("{}{}{}{}", padding(whole), whole, fraction, padding(fraction));
  auto weight = static_cast<int16_t>(((whole.size() + 3) / 4) - 1);
  std::vector<int16_t> digits;
  for (size_t i = 0; i < decimal.size(); i += 4) {
    const auto digit =
        static_cast<int16_t>(parseInteger(std::string_view(decimal).substr(i, 4)).value());
    if (digit == 0 && digits.empty()) {
      --weight;
    } else {
      digits.push_back(digit);
    }
  }
  while (!digits.empty() && digits.back() == 0) digits.pop_back();
  appendBigEndian(out, static_cast<int16_t>(digits.size()));
  appendBigEndian<int16_t>(out, digits.empty() ? int16_t{0} : weight);
  appendBigEndian<int16_t>(out, is_negative ? 0x4000 : 0);
  appendBigEndian(out, static_cast<int16_t>(fraction.size()));
  for (const int16_t digit : digits) appendBigEndian(out, digit);
}

template <typename T>
void appendSinceEpoch(std::string& out, int64_t time, int64_t epoch, int64_t factor) {
  T since = 0;
  if (__builtin_sub_overflow(time, epoch, &since) ||
      __builtin_mul_overflow(since, factor, &since)) {
    fail(ErrorCode::kSqlRuntime, "a time is outside PostgreSQL's range");
  }
  appendBigEndian(out, since);
}

void appendBinary(std::string& out, Type type, const Vector& values, size_t index) {
  switch (type.id) {
    case kBoolean:
      return appendBigEndian(out, static_cast<int8_t>(values.at<int64_t>(index)));
    case kInt:
      return appendBigEndian(out, static_cast<int32_t>(values.at<int64_t>(index)));
    case kLong:
      return appendBigEndian(out, values.at<int64_t>(index));
    case kFloat:
      return appendBigEndian(out,
                             std::bit_cast<uint32_t>(static_cast<float>(values.at<double>(index))));
    case kDouble:
      return appendBigEndian(out, std::bit_cast<uint64_t>(values.at<double>(index)));
    case kTimestamp:
      return appendSinceEpoch<int64_t>(out, values.at<int64_t>(index), kEpochMillis, 1000);
    case kDate:
      return appendSinceEpoch<int32_t>(out, values.at<int64_t>(index), kEpochDays, 1);
    case kDecimal:
    case kBigDecimal: {
      std::string text;
      appendText(text, type, values, index);
      return appendNumeric(out, text);
    }
    default:
      out += values.at<std::string_view>(index);
  }
}

void appendArrayText(std::string& out, Type type, const Vector& elements, size_t begin,
                     size_t end) {
  out += '{';
  std::string text;
  for (size_t index = begin; index < end; ++index) {
    text.clear();
    appendText(text, type, elements, index);
    const bool is_quoted = type.id == kTimestamp || type.physical() == Physical::kText;
    if (index > begin) out += ',';
    if (is_quoted) out += '"';
    for (const char c : text) {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
    if (is_quoted) out += '"';
  }
  out += '}';
}

void appendArrayBinary(std::string& out, Type type, const Vector& elements, size_t begin,
                       size_t end) {
  appendBigEndian<int32_t>(out, end > begin ? 1 : 0);  // Dimensions.
  appendBigEndian<int32_t>(out, 0);                    // No element is null.
  appendBigEndian(out, oidOf(type));
  if (end == begin) return;
  appendBigEndian(out, static_cast<int32_t>(end - begin));
  appendBigEndian<int32_t>(out, 1);  // The first index.
  for (size_t index = begin; index < end; ++index)
    appendField(out, type, elements, index, /*is_binary=*/true);
}

}  // namespace

std::span<const PgType> pgTypes() { return kTypes; }

const PgType* findType(Oid oid) {
  const auto* found = std::ranges::find(kTypes, oid, &PgType::oid);
  return found == kTypes.end() ? nullptr : found;
}

const PgType& pgTypeOf(Type type) {
  if (type.id == kUnknown) type.id = kString;
  return *std::ranges::find(kTypes, type.id == kDecimal ? kBigDecimal : type.id, &PgType::id);
}

Oid oidOf(Type type) { return type.is_array ? pgTypeOf(type).array_oid : pgTypeOf(type).oid; }

void appendField(std::string& out, Type type, const Vector& column, size_t row, bool is_binary) {
  const size_t start = out.size();
  appendBigEndian<int32_t>(out, -1);
  if (column.isNull(row) || type == kUnknown) return;
  if (type.is_array) {
    (is_binary ? appendArrayBinary : appendArrayText)(
        out, type.element(), column.elements(), column.offsets()[row], column.offsets()[row + 1]);
  } else {
    (is_binary ? appendBinary : appendText)(out, type, column, row);
  }
  patchLength(out, start);
}

}  // namespace gamay::pg
