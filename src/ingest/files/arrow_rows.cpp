#include "ingest/files/arrow_rows.h"

#include <arrow/array/array_dict.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>

#include <algorithm>

namespace gamay {

using ArrowType = arrow::Type;

Type typeToHoldArrow(const arrow::DataType& type) {
  const ArrowType::type id = type.id();
  if (id == ArrowType::EXTENSION) {
    const auto& extension = static_cast<const arrow::ExtensionType&>(type);
    if (extension.extension_name() == "arrow.json") return TypeId::kJson;
    return isUuid(type) ? TypeId::kString : typeToHoldArrow(*extension.storage_type());
  }
  if (id == ArrowType::LIST) return typeToHoldListOf(typeToHoldArrow(*type.field(0)->type()));
  if (arrow::is_nested(id)) return TypeId::kJson;
  if (arrow::is_decimal(id)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    const bool is_small = decimal.precision() <= arrow::Decimal64Type::kMaxPrecision &&
                          decimal.scale() >= 0 && decimal.scale() <= decimal.precision();
    return is_small ? Type::decimal(static_cast<uint8_t>(decimal.scale())) : TypeId::kBigDecimal;
  }
  if (id == ArrowType::UINT64) return TypeId::kBigDecimal;
  if (arrow::is_integer(id)) {
    return type.byte_width() < 4 || id == ArrowType::INT32 ? TypeId::kInt : TypeId::kLong;
  }
  if (arrow::is_floating(id)) return id == ArrowType::DOUBLE ? TypeId::kDouble : TypeId::kFloat;
  if (arrow::is_date(id)) return TypeId::kDate;
  if (id == ArrowType::TIMESTAMP) return TypeId::kTimestamp;
  if (id == ArrowType::BOOL) return TypeId::kBoolean;
  if (id == ArrowType::NA) return TypeId::kUnknown;
  const bool is_binary = arrow::is_binary(id) || id == ArrowType::FIXED_SIZE_BINARY;
  return is_binary ? TypeId::kBytes : TypeId::kString;
}

ArrowRows::ArrowRows(const WantedColumns& wanted, const ArrowInput& input, RowWriter& rows,
                     const FlushRows& flush)
    : wanted_(wanted), input_(input), rows_(rows), flush_(flush) {
  for (ColumnWriter& column : rows.columns()) copiers_.emplace_back(column);
}

void ArrowRows::add(arrow::RecordBatchReader& batches) {
  while (const auto batch = input_.require(input_.guard([&] { return batches.Next(); }))) {
    if (batch->num_columns() != std::ssize(wanted_.positions))
      input_.failAsUnreadable("it lacks a column that it declares");
    input_.require(batch->Validate());
    for (const std::shared_ptr<arrow::Array>& array : batch->columns()) requireSound(*array);
    addBatch(*batch);
  }
}

// Arrow passes on a damaged file's dictionary ids unchecked. Strings are spared the full check:
// Arrow built their offsets itself, and the column writer names the row of bad UTF-8.
void ArrowRows::requireSound(const arrow::Array& array) const {
  if (array.type_id() == ArrowType::DICTIONARY) {
    const auto& coded = static_cast<const arrow::DictionaryArray&>(array);
    input_.require(
        arrow::DictionaryArray::FromArrays(array.type(), coded.indices(), coded.dictionary()));
  } else if (array.type_id() != ArrowType::STRING) {
    input_.require(array.ValidateFull());
  }
}

void ArrowRows::addBatch(const arrow::RecordBatch& batch) {
  for (size_t i = 0; i < copiers_.size(); ++i) {
    if (wanted_.index_of_column[i])
      copiers_[i].start(batch.column(static_cast<int>(*wanted_.index_of_column[i])));
  }
  for (int64_t first = 0; first < batch.num_rows(); first += kBatchRows) {
    const int64_t count = std::min<int64_t>(kBatchRows, batch.num_rows() - first);
    const auto add = [&](size_t i, ColumnWriter& column) {
      return wanted_.index_of_column[i] ? copiers_[i].add(first, count)
                                        : addNullRows(column, count);
    };
    addByColumn(rows_, add,
                [&](size_t row) { return fmt::format("row {}", row_count_ + row + 1); });
    row_count_ += count;
    flush_();
  }
}

std::vector<SurveyedColumn> surveyArrowSchema(const arrow::Schema& schema) {
  std::vector<SurveyedColumn> columns;
  for (const std::shared_ptr<arrow::Field>& field : schema.fields()) {
    columns.push_back({.name = field->name(),
                       .type = typeToHoldArrow(*field->type()),
                       .has_nulls = field->nullable()});
  }
  return columns;
}

}  // namespace gamay
