// The steps of a table's row pipeline, other than its transforms. ingest/ binds their SQL.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "table/table_config.h"

namespace gamay {

class ConfigNode;

// Sets fields, whatever values the source gives them.
struct EnricherConfig {
  std::vector<TransformConfig> fields;
  bool precedes_flattening = false;
};

// Which of the lists that are not unnested become one JSON text.
enum class ListsAsJson : uint8_t { kNone, kNonPrimitive, kAll };

struct ComplexTypeConfig {
  std::vector<std::string> fields_to_unnest;  // Sorted, so each comes before those inside it.
  std::string delimiter;
  ListsAsJson lists_as_json = ListsAsJson::kNonPrimitive;
  std::map<std::string, std::string> renamed_prefixes;
};

struct IngestionConfig {
  std::vector<EnricherConfig> enrichers;
  std::optional<ComplexTypeConfig> complex_types;
  std::optional<TransformConfig> filter;
  bool aggregates = false;                    // Only ever in a REALTIME table.
  std::vector<TransformConfig> aggregations;  // A metric that has none is summed.
};

// Sets `config.transforms` and `config.ingestion`, given its type. Throws a Failure.
void readIngestionConfig(const ConfigNode& root, TableConfig& config);

inline bool aggregatesAtIngestion(const TableConfig& config) {
  return config.ingestion && config.ingestion->aggregates;
}

}  // namespace gamay
