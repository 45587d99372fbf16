#include "broker/postgres/parameters.h"

#include <absl/strings/match.h>
#include <absl/time/time.h>

#include <bit>

#include "broker/postgres/connection.h"
#include "common/value_text.h"

namespace gamay::pg {
namespace {

using enum TypeId;

constexpr int64_t kParametersMax = UINT16_MAX;

// From 1, or 0 if it is no parameter.
size_t numberOf(const Piece& piece) {
  if (piece.kind != sql::TokenKind::kWord || !piece.text.starts_with('$')) return 0;
  const int64_t number = parseInteger(std::string_view(piece.text).substr(1)).value_or(0);
  return number <= kParametersMax ? number : 0;
}

std::string numericText(FieldReader& fields) {
  const auto digit_count = fields.get<uint16_t>();
  const auto weight = fields.get<int16_t>();
  const auto sign = fields.get<uint16_t>();
  fields.get<uint16_t>();  // The scale adds only zeros.
  if (sign != 0 && sign != 0x4000) fail(ErrorCode::kSqlRuntime, "a numeric must be finite");
  std::string text = sign == 0 ? "0" : "-0";
  for (size_t i = 0; i < digit_count; ++i) text += fmt::format("{:04}", fields.get<uint16_t>());
  return fmt::format("{}e{}", text, 4 * (weight + 1 - digit_count));
}

// As the same value would have come in the text format.
std::string decodeBinary(const PgType& type, std::string_view bytes) {
  if (type.size_bytes >= 0 && std::ssize(bytes) != type.size_bytes) {
    fail(ErrorCode::kSqlRuntime, "a binary {} has {} bytes, not {}", type.name, type.size_bytes,
         bytes.size());
  }
  FieldReader fields(bytes);
  std::string text;
  switch (type.id) {
    case kBoolean:
      return fields.get<uint8_t>() != 0 ? "t" : "f";
    case kInt:
      return std::to_string(bytes.size() == 2 ? fields.get<int16_t>() : fields.get<int32_t>());
    case kLong:
      return std::to_string(bytes.size() == 4 ? fields.get<uint32_t>() : fields.get<int64_t>());
    case kFloat:
      appendFloat(text, std::bit_cast<float>(fields.get<uint32_t>()));
      return text;
    case kDouble:
      appendDouble(text, std::bit_cast<double>(fields.get<uint64_t>()));
      return text;
    case kBigDecimal:
      return numericText(fields);
    case kDate:
      appendDate(text, fields.get<int32_t>() + kEpochDays);
      return text;
    case kTimestamp:
      return absl::FormatTime(
          type.name == "timestamp" ? "%E4Y-%m-%d %H:%M:%E*S" : "%E4Y-%m-%dT%H:%M:%E*SZ",
          absl::FromUnixMillis(kEpochMillis) + absl::Microseconds(fields.get<int64_t>()),
          absl::UTCTimeZone());
    case kBytes:
      appendHex(text = "\\x", bytes);
      return text;
    default:
      return std::string(bytes);
  }
}

std::string typedLiteral(TypeId id, std::string_view text) {
  if (id == kString) return stringLiteral(text);
  if (id == kBytes && text.starts_with("\\x")) return 'X' + stringLiteral(text.substr(2));
  if (id == kBoolean && (text == "t" || text == "f")) return text == "t" ? "TRUE" : "FALSE";
  if (id == kDate) text = text.substr(0, text.find(' '));  // JDBC adds a time zone.
  if (id == kBytes) fail(ErrorCode::kSqlRuntime, "a bytea must be in the hex format");
  const Result<Value> value = parseValue(id, text);
  if (!value.ok())
    fail(ErrorCode::kSqlRuntime, "a parameter is not of its type: {}", value.status().message());
  const bool is_integer = id == kInt || id == kLong;
  return fmt::format("CAST({} AS {})", is_integer ? formatValue(*value) : stringLiteral(text),
                     Type(id).name());
}

std::string literalOf(const Parameter& parameter, bool is_row_count) {
  const PgType* type = findType(parameter.type);
  const auto is_its_array = [&](const PgType& element) {
    return element.array_oid == parameter.type;
  };
  if (std::ranges::any_of(pgTypes(), is_its_array) ||
      (type == nullptr && parameter.is_binary && parameter.type != 0)) {
    fail(ErrorCode::kUnsupported,
         "parameters of the type {} are not supported; for an array, write IN ($1, $2)",
         parameter.type);
  }
  if (!parameter.bytes) {
    if (is_row_count) return "0";  // Only to describe the statement.
    return type == nullptr ? "NULL" : fmt::format("CAST(NULL AS {})", Type(type->id).name());
  }
  const std::string text = type != nullptr && parameter.is_binary
                               ? decodeBinary(*type, *parameter.bytes)
                               : std::string(*parameter.bytes);
  if (const std::optional<int64_t> count = parseInteger(text); count && is_row_count)
    return std::to_string(*count);
  return typedLiteral(type != nullptr ? type->id : kString, text);
}

}  // namespace

size_t countParameters(const Pieces& statement) {
  size_t count = 0;
  for (const Piece& piece : statement) count = std::max(count, numberOf(piece));
  return count;
}

Pieces withParameters(Pieces statement, std::span<const Parameter> parameters,
                      bool only_describes) {
  for (size_t i = 1; i < statement.size(); ++i) {
    const size_t number = numberOf(statement[i]);
    if (number == 0) continue;
    const Piece& before = statement[i - 1];
    const bool is_row_count =
        before.is("LIMIT") || before.is("OFFSET") || before.is("FIRST") || before.is("NEXT");
    const Parameter& parameter = parameters[number - 1];
    // The spaces keep it from joining a neighbour, as a minus would to make a comment.
    statement[i].text = fmt::format(
        " {} ", literalOf(parameter, is_row_count && (only_describes || parameter.bytes)));
    statement[i].kind = sql::TokenKind::kEnd;
  }
  return statement;
}

}  // namespace gamay::pg
