#include "table/ingestion_config.h"

#include <set>

#include "common/value_text.h"
#include "table/transform_function.h"

namespace gamay {
namespace {

TransformConfig readFunction(std::string column, const ConfigNode& function) {
  return {std::move(column), readTransformFunction(function), function.key()};
}

TransformConfig readEntry(const ConfigNode& entry, std::string_view function_key) {
  TransformConfig config = readFunction("", entry[function_key]);
  config.column = entry["columnName"].text();
  return config;
}

EnricherConfig readEnricher(const ConfigNode& entry) {
  const ConfigNode type = entry["enricherType"];
  if (type.text() != "generateColumn") {
    type.refuse(fmt::format("the enricher {} is not supported; use generateColumn",
                            quoteForMessage(type.text())));
  }
  EnricherConfig enricher{.precedes_flattening = entry["preComplexTypeTransform"].flag(false)};
  const ConfigNode functions = entry["properties"]["fieldToFunctionMap"];
  if (!functions) functions.reject("this key is required; add it");
  for (const std::string& name : functions.names()) {
    enricher.fields.push_back(readFunction(name, functions[name]));
  }
  return enricher;
}

ComplexTypeConfig readComplexTypes(const ConfigNode& node) {
  static constexpr std::array<std::pair<std::string_view, ListsAsJson>, 3> kModes = {
      {{"NONE", ListsAsJson::kNone},
       {"NON_PRIMITIVE", ListsAsJson::kNonPrimitive},
       {"ALL", ListsAsJson::kAll}}};
  ComplexTypeConfig config{.delimiter = node["delimiter"].text("."),
                           .renamed_prefixes = node["prefixesToRename"].textMap()};
  if (config.delimiter.empty()) node["delimiter"].reject("it cannot be empty; remove the key");
  if (const ConfigNode mode = node["collectionNotUnnestedToJson"]) {
    config.lists_as_json = mode.choice(kModes);
  }
  std::set<std::string> fields;
  for (const ConfigNode& field : node["fieldsToUnnest"].items()) fields.insert(field.text());
  config.fields_to_unnest.assign(fields.begin(), fields.end());
  return config;
}

void readAggregation(const ConfigNode& root, TableType type, IngestionConfig& ingestion) {
  const ConfigNode list = root["ingestionConfig"]["aggregationConfigs"];
  const ConfigNode sums = root["tableIndexConfig"]["aggregateMetrics"];
  for (const ConfigNode& entry : list.items()) {
    ingestion.aggregations.push_back(readEntry(entry, "aggregationFunction"));
  }
  if (type == TableType::kOffline) {
    for (const ConfigNode& node : {list, sums}) {
      node.ignore("only a REALTIME table aggregates at ingestion; use a MergeRollupTask");
    }
    return;
  }
  if (sums.flag(false) && list.isSet()) {
    sums.reject(fmt::format("it cannot go with {}; keep one of them", list.key()));
  }
  ingestion.aggregates = sums.flag(false) || list.isSet();
}

}  // namespace

void readIngestionConfig(const ConfigNode& root, TableConfig& config) {
  const ConfigNode section = root["ingestionConfig"];
  for (const ConfigNode& entry : section["transformConfigs"].items()) {
    config.transforms.push_back(readEntry(entry, "transformFunction"));
  }

  IngestionConfig ingestion;
  // Earlier versions stored these keys unread if they were empty, in whatever form.
  if (const ConfigNode enrichers = section["enrichmentConfigs"]; enrichers.isSet()) {
    for (const ConfigNode& entry : enrichers.items()) {
      ingestion.enrichers.push_back(readEnricher(entry));
    }
  }
  if (const ConfigNode filter = section["filterConfig"];
      filter.isSet() && filter["filterFunction"].isSet()) {
    ingestion.filter = readFunction("filterFunction", filter["filterFunction"]);
  }
  if (section["aggregationConfigs"].isSet() ||
      root["tableIndexConfig"]["aggregateMetrics"].isSet()) {
    readAggregation(root, config.type, ingestion);
  }
  if (const ConfigNode complex = section["complexTypeConfig"]) {
    ingestion.complex_types = readComplexTypes(complex);
  }
  config.ingestion = std::make_shared<const IngestionConfig>(std::move(ingestion));
}

}  // namespace gamay
