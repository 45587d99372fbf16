// ColumnWriter's paths for whole columns. None of them decides anything: a value that is not
// plainly right sends its batch to the add functions.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/value_text.h"
#include "expr/divisor.h"
#include "ingest/column_writer.h"
#include "ingest/plain_values.h"

namespace gamay {
namespace {

template <typename Real>
bool parseReal(std::string_view text, double& value) {
  Real real = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), real);
  value = real + 0.0;
  return error == std::errc() && end == text.end() && !std::isnan(real);
}

template <auto kParse>
bool parseWith(std::string_view text, int64_t& value) {
  const auto parsed = kParse(text);
  value = parsed.value_or(0);
  return parsed.has_value();
}

}  // namespace

template <typename T, typename Convert>
bool ColumnWriter::fill(size_t count, const uint8_t* nulls, Convert convert) {
  if (field_.type.is_array || row_count_ > 0 || (nulls != nullptr && null_is_now_)) return false;
  T* const values = column_.resetFlat<T>(count);
  bool all_fit = true;
  if (nulls == nullptr) {
    for (size_t i = 0; i < count; ++i) all_fit &= convert(i, values[i]);
  } else {
    const T default_value = field_.default_value.as<T>();
    for (size_t i = 0; i < count; ++i) {
      values[i] = default_value;
      if (nulls[i] == 0) all_fit &= convert(i, values[i]);
    }
    std::copy_n(nulls, count, column_.mutableNulls());
  }
  for (size_t row = 0; checks_time_format_ && all_fit && row < count; ++row) {
    all_fit = column_.isNull(row) || isAcceptedTime(instantAt(row));
  }
  if (!all_fit) column_.clear();
  row_count_ = column_.size();
  return all_fit;
}

template <typename Number>
bool ColumnWriter::fillWithNumbers(std::span<const Number> numbers, const uint8_t* nulls) {
  const TypeId id = field_.type.id;
  if (id == TypeId::kDouble || (id == TypeId::kFloat && std::is_same_v<Number, float>)) {
    return fill<double>(numbers.size(), nulls, [numbers](size_t i, double& value) {
      value = static_cast<double>(numbers[i]) + 0.0;
      return !std::isnan(value);
    });
  }
  if constexpr (std::is_integral_v<Number>) {
    return takes_integers_ &&
           fill<int64_t>(numbers.size(), nulls,
                         [numbers, range = integer_range_](size_t i, int64_t& value) {
                           value = numbers[i];
                           return value >= range.min && value <= range.max;
                         });
  }
  return false;
}

template bool ColumnWriter::fillWithNumbers(std::span<const int16_t>, const uint8_t*);
template bool ColumnWriter::fillWithNumbers(std::span<const int32_t>, const uint8_t*);
template bool ColumnWriter::fillWithNumbers(std::span<const int64_t>, const uint8_t*);
template bool ColumnWriter::fillWithNumbers(std::span<const float>, const uint8_t*);
template bool ColumnWriter::fillWithNumbers(std::span<const double>, const uint8_t*);

bool ColumnWriter::fillWithDecimals(std::span<const int64_t> unscaled, uint8_t scale,
                                    const uint8_t* nulls) {
  if (field_.type == Type::decimal(scale)) {
    return fill<int64_t>(unscaled.size(), nulls, [unscaled, scale](size_t i, int64_t& value) {
      value = unscaled[i];
      return isExactDecimal(value, scale);
    });
  }
  return field_.type == TypeId::kDouble && isExactDecimal(0, scale) &&
         fill<double>(unscaled.size(), nulls, [unscaled, scale](size_t i, double& value) {
           value = decimalToDouble(unscaled[i], scale);
           return isExactDecimal(unscaled[i], scale);
         });
}

