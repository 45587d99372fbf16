// Orders and binds steps that work row by row, and finds the type in which to read each field that
// they need and the schema lacks.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ingest/aggregation_plan.h"
#include "ingest/transform_plan.h"

namespace gamay {

struct Steps {
  std::vector<std::vector<TransformConfig>> enrichers;
  std::vector<TransformConfig> transforms;
  std::optional<TransformConfig> filter;
  std::vector<Aggregation> aggregations;
  std::optional<size_t> time_column;
  bool follows_flattening = false;
  bool precedes_flattening = false;  // A STRING column may then stand for any value, or a list.
};

// These throw a Failure that names the step's key.
TransformPlan planSteps(std::span<const Field> columns, const Steps& steps);
std::vector<RowField> fieldsMentionedBy(const TransformConfig& step);

// A field that is no column, and so has no rules.
Field sourceField(std::string name, Type type);

}  // namespace gamay
