#include "exec/scan/summary_query.h"

#include <numeric>

#include "exec/scan/code_choice.h"
#include "expr/aggregate.h"
#include "segment/packed_column.h"

namespace gamay {

std::optional<SummaryQuery> SummaryQuery::of(const AggregateNode& aggregation,
                                             const ScanNode& scan) {
  const auto is_summary = [](const AggregateCall& call) {
    const std::string_view name = call.function->name;
    const auto is_column = [](const Expr& x) {
      return x.kind == ExprKind::kColumn && !x.type.is_array;
    };
    return (name == "count" || name == "min" || name == "max") && !call.filter &&
           std::ranges::all_of(call.arguments, is_column);
  };
  if (!aggregation.keys.empty() || aggregation.calls.empty() ||
      !std::ranges::all_of(aggregation.calls, is_summary)) {
    return std::nullopt;
  }
  SummaryQuery query(scan);
  for (const AggregateCall& call : aggregation.calls) {
    Call& added = query.calls_.emplace_back();
    if (!call.arguments.empty()) added.column = scan.outputs[call.arguments[0].index];
    if (call.function->name == "count") continue;
    if (resolveAggregate(call).state_types[0] != call.arguments[0].type) return std::nullopt;
    added.kind = call.function->name == "min" ? Kind::kLeast : Kind::kGreatest;
  }
  return query;
}

std::optional<Value> SummaryQuery::stateOf(const Call& call, const ScannedSegment& segment) {
  int64_t count = segment.row_count;
  if (!call.column) return Value::of(TypeId::kLong, count);
  const ScanColumn& spec = segment.specs[*call.column];
  const Column& column = withCodes(segment.columns[*call.column]);
  const bool has_nulls = spec.reads_nulls && column.mayHaveNulls();
  if (call.kind == Kind::kCount && !has_nulls) return Value::of(TypeId::kLong, count);

  const PackedColumn* packed = column.packed();
  if (packed == nullptr || packed->codes.size() != segment.row_count) return std::nullopt;
  if (call.kind == Kind::kCount) {
    count -=
        std::reduce(packed->block_null_counts.begin(), packed->block_null_counts.end(), int64_t{0});
    return Value::of(TypeId::kLong, count);
  }
  if (has_nulls) return std::nullopt;  // The extremes include the default that stands for a null.
  const IntegerRange codes = packed->codes.bounds();
  return packed->valueOf(call.kind == Kind::kLeast ? codes.min : codes.max, spec.type);
}

std::optional<Batch> SummaryQuery::answer(const ScannedSegment& segment) const {
  if (segment.live_rows != nullptr || segment.row_count == 0) return std::nullopt;
  Batch row;
  row.row_count = 1;
  row.columns.reserve(scan_->outputs.size() + calls_.size());
  for (const uint32_t column : scan_->outputs)
    row.columns.emplace_back(scan_->columns[column].type);
  for (const Call& call : calls_) {
    const std::optional<Value> state = stateOf(call, segment);
    if (!state) return std::nullopt;
    row.columns.emplace_back(state->type()).pushValue(*state);
  }
  return row;
}

}  // namespace gamay
