#include "lake/formats/iceberg_metadata.h"

#include <absl/strings/str_split.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "common/json_depth.h"
#include "common/value_text.h"

namespace gamay {
namespace {

using Json = nlohmann::json;
using Shape = LakeField::Shape;
using NamesById = std::map<int32_t, std::vector<std::string>>;

constexpr int kFormatVersionMax = 2;

// The names that fields have in files which were written without ids.
void addMappedNames(const Json& mapping, NamesById& names, int depth) {
  ByteReader::require(depth < kLakeFieldDepthMax, "fields that are nested too deeply");
  for (const Json& entry : mapping) {
    if (entry.value("field-id", Json()).is_number()) names[entry["field-id"]] = entry.at("names");
    addMappedNames(entry.value("fields", Json()), names, depth + 1);
  }
}

LakeField fieldOf(const std::string& name, int32_t id, const Json& type, const NamesById& names,
                  int depth) {
  ByteReader::require(depth < kLakeFieldDepthMax, "fields that are nested too deeply");
  LakeField field{name};
  const auto add = [&](const std::string& part) {
    field.children.push_back(fieldOf(name, type.at(part + "-id"), type.at(part), names, depth + 1));
  };
  if (type.is_string()) {
    field = LakeField::primitive(name, type.get<std::string>());
  } else if (type.value("type", "struct") == "list") {
    field.shape = Shape::kList;
    add("element");
  } else if (type.value("type", "struct") == "map") {
    field.shape = Shape::kMap;
    add("key");
    add("value");
  } else {
    field.shape = Shape::kStruct;
    for (const Json& member : type.at("fields"))
      field.children.push_back(
          fieldOf(member.at("name"), member.at("id"), member.at("type"), names, depth + 1));
  }
  field.id = id;
  // With a mapping, a field that it lacks is in no such file.
  if (!names.empty())
    field.stored_names = names.contains(id) ? names.at(id) : std::vector<std::string>(1);
  return field;
}

std::vector<IcebergPartitionField> specOf(const Json& fields) {
  std::vector<IcebergPartitionField> spec;
  for (const Json& field : fields) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(field.at("transform").get<std::string>(), absl::ByAnyChar("[]"));
    spec.push_back({field.at("source-id"), parts.first, parseInteger(parts.second).value_or(0)});
  }
  return spec;
}

// Null for a table that has none yet.
Json snapshotIdFor(const Json& table, const AsOf& as_of) {
  if (as_of.version) return *as_of.version;
  if (as_of.reference) {
    const Json references = table.value("refs", Json());
    if (!references.contains(*as_of.reference))
      fail(ErrorCode::kSqlValidation, "the table has no branch or tag {}",
           quoteForMessage(*as_of.reference));
    return references[*as_of.reference].at("snapshot-id");
  }
  if (!as_of.time_ms)
    return table.value("current-snapshot-id", Json()) == -1
               ? Json()
               : table.value("current-snapshot-id", Json());
  Json id;
  for (const Json& entry : table.value("snapshot-log", Json())) {
    if (entry.at("timestamp-ms").get<int64_t>() <= *as_of.time_ms) id = entry.at("snapshot-id");
  }
  if (id.is_null()) fail(ErrorCode::kSqlValidation, "the table has no snapshot that old");
  return id;
}

Json snapshotFor(const Json& table, const AsOf& as_of) {
  const Json id = snapshotIdFor(table, as_of);
  if (id.is_null()) return Json::object();
  for (const Json& snapshot : table.value("snapshots", Json())) {
    if (snapshot.at("snapshot-id") == id) return snapshot;
  }
  fail(ErrorCode::kSqlValidation, "the table has no snapshot {}", id.dump());
}

// Adds the field with that id to `kept`, within the structs that hold it.
bool keepField(std::span<const LakeField> fields, int32_t id, std::vector<LakeField>& kept) {
  for (const LakeField& field : fields) {
    std::vector<LakeField> inner;
    if (field.id != id && (field.shape != Shape::kStruct || !keepField(field.children, id, inner)))
      continue;
    if (field.id == id && field.shape != Shape::kPrimitive)
      fail(ErrorCode::kCorrupt, "an equality delete compares {}, which is not a primitive field",
           quoteForMessage(field.name));
    kept.push_back(field);
    kept.back().children = std::move(inner);
    // Rows may differ by less than a millisecond.
    if (field.type == TypeId::kTimestamp) {
      kept.back().type = TypeId::kLong;
      kept.back().form = LakeField::Form::kMicroseconds;
    }
    return true;
  }
  return false;
}

}  // namespace

