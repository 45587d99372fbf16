#include "lake/formats/iceberg_manifest.h"

#include <absl/strings/match.h>

#include <chrono>

#include "common/value_text.h"
#include "expr/divisor.h"
#include "ingest/avro/avro_file.h"
#include "lake/files/stored_numbers.h"

namespace gamay {
namespace {

using enum TypeId;

constexpr int64_t kDeletedStatus = 2;
constexpr int64_t kEqualityContent = 2;
constexpr int64_t kFilePathId = 2147483546;
constexpr int64_t kHourMs = 3'600'000;
constexpr int64_t kDayMs = 24 * kHourMs;

Value integerValue(Type type, int64_t stored) {
  return Value::of(type, type == kTimestamp ? floorDivide(stored, 1000) : stored);
}

// From Iceberg's binary form of a single value. Null where that tells nothing.
Value valueOfBytes(Type type, std::string_view bytes) {
  if (type == kString || type == kBytes) return Value::of(type, bytes);
  if (type.id == kDecimal) return Value::of(type, bigEndianInteger(bytes));
  if (type == kBoolean && bytes.size() == 1) return Value::of(type, int64_t{bytes[0] != 0});
  if (type.physical() == Physical::kReal)
    return storedReal(type, littleEndianNumber<double, float>(bytes));
  const std::optional<int64_t> integer = littleEndianNumber<int64_t, int32_t>(bytes);
  return integer && type.physical() == Physical::kInteger ? integerValue(type, *integer)
                                                          : Value::null(type);
}

Value valueOfPartition(Type type, const AvroValue& stored) {
  if (stored.isNull()) return Value::null(type);
  if (stored.holdsBytes()) return valueOfBytes(type, stored.bytes());
  if (type.physical() == Physical::kReal) return storedReal(type, stored.real());
  ByteReader::require(type.physical() == Physical::kInteger, "a partition of another type");
  return integerValue(type, stored.integer());
}

// Where period `number` since 1970 begins, in milliseconds.
int64_t startOfPeriod(std::string_view unit, int64_t number) {
  using namespace std::chrono;
  if (unit == "hour" || unit == "day") return number * (unit == "hour" ? kHourMs : kDayMs);
  const year_month_day first = year(1970) / 1 / 1 + months(unit == "year" ? number * 12 : number);
  return sys_days(first).time_since_epoch().count() * kDayMs;
}

ValueBounds boundsOfPartition(const IcebergPartitionField& field, Type type,
                              const AvroValue& stored) {
  const std::string& transform = field.transform;
  if (transform == "truncate") {
    const Value low = valueOfPartition(type, stored);
    if (type.physical() == Physical::kText)
      return {low, aboveAllWithPrefix(type, low.as<std::string_view>())};
    // The least numbers wrap around to the greatest, also in a column that was an INT then.
    const auto number = low.as<int64_t>();
    const auto is_near = [&](int64_t limit) {
      return number <= limit && number > limit - field.argument;
    };
    if (is_near(INT32_MAX) || is_near(INT64_MAX)) return {};
    return {low, Value::of(type, number + field.argument - 1)};
  }
  const bool is_period =
      transform == "year" || transform == "month" || transform == "day" || transform == "hour";
  constexpr int64_t kYearsMax = 30'000;  // What the calendar holds.
  if (!is_period || (type != kDate && type != kTimestamp)) return {};
  const int64_t number = stored.integer();
  if (std::abs(number) > (transform == "year" || transform == "month" ? kYearsMax : INT32_MAX))
    return {};
  // Early writers put a time before 1970 one period too late.
  const int64_t first = startOfPeriod(transform, number <= 0 ? number - 1 : number);
  const int64_t last = startOfPeriod(transform, number + 1) - 1;
  const int64_t unit = type == kDate ? kDayMs : 1;
  return {Value::of(type, floorDivide(first, unit)), Value::of(type, floorDivide(last, unit))};
}

void addPartition(const IcebergPartitionField& field, const AvroValue& stored,
                  const LakeSchema& schema, LakeFile& file) {
  const LakeColumn* column = schema.findByFieldId(field.source_id);
  if (column == nullptr || !column->hasOrder() || column->field.type == kBigDecimal) return;
  const Type type = column->field.type;
  if (field.transform == "identity") {
    file.constants[column->id] = valueOfPartition(type, stored);
  } else if (stored.isNull()) {
    return;
  } else if (field.transform == "bucket") {
    // The others are hashed in a form that is not kept here.
    if (field.argument > 0 && field.argument <= INT32_MAX && type != kTimestamp &&
        type.id != kDecimal)
      file.buckets.push_back({column->id, static_cast<int32_t>(field.argument),
                              static_cast<int32_t>(stored.integer())});
  } else if (ValueBounds& known = file.bounds[column->id];
             known.min.isNull() && known.max.isNull()) {
    ValueBounds found = boundsOfPartition(field, type, stored);
    known.min = std::move(found.min);
    known.max = std::move(found.max);
  }
}

void addMetrics(const AvroValue& source, const LakeSchema& schema, LakeFile& file) {
  const auto for_each = [&](std::string_view metric, const auto& add) {
    for (const AvroValue& entry : source[metric].items()) {
      const LakeColumn* column = schema.findByFieldId(static_cast<int32_t>(entry["key"].integer()));
      if (column != nullptr && column->hasOrder())
        add(*column, entry["value"], file.bounds[column->id]);
    }
  };
  for_each("lower_bounds",
           [](const LakeColumn& column, const AvroValue& value, ValueBounds& bounds) {
             bounds.min = valueOfBytes(column.field.type, value.bytes());
           });
  for_each("upper_bounds",
           [](const LakeColumn& column, const AvroValue& value, ValueBounds& bounds) {
             bounds.max = valueOfBytes(column.field.type, value.bytes());
           });
  for_each("null_value_counts", [&](const LakeColumn& column, const AvroValue& value,
                                    ValueBounds& bounds) {
    // Writers differ on whether a null struct counts.
    if (column.isNested()) return;
    bounds.may_have_nulls = value.integer() != 0 || column.field.type.physical() == Physical::kReal;
    bounds.may_have_values = std::cmp_not_equal(value.integer(), file.row_count);
  });
}

// The same for a value that was written before its type was widened.
std::string keyOfPartition(int64_t spec, const AvroValue& partition) {
  ByteWriter key;
  key.put(spec);
  for (const AvroValue& value : partition.items()) {
    key.put(value.isNull());
    if (value.kind() == AvroKind::kDecimal) {
      constexpr size_t kDecimalBytesMax = 16;
      const std::string_view bytes = value.bytes();
      const char sign = bigEndianInteger(bytes.substr(0, 1)) < 0 ? '\xff' : '\0';
      key.putText(std::string(kDecimalBytesMax - std::min(bytes.size(), kDecimalBytesMax), sign)
                      .append(bytes));
    } else if (value.holdsBytes()) {
      key.putText(value.bytes());
    } else {
      const bool is_real = value.kind() == AvroKind::kFloat || value.kind() == AvroKind::kDouble;
      is_real ? key.put(value.real()) : key.put(value.integerOr(0));
    }
  }
  return key.take();
}

std::string onlyTargetOf(const AvroValue& source) {
  if (const AvroValue& path = source["referenced_data_file"]; !path.isNull())
    return LakeStore::locationOf(path.bytes());
  const auto bound = [&](std::string_view metric) {
    for (const AvroValue& entry : source[metric].items()) {
      if (entry["key"].integer() == kFilePathId) return entry["value"].bytes();
    }
    return std::string_view();
  };
  const std::string_view low = bound("lower_bounds");
  return !low.empty() && low == bound("upper_bounds") ? LakeStore::locationOf(low) : "";
}

StoredFile storedFileOf(const AvroValue& source) {
  StoredFile file{LakeStore::locationOf(source["file_path"].bytes()),
                  static_cast<uint64_t>(source["file_size_in_bytes"].integer())};
  const std::string_view format = source["file_format"].bytes();
  if (absl::EqualsIgnoreCase(format, "orc")) {
    file.layout = FileLayout::kOrc;
  } else if (!absl::EqualsIgnoreCase(format, "parquet")) {
    fail(ErrorCode::kUnsupported, "{} is {}, which is not supported", file.location,
         absl::EqualsIgnoreCase(format, "puffin") ? "a deletion vector"
                                                  : "in the format " + quoteForMessage(format));
  }
  if (!source["key_metadata"].isNull())
    fail(ErrorCode::kUnsupported, "{} is encrypted, which is not supported", file.location);
  return file;
}

IcebergEntry entryOf(const AvroValue& record, const IcebergManifest& manifest,
                     const IcebergMetadata& table) {
  const AvroValue& source = record["data_file"];
  const auto spec = table.specs.find(manifest.spec);
  const std::vector<AvroValue>& partition = source["partition"].items();
  ByteReader::require(spec != table.specs.end() && spec->second.size() == partition.size(),
                      "an unknown partition spec");
  IcebergEntry entry{record["sequence_number"].integerOr(manifest.sequence)};
  if (std::ranges::any_of(spec->second,
                          [](const auto& field) { return field.transform != "void"; }))
    entry.partition = keyOfPartition(manifest.spec, source["partition"]);

  const int64_t content = source["content"].integerOr(0);
  if (content == 0) {
    LakeFile file{storedFileOf(source), static_cast<uint64_t>(source["record_count"].integer()),
                  true};
    addMetrics(source, *table.schema, file);
    for (size_t i = 0; i < partition.size(); ++i)
      addPartition(spec->second[i], partition[i], *table.schema, file);
    entry.data = std::make_shared<const LakeFile>(std::move(file));
    return entry;
  }
  DeleteFile deletes{storedFileOf(source)};
  if (content == kEqualityContent) {
    std::vector<int32_t> ids;
    for (const AvroValue& id : source["equality_ids"].items())
      ids.push_back(static_cast<int32_t>(id.integer()));
    deletes.keys = table.schemaOfKeys(ids);
  } else {
    entry.only_target = onlyTargetOf(source);
  }
  entry.deletes = std::make_shared<const DeleteFile>(std::move(deletes));
  return entry;
}

}  // namespace

std::shared_ptr<const std::vector<IcebergEntry>> readManifest(const LakeAccess& access,
                                                              const IcebergManifest& manifest,
                                                              const IcebergMetadata& table) {
  using Entries = std::vector<IcebergEntry>;
  constexpr size_t kFileBytes = 600;
  constexpr size_t kBoundBytes = 160;
  const std::string location = LakeStore::locationOf(manifest.path);
  const CacheKey key = access.keyOf({location})
                           .with(CacheKey::Part::kMetadata)
                           .with(table.schema->fingerprint())
                           .with(manifest.sequence);
  if (auto known = access.memory().find<Entries>(key)) return known;
  Entries entries;
  size_t bytes = 0;
  namingFile(location, [&] {
    const std::string content = access.readWhole(location);
    ByteReader::require(
        manifest.size_bytes == 0 || std::cmp_equal(content.size(), manifest.size_bytes),
        "not the size that is recorded");
    forEachAvroRecord(*inputOfBytes(content), [&](const AvroValue& record) {
      if (record["status"].integer() == kDeletedStatus) return;
      const IcebergEntry& entry = entries.emplace_back(entryOf(record, manifest, table));
      bytes += kFileBytes + (entry.data ? entry.data->bounds.size() * kBoundBytes : 0);
    });
  });
  return access.memory().keep(key, std::make_shared<const Entries>(std::move(entries)), bytes);
}

}  // namespace gamay
