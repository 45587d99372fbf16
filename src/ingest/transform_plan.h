// A table's row pipeline, bound to its schema.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/row_expression.h"
#include "table/table_config.h"

namespace gamay {

// Only a stream's rows are aggregated.
enum class RowSource : uint8_t { kFile, kStream };

// Computes one field, in the rows where it has no value yet. So one that is to replace a value, as
// an enricher does, has a new field of the same name for its output.
struct Transform {
  std::string function;
  size_t output = 0;           // These two are positions in TransformPlan::fields.
  std::vector<size_t> inputs;  // In the order of `signature`, which `function` is bound to.
  std::vector<RowField> signature;
  bool is_copy = false;  // Its one input is of the very type and rules of its output.
  // It gives a stored row what it would have given it on its way in: it reads only columns.
  bool can_run_later = false;
};

// Steps that take each row to one row, or drop it.
struct TransformPlan {
  // First one for each column that is wanted, and then those that only the steps know.
  std::vector<Field> fields;
  std::vector<size_t> read;           // The fields that the source fills.
  std::vector<size_t> columns;        // For each column, the field that has its final values.
  std::vector<Transform> transforms;  // Each after those whose outputs it reads.

  // These are positions in `transforms`.
  std::optional<size_t> filter;     // Where it gives true, the row is dropped.
  std::optional<size_t> time_step;  // It, and not the source, applies the time column's rules.

  // nullptr if the field is not derived.
  const Transform* findTransformOf(size_t field) const;
};

// The steps after any flattening. kInvalidArgument names the key, and the position in the function.
Result<TransformPlan> planTransforms(const Schema& schema, const TableConfig& config);

// checkTableAgainstSchema(), and that of the row pipeline, which table/ cannot bind.
Status checkTable(const TableConfig& config, const Schema& schema);

}  // namespace gamay