IcebergMetadata IcebergMetadata::parse(std::string_view json, const AsOf& as_of,
                                       bool lists_as_json) {
  const Json table = Json::parse(boundedJson(json));
  if (const int version = table.at("format-version"); version > kFormatVersionMax)
    fail(ErrorCode::kUnsupported, "Iceberg's format version {} is not supported", version);
  const Json snapshot = snapshotFor(table, as_of);
  IcebergMetadata metadata{
      .location = LakeStore::locationOf(table.at("location").get<std::string>()),
      .default_spec = table.value("default-spec-id", 0),
      .manifest_list = snapshot.value("manifest-list", ""),
      .manifests = snapshot.value("manifests", std::vector<std::string>())};

  NamesById names;
  addMappedNames(Json::parse(boundedJson(table.value(
                     Json::json_pointer("/properties/schema.name-mapping.default"), "[]"))),
                 names, 0);
  // A branch goes on, and so has the table's columns.
  const bool is_live = as_of.isNewest() ||
                       (as_of.reference && table["refs"][*as_of.reference].at("type") == "branch");
  const int current_schema = table.value("current-schema-id", 0);
  const int wanted_schema = is_live ? current_schema : snapshot.value("schema-id", current_schema);
  const Json schemas =
      table.contains("schemas") ? table["schemas"] : Json::array({table.at("schema")});
  for (const Json& schema : std::views::reverse(schemas)) {
    std::vector<LakeField> fields = fieldOf("", 0, schema, names, 0).children;
    const bool is_wanted = schemas.size() == 1 || schema.at("schema-id") == wanted_schema;
    if (is_wanted) metadata.schema = std::make_shared<const LakeSchema>(fields, lists_as_json);
    metadata.all_fields.insert(is_wanted ? metadata.all_fields.begin() : metadata.all_fields.end(),
                               std::move(fields));
  }
  ByteReader::require(metadata.schema != nullptr, "no schema");

  for (const Json& spec : table.value("partition-specs", Json()))
    metadata.specs[spec.at("spec-id")] = specOf(spec.at("fields"));
  if (metadata.specs.empty()) metadata.specs[0] = specOf(table.at("partition-spec"));
  metadata.version = fmt::format("{:x} {}", metadata.schema->fingerprint(), snapshot.dump());
  return metadata;
}

std::shared_ptr<const LakeSchema> IcebergMetadata::schemaOfKeys(
    std::span<const int32_t> ids) const {
  std::vector<LakeField> kept;
  for (const int32_t id : ids) {
    const auto source = std::ranges::find_if(
        all_fields, [&](const auto& fields) { return keepField(fields, id, kept); });
    ByteReader::require(source != all_fields.end(), "a delete by an unknown field");
    LakeField& field = kept.back();
    // Only a column that the table still has, as it is, may be taken for a partition's constant.
    if (source == all_fields.begin() && field.shape == Shape::kPrimitive &&
        field.form == LakeField::Form::kPlain)
      continue;
    if (field.stored_names.empty()) field.stored_names = {field.name};
    field.name += fmt::format("#{}", id);
  }
  return std::make_shared<const LakeSchema>(std::move(kept), /*lists_as_json=*/false);
}

}  // namespace gamay
