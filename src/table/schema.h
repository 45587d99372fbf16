// A table's columns, from Pinot's schema JSON. Several tables may share one schema.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "common/value.h"
#include "expr/date_time_format.h"
#include "table/ignored_key.h"

namespace gamay {

enum class FieldRole : uint8_t { kDimension, kMetric, kDateTime };

// What happens to a value that is longer than its column allows.
enum class LengthRule : uint8_t { kKeep, kTrim, kReject, kSubstituteDefault };

struct Field {
  std::string name;
  Type type;  // An array for a multi-value column.
  FieldRole role = FieldRole::kDimension;
  // Stored in the place of a null. Of the element type, and never itself null.
  Value default_value;
  bool not_null = false;
  std::string transform;  // Its transformFunction, if it has one.

  LengthRule length_rule = LengthRule::kKeep;
  size_t length_max = 0;  // In characters, or bytes for BYTES. Unused with kKeep.

  // For kDateTime alone.
  DateTimeFormat format;
  TimeStep granularity;
};

struct Schema {
  std::string name;
  std::vector<Field> fields;  // Dimensions, metrics, then date-times. Never empty.
  std::vector<std::string> primary_key;
  bool column_based_null_handling = false;

  std::string json;  // Normalised, for read-back and storage. Parses to an equal schema.
  std::vector<IgnoredKey> ignored;

  // The position in `fields` of the column of that name, in any case.
  std::optional<size_t> find(std::string_view column) const;
  std::vector<Type> types() const;
};

// A dimension with no settings of its own.
Field plainField(std::string name, Type type);

// kInvalidArgument names the wrong key and its fix; kUnsupported names a refused feature.
Result<Schema> parseSchema(std::string_view json);

// kInvalidArgument if segments built for `current` could not be read as `next`: it may add columns
// but not drop one, change a type or change an existing primary key.
Status checkSchemaUpdate(const Schema& current, const Schema& next);

}  // namespace gamay
