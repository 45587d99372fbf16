// How each metric of a table that aggregates at ingestion takes in another row.
#pragma once

#include <optional>
#include <vector>

#include "expr/sketches/hyper_log_log.h"
#include "expr/sketches/value_hasher.h"
#include "table/table_config.h"

namespace gamay {

struct Aggregation {
  enum class Fold : uint8_t { kSum, kMin, kMax };
  struct Sketch {
    HyperLogLog empty;
    HashKind hash;
  };

  size_t column = 0;  // In the schema.
  // Gives the value that a row contributes. Without it, that is the metric's own.
  std::optional<TransformConfig> input;
  Fold fold = Fold::kSum;
  std::optional<Sketch> sketch;  // If set, it takes the place of `fold`.
};

// One for each metric, or none if nothing asks for any. These throw a Failure that names the key.
std::vector<Aggregation> planAggregations(const Schema& schema, const IngestionConfig& config);
void checkInputType(const Aggregation& aggregation, Type type);

}  // namespace gamay
