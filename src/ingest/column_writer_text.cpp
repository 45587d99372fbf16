// How ColumnWriter reads a text as a value of its column's type.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <cmath>

#include "common/big_decimal.h"
#include "common/value_text.h"
#include "ingest/column_writer.h"
#include "net/json_text.h"

namespace gamay {
namespace {

using std::chrono::nanoseconds;

// What the fraction of a second in a time's text holds beyond its milliseconds.
int64_t nanosBeyondMillis(std::string_view text) {
  int64_t nanos = 0;
  int64_t weight = 100'000'000;
  for (size_t i = std::min(text.find_first_of(".,"), text.size()) + 1;
       i < text.size() && absl::ascii_isdigit(text[i]); ++i, weight /= 10) {
    nanos += weight * (text[i] - '0');
  }
  return nanos % 1'000'000;
}

}  // namespace

void ColumnWriter::addText(std::string_view text) {
  const TypeId id = field_.type.id;
  if (id == TypeId::kString) {
    const bool may_need_format = field_.role == FieldRole::kDateTime &&
                                 field_.format.hasPattern() && absl::StrContains(text, '-') &&
                                 !instants_.toMillis(text);
    // A time without a zone is left alone: the pattern's zone need not be the process's.
    const bool is_unambiguous = may_need_format && (text.ends_with('Z') || parseDate(text));
    if (!is_unambiguous || !storeTimeText(text)) storeText(text);
    return;
  }
  if (id == TypeId::kBytes) {
    scratch_.clear();
    return parseHex(text, scratch_) ? storeText(scratch_) : reportWrongType(text);
  }
  if (absl::StripAsciiWhitespace(text).empty()) return;
  if (id == TypeId::kJson) return storeJsonText(text);

  const bool is_doubted =
      speller_ && !speller_->trustsPoints() && holdsNumbers() && absl::StrContains(text, '.');
  if ((!is_doubted && parseAndStore(text)) || storeTimeText(text)) return;
  return speller_ ? storeRespelled(text) : reportWrongType(text);
}

bool ColumnWriter::parseAndStore(std::string_view text) {
  std::optional<int64_t> integer;
  switch (field_.type.id) {
    case TypeId::kInt:
    case TypeId::kLong:
      return storeExactNumber(text, /*may_drop_fraction=*/false);
    case TypeId::kFloat:
    case TypeId::kDouble:
      return storeRealText(text);
    case TypeId::kBigDecimal: {
      const std::optional<BigDecimal> number = BigDecimal::parse(absl::StripAsciiWhitespace(text));
      if (number) values().push(std::string_view(number->encode()));
      return number.has_value();
    }
    case TypeId::kBoolean:
      integer = parseBoolean(text);
      break;
    case TypeId::kTimestamp:
      integer = parseTimestamp(text);
      break;
    case TypeId::kDate:
      integer = parseDate(text);
      break;
    default:
      integer = parseDecimal(text, field_.type.scale);
  }
  if (integer) values().push(*integer);
  return integer.has_value();
}

bool ColumnWriter::storeTimeText(std::string_view text) {
  // An instant in UTC is how a nested value holds a timestamp, so it goes wherever those go.
  const bool is_utc = text.ends_with('Z');
  const bool is_date_time = field_.role == FieldRole::kDateTime;
  if (!is_date_time && !(is_utc && field_.type.id == TypeId::kLong)) return false;
  if (const std::optional<int64_t> days = parseDate(text)) {
    addDate(*days);
    return true;
  }
  const bool lacks_zone =
      !is_utc && (field_.format.hasPattern() || field_.type.id == TypeId::kDate);
  const std::optional<int64_t> millis = parseTimestamp(text);
  if (!millis || lacks_zone || parseInteger(text)) return false;
  if (int64_t nanos = 0; !__builtin_mul_overflow(*millis, 1'000'000, &nanos) &&
                         !__builtin_add_overflow(nanos, nanosBeyondMillis(text), &nanos)) {
    addInstant(nanos, nanoseconds(1));
  } else {
    addInstant(*millis, std::chrono::milliseconds(1));
  }
  return true;
}

void ColumnWriter::storeRespelled(std::string_view text) {
  const TypeId id = field_.type.id;
  Respelling standard;
  if (id == TypeId::kBoolean) standard = Speller::truthValue(text);
  if (holdsNumbers()) standard = speller_->number(text);
  if (holdsTimes() && standard.text.empty() && standard.problem.empty()) {
    standard = speller_->time(text, id == TypeId::kDate || field_.format.hasPattern());
  }
  if (!standard.problem.empty()) {
    return reportUnfit(fmt::format("{} {}", quoteForMessage(text), standard.problem));
  }
  if (!standard.text.empty() && (parseAndStore(standard.text) || storeTimeText(standard.text))) {
    return;
  }
  if (!isWordForNull(text)) return reportWrongType(text);
  ++null_word_count_;
}

bool ColumnWriter::storeExactNumber(std::string_view digits, bool may_drop_fraction) {
  std::optional<int64_t> integer = parseInteger(digits);
  bool has_fraction = false;
  if (!integer) {
    if (const auto number = BigDecimal::parse(absl::StripAsciiWhitespace(digits))) {
      const BigDecimal whole = number->truncated(0);
      has_fraction = whole != *number;
      if (!has_fraction || may_drop_fraction) integer = whole.toScaled(0);
    }
  }
  if (!integer || *integer < integer_range_.min || *integer > integer_range_.max) return false;
  if (has_fraction) ++counts_.fractions_dropped;
  values().push(*integer);
  return true;
}

bool ColumnWriter::storeRealText(std::string_view text) {
  const std::optional<double> number = field_.type.id == TypeId::kFloat
                                           ? std::optional<double>(parseFloat(text))
                                           : parseDouble(text);
  const bool overflowed =
      number && std::isinf(*number) && !absl::StrContainsIgnoreCase(text, "inf");
  if (!number || overflowed) return false;
  if (!std::isnan(*number)) storeReal(*number);
  return true;
}

void ColumnWriter::storeJsonText(std::string_view text) {
  if (const std::optional<std::string_view> minified = minifier_.minify(text)) {
    return storeText(*minified);
  }
  if (const std::string fault = minifier_.depthFault(); !fault.empty()) return reportUnfit(fault);
  // Plain words become a JSON string, as in Pinot. A broken list or object is a mistake.
  const char first = absl::StripLeadingAsciiWhitespace(text).front();
  if (first == '{' || first == '[') return reportWrongType(text);
  scratch_.clear();
  appendJsonString(scratch_, text);
  storeText(scratch_);
}

}  // namespace gamay
