#include "ingest/avro/avro_row_decoder.h"

#include "ingest/avro/avro_text.h"
#include "ingest/files/file_reader.h"

namespace gamay {

AvroRowDecoder::AvroRowDecoder(const AvroSchema& schema, RowWriter& rows)
    : root_(schema.root()), present_(rows.columns().size()) {
  if (root_.kind == AvroKind::kRecord) {
    plans_.push_back(stepsFor(root_, rows));
    return;
  }
  for (const AvroType* branch : root_.children) {
    plans_.emplace_back();
    if (branch->kind == AvroKind::kRecord) plans_.back() = stepsFor(*branch, rows);
  }
}

std::vector<AvroRowDecoder::Step> AvroRowDecoder::stepsFor(const AvroType& record,
                                                           RowWriter& rows) {
  std::vector<std::vector<ColumnWriter*>> columns_of_field(record.names.size());
  const std::vector<std::optional<size_t>> field_of_column = matchColumns(record.names, rows);
  for (size_t column = 0; column < field_of_column.size(); ++column) {
    if (!field_of_column[column]) continue;
    present_[column] = true;
    columns_of_field[*field_of_column[column]].push_back(&rows.columns()[column]);
  }
  std::vector<Step> steps;
  for (size_t field = 0; field < columns_of_field.size(); ++field) {
    const AvroType* const type = record.children[field];
    const std::vector<ColumnWriter*>& columns = columns_of_field[field];
    if (columns.empty()) steps.push_back({type});
    for (ColumnWriter* column : columns) steps.push_back({type, column, column != columns.back()});
  }
  return steps;
}

void AvroRowDecoder::addValues(AvroInput& input) {
  size_t branch = 0;
  if (root_.kind == AvroKind::kUnion) {
    branch = input.readIndex(plans_.size());
    if (root_.children[branch]->kind != AvroKind::kRecord) {
      fail(ErrorCode::kInvalidArgument, "the Avro value is not a record");
    }
  }
  for (const Step& step : plans_[branch]) {
    if (step.column == nullptr) {
      input.skip(*step.type, /*depth=*/1);
    } else if (step.is_read_again) {
      AvroInput copy = input;
      addField(*step.type, copy, *step.column);
    } else {
      addField(*step.type, input, *step.column);
    }
  }
}

void AvroRowDecoder::addField(const AvroType& type, AvroInput& input, ColumnWriter& column) {
  const AvroType& actual = input.readBranch(type);
  if (actual.kind != AvroKind::kArray || column.keepsListsAsJson()) {
    return addValue(actual, input, column);
  }
  input.forEachItem([&] { addValue(input.readBranch(*actual.children.front()), input, column); });
}

// Any value but a union, or a list that is to be taken apart.
void AvroRowDecoder::addValue(const AvroType& type, AvroInput& input, ColumnWriter& column) {
  switch (type.kind) {
    case AvroKind::kNull:
    case AvroKind::kUnion:
      return;
    case AvroKind::kBoolean:
      return column.addBoolean(input.readBoolean());
    case AvroKind::kInt:
    case AvroKind::kLong:
      return column.addInteger(input.readLong());
    case AvroKind::kFloat:
      return column.addFloat(input.readLittleEndian<float>());
    case AvroKind::kDouble:
      return column.addReal(input.readLittleEndian<double>());
    case AvroKind::kString:
      return column.addUncheckedText(input.readSized());
    case AvroKind::kBytes:
      return column.addBytes(input.readBytes(type));
    case AvroKind::kEnum:
      return column.addText(input.readSymbol(type));
    case AvroKind::kDate:
      return column.addDate(input.readLong());
    case AvroKind::kTimeOfDay:
      return column.addTimeOfDay(input.readLong(), type.unit);
    case AvroKind::kInstant:
      return column.addInstant(input.readLong(), type.unit);
    case AvroKind::kUuid:
      return column.addUuid(std::span<const char, kUuidBytes>(input.readBytes(type)));
    case AvroKind::kDecimal:
    case AvroKind::kBigDecimal:
      scratch_.clear();
      appendAvroDecimal(scratch_, type, input);
      return column.addNumber(scratch_);
    case AvroKind::kDuration:
    case AvroKind::kRecord:
    case AvroKind::kArray:
    case AvroKind::kMap:
      scratch_.clear();
      appendAvroJson(scratch_, type, input, /*depth=*/1);
      return column.addNested(scratch_);
  }
}

}  // namespace gamay
