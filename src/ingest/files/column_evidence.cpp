#include "ingest/files/column_evidence.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "common/big_decimal.h"
#include "common/value_text.h"
#include "ingest/plain_values.h"

namespace gamay {
namespace {

constexpr int64_t kExactInDoubleMax = int64_t{1} << 53;
constexpr size_t kDigitsOfAnyDouble = 15;
constexpr size_t kDigitsOfDoubleMax = 17;

// Whether the nearest double, written with as many digits, is the same number.
bool survivesAsDouble(std::string_view text, double real) {
  if (text.size() <= kDigitsOfAnyDouble && std::isnormal(real)) return true;
  std::string digits(text.substr(0, text.find_first_of("eE")));
  std::erase_if(digits, [](char c) { return !absl::ascii_isdigit(c); });
  const size_t first = digits.find_first_not_of('0');
  if (first == std::string::npos) return true;
  const size_t count = digits.find_last_not_of('0') - first + 1;
  return count <= kDigitsOfDoubleMax && std::isnormal(real) &&
         BigDecimal::parse(fmt::format("{:.{}e}", real, count - 1)) == BigDecimal::parse(text);
}

// Only a name and values that agree make a time of a number.
std::optional<std::string> epochFormatOf(const std::string& name, IntegerRange values) {
  static const RE2 kTimeName(
      "(?i:(.*[_.])?(ts|time|timestamp|datetime|epoch|date)(_?(s|sec|seconds|ms|millis|us|ns))?|"
      ".*_at|created|updated)|.*[a-z](At|Time|Timestamp|Ts|Date)(Ms|Millis)?");
  constexpr IntegerRange kRecentSeconds{946'684'800, 2'524'608'000};  // 2000 to 2050.
  if (values.min > values.max || !RE2::FullMatch(name, kTimeName)) return std::nullopt;
  for (const std::string_view unit : {"SECONDS", "MILLISECONDS", "MICROSECONDS", "NANOSECONDS"}) {
    if (values.min >= kRecentSeconds.min && values.max <= kRecentSeconds.max) {
      return fmt::format("EPOCH|{}", unit);
    }
    values = {values.min / 1000, values.max / 1000};
  }
  return std::nullopt;
}

}  // namespace

bool hasOnlyMarksOfNumbers(std::string_view text) {
  if (!absl::ConsumePrefix(&text, "-")) absl::ConsumePrefix(&text, "\u2212");
  return text.find_first_not_of("0123456789.,\u00A0\u202F") == std::string_view::npos;
}

void ColumnEvidence::addDeclared(const SurveyedColumn& column) {
  has_nulls_ |= column.has_nulls;
  if (column.type.id == TypeId::kUnknown) return;
  if (column.type.id == TypeId::kDecimal) {
    if (has(TypeId::kDecimal) && scale_ != column.type.scale) addKind(TypeId::kBigDecimal);
    scale_ = column.type.scale;
  }
  addKind(column.type.id);
  addShape(column.type.is_array);
  if (column.type.id == TypeId::kLong) integers_ = {INT64_MIN, INT64_MAX};
}

bool ColumnEvidence::addNumber(std::string_view digits) {
  const std::string_view size = absl::StripPrefix(digits, "-");
  // Postal codes and telephone numbers start with zeros and pluses.
  const bool starts_plainly =
      size.starts_with('0') ? size.size() == 1 || !absl::ascii_isdigit(size[1])
                            : !size.empty() && (absl::ascii_isdigit(size[0]) || size[0] == '.');
  if (!starts_plainly) return false;
  int64_t plain = 0;
  size_t scale = 0;
  const bool is_plain = parsePlainNumber(digits, plain, scale);
  if (is_plain && scale > 0 && digits.size() <= kDigitsOfAnyDouble) {
    addKind(TypeId::kDouble);
    return true;
  }
  if (const std::optional<int64_t> integer =
          is_plain && scale == 0 ? plain : parseInteger(digits)) {
    integers_ = {std::min(integers_.min, *integer), std::max(integers_.max, *integer)};
    addKind(TypeId::kLong);
    return true;
  }
  const std::optional<double> real = parseDouble(digits);
  if (!real || std::isinf(*real)) return false;
  if (!std::ranges::all_of(size, absl::ascii_isdigit) && survivesAsDouble(digits, *real)) {
    addKind(TypeId::kDouble);
    return true;
  }
  if (!BigDecimal::parse(digits)) return false;
  addKind(TypeId::kBigDecimal);
  return true;
}

bool ColumnEvidence::addTime(std::string_view text) {
  constexpr size_t kYearDigits = 4;
  if (text.find('-') != kYearDigits) return false;
  if (parseDate(text)) {
    addKind(TypeId::kDate);
  } else if (parseTimestamp(text)) {
    addKind(TypeId::kTimestamp);
  } else {
    return false;
  }
  return true;
}

void ColumnEvidence::addString(std::string_view text, Speller& speller) {
  if (addTime(text)) return;
  const Respelling time =
      parseInteger(text) ? Respelling() : speller.time(text, /*drops_midnight=*/false);
  // With other separators, a date without a long year is more likely a version or a code.
  if (!addTime(time.text)) addText(text, absl::StrContains(text, '/') ? time.problem : "");
}

void ColumnEvidence::addCell(std::string_view text, Speller& speller) {
  const bool is_doubted = !speller.trustsPoints() && absl::StrContains(text, '.');
  if (int64_t days = 0; parsePlainDate(text, days)) return addKind(TypeId::kDate);
  if (!is_doubted && addNumber(text)) return;
  if (absl::EqualsIgnoreCase(text, "true") || absl::EqualsIgnoreCase(text, "false")) {
    return addKind(TypeId::kBoolean);
  }
  // These are null in a column of any other type, and stay as they are in one of text.
  if (text.empty() || isWordForNull(text)) return addNull();
  if (absl::EqualsIgnoreCase(text, "NaN") && !has(TypeId::kBoolean)) {
    addNull();
    return addKind(TypeId::kDouble);
  }
  if (hasOnlyMarksOfNumbers(text) || (is_doubted && parseDouble(text))) {
    const Respelling number = speller.number(text);
    if (!number.problem.empty()) return addText(text, number.problem);
    if (addNumber(number.text)) return;
  }
  addString(text, speller);
}

void ColumnEvidence::addText(std::string_view text, std::string_view problem) {
  if (!problem.empty()) {
    remark_ = fmt::format("kept as text, because {} {}", quoteForMessage(text), problem);
  } else if (kinds_ != 0 && !isText()) {
    remark_ = fmt::format("kept as text, because of {}", quoteForMessage(text));
  }
  addKind(TypeId::kString);
}

bool ColumnEvidence::hasOnly(std::initializer_list<TypeId> kinds) const {
  uint32_t others = kinds_;
  for (const TypeId kind : kinds) others &= ~bitOf(kind);
  return others == 0;
}

Type ColumnEvidence::elementType() const {
  using enum TypeId;
  if (kinds_ == 0) return kString;
  if (hasOnly({kDecimal})) return Type::decimal(scale_);
  if (std::has_single_bit(kinds_)) return static_cast<TypeId>(std::countr_zero(kinds_));
  if (hasOnly({kInt, kLong})) return kLong;
  if (hasOnly({kDate, kTimestamp})) return kTimestamp;
  const bool has_wide_integers =
      integers_.min < -kExactInDoubleMax || integers_.max > kExactInDoubleMax;
  if (hasOnly({kInt, kLong, kFloat, kDouble}) && !has_wide_integers) return kDouble;
  return hasOnly({kInt, kLong, kFloat, kDouble, kDecimal, kBigDecimal}) ? kBigDecimal : kString;
}

SurveyedColumn ColumnEvidence::conclude(std::string name) const {
  SurveyedColumn column{
      .name = std::move(name), .type = elementType(), .has_nulls = has_nulls_, .remark = remark_};
  if (has_lists_) {
    const TypeId element = column.type.id;
    const bool is_multi_value =
        !has_single_values_ && !has(TypeId::kJson) && element != TypeId::kBigDecimal;
    // A JSON column would take the string "1" for a number.
    const bool has_plain_texts =
        has_single_values_ && (isText() || has(TypeId::kDate) || has(TypeId::kTimestamp));
    column.type = is_multi_value    ? column.type.array()
                  : has_plain_texts ? TypeId::kString
                                    : TypeId::kJson;
  }
  if (column.type == TypeId::kTimestamp) column.time_format = "TIMESTAMP";
  if (column.type == TypeId::kLong) column.time_format = epochFormatOf(column.name, integers_);
  if (column.type != TypeId::kString) column.remark.clear();
  return column;
}

}  // namespace gamay
