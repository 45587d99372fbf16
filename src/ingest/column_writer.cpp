#include "ingest/column_writer.h"

#include <absl/strings/match.h>

#include <cmath>

#include "common/value_text.h"
#include "expr/divisor.h"
#include "ingest/plain_values.h"
#include "table/upsert_config.h"

namespace gamay {
namespace {

using std::chrono::nanoseconds;

bool isPlausibleTime(std::optional<int64_t> millis) {
  return millis && *millis >= kPlausibleMillis.min && *millis <= kPlausibleMillis.max;
}

// How many whole `step`s lie in `count` units, if one length divides the other and the result fits.
std::optional<int64_t> countSteps(int64_t count, int64_t unit_nanos, TimeStep step) {
  int64_t step_nanos = 0;
  if (__builtin_mul_overflow(step.count, step.unit.count(), &step_nanos)) return std::nullopt;
  if (step_nanos % unit_nanos == 0) return floorDivide(count, step_nanos / unit_nanos);
  const bool fits = unit_nanos % step_nanos == 0 &&
                    !__builtin_mul_overflow(count, unit_nanos / step_nanos, &count);
  return fits ? std::optional(count) : std::nullopt;
}

// The bytes in the first `characters` of `text`.
size_t prefixBytes(std::string_view text, size_t characters) {
  for (size_t i = 0; i < text.size(); ++i) {
    const bool starts_character = (static_cast<uint8_t>(text[i]) & 0xC0) != 0x80;
    if (starts_character && characters-- == 0) return i;
  }
  return text.size();
}

std::string_view formWanted(TypeId type) {
  switch (type) {
    case TypeId::kBoolean:
      return "true, false, 1 or 0";
    case TypeId::kInt:
      return "a whole number from -2147483648 to 2147483647";
    case TypeId::kLong:
      return "a whole number that fits 64 bits";
    case TypeId::kTimestamp:
      return "epoch milliseconds, yyyy-MM-dd HH:mm:ss or ISO 8601";
    case TypeId::kDate:
      return "yyyy-MM-dd";
    case TypeId::kBytes:
      return "pairs of hex digits";
    case TypeId::kJson:
      return "well-formed JSON";
    default:
      return "a number within the type's range, written as 1234.5";
  }
}

}  // namespace

ColumnWriter::ColumnWriter(const Field& field, const TableConfig& config, const Clock& clock)
    : field_(field),
      clock_(&clock),
      continue_on_error_(config.continue_on_error),
      column_(field.type),
      instants_(field.format) {
  if (absl::EqualsIgnoreCase(field.name, config.time_column)) {
    null_is_now_ = !isPlausibleTime(field.format.toMillis(field.default_value)) &&
                   !isOneOfSeveralComparisons(config, field.name);
    checks_time_range_ = config.check_row_time;
    checks_time_format_ = config.check_row_time || field.format.hasPattern();
  }
  is_plain_ = !field.type.is_array && !checks_time_format_;
  const TypeId id = field.type.id;
  const bool is_narrow = id == TypeId::kInt || id == TypeId::kDate;
  takes_integers_ = is_narrow || id == TypeId::kLong || id == TypeId::kTimestamp;
  if (is_narrow) integer_range_ = {INT32_MIN, INT32_MAX};
  if (id == TypeId::kString && field.role != FieldRole::kDateTime) {
    plain_text_bytes_end_ = uncheckedBytesMax();
  }
}

bool ColumnWriter::holdsNumbers() const {
  const TypeId id = field_.type.id;
  return id == TypeId::kInt || id == TypeId::kLong || id == TypeId::kFloat ||
         id == TypeId::kDouble || id == TypeId::kBigDecimal || id == TypeId::kDecimal;
}

void ColumnWriter::addBoolean(bool value) {
  switch (field_.type.id) {
    case TypeId::kString:
    case TypeId::kJson:
    case TypeId::kBytes:
    case TypeId::kTimestamp:
    case TypeId::kDate:
      return addText(value ? "true" : "false");
    default:
      return addInteger(value ? 1 : 0);
  }
}

void ColumnWriter::convertInteger(int64_t value) {
  const fmt::format_int digits(value);
  addNumber({digits.data(), digits.size()});
}

void ColumnWriter::addReal(double value) {
  if (std::isnan(value)) return;
  const auto narrowed = static_cast<float>(value);
  if (field_.type.id == TypeId::kDouble) return storeReal(value);
  if (field_.type.id == TypeId::kFloat && std::isfinite(narrowed)) return storeReal(narrowed);
  std::string digits;
  appendDouble(digits, value);
  addNumber(digits);
}

void ColumnWriter::addFloat(float value) {
  if (std::isnan(value)) return;
  if (field_.type.physical() == Physical::kReal) return storeReal(value);
  std::string digits;
  appendFloat(digits, value);
  addNumber(digits);
}

void ColumnWriter::addNumber(std::string_view digits) {
  if (takes_integers_ || field_.type.physical() == Physical::kReal) {
    const bool fits = takes_integers_
                          ? digits == "NaN" || storeExactNumber(digits, /*may_drop_fraction=*/true)
                          : storeRealText(digits);
    if (!fits) reportWrongType(digits);
    return;
  }
  const std::optional<double> number = parseDouble(digits);
  if (!number) return reportUnfit(fmt::format("{} is not a number", quoteForMessage(digits)));
  if (std::isnan(*number)) return;
  if (field_.type.id == TypeId::kBoolean) return values().push(int64_t{*number != 0 ? 1 : 0});
  if (field_.type.id == TypeId::kBytes) return reportWrongType(digits);
  if (!holdsNumbers()) return addText(digits);
  if (!parseAndStore(digits)) reportWrongType(digits);
}

void ColumnWriter::addDecimal(int64_t unscaled, uint8_t scale) {
  if (isExactDecimal(unscaled, scale)) {
    if (field_.type.element() == Type::decimal(scale)) return values().push(unscaled);
    if (field_.type.id == TypeId::kDouble) return storeReal(decimalToDouble(unscaled, scale));
  }
  std::string digits;
  appendDecimal(digits, unscaled, scale);
  addNumber(digits);
}

void ColumnWriter::addUncheckedText(std::string_view text) {
  if (!isValidUtf8(text))
    return reportUnfit(
        fmt::format("{} is not UTF-8; save the source as UTF-8 or, for a text file, set the "
                    "reader's encoding, such as windows-1252",
                    quoteForMessage(text)));
  addText(text);
}

void ColumnWriter::addBytes(std::string_view bytes) {
  // Older writers store text as bytes without saying so.
  return field_.type.id == TypeId::kBytes ? storeText(bytes) : addUncheckedText(bytes);
}

void ColumnWriter::addNested(std::string_view json) {
  if (field_.type.id != TypeId::kJson && field_.type.id != TypeId::kString) {
    return reportWrongType(json);
  }
  if (const std::optional<std::string_view> minified = minifier_.minify(json)) {
    return storeText(*minified);
  }
  if (const std::string fault = minifier_.depthFault(); !fault.empty()) return reportUnfit(fault);
  reportUnfit(fmt::format("{} is not well-formed JSON", quoteForMessage(json)));
}

void ColumnWriter::addInstant(int64_t count, nanoseconds unit) {
  const TypeId id = field_.type.id;
  const bool is_text = id == TypeId::kString || id == TypeId::kJson;
  if (takes_integers_ && !field_.format.hasPattern()) {
    if (const auto steps = countSteps(count, unit.count(), field_.format.step())) {
      return addInteger(*steps);
    }
  }
  if (field_.role == FieldRole::kDateTime || !is_text) {
    // Any other column's format is epoch milliseconds, or epoch days for a DATE.
    const std::string text = field_.format.fromInstant(count, unit);
    return is_text ? storeText(text) : addNumber(text);
  }
  const std::optional<int64_t> millis = parseInteger(field_.format.fromInstant(count, unit));
  if (!millis) return reportUnfit("the timestamp is out of range");
  std::string text;
  appendTimestamp(text, *millis);
  addText(text);
}

void ColumnWriter::addDate(int64_t days) {
  if (field_.role == FieldRole::kDateTime || field_.type.id == TypeId::kTimestamp) {
    return addInstant(days, std::chrono::days(1));
  }
  if (takes_integers_) return addInteger(days);
  std::string text;
  appendDate(text, days);
  addText(text);
}

void ColumnWriter::addTimeOfDay(int64_t count, nanoseconds unit) {
  if (field_.type.id != TypeId::kString && field_.type.id != TypeId::kJson)
    return addInteger(count);
  std::string text;
  appendTimeOfDay(text, count, unit);
  addText(text);
}

void ColumnWriter::addUuid(std::span<const char, kUuidBytes> bytes) {
  if (field_.type.id == TypeId::kBytes) return storeText({bytes.data(), bytes.size()});
  std::string text;
  appendUuid(text, bytes);
  addText(text);
}

void ColumnWriter::storeReal(double value) {
  values().push(value + 0.0);  // The sum turns -0.0 into 0.0.
}

void ColumnWriter::storeText(std::string_view text) {
  if (text.size() <= uncheckedBytesMax()) return values().push(text);
  const size_t kept =
      field_.type.id == TypeId::kBytes ? field_.length_max : prefixBytes(text, field_.length_max);
  if (kept == text.size()) return values().push(text);
  if (field_.length_rule == LengthRule::kReject) {
    return reportUnfit(
        fmt::format("the value is longer than its maxLength of {}; raise that in "
                    "the schema",
                    field_.length_max));
  }
  ++counts_.too_long;
  values().push(field_.length_rule == LengthRule::kTrim
                    ? text.substr(0, kept)
                    : field_.default_value.as<std::string_view>());
}

size_t ColumnWriter::pendingValueCount() const {
  return field_.type.is_array ? column_.elements().size() - column_.offsets()[row_count_]
                              : column_.size() - row_count_;
}

void ColumnWriter::endUnusualRow() {
  if (!field_.type.is_array && pendingValueCount() > 1) {
    column_.truncate(row_count_);
    reportUnfit("there are several values; set singleValueField to false in the schema");
  }
  if (checks_time_format_ && pendingValueCount() == 1) checkTime();
  if (pendingValueCount() == 0) {
    pushNullRow();
  } else if (field_.type.is_array) {
    column_.pushArray();
  }
  ++row_count_;
}

std::optional<int64_t> ColumnWriter::instantAt(size_t row) {
  return field_.type.id == TypeId::kString ? instants_.toMillis(column_.at<std::string_view>(row))
                                           : instants_.toMillis(column_.at<int64_t>(row));
}

bool ColumnWriter::isAcceptedTime(std::optional<int64_t> millis) const {
  return checks_time_range_ ? isPlausibleTime(millis) : millis.has_value();
}

void ColumnWriter::checkTime() {
  const std::optional<int64_t> millis = instantAt(row_count_);
  if (isAcceptedTime(millis)) return;
  const std::string text = quoteForMessage(formatValue(column_.valueAt(row_count_)));
  column_.truncate(row_count_);
  reportUnfit(
      fmt::format("{} {}; in the schema's format, the time now is {}", text,
                  millis ? "is outside 1971..2071" : "is not a time in this column's format",
                  field_.format.fromMillis(clock_->nowMillis())));
}

void ColumnWriter::pushNullRow() {
  if (null_is_now_) {
    addInstant(clock_->nowMillis(), std::chrono::milliseconds(1));
    if (pendingValueCount() == 1) {
      ++counts_.times_supplied;
      return;
    }
  }
  pushDefaultAsNull();
}

void ColumnWriter::endFaultyRow() {
  pushDefaultAsNull();
  ++row_count_;
}

void ColumnWriter::pushDefaultAsNull() {
  values().pushValue(field_.default_value);
  if (field_.type.is_array) column_.pushArray();
  column_.markLastNull();
}

void ColumnWriter::truncate(size_t rows) {
  deferred_faults_.erase(deferred_faults_.lower_bound(static_cast<uint32_t>(rows)),
                         deferred_faults_.end());
  column_.truncate(rows);
  row_count_ = rows;
}

void ColumnWriter::clear() {
  deferred_faults_.clear();
  column_.clear();
  row_count_ = 0;
}

void ColumnWriter::reportUnfit(std::string_view problem_and_fix) {
  if (continue_on_error_) {
    ++counts_.unfit;
    return;
  }
  std::string fault = fmt::format("column {}: {}", field_.name, problem_and_fix);
  if (!defers_faults_) fail(ErrorCode::kInvalidArgument, "{}", fault);
  deferred_faults_.emplace(static_cast<uint32_t>(row_count_), std::move(fault));
}

void ColumnWriter::reportWrongType(std::string_view text) {
  reportUnfit(fmt::format("{} does not fit the type {}, which takes {}", quoteForMessage(text),
                          field_.type.element().name(), formWanted(field_.type.id)));
}

}  // namespace gamay
