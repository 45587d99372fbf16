#include "tasks/merge_settings.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <bit>

#include "common/value_text.h"
#include "expr/divisor.h"
#include "expr/sketches/theta_sketch.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

using Kind = MetricRule::Kind;

constexpr std::string_view kAggregationSuffix = ".aggregationType";
constexpr int64_t kSegmentRowsMax = int64_t{1} << 30;

std::chrono::milliseconds requirePositive(const ConfigNode& node,
                                          std::chrono::milliseconds period) {
  if (period.count() == 0) node.reject("this period cannot be zero");
  return period;
}

Kind readKind(const ConfigNode& node, const Field& metric) {
  static constexpr auto kKinds = std::to_array<std::pair<std::string_view, Kind>>({
      {"sum", Kind::kSum},
      {"min", Kind::kMin},
      {"max", Kind::kMax},
      {"sumPrecision", Kind::kSum},
      {"distinctCountHLL", Kind::kHll},
      {"distinctCountRawHLL", Kind::kHll},
      {"distinctCountHLLPlus", Kind::kHllPlus},
      {"distinctCountRawHLLPlus", Kind::kHllPlus},
      {"distinctCountThetaSketch", Kind::kTheta},
      {"distinctCountRawThetaSketch", Kind::kTheta},
  });
  const Kind kind = node ? node.choice(kKinds) : Kind::kSum;
  const bool unites_sketches = kind >= Kind::kHll;
  if (unites_sketches && metric.type != TypeId::kBytes) {
    node.reject(fmt::format("it unites sketches, but {} is not BYTES", metric.name));
  }
  if (!unites_sketches && metric.type == TypeId::kBytes) {
    node.reject("a BYTES metric needs the kind of its sketches here, such as distinctCountHLL");
  }
  return kind;
}

// A key for all levels has no prefix. A level's own comes first.
std::vector<MetricRule> readMetricRules(const ConfigNode& settings, std::string_view prefix,
                                        const Schema& schema) {
  std::map<size_t, std::string> keys;
  for (const std::string_view start : {std::string_view(), prefix}) {
    for (const std::string& key : settings.names()) {
      std::string_view column = key;
      if (!absl::ConsumePrefix(&column, start) ||
          !absl::ConsumeSuffix(&column, kAggregationSuffix)) {
        continue;
      }
      const std::optional<size_t> position = schema.find(column);
      if (!position && start.empty() && absl::StrContains(column, '.')) continue;  // A level's.
      const ConfigNode node = settings[key];
      if (!position || schema.fields[*position].role != FieldRole::kMetric) {
        node.reject(
            fmt::format("{} is not among the schema's metricFieldSpecs, and only those are "
                        "aggregated",
                        quoteForMessage(column)));
      }
      keys[*position] = key;
    }
  }
  std::vector<MetricRule> rules;
  for (size_t column = 0; column < schema.fields.size(); ++column) {
    const Field& field = schema.fields[column];
    if (field.role != FieldRole::kMetric) continue;
    keys.try_emplace(column, fmt::format("{}{}", field.name, kAggregationSuffix));
    MetricRule& rule = rules.emplace_back(column, readKind(settings[keys[column]], field));
    if (rule.kind != Kind::kTheta) continue;
    const ConfigNode entries = settings[fmt::format(
        "{}aggregationFunctionParameters.{}.nominalEntries", prefix, field.name)];
    rule.theta_entries = std::bit_ceil(static_cast<size_t>(
        entries.integer(16, ThetaSketch::kEntriesMax, ThetaSketch::kEntriesDefault)));
  }
  return rules;
}

}  // namespace

int64_t MergeSettings::bucketOf(std::optional<int64_t> time_ms) const {
  return time_ms ? floorDivide(*time_ms, bucket.count()) : INT64_MIN;
}

int64_t MergeSettings::firstOpenBucket(WallTime now) const {
  return bucketOf((now - buffer).time_since_epoch().count());
}

MergeSettings readMergeSettings(const ConfigNode& settings, std::string_view prefix,
                                const MergePeriods& defaults, const TableConfig& config,
                                const Schema& schema) {
  static constexpr auto kTypes =
      std::to_array<std::pair<std::string_view, MergeType>>({{"concat", MergeType::kConcat},
                                                             {"rollup", MergeType::kRollup},
                                                             {"dedup", MergeType::kDedup}});
  const auto at = [&](std::string_view key) { return settings[fmt::format("{}{}", prefix, key)]; };
  MergeSettings merge;
  for (const ConfigNode& type : {at("collectorType"), at("mergeType")}) {
    if (type) merge.type = type.choice(kTypes);
  }
  const ConfigNode bucket = at("bucketTimePeriod");
  merge.bucket = requirePositive(bucket, readPeriod(bucket, defaults.bucket));
  merge.buffer = readPeriod(at("bufferTimePeriod"), defaults.buffer);
  if (const ConfigNode rounding = at("roundBucketTimePeriod"); rounding.isSet()) {
    if (config.time_column.empty()) rounding.reject("the table has no timeColumnName to round");
    merge.rounding = requirePositive(rounding, readPeriod(rounding));
  }
  merge.segment_rows_max =
      at("maxNumRecordsPerSegment").integer(1, kSegmentRowsMax, merge.segment_rows_max);
  merge.subtask_rows_max = at("maxNumRecordsPerTask").integer(1, INT64_MAX, merge.subtask_rows_max);
  at("maxNumParallelBuckets")
      .ignore("all buckets that are due are planned, up to tableMaxNumTasks");
  if (const ConfigNode node = at("timeColumnTransformFunction"); node.isSet()) {
    node.refuse("it is not supported; use roundBucketTimePeriod");
  }
  if (const ConfigNode node = at("eraseDimensionValues"); node.isSet()) {
    node.refuse("erasing dimensions is not supported; remove this key");
  }

  if (merge.type == MergeType::kRollup) merge.metrics = readMetricRules(settings, prefix, schema);
  return merge;
}

void ignoreUnusedAggregations(const ConfigNode& settings) {
  for (const std::string& key : settings.names()) {
    if (key.ends_with(kAggregationSuffix) && !settings.wasAskedFor(key)) {
      settings[key].ignore("it applies only where mergeType is rollup");
    }
  }
}

}  // namespace gamay
