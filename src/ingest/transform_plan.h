// A table's transforms, bound to its schema: those of the config, and then the schema's own.
#pragma once

#include <string>
#include <vector>

#include "planner/row_expression.h"
#include "table/table_config.h"

namespace gamay {

// Only a stream's rows are aggregated.
enum class RowSource : uint8_t { kFile, kStream };

struct Transform {
  std::string function;
  size_t output = 0;           // These two are positions in TransformPlan::fields.
  std::vector<size_t> inputs;  // In the order of `signature`, which `function` is bound to.
  std::vector<RowField> signature;
  // It gives a stored row what it would have given it on its way in: it reads only columns.
  bool can_run_later = false;
};

struct TransformPlan {
  // The schema's, and then those of the source that only transforms read.
  std::vector<Field> fields;
  std::vector<Transform> transforms;  // Each after those whose outputs it reads.

  // nullptr if the field is not derived.
  const Transform* findTransformOf(size_t field) const;
};

// kInvalidArgument names the key, and the position in the function.
Result<TransformPlan> planTransforms(const Schema& schema, const TableConfig& config);

// checkTableAgainstSchema(), and that of the transforms, which table/ cannot bind.
Status checkTable(const TableConfig& config, const Schema& schema);

}  // namespace gamay
