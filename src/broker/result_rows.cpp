#include "broker/result_rows.h"

#include <cmath>

#include "common/value_text.h"
#include "net/json_text.h"

namespace gamay {
namespace {

// For text that never needs escaping.
template <typename T>
void appendQuoted(std::string& out, Type type, T value) {
  out += '"';
  appendValueText(out, type, value);
  out += '"';
}

void appendScalar(std::string& out, Type type, const Vector& values, size_t index) {
  switch (type.id) {
    case TypeId::kUnknown:
      out += "null";
      break;
    case TypeId::kInt:
    case TypeId::kLong:
      appendInteger(out, values.at<int64_t>(index));
      break;
    case TypeId::kBoolean:
      appendValueText(out, type, values.at<int64_t>(index));
      break;
    case TypeId::kFloat:
    case TypeId::kDouble:
      // JSON has no NaN or Infinity.
      if (const auto real = values.at<double>(index); std::isfinite(real)) {
        appendValueText(out, type, real);
      } else {
        appendQuoted(out, type, real);
      }
      break;
    case TypeId::kTimestamp:
    case TypeId::kDate:
    case TypeId::kDecimal:
      appendQuoted(out, type, values.at<int64_t>(index));
      break;
    case TypeId::kBigDecimal:
    case TypeId::kBytes:
      appendQuoted(out, type, values.at<std::string_view>(index));
      break;
    case TypeId::kString:
    case TypeId::kJson:
      appendJsonString(out, values.at<std::string_view>(index));
      break;
  }
}

// Ends an array whose items were each followed by a comma.
void closeArray(std::string& out) {
  if (out.back() == ',') {
    out.back() = ']';
  } else {
    out += ']';
  }
}

void appendCell(std::string& out, Type type, const Vector& column, size_t row) {
  if (column.isNull(row)) {
    out += "null";
  } else if (type.is_array) {
    out += '[';
    for (size_t index = column.offsets()[row]; index < column.offsets()[row + 1]; ++index) {
      appendScalar(out, type, column.elements(), index);
      out += ',';
    }
    closeArray(out);
  } else {
    appendScalar(out, type, column, row);
  }
}

}  // namespace

std::string clientTypeName(Type type) {
  if (type.id == TypeId::kDecimal) type.id = TypeId::kBigDecimal;
  return type.name();
}

void appendRow(std::string& out, std::span<const Type> types, const Batch& batch, size_t row) {
  out += '[';
  for (size_t column = 0; column < types.size(); ++column) {
    appendCell(out, types[column], batch.columns[column], row);
    out += ',';
  }
  closeArray(out);
}

Status appendRows(std::string& out, std::span<const Type> types, std::span<const Batch> batches,
                  MemoryReservation& memory) {
  out += '[';
  for (const Batch& batch : batches) {
    for (size_t row = 0; row < batch.row_count; ++row) {
      appendRow(out, types, batch, row);
      out += ',';
    }
    GAMAY_RETURN_IF_ERROR(memory.resize(out.size()).withContext("the result is too large to send"));
  }
  closeArray(out);
  return {};
}

}  // namespace gamay
