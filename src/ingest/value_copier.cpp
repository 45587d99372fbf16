#include "ingest/value_copier.h"

#include <cmath>

#include "common/value_text.h"
#include "net/json_text.h"

namespace gamay {
namespace {

// The dialect's arithmetic gives DOUBLEs, so whole ones are common, and are spared their digits.
void addReal(double value, ColumnWriter& writer) {
  constexpr double kExactMax = 0x1p53;
  const bool is_whole = std::abs(value) <= kExactMax && std::trunc(value) == value;
  if (is_whole && writer.field().type.physical() == Physical::kInteger) {
    return writer.addInteger(static_cast<int64_t>(value));
  }
  writer.addReal(value);
}

}  // namespace

void ValueCopier::add(const Vector& values, Type type, size_t row, ColumnWriter& writer) {
  if (values.isNull(row)) return;
  if (!type.is_array) return addValue(values, type, row, writer);
  if (writer.keepsListsAsJson()) return addAsJsonList(values, type, row, writer);
  for (uint32_t i = values.offsets()[row]; i < values.offsets()[row + 1]; ++i) {
    addValue(values.elements(), type.element(), i, writer);
  }
}

// Functions such as jsonPathArray give the objects of a list as texts, which become objects again.
void ValueCopier::addAsJsonList(const Vector& values, Type type, size_t row, ColumnWriter& writer) {
  list_ = "[";
  for (uint32_t i = values.offsets()[row]; i < values.offsets()[row + 1]; ++i) {
    if (list_.size() > 1) list_ += ',';
    scratch_.clear();
    withPhysicalType(type.physical(), [&]<typename T>() {
      appendValueText(scratch_, type.element(), values.elements().at<T>(i));
    });
    if ((scratch_.starts_with('{') || scratch_.starts_with('[')) && minifier_.minify(scratch_)) {
      list_ += scratch_;
    } else {
      appendJsonString(list_, scratch_);
    }
  }
  writer.addNested(list_ += ']');
}

void ValueCopier::addValue(const Vector& values, Type type, size_t position, ColumnWriter& writer) {
  const TypeId column = writer.field().type.id;
  switch (type.id) {
    case TypeId::kBoolean:
      return writer.addBoolean(values.at<int64_t>(position) != 0);
    case TypeId::kTimestamp:
      if (column == TypeId::kTimestamp) return writer.addInteger(values.at<int64_t>(position));
      return writer.addInstant(values.at<int64_t>(position), std::chrono::milliseconds(1));
    case TypeId::kDate:
      return writer.addDate(values.at<int64_t>(position));
    case TypeId::kInt:
    case TypeId::kLong:
      return writer.addInteger(values.at<int64_t>(position));
    case TypeId::kFloat:
      return writer.addFloat(static_cast<float>(values.at<double>(position)));
    case TypeId::kDouble:
      return addReal(values.at<double>(position), writer);
    case TypeId::kString:
    case TypeId::kJson:
      return writer.addUncheckedText(values.at<std::string_view>(position));
    default:
      break;
  }
  if (type == TypeId::kBytes && column == TypeId::kBytes) {
    return writer.addBytes(values.at<std::string_view>(position));
  }
  scratch_.clear();
  withPhysicalType(type.physical(),
                   [&]<typename T>() { appendValueText(scratch_, type, values.at<T>(position)); });
  return type == TypeId::kBytes ? writer.addText(scratch_) : writer.addNumber(scratch_);
}

}  // namespace gamay
