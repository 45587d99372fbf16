#include "query/table_ddl.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "cluster/cluster_state.h"
#include "cluster/lake_record.h"
#include "common/json_depth.h"
#include "common/value_text.h"
#include "planner/binder/casts.h"
#include "planner/row_expression.h"
#include "sql/token_stream.h"
#include "table/association_config.h"

namespace gamay {
namespace {

using Json = nlohmann::json;
using ColumnRole = sql::ColumnDefinition::Role;

constexpr int64_t kDecimalDigitsMax = 18;
constexpr int kDepthMax = 50;

struct FieldList {
  ColumnRole role;
  const char* key;
  std::string_view keyword;
};

constexpr std::array<FieldList, 3> kFieldLists = {
    {{ColumnRole::kDimension, "dimensionFieldSpecs", "DIMENSION"},
     {ColumnRole::kMetric, "metricFieldSpecs", "METRIC"},
     {ColumnRole::kDateTime, "dateTimeFieldSpecs", "DATETIME"}}};

ColumnRole usualRole(bool is_one_timestamp) {
  return is_one_timestamp ? ColumnRole::kDateTime : ColumnRole::kDimension;
}

// From SQL.

void place(Json& root, std::span<const std::string> path, const sql::ConfigSetting& setting) {
  const auto reject = [&](std::string_view problem) {
    sql::failAt(setting.position, ErrorCode::kSqlValidation, "{} {}",
                quoteForMessage(absl::StrJoin(setting.path, ".")), problem);
  };
  if (path.size() > kDepthMax) reject("is nested too deeply");
  Json* slot = &root;
  for (const std::string& key : path) {
    if (!slot->is_null() && !slot->is_object()) reject("is set twice");
    slot = &(*slot)[key];
  }
  if (!slot->is_null()) reject("is set twice");
  if (setting.is_json && nestsDeeperThan(setting.value, kDepthMax)) reject("is nested too deeply");
  *slot = setting.is_json ? Json::parse(setting.value, nullptr, /*allow_exceptions=*/false)
                          : Json(setting.value);
  if (slot->is_discarded()) reject("is not valid JSON");
}

Json typeSpecOf(const sql::ColumnDefinition& column) {
  std::optional<TypeId> id = typeNamed(column.type);
  if (!id) {
    sql::failAt(column.position, ErrorCode::kSqlValidation, "unknown type {}",
                quoteForMessage(column.type));
  }
  const std::vector<std::string>& arguments = column.type_arguments;
  Json spec = Json::object();
  if (id == TypeId::kDecimal) {
    if (arguments.empty() || parseInteger(arguments[0]) > kDecimalDigitsMax) {
      id = TypeId::kBigDecimal;
    } else {
      return {{"dataType", "DECIMAL"},
              {"scale", arguments.size() > 1 ? parseInteger(arguments[1]).value_or(-1) : 0}};
    }
  } else if ((id == TypeId::kString || id == TypeId::kBytes) && arguments.size() == 1) {
    spec = {{"maxLength", parseInteger(arguments[0]).value_or(0)},
            {"maxLengthExceedStrategy", "ERROR"}};
  } else if (!arguments.empty()) {
    sql::failAt(column.position, ErrorCode::kSqlValidation, "{} takes no such size", column.type);
  }
  spec["dataType"] = Type(*id).name();
  return spec;
}

void addColumn(Json& schema, const sql::ColumnDefinition& column) {
  Json spec = typeSpecOf(column);
  spec["name"] = column.name;
  if (column.is_array) spec["singleValueField"] = false;
  for (const sql::ConfigSetting& setting : column.settings) place(spec, setting.path, setting);
  const bool is_timestamp = spec["dataType"] == "TIMESTAMP" && !column.is_array;
  const ColumnRole role = column.role != ColumnRole::kUnstated
                              ? column.role
                              : usualRole(is_timestamp || spec.contains("format"));
  if (role == ColumnRole::kDateTime) {
    const bool is_date = spec["dataType"] == "DATE";
    spec.emplace("format", is_timestamp ? "TIMESTAMP"
                           : is_date    ? "EPOCH|DAYS"
                                        : "EPOCH|MILLISECONDS");
    spec.emplace("granularity", is_date ? "1:DAYS" : "1:MILLISECONDS");
  }
  schema[std::ranges::find(kFieldLists, role, &FieldList::role)->key].push_back(std::move(spec));
}

// Pinot's keys for streams have dots of their own, and need no quotes or path.
bool isStreamSetting(const sql::ConfigSetting& setting) {
  const std::string& first = setting.path.front();
  return first == "streamType" || first == "stream" || first == "realtime";
}

// To SQL.

std::string literalOf(std::string_view text) {
  return '\'' + absl::StrReplaceAll(text, {{"'", "''"}}) + '\'';
}

void listSettings(const Json& value, const std::string& path, std::vector<std::string>& settings) {
  if (value.is_object() && (path.empty() || !value.empty())) {
    for (const auto& [key, inner] : value.items()) {
      listSettings(inner, (path.empty() ? "" : path + '.') + nameAsSql(key), settings);
    }
  } else if (value.is_string()) {
    settings.push_back(fmt::format("{} = {}", path, literalOf(value.get<std::string>())));
  } else if (!value.is_null()) {
    const std::string json = value.dump();
    settings.push_back(
        fmt::format("{} = {}", path, value.is_structured() ? "JSON " + literalOf(json) : json));
  }
}

Json take(Json& object, const char* key) {
  Json value = std::move(object[key]);
  object.erase(key);
  return value;
}

std::string columnAsSql(Json spec, const FieldList& list) {
  const auto type = take(spec, "dataType").get<std::string>();
  std::string text = fmt::format("{} {}", nameAsSql(take(spec, "name").get<std::string>()), type);
  const auto take_text = [&](const char* key) {
    const Json value = take(spec, key);
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  if (type == "DECIMAL") text += fmt::format("({}, {})", kDecimalDigitsMax, take_text("scale"));
  const bool is_array = !take(spec, "singleValueField").is_null();
  if (is_array) text += " ARRAY";
  if (list.role != usualRole((type == "TIMESTAMP" && !is_array) || spec.contains("format"))) {
    text += fmt::format(" {}", list.keyword);
  }
  if (!take(spec, "notNull").is_null()) text += " NOT NULL";
  for (const auto& [key, keyword] : {std::pair("defaultNullValue", "DEFAULT"),
                                     {"format", "FORMAT"},
                                     {"granularity", "GRANULARITY"}}) {
    if (!spec[key].is_null()) text += fmt::format(" {} {}", keyword, literalOf(take_text(key)));
  }
  spec.erase("fieldType");
  std::vector<std::string> settings;
  listSettings(spec, "", settings);
  return settings.empty() ? text : fmt::format("{} WITH ({})", text, absl::StrJoin(settings, ", "));
}

}  // namespace

std::string bundleOf(const sql::TableCommand& command, const std::string& name) {
  const TableName table = TableName::parse(name);
  Json schema = {{"schemaName", table.bare}};
  for (const sql::ColumnDefinition& column : command.columns) addColumn(schema, column);
  if (!command.primary_key.empty()) schema["primaryKeyColumns"] = command.primary_key;

  Json config = {{"tableName", table.bare}};
  for (const sql::ConfigSetting& setting : command.settings) {
    if (isStreamSetting(setting)) {
      const std::vector<std::string> path = {"tableIndexConfig", "streamConfigs",
                                             absl::StrJoin(setting.path, ".")};
      place(config, path, setting);
    } else if (setting.path.front() == "schema") {
      place(schema, std::span(setting.path).subspan(1), setting);
    } else {
      place(config, setting.path, setting);
    }
  }
  if (!command.cluster_columns.empty()) config["clustering"]["columns"] = command.cluster_columns;
  const bool has_stream = config.contains("/tableIndexConfig/streamConfigs"_json_pointer) ||
                          config.contains("/ingestionConfig/streamIngestionConfig"_json_pointer);
  config.emplace("tableType", tableTypeName(table.type.value_or(has_stream ? TableType::kRealtime
                                                                           : TableType::kOffline)));
  const Json& type = config["tableType"];
  const bool is_realtime =
      type.is_string() && parseTableType(type.get<std::string>()) == TableType::kRealtime;
  if (Json& segments = *config.emplace("segmentsConfig", Json::object()).first;
      is_realtime && segments.is_object() &&
      schema.contains("/dateTimeFieldSpecs/0/name"_json_pointer)) {
    segments.emplace("timeColumnName", schema["dateTimeFieldSpecs"][0]["name"]);
  }
  return Json{
      {"tableName", table.bare}, {"schema", schema}, {is_realtime ? "realtime" : "offline", config}}
      .dump();
}

std::vector<std::string> dimensionsIn(std::string_view bundle_json) {
  const Json bundle = Json::parse(bundle_json);
  const Result<TableConfig> config =
      parseTableConfig(bundle.at(bundle.contains("realtime") ? "realtime" : "offline").dump());
  std::vector<std::string> names;
  if (!config.ok()) return names;
  for (AssociationConfig& association : associationsOf(*config))
    names.push_back(std::move(association.table));
  return names;
}

std::string configOf(std::span<const sql::ConfigSetting> settings) {
  Json config = Json::object();
  for (const sql::ConfigSetting& setting : settings) place(config, setting.path, setting);
  return config.dump();
}

std::vector<std::string> settingsOf(std::string_view config_json) {
  std::vector<std::string> settings;
  listSettings(Json::parse(config_json), "", settings);
  return settings;
}

std::string createStatementOf(const TableDefinition& table, bool is_half_of_hybrid) {
  Json schema = Json::parse(table.schema.json);
  std::vector<std::string> columns;
  for (const FieldList& list : kFieldLists) {
    for (const Json& spec : take(schema, list.key)) columns.push_back(columnAsSql(spec, list));
  }
  if (!table.schema.primary_key.empty()) {
    const auto append = [](std::string* out, const std::string& name) { *out += nameAsSql(name); };
    columns.push_back(
        fmt::format("PRIMARY KEY ({})", absl::StrJoin(table.schema.primary_key, ", ", append)));
  }
  Json config = Json::parse(table.config.public_json);
  config.erase("tableName");
  // The new table has a schema of its own.
  if (config.contains("/segmentsConfig/schemaName"_json_pointer))
    config["segmentsConfig"].erase("schemaName");
  schema.erase("schemaName");
  schema.erase("primaryKeyColumns");
  std::vector<std::string> settings;
  listSettings(config, "", settings);
  if (!schema.empty()) listSettings(schema, "schema", settings);
  return fmt::format("CREATE TABLE {} (\n  {}\n) WITH (\n  {}\n)",
                     nameAsSql(is_half_of_hybrid ? table.name : table.config.name),
                     absl::StrJoin(columns, ",\n  "), absl::StrJoin(settings, ",\n  "));
}

std::string createStatementOf(const LakeSourceState& source) {
  Json config = Json::parse(source.config.public_json);
  const auto format = take(config, "using").get<std::string>();
  const auto uri = take(config, "uri").get<std::string>();
  std::vector<std::string> settings;
  listSettings(config, "", settings);
  const bool is_catalog = source.record.is_catalog;
  return fmt::format(
      "CREATE {} {} USING {} {} {}{}", is_catalog ? "CATALOG" : "EXTERNAL TABLE",
      nameAsSql(source.record.name), format, is_catalog ? "URI" : "LOCATION", literalOf(uri),
      settings.empty() ? "" : fmt::format(" WITH (\n  {}\n)", absl::StrJoin(settings, ",\n  ")));
}

std::string nameAsSql(std::string_view name) {
  const bool is_word =
      !name.empty() && !absl::ascii_isdigit(name.front()) &&
      std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  return is_word && sql::TokenStream(name).atName() ? std::string(name) : quoteIdentifier(name);
}

}  // namespace gamay