bool ColumnWriter::fillWithInstants(std::span<const int64_t> counts, std::chrono::nanoseconds unit,
                                    const uint8_t* nulls) {
  constexpr int64_t kThousand = 1000;
  if (!takes_integers_ || field_.format.hasPattern() || field_.format.step().count != 1)
    return false;
  // A divisor that is known when compiling becomes a multiplication.
  const auto divide_by = [&]<int64_t kRatio>() {
    return field_.format.step().unit == unit * kRatio &&
           fill<int64_t>(counts.size(), nulls,
                         [counts, range = integer_range_](size_t i, int64_t& value) {
                           value = floorDivide(counts[i], kRatio);
                           return value >= range.min && value <= range.max;
                         });
  };
  return divide_by.operator()<1>() || divide_by.operator()<kThousand>() ||
         divide_by.operator()<kThousand * kThousand>();
}

bool ColumnWriter::fillWithTexts(std::span<const std::string_view> texts, const uint8_t* nulls) {
  const auto parse_all = [&]<typename T>(T /*type*/, auto parse) {
    return fill<T>(texts.size(), nulls,
                   [texts, parse](size_t i, T& value) { return parse(texts[i], value); });
  };
  const bool trusts_points = !speller_ || speller_->trustsPoints();
  switch (field_.type.id) {
    case TypeId::kString:
      return field_.role != FieldRole::kDateTime &&
             parse_all(std::string_view(),
                       [bytes_max = uncheckedBytesMax()](auto text, std::string_view& value) {
                         value = text;
                         return text.size() <= bytes_max;
                       });
    case TypeId::kInt:
    case TypeId::kLong:
      return parse_all(int64_t{}, [range = integer_range_](auto text, int64_t& value) {
        return parsePlainInteger(text, value) && value >= range.min && value <= range.max;
      });
    case TypeId::kFloat:
      return trusts_points && parse_all(double{}, parseReal<float>);
    case TypeId::kDouble:
      return trusts_points && parse_all(double{}, [](auto text, double& value) {
               return parsePlainDouble(text, value) || parseReal<double>(text, value);
             });
    case TypeId::kDecimal:
      return trusts_points &&
             parse_all(int64_t{}, [scale = field_.type.scale](auto text, int64_t& value) {
               return parsePlainDecimal(text, scale, value);
             });
    case TypeId::kBoolean:
      return parse_all(int64_t{}, parseWith<parseBoolean>);
    case TypeId::kDate:
      return parse_all(int64_t{},
                       [](auto text, int64_t& value) { return parsePlainDate(text, value); });
    case TypeId::kTimestamp:
      return parse_all(int64_t{}, parseWith<parseTimestamp>);
    default:
      return false;
  }
}

bool ColumnWriter::useDictionary(std::span<const std::string_view> texts) {
  dictionary_ = {};
  const auto is_stored_as_it_is = [&](std::string_view text) {
    return text.size() <= uncheckedBytesMax() && isValidUtf8(text);
  };
  if (field_.type != TypeId::kString || field_.role == FieldRole::kDateTime ||
      !std::ranges::all_of(texts, is_stored_as_it_is)) {
    return false;
  }
  dictionary_texts_.assign(texts.begin(), texts.end());
  const auto default_text = field_.default_value.as<std::string_view>();
  default_id_ = static_cast<uint32_t>(std::ranges::find(texts, default_text) - texts.begin());
  if (default_id_ == texts.size()) dictionary_texts_.push_back(default_text);
  dictionary_ = {.identity = Dictionary::newIdentity(),
                 .size = static_cast<uint32_t>(dictionary_texts_.size()),
                 .values = dictionary_texts_.data()};
  return true;
}

void ColumnWriter::fillWithIds(std::span<const int32_t> ids, const uint8_t* nulls) {
  uint32_t* const stored = column_.resetIds(ids.size(), dictionary_);
  std::ranges::copy(ids, stored);
  if (nulls != nullptr) {
    for (size_t i = 0; i < ids.size(); ++i) stored[i] = nulls[i] != 0 ? default_id_ : stored[i];
    std::copy_n(nulls, ids.size(), column_.mutableNulls());
  }
  row_count_ = ids.size();
}

}  // namespace gamay
