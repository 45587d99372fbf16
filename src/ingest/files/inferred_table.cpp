#include "ingest/files/inferred_table.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include "net/json_text.h"

namespace gamay {
namespace {

// Only what cannot be a key: a roll-up sums metrics, and groups by the rest.
bool isMetric(Type type) {
  return type == TypeId::kFloat || type == TypeId::kDouble || type.id == TypeId::kDecimal ||
         type == TypeId::kBigDecimal;
}

std::string fieldSpecOf(const SurveyedColumn& column) {
  const Type type = column.type.element();
  std::string spec = fmt::format(R"({{"name": {}, "dataType": )", jsonString(column.name));
  spec += type.id == TypeId::kDecimal ? fmt::format(R"("DECIMAL", "scale": {})", type.scale)
                                      : jsonString(type.name());
  if (column.type.is_array) spec += R"(, "singleValueField": false)";
  // Pinot's dialects see a null as its default, which for a dimension is the type's least value.
  if (column.has_nulls && !column.time_format && (type == TypeId::kInt || type == TypeId::kLong)) {
    spec += R"(, "defaultNullValue": 0)";
  }
  if (column.time_format) {
    spec += fmt::format(R"(, "format": {}, "granularity": "MILLISECONDS")",
                        jsonString(*column.time_format));
  }
  return spec + '}';
}

std::string schemaOf(std::string_view name, std::span<const SurveyedColumn> columns) {
  std::vector<std::string> dimensions;
  std::vector<std::string> metrics;
  std::vector<std::string> times;
  for (const SurveyedColumn& column : columns) {
    auto& specs = column.time_format                               ? times
                  : !column.type.is_array && isMetric(column.type) ? metrics
                                                                   : dimensions;
    specs.push_back(fieldSpecOf(column));
  }
  std::string schema = fmt::format("{{\n  \"schemaName\": {}", jsonString(name));
  const auto add = [&](std::string_view key, const std::vector<std::string>& specs) {
    if (specs.empty()) return;
    schema += fmt::format(",\n  \"{}\": [\n    {}\n  ]", key, fmt::join(specs, ",\n    "));
  };
  add("dimensionFieldSpecs", dimensions);
  add("metricFieldSpecs", metrics);
  add("dateTimeFieldSpecs", times);
  return schema + "\n}";
}

std::string configOf(std::string_view name, std::span<const SurveyedColumn> columns) {
  // A null in the time column would become the time of the load.
  const auto time = std::ranges::find_if(columns, [](const SurveyedColumn& column) {
    return column.time_format && !column.has_nulls;
  });
  const std::string time_key =
      time == columns.end() ? "" : fmt::format(R"(, "timeColumnName": {})", jsonString(time->name));
  return fmt::format(R"({{
  "tableName": {},
  "tableType": "OFFLINE",
  "segmentsConfig": {{"replication": "1"{}}},
  "tableIndexConfig": {{"nullHandlingEnabled": true}},
  "routing": {{"segmentPrunerTypes": [{}]}},
  "tenants": {{}}
}})",
                     jsonString(name), time_key, time == columns.end() ? "" : R"("time")");
}

}  // namespace

InferredTable inferTable(std::string_view name, std::span<const SurveyedColumn> columns) {
  return {schemaOf(name, columns), configOf(name, columns)};
}

std::string tableNameFor(std::string_view file_name) {
  std::string name;
  for (const char character : file_name.substr(0, file_name.find('.', 1))) {
    if (absl::ascii_isalnum(character)) {
      name += character;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  if (name.empty()) return "data";
  return absl::ascii_isdigit(name.front()) ? "t_" + name : name;
}

}  // namespace gamay
