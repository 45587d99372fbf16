#include "query/time_boundary.h"

#include <absl/strings/match.h>

#include <chrono>

#include "common/check.h"
#include "common/value_text.h"
#include "expr/scalar_function.h"

namespace gamay {
namespace {

Status checkHalvesMatch(const TableConfig& offline, const TableConfig& realtime) {
  const auto mismatch = [&](std::string_view key) {
    return makeError(ErrorCode::kUnsupported,
                     "the halves of the hybrid table {0} differ in segmentsConfig.{1}: give both "
                     "the same, or query {0}_OFFLINE or {0}_REALTIME",
                     offline.name, key);
  };
  if (offline.schema_name != realtime.schema_name) return mismatch("schemaName");
  if (!absl::EqualsIgnoreCase(offline.time_column, realtime.time_column)) {
    return mismatch("timeColumnName");
  }
  return {};
}

// The last period may be loaded only in part, so the stream still answers for it.
int64_t beforeLastPeriod(int64_t latest_ms, const TableConfig& offline) {
  const std::chrono::milliseconds period = std::chrono::hours(offline.is_loaded_hourly ? 1 : 24);
  return std::max(latest_ms, INT64_MIN + period.count()) - period.count();
}

Expr call(std::string_view name, Expr left, Expr right) {
  const auto listed_type = [](const Expr& argument) -> Type {
    return argument.type.physical() == Physical::kText ? TypeId::kString : TypeId::kLong;
  };
  const ScalarFunction* function =
      findScalarFunction(name, std::array{listed_type(left), listed_type(right)});
  GAMAY_CHECK(function != nullptr);
  Expr expr{.kind = ExprKind::kCall, .type = function->result_type, .function = function};
  expr.args.push_back(std::move(left));
  expr.args.push_back(std::move(right));
  return expr;
}

}  // namespace

void OfflineTimes::addFiles(const TableDefinition& table,
                            std::span<const SegmentFile* const> files) {
  const std::optional<size_t> position = table.schema.find(table.config.time_column);
  if (!position) return;
  const Field& field = table.schema.fields[*position];
  const ColumnId column = columnIdFor(field.name);
  const bool sorts_by_time = field.format.sortsByTime(field.type);
  for (const SegmentFile* file : files) {
    if (file == nullptr || file->row_count == 0) continue;
    has_rows_ = true;
    const std::optional<ColumnExtremes>& extremes = file->time_extremes;
    if (extremes && extremes->column != column) continue;
    if (!extremes || !sorts_by_time) {
      latest_ms_ = std::max(latest_ms_, file->time_max_ms);
    } else if (latest_value_ < extremes->max) {
      latest_value_ = extremes->max;
    }
  }
}

void OfflineTimes::add(const OfflineTimes& other) {
  has_rows_ |= other.has_rows_;
  if (!other.latest_value_.isNull() && latest_value_ < other.latest_value_) {
    latest_value_ = other.latest_value_;
  }
  latest_ms_ = std::max(latest_ms_, other.latest_ms_);
  if (replaced_segment_.empty()) replaced_segment_ = other.replaced_segment_;
}

std::optional<int64_t> OfflineTimes::latestMs(const TableDefinition& table) const {
  const std::optional<size_t> position = table.schema.find(table.config.time_column);
  if (!position) return std::nullopt;
  return std::max(latest_ms_, table.schema.fields[*position].format.toMillis(latest_value_));
}

std::optional<int64_t> latestTimeMs(const TableState& offline) {
  std::vector<const SegmentFile*> files;
  for (const auto& [name, segment] : offline.segments) {
    const SegmentRecord& record = segment->record;
    if (record.file && !record.is_moved && offline.isVisible(record))
      files.push_back(&*record.file);
  }
  OfflineTimes times;
  times.addFiles(*offline.definition, files);
  return times.latestMs(*offline.definition);
}

TimeBoundary::TimeBoundary(const Field& time_field, int64_t millis)
    : column_{.id = columnIdFor(time_field.name),
              .name = time_field.name,
              .type = time_field.type,
              .default_value = time_field.default_value},
      text_(time_field.format.fromMillis(millis)) {
  const bool is_text = column_.type.physical() == Physical::kText;
  const std::optional<int64_t> number = parseInteger(text_);
  if (time_field.format.sortsByTime(column_.type) && (is_text || number)) {
    limit_ = is_text ? Value::of(TypeId::kString, text_) : Value::of(TypeId::kLong, *number);
  } else {
    limit_ = Value::of(TypeId::kLong, millis);
    format_ = Value::of(TypeId::kString, time_field.format.text());
  }
}

Result<std::optional<TimeBoundary>> TimeBoundary::between(const TableDefinition& offline,
                                                          const OfflineTimes& times,
                                                          const TableDefinition& realtime) {
  GAMAY_RETURN_IF_ERROR(checkHalvesMatch(offline.config, realtime.config));
  GAMAY_ASSIGN_OR_RETURN(const std::optional<int64_t> millis, millisOf(offline, times));
  if (!millis) return std::optional<TimeBoundary>();
  const size_t position = offline.schema.find(offline.config.time_column).value();
  return std::optional(TimeBoundary(offline.schema.fields.at(position), *millis));
}

Result<std::optional<int64_t>> TimeBoundary::millisOf(const TableDefinition& offline,
                                                      const OfflineTimes& times) {
  if (offline.pinned_boundary_ms) return offline.pinned_boundary_ms;
  // The record would move the boundary past rows that the file still being served lacks.
  if (!times.replacedSegment().empty()) {
    return makeError(ErrorCode::kUnavailable, "segment {} of {} is being replaced",
                     times.replacedSegment(), offline.name);
  }
  if (!times.hasRows()) return std::optional<int64_t>();
  const std::optional<int64_t> latest_ms = times.latestMs(offline);
  if (!latest_ms) {
    return makeError(ErrorCode::kUnsupported,
                     "the hybrid table {0} has no time boundary, since no segment of {0}_OFFLINE "
                     "was added with times in {1}: load them again, or query {0}_OFFLINE or "
                     "{0}_REALTIME",
                     offline.config.name, offline.config.time_column);
  }
  return std::optional(beforeLastPeriod(*latest_ms, offline.config));
}

bool TimeBoundary::hasWhole(const SegmentFile& file, Side side) const {
  const std::optional<ColumnExtremes>& times = file.time_extremes;
  if (file.row_count == 0) return true;
  if (!format_.isNull() || !times || times->column != column_.id) return false;
  return side == Side::kUpTo ? !(limit_ < times->max) : limit_ < times->min;
}

void TimeBoundary::restrict(ScanNode& scan, Side side, std::vector<Value>& parameters) const {
  const auto parameter = [&](const Value& value) {
    parameters.push_back(value);
    return Expr{ExprKind::kParameter, value.type(), static_cast<uint32_t>(parameters.size() - 1)};
  };
  const auto found = std::ranges::find_if(scan.columns, [&](const ScanColumn& column) {
    return column.id == column_.id && !column.reads_nulls;
  });
  Expr time{ExprKind::kColumn, column_.type, static_cast<uint32_t>(found - scan.columns.begin())};
  if (found == scan.columns.end()) scan.columns.push_back(column_);
  if (!format_.isNull()) time = call("timetomillis", std::move(time), parameter(format_));

  Expr test = call(side == Side::kUpTo ? "lessthanorequal" : "greaterthan", std::move(time),
                   parameter(limit_));
  if (!scan.filter) {
    scan.filter = std::move(test);
    return;
  }
  // The boundary comes first, so that a row which it hides cannot raise an error.
  Expr both{.kind = ExprKind::kAnd, .type = TypeId::kBoolean};
  both.args.push_back(std::move(test));
  both.args.push_back(*std::move(scan.filter));
  scan.filter = std::move(both);
}

}  // namespace gamay
