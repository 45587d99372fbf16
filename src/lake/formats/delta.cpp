// Makes a snapshot of what a Delta table's log says.
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <cmath>

#include "common/json_depth.h"
#include "common/value_text.h"
#include "lake/files/stored_numbers.h"
#include "lake/formats/delta_log.h"
#include "lake/formats/listed_files.h"
#include "net/http.h"

namespace gamay {
namespace {

using Json = nlohmann::json;
using Shape = LakeField::Shape;

constexpr int kReaderVersionMax = 3;
// A deletion vector or a variant is refused where one occurs.
constexpr auto kReaderFeatures = std::to_array<std::string_view>(
    {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview",
     "vacuumProtocolCheck", "variantType", "variantType-preview"});

void requireSupported(const Json& protocol) {
  if (const int version = protocol.at("minReaderVersion"); version > kReaderVersionMax)
    fail(ErrorCode::kUnsupported, "Delta's reader version {} is not supported", version);
  for (const Json& feature : protocol.value("readerFeatures", Json())) {
    if (std::ranges::count(kReaderFeatures, feature.get<std::string>()) == 0)
      fail(ErrorCode::kUnsupported, "Delta's feature {} is not supported",
           quoteForMessage(feature.get<std::string>()));
  }
}

LakeField fieldOf(const std::string& name, const Json& type, std::string_view mapping, int depth) {
  ByteReader::require(depth < kLakeFieldDepthMax, "fields that are nested too deeply");
  if (type.is_string()) return LakeField::primitive(name, type.get<std::string>());
  const auto inner = [&](const char* key) {
    return fieldOf(name, type.at(key), mapping, depth + 1);
  };
  if (type.at("type") == "udt") return inner("sqlType");
  if (type.at("type") == "array")
    return {.name = name, .shape = Shape::kList, .children = {inner("elementType")}};
  if (type.at("type") == "map")
    return {.name = name, .shape = Shape::kMap, .children = {inner("keyType"), inner("valueType")}};
  LakeField record{name, Shape::kStruct};
  for (const Json& member : type.at("fields")) {
    LakeField& field = record.children.emplace_back(
        fieldOf(member.at("name"), member.at("type"), mapping, depth + 1));
    if (mapping == "none") continue;
    field.stored_names.push_back(member.at("metadata").at("delta.columnMapping.physicalName"));
    if (mapping == "id")
      field.id = member.at("metadata").at("delta.columnMapping.id").get<int32_t>();
  }
  return record;
}

const std::string& storedNameOf(const LakeField& field) {
  return field.stored_names.empty() ? field.name : field.stored_names.front();
}

// Writers cut a long maximum short, and some mark it with a character that is not the greatest.
Value aboveText(Type type, std::string_view text) {
  for (const std::string_view mark : {"\x7f", "\uFFFD", "\U0010FFFF"})
    absl::ConsumeSuffix(&text, mark);
  return aboveAllWithPrefix(type, text);
}

// JSON rounds numbers and times, so those are moved outwards: by `side`, which is -1 or 1.
Value boundOf(const Json& stated, Type type, int side) {
  if (stated.is_number_integer() && (type == TypeId::kInt || type == TypeId::kLong))
    return Value::of(type, stated.get<int64_t>());
  if (stated.is_number()) {
    const auto real = stated.get<double>();
    if (type.physical() == Physical::kReal)
      return storedReal(type, real + (side * ((std::abs(real) * 1e-6) + 1e-40)));
    const double unscaled = real * std::pow(10.0, type.scale);
    if (type.id == TypeId::kDecimal && std::abs(unscaled) < 1e14)
      return Value::of(type, int64_t{std::llround(unscaled)});
  }
  if (!stated.is_string()) return {};
  const auto text = stated.get<std::string>();
  if (type == TypeId::kString) return side < 0 ? Value::of(type, text) : aboveText(type, text);
  if (type != TypeId::kDate && type != TypeId::kTimestamp) return {};
  const Result<Value> time = catchFailure([&] { return partitionValueOf({.type = type}, text); });
  return time.ok() ? Value::of(type, time->as<int64_t>() + (type == TypeId::kDate ? 0 : side))
                   : Value();
}

void addStatistics(const Json& statistics, const LakeSchema& schema, LakeFile& file) {
  file.is_count_exact = statistics.value("numRecords", Json()).is_number();
  if (file.is_count_exact) file.row_count = statistics["numRecords"];
  for (const LakeColumn& column : schema.columns()) {
    if (!column.hasOrder() || file.constants.contains(column.id)) continue;
    const auto stated = [&](const char* key) {
      Json::json_pointer path = Json::json_pointer() / key;
      for (const LakeField* step : column.path) path /= storedNameOf(*step);
      return statistics.contains(path) ? statistics[path] : Json();
    };
    const Type type = column.field.type;
    ValueBounds bounds{boundOf(stated("minValues"), type, -1),
                       boundOf(stated("maxValues"), type, 1)};
    if (const Json nulls = stated("nullCount");
        nulls.is_number() && file.is_count_exact && !column.isNested()) {
      bounds.may_have_nulls = nulls != 0 || type.physical() == Physical::kReal;
      bounds.may_have_values = nulls != file.row_count;
    }
    file.bounds[column.id] = std::move(bounds);
  }
}

LakeFile fileOf(const Json& add, const Json& partition_columns, const LakeSnapshot& table) {
  constexpr uint64_t kUsualRowBytes = 50;
  const std::string path = percentDecode(add.at("path").get<std::string>());
  const bool is_absolute =
      path.starts_with('/') || path.starts_with("file:/") || absl::StrContains(path, "://");
  LakeFile file{
      {is_absolute ? LakeStore::locationOf(path) : fmt::format("{}/{}", table.location, path),
       add.at("size")}};
  file.stored.modified_ms = add.at("modificationTime");
  if (!add.value("deletionVector", Json()).is_null())
    fail(ErrorCode::kUnsupported, "{} has a deletion vector, which is not supported",
         file.stored.location);
  for (const Json& name : partition_columns) {
    const LakeColumn* column = table.schema->find(columnIdFor(name.get<std::string>()));
    ByteReader::require(column != nullptr && column->hasOrder(), "an unknown partition column");
    const Json text = add.at("partitionValues").value(storedNameOf(column->source()), Json());
    const bool is_null = text.is_null() || text.get<std::string>().empty();
    file.constants[column->id] = is_null
                                     ? Value::null(column->field.type)
                                     : partitionValueOf(column->source(), text.get<std::string>());
  }
  file.row_count = 1 + (file.stored.size_bytes / kUsualRowBytes);
  if (const Json text = add.value("stats", Json()); text.is_string()) {
    const Json statistics =
        Json::parse(boundedJson(text.get<std::string>()), nullptr, /*allow_exceptions=*/false);
    if (statistics.is_object()) addStatistics(statistics, *table.schema, file);
  }
  return file;
}

}  // namespace

SharedSnapshot readDelta(const SnapshotRequest& request, const std::string& location) {
  const DeltaLog log(request.access, location);
  const int64_t version = log.versionFor(request.as_of);
  LakeSnapshot snapshot{location, log.identify(version)};
  if (request.isAnsweredBy(snapshot.version)) return request.previous;
  const DeltaState state = log.replayTo(version);
  namingFile(location, [&] {
    requireSupported(state.protocol);
    const std::string mapping =
        state.metadata.value(Json::json_pointer("/configuration/delta.columnMapping.mode"), "none");
    const Json columns =
        Json::parse(boundedJson(state.metadata.at("schemaString").get<std::string>()));
    snapshot.schema = std::make_shared<const LakeSchema>(fieldOf("", columns, mapping, 0).children,
                                                         request.lists_as_json);
    for (const auto& [path, add] : state.adds)
      snapshot.files.push_back(std::make_shared<const LakeFile>(
          fileOf(add, state.metadata.at("partitionColumns"), snapshot)));
  });
  return std::make_shared<const LakeSnapshot>(std::move(snapshot));
}

}  // namespace gamay
