#include "ingest/avro/avro_value.h"

#include <algorithm>

namespace gamay {

AvroValue AvroValue::read(const AvroType& type, AvroInput& input, int depth) {
  AvroInput::checkDepth(depth);
  const AvroType& actual = input.readBranch(type);
  AvroValue value;
  value.type_ = &actual;
  const auto read_item = [&](const AvroType* item) {
    value.items_.push_back(read(*item, input, depth + 1));
  };
  switch (actual.kind) {
    case AvroKind::kNull:
    case AvroKind::kUnion:
      break;
    case AvroKind::kBoolean:
      value.integer_ = input.readBoolean() ? 1 : 0;
      break;
    case AvroKind::kInt:
    case AvroKind::kLong:
    case AvroKind::kDate:
    case AvroKind::kTimeOfDay:
    case AvroKind::kInstant:
      value.integer_ = input.readLong();
      break;
    case AvroKind::kFloat:
      value.real_ = input.readLittleEndian<float>();
      break;
    case AvroKind::kDouble:
      value.real_ = input.readLittleEndian<double>();
      break;
    case AvroKind::kEnum:
      value.bytes_ = input.readSymbol(actual);
      break;
    case AvroKind::kRecord:
      input.expectValues(actual.children.size());
      std::ranges::for_each(actual.children, read_item);
      break;
    case AvroKind::kArray:
      input.forEachItem([&] { read_item(actual.children.front()); });
      break;
    case AvroKind::kMap:
      input.forEachItem([&] {
        value.items_.emplace_back().bytes_ = input.readSized();
        read_item(actual.children.front());
      });
      break;
    default:
      value.bytes_ = input.readBytes(actual);
  }
  return value;
}

int64_t AvroValue::integer() const {
  if (!integer_) AvroInput::failAsDamaged("a number is missing");
  return *integer_;
}

std::string_view AvroValue::bytes() const {
  if (!holdsBytes()) AvroInput::failAsDamaged("a text is missing");
  return bytes_;
}

const AvroValue& AvroValue::operator[](std::string_view field) const {
  static const AvroValue kNull;
  if (kind() != AvroKind::kRecord) return kNull;
  const auto found = std::ranges::find(type_->names, field);
  return found == type_->names.end() ? kNull : items_[found - type_->names.begin()];
}

}  // namespace gamay
