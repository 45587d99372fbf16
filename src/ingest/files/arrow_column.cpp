#include "ingest/files/arrow_column.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>
#include <simdjson.h>

#include <algorithm>

#include "common/value_text.h"

namespace gamay {
namespace {

using ArrowType = arrow::Type;
using std::chrono::nanoseconds;

template <typename Typed>
const Typed& as(const arrow::Array& array) {
  return static_cast<const Typed&>(array);
}

template <typename T>
const T* valuesOf(const arrow::Array& array) {
  return array.data()->GetValues<T>(1);
}

template <typename TimeType>
nanoseconds unitOf(const arrow::Array& times) {
  static constexpr std::array<int64_t, 4> kNanos = {1'000'000'000, 1'000'000, 1'000, 1};
  return nanoseconds(kNanos.at(static_cast<const TimeType&>(*times.type()).unit()));
}

// A value, found through any dictionaries and extension types.
struct Cell {
  const arrow::Array* array;
  int64_t at;
  bool is_uuid = false;

  Cell(const arrow::Array& start, int64_t position) : array(&start), at(position) {
    while (!isNull() && descend()) {
    }
  }

  ArrowType::type id() const { return array->type_id(); }
  bool isNull() const { return array->IsNull(at); }

  // Calls `visit` with each element of a list.
  template <typename Visit>
  void forEachElement(Visit visit) const {
    const auto& lists = as<arrow::ListArray>(*array);
    for (int64_t i = lists.value_offset(at); i < lists.value_offset(at + 1); ++i)
      visit(Cell(*lists.values(), i));
  }

