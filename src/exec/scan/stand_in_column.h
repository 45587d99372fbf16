// Spares a call the work of reading long texts, where a segment has short ones that give the same.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "exec/query_context.h"
#include "planner/plan.h"
#include "segment/segment.h"

namespace gamay {

// Finds the hidden column of the JSON path that is a column's sole use. For one thread.
class ShreddedPath {
 public:
  // The arguments must outlive it.
  ShreddedPath(const ScanColumn& spec, const QueryContext& context);

  // What to read in place of `stored`, which may be that itself.
  const Column* standInFor(const Column& stored);

 private:
  const Value* path_ = nullptr;
  bool is_filter_ = false;          // `path_` is one of JSON_MATCH.
  std::optional<std::string> key_;  // Made when first needed.
};

// What to read in place of the first `row_count` rows of `stored`, or nullptr if that cannot pay.
// The arguments must outlive it.
std::unique_ptr<Column> makeStandInColumn(const Column& stored, RowId row_count,
                                          const ScanColumn& spec, const QueryContext& context);

}  // namespace gamay
