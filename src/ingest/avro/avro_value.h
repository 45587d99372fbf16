// One Avro value as a tree, for metadata. Rows are decoded by avro_row_decoder.h instead.
#pragma once

#include <string_view>
#include <vector>

#include "ingest/avro/avro_input.h"

namespace gamay {

// It points into its schema and its input. Its functions throw as AvroInput does.
class AvroValue {
 public:
  static AvroValue read(const AvroType& type, AvroInput& input, int depth = 0);

  AvroKind kind() const { return type_ != nullptr ? type_->kind : AvroKind::kNull; }
  bool isNull() const { return kind() == AvroKind::kNull; }
  bool holdsBytes() const { return bytes_.data() != nullptr; }

  // Also a boolean, a date or a time, as it is stored.
  int64_t integer() const;
  int64_t integerOr(int64_t fallback) const { return isNull() ? fallback : integer(); }
  double real() const { return real_; }
  // Also a string, a symbol or a decimal.
  std::string_view bytes() const;

  // A record's fields, an array's elements, or a map's keys and values in turn.
  const std::vector<AvroValue>& items() const { return items_; }
  // Null if it is no record, or has no such field.
  const AvroValue& operator[](std::string_view field) const;

 private:
  const AvroType* type_ = nullptr;
  std::optional<int64_t> integer_;
  double real_ = 0;
  std::string_view bytes_;
  std::vector<AvroValue> items_;
};

}  // namespace gamay
