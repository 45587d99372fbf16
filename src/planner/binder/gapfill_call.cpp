#include "planner/binder/gapfill_call.h"

#include <absl/strings/match.h>

#include "common/value_text.h"
#include "expr/date_time_format.h"
#include "expr/time/calendar.h"

namespace gamay {
namespace {

constexpr size_t kFixedArguments = 5;
// About 100,000 years, so that no sum of times and buckets overflows.
constexpr int64_t kMillisMax = int64_t{3'000'000'000'000'000};

sql::Node copyOf(const sql::Node& node) {
  sql::Node copy{.kind = node.kind,
                 .position = node.position,
                 .text = node.text,
                 .qualifier = node.qualifier,
                 .distinct = node.distinct,
                 .ignores_nulls = node.ignores_nulls,
                 .over = node.over,
                 .query = node.query,
                 .height = node.height};
  for (const sql::Node& argument : node.args) copy.args.push_back(copyOf(argument));
  if (node.filter) copy.filter = std::make_unique<sql::Node>(copyOf(*node.filter));
  return copy;
}

bool isCallOf(const sql::Node& node, std::string_view name) {
  return node.kind == sql::NodeKind::kCall && canonicalFunctionName(node.text) == name;
}

struct GapfillBinder {
  ExprBuilder& builder;
  std::span<const Type> types;
  const std::function<size_t(const sql::Node&)>& find_item;
  GapfillNode& node;

  const std::string& literal(const sql::Node& argument, std::string_view what) const {
    builder.moveTo(argument.position);
    if (argument.kind != sql::NodeKind::kString && argument.kind != sql::NodeKind::kNumber) {
      builder.reject("GAPFILL's {} must be a literal", what);
    }
    return argument.text;
  }

  int64_t instant(const sql::Node& argument, const DateTimeFormat& format,
                  std::string_view what) const {
    const std::optional<int64_t> millis =
        format.toMillis(std::string_view(literal(argument, what)));
    if (!millis || *millis < -kMillisMax || *millis > kMillisMax) {
      builder.reject("GAPFILL's {} {} is not a time in the format {}", what,
                     quoteForMessage(argument.text), format.text());
    }
    return *millis;
  }

  int64_t width(const sql::Node& argument) const {
    const Result<TimeStep> step = parseGranularity(literal(argument, "bucket"));
    if (!step.ok()) builder.reject("{}", step.status().message());
    const int64_t unit_ms = std::chrono::floor<std::chrono::milliseconds>(step->unit).count();
    if (unit_ms == 0 || step->count < 1 || step->count > kMillisMax / unit_ms) {
      builder.reject(
          "GAPFILL's bucket {} must be in milliseconds or a larger unit, and at most "
          "90,000 years",
          quoteForMessage(argument.text));
    }
    return step->count * unit_ms;
  }

  uint32_t column(const sql::Node& name) const {
    const size_t position = find_item(name);
    builder.moveTo(name.position);
    if (position == types.size() || position == node.time_column) {
      builder.reject("FILL and TIMESERIESON take select items other than the time, by name");
    }
    return static_cast<uint32_t>(position);
  }

  void bindTimes(std::span<const sql::Node> args) const {
    const Result<DateTimeFormat> written = DateTimeFormat::parse(literal(args[1], "format"));
    if (!written.ok()) builder.reject("{}", written.status().message());
    node.span_ms = node.bucket_ms = width(args[4]);
    // Whole days follow the zone's calendar, in which some have 23 or 25 hours.
    const bool counts_days = node.bucket_ms % kMillisPerDay == 0;
    const DateTimeFormat format = counts_days ? written->withoutZone() : *written;
    node.time_format = format.text();
    node.start_ms = instant(args[2], format, "start");
    node.end_ms = instant(args[3], format, "end");
    if (node.end_ms < node.start_ms) builder.reject("GAPFILL's end is before its start");
  }

  void bindFill(const sql::Node& fill) const {
    if (fill.args.size() != 2) builder.reject("FILL takes a column and a way to fill it");
    const uint32_t filled = column(fill.args[0]);
    const std::string& way = literal(fill.args[1], "way to fill");
    if (absl::EqualsIgnoreCase(way, "FILL_PREVIOUS_VALUE")) {
      node.carried_columns.push_back(filled);
    } else if (!absl::EqualsIgnoreCase(way, "FILL_DEFAULT_VALUE")) {
      builder.reject("FILL takes 'FILL_PREVIOUS_VALUE' or 'FILL_DEFAULT_VALUE', not {}",
                     quoteForMessage(way));
    }
  }

  void bindOptional(const sql::Node& argument, bool is_first) const {
    builder.moveTo(argument.position);
    if (isCallOf(argument, "fill")) {
      bindFill(argument);
    } else if (isCallOf(argument, "timeserieson")) {
      for (const sql::Node& name : argument.args) {
        node.series_columns.push_back(column(name));
        if (types[node.series_columns.back()].is_array) {
          builder.reject("TIMESERIESON cannot take a multi-value column");
        }
      }
    } else if (is_first && argument.kind == sql::NodeKind::kString) {
      node.span_ms = width(argument);
      if (node.span_ms % node.bucket_ms != 0) {
        builder.reject("GAPFILL's second bucket must be a multiple of its first");
      }
    } else {
      builder.reject("GAPFILL expects FILL(...) or TIMESERIESON(...) here");
    }
  }
};

}  // namespace

sql::SelectItem timeItemOf(const sql::SelectItem& gapfill) {
  const sql::Node& call = gapfill.expression;
  if (call.args.size() <= kFixedArguments || call.distinct || call.filter) {
    sql::failAt(
        call.position, ErrorCode::kSqlValidation,
        "GAPFILL takes a time, its format, a start, an end, a bucket and TIMESERIESON(...)");
  }
  return {.expression = copyOf(call.args[0]), .alias = gapfill.alias, .source = gapfill.source};
}

GapfillNode bindGapfill(ExprBuilder& builder, const sql::Node& call, uint32_t time_column,
                        std::span<const Type> types,
                        const std::function<size_t(const sql::Node&)>& find_item) {
  GapfillNode node{.time_column = time_column};
  const GapfillBinder binder{builder, types, find_item, node};
  binder.bindTimes(call.args);
  for (size_t i = kFixedArguments; i < call.args.size(); ++i) {
    binder.bindOptional(call.args[i], i == kFixedArguments);
  }
  builder.moveTo(call.position);
  if (node.series_columns.empty()) builder.reject("GAPFILL needs TIMESERIESON(column, ...)");
  const Type time = types[time_column];
  if (time != TypeId::kString && time != TypeId::kLong && time != TypeId::kInt &&
      time != TypeId::kTimestamp) {
    builder.reject("GAPFILL's time must be a STRING, INT, LONG or TIMESTAMP, not {}", time.name());
  }
  return node;
}

}  // namespace gamay