 private:
  bool descend() {
    switch (id()) {
      case ArrowType::EXTENSION:
        is_uuid = isUuid(*array->type());
        array = as<arrow::ExtensionArray>(*array).storage().get();
        return true;
      case ArrowType::DICTIONARY:
        at = as<arrow::DictionaryArray>(*array).GetValueIndex(at);
        array = as<arrow::DictionaryArray>(*array).dictionary().get();
        return true;
      default:
        return false;
    }
  }
};

std::optional<uint8_t> smallScaleOf(const arrow::Decimal128Array& decimals) {
  const int32_t scale = static_cast<const arrow::DecimalType&>(*decimals.type()).scale();
  return scale >= 0 && scale <= arrow::Decimal64Type::kMaxPrecision ? std::optional<uint8_t>(scale)
                                                                    : std::nullopt;
}

template <typename Writer>
void addWideDecimal(const arrow::Decimal128Array& decimals, int64_t at, Writer& writer) {
  const arrow::Decimal128 number(decimals.GetValue(at));
  const auto low = static_cast<int64_t>(number.low_bits());
  const std::optional<uint8_t> scale = smallScaleOf(decimals);
  if (scale && number == arrow::Decimal128(low)) return writer.addDecimal(low, *scale);
  writer.addNumber(decimals.FormatValue(at));
}

// False if its type is not supported.
template <typename Writer>
bool addScalar(const Cell& cell, Writer& writer) {
  const arrow::Array& array = *cell.array;
  const int64_t at = cell.at;
  switch (cell.id()) {
    case ArrowType::BOOL:
      writer.addBoolean(as<arrow::BooleanArray>(array).Value(at));
      break;
    case ArrowType::INT8:
      writer.addInteger(valuesOf<int8_t>(array)[at]);
      break;
    case ArrowType::INT16:
      writer.addInteger(valuesOf<int16_t>(array)[at]);
      break;
    case ArrowType::INT32:
      writer.addInteger(valuesOf<int32_t>(array)[at]);
      break;
    case ArrowType::INT64:
      writer.addInteger(valuesOf<int64_t>(array)[at]);
      break;
    case ArrowType::UINT8:
      writer.addInteger(valuesOf<uint8_t>(array)[at]);
      break;
    case ArrowType::UINT16:
      writer.addInteger(valuesOf<uint16_t>(array)[at]);
      break;
    case ArrowType::UINT32:
      writer.addInteger(valuesOf<uint32_t>(array)[at]);
      break;
    case ArrowType::UINT64:
      writer.addNumber(fmt::format_int(valuesOf<uint64_t>(array)[at]).c_str());
      break;
    case ArrowType::HALF_FLOAT:
      writer.addFloat(arrow::util::Float16::FromBits(valuesOf<uint16_t>(array)[at]).ToFloat());
      break;
    case ArrowType::FLOAT:
      writer.addFloat(valuesOf<float>(array)[at]);
      break;
    case ArrowType::DOUBLE:
      writer.addReal(valuesOf<double>(array)[at]);
      break;
    case ArrowType::DECIMAL128:
      addWideDecimal(as<arrow::Decimal128Array>(array), at, writer);
      break;
    case ArrowType::DECIMAL256:
      writer.addNumber(as<arrow::Decimal256Array>(array).FormatValue(at));
      break;
    case ArrowType::DATE32:
      writer.addDate(valuesOf<int32_t>(array)[at]);
      break;
    case ArrowType::TIMESTAMP:
      writer.addInstant(valuesOf<int64_t>(array)[at], unitOf<arrow::TimestampType>(array));
      break;
    case ArrowType::TIME32:
      writer.addTimeOfDay(valuesOf<int32_t>(array)[at], unitOf<arrow::TimeType>(array));
      break;
    case ArrowType::TIME64:
      writer.addTimeOfDay(valuesOf<int64_t>(array)[at], unitOf<arrow::TimeType>(array));
      break;
    case ArrowType::STRING:
      writer.addUncheckedText(as<arrow::StringArray>(array).GetView(at));
      break;
    case ArrowType::BINARY:
      writer.addBytes(as<arrow::BinaryArray>(array).GetView(at));
      break;
    case ArrowType::FIXED_SIZE_BINARY: {
      const std::string_view bytes = as<arrow::FixedSizeBinaryArray>(array).GetView(at);
      if (cell.is_uuid) {
        writer.addUuid(std::span(bytes).first<kUuidBytes>());
      } else {
        writer.addBytes(bytes);
      }
      break;
    }
    default:
      return false;
  }
  return true;
}

[[noreturn]] void refuseType(const arrow::DataType& type, const ColumnWriter& column) {
  fail(ErrorCode::kUnsupported, "column {}: the type {} is not supported; write it as a string",
       column.field().name, escapeControls(type.ToString()));
}

void appendJson(JsonValueWriter& json, const Cell& cell, const ColumnWriter& column) {
  if (cell.isNull()) {
    json.addNull();
  } else if (cell.id() == ArrowType::LIST) {
    json.open('[');
    cell.forEachElement([&](const Cell& element) { appendJson(json, element, column); });
    json.close(']');
  } else if (cell.id() == ArrowType::MAP) {
    json.open('{');
    cell.forEachElement([&](const Cell& entry) {
      const auto& entries = as<arrow::StructArray>(*entry.array);
      json.addKeyFrom([&](JsonValueWriter& key) {
        appendJson(key, Cell(*entries.field(0), entry.at), column);
      });
      appendJson(json, Cell(*entries.field(1), entry.at), column);
    });
    json.close('}');
  } else if (cell.id() == ArrowType::STRUCT) {
    json.open('{');
    for (int i = 0; i < cell.array->num_fields(); ++i) {
      json.addKey(cell.array->type()->field(i)->name());
      appendJson(json, Cell(*as<arrow::StructArray>(*cell.array).field(i), cell.at), column);
    }
    json.close('}');
  } else if (!addScalar(cell, json)) {
    refuseType(*cell.array->type(), column);
  }
}

// Its fields are an encoding, which would pass for data.
bool holdsVariant(const arrow::DataType& type) {
  return (type.id() == ArrowType::EXTENSION &&
          static_cast<const arrow::ExtensionType&>(type).extension_name().ends_with("variant")) ||
         std::ranges::any_of(type.fields(),
                             [](const auto& field) { return holdsVariant(*field->type()); });
}

// Checking all the texts as one is fast. Each is then sound unless it starts inside a character.
bool isAllUtf8(const arrow::BinaryArray& texts) {
  if (texts.length() == 0 || texts.total_values_length() == 0) return true;
  const auto* const bytes = reinterpret_cast<const char*>(texts.raw_data());
  const int32_t end = texts.value_offset(texts.length());
  const auto starts_inside = [&](int32_t offset) {
    return offset < end && (bytes[offset] & 0xC0) == 0x80;
  };
  return simdjson::validate_utf8(bytes + texts.value_offset(0), texts.total_values_length()) &&
         std::ranges::none_of(std::span(texts.raw_value_offsets(), texts.length()), starts_inside);
}

void viewTexts(const arrow::BinaryArray& array, int64_t first, size_t count,
               Buffer<std::string_view>& texts) {
  texts.resize(count);
  const auto* const bytes = reinterpret_cast<const char*>(array.raw_data());
  const int32_t* const offsets = array.raw_value_offsets() + first;
  for (size_t i = 0; i < count; ++i)
    texts[i] = std::string_view(bytes + offsets[i], offsets[i + 1] - offsets[i]);
}

}  // namespace

bool isUuid(const arrow::DataType& type) {
  return type.id() == ArrowType::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.uuid";
}

void ArrowColumn::start(std::shared_ptr<arrow::Array> array) {
  array_ = std::move(array);
  if (holdsVariant(*array_->type())) refuseType(*array_->type(), column_);
  is_plain_text_ = arrow::is_binary_like(array_->type_id()) &&
                   column_.field().type.id != TypeId::kBytes &&
                   isAllUtf8(as<arrow::BinaryArray>(*array_));
  if (array_->type_id() != ArrowType::DICTIONARY) return;
  // While the dictionary stays the same, so does what was worked out for its ids.
  const auto& coded = as<arrow::DictionaryArray>(*array_);
  if (entries_ && entries_->Equals(*coded.dictionary())) return;
  entries_ = coded.dictionary();
  uses_dictionary_ = coded.indices()->type_id() == ArrowType::INT32 &&
                     arrow::is_binary_like(entries_->type_id()) && entries_->null_count() == 0;
  if (!uses_dictionary_) return;
  viewTexts(as<arrow::BinaryArray>(*entries_), 0, entries_->length(), texts_);
  uses_dictionary_ = column_.useDictionary(texts_);
}

void ArrowColumn::add(int64_t first, int64_t count) {
  if (fill(first, count)) return;
  for (int64_t row = first; row < first + count; ++row) addRow(row);
}

bool ArrowColumn::fill(int64_t first, size_t count) {
  const auto values = [&]<typename T>(T /*type*/) {
    return std::span(valuesOf<T>(*array_) + first, count);
  };
  const auto fill_with = [&](auto type) {
    return column_.fillWithNumbers(values(type), nullsOf(first, count));
  };
  if (array_->type_id() == ArrowType::DICTIONARY && uses_dictionary_) {
    column_.fillWithIds(values(int32_t{}), nullsOf(first, count));
    return true;
  }
  if (is_plain_text_) {
    viewTexts(as<arrow::BinaryArray>(*array_), first, count, texts_);
    return column_.fillWithTexts(texts_, nullsOf(first, count));
  }
  switch (array_->type_id()) {
    case ArrowType::INT16:
      return fill_with(int16_t{});
    case ArrowType::INT32:
      return fill_with(int32_t{});
    case ArrowType::INT64:
      return fill_with(int64_t{});
    case ArrowType::FLOAT:
      return fill_with(float{});
    case ArrowType::DOUBLE:
      return fill_with(double{});
    case ArrowType::DECIMAL128:
      return fillWithDecimals(first, count);
    case ArrowType::DATE32:
      return column_.field().type.id == TypeId::kDate && fill_with(int32_t{});
    case ArrowType::TIMESTAMP:
      return column_.fillWithInstants(values(int64_t{}), unitOf<arrow::TimestampType>(*array_),
                                      nullsOf(first, count));
    default:
      return false;
  }
}

bool ArrowColumn::fillWithDecimals(int64_t first, size_t count) {
  const auto& decimals = as<arrow::Decimal128Array>(*array_);
  const std::optional<uint8_t> scale = smallScaleOf(decimals);
  int64_t* const unscaled = integers_.resize(count);
  const uint8_t* const bytes = decimals.GetValue(first);
  bool all_fit = true;
  for (size_t i = 0; i < count; ++i) {
    std::array<int64_t, 2> words{};  // The low one first.
    std::memcpy(words.data(), bytes + (i * sizeof(words)), sizeof(words));
    unscaled[i] = words[0];
    all_fit &= words[1] == words[0] >> 63;
  }
  return scale && all_fit && column_.fillWithDecimals(integers_, *scale, nullsOf(first, count));
}

const uint8_t* ArrowColumn::nullsOf(int64_t first, size_t count) {
  if (array_->null_count() == 0) return nullptr;
  uint8_t* const nulls = nulls_.resize(count);
  const uint8_t* const valid = array_->null_bitmap_data();
  for (size_t i = 0; i < count; ++i)
    nulls[i] = arrow::bit_util::GetBit(valid, array_->offset() + first + i) ? 0 : 1;
  return nulls;
}

void ArrowColumn::addRow(int64_t row) {
  const auto add_value = [this](const Cell& value) {
    if (value.isNull()) return;
    if (arrow::is_nested(value.id())) {
      json_.clear();
      appendJson(json_, value, column_);
      column_.addNested(json_.text());
    } else if (!addScalar(value, column_)) {
      refuseType(*value.array->type(), column_);
    }
  };
  const Cell cell(*array_, row);
  if (cell.id() == ArrowType::LIST && !cell.isNull() && !column_.keepsListsAsJson()) {
    cell.forEachElement(add_value);
  } else {
    add_value(cell);
  }
  column_.endRow();
}

}  // namespace gamay
