// Puts a table's ingestion settings in Pinot's order: early enrichers, flattening and unnesting,
// enrichers, transforms, the filter, and the inputs of aggregates.
#pragma once

#include <optional>

#include "ingest/flattening_plan.h"
#include "ingest/transform_plan.h"

namespace gamay {

struct RowPipelinePlan {
  // With a complexTypeConfig: the source feeds `records`, whose columns are flattened into the
  // fields that `rows` reads. Without, the source feeds `rows`.
  TransformPlan records;
  std::optional<FlatteningPlan> flattening;
  TransformPlan rows;

  const TransformPlan& first() const { return flattening ? records : rows; }
};

// Throws a Failure that names the key.
RowPipelinePlan planPipeline(const Schema& schema, const TableConfig& config, RowSource source);

}  // namespace gamay
