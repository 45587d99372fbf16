#include "ingest/aggregation_plan.h"

#include <algorithm>

#include "common/value_text.h"
#include "expr/type_families.h"
#include "planner/row_expression.h"
#include "table/ingestion_config.h"

namespace gamay {
namespace {

using Fold = Aggregation::Fold;

class CallReader {
 public:
  CallReader(const TransformConfig& config, const Field& metric)
      : config_(config), metric_(metric) {
    Result<FieldCall> call = catchFailure([&] { return parseFieldCall(config.function); });
    if (!call.ok()) reject(call.status().message());
    call_ = *std::move(call);
  }

  Aggregation read(size_t column) const {
    Aggregation aggregation{column, TransformConfig{metric_.name, input(), config_.key}};
    const std::string& name = call_.function;
    size_t settings_max = 0;
    if (name == "distinctcounthll") {
      settings_max = 1;
      const int precision = setting(0, HyperLogLog::kPrecisionMin, HyperLogLog::kPrecisionMax, 8);
      aggregation.sketch = {{HyperLogLog::Variant::kClassic, precision}, HashKind::kHyperLogLog};
    } else if (name == "distinctcounthllplus") {
      settings_max = 2;
      aggregation.sketch = {{HyperLogLog::Variant::kPlus,
                             setting(0, 4, HyperLogLog::kPrecisionMax, 14), setting(1, 0, 32, 0)},
                            HashKind::kHyperLogLogPlus};
    } else if (name == "sumprecision") {
      settings_max = 2;  // They only size Pinot's storage.
      requireType(metric_.type == TypeId::kBigDecimal, "BIG_DECIMAL");
    } else if (name == "min" || name == "max") {
      aggregation.fold = name == "min" ? Fold::kMin : Fold::kMax;
    } else if (name != "sum" && name != "count") {
      fail(ErrorCode::kUnsupported,
           "{}: {} is not supported; use SUM, MIN, MAX, COUNT, SUM_PRECISION, DISTINCTCOUNTHLL or "
           "DISTINCTCOUNTHLLPLUS",
           config_.key, quoteForMessage(config_.function));
    }
    if (call_.settings.size() > settings_max) reject("it has too many arguments");
    if (aggregation.sketch) {
      requireType(metric_.type == TypeId::kBytes, "BYTES");
    } else {
      requireType(isNumber(metric_.type), "a single number");
    }
    return aggregation;
  }

 private:
  std::string input() const {
    if (call_.function != "count") {
      if (!call_.field) reject("its first argument must be a field");
      return quoteIdentifier(*call_.field);
    }
    if (!call_.field) return "1";
    return fmt::format("CASE WHEN {} IS NULL THEN 0 ELSE 1 END", quoteIdentifier(*call_.field));
  }

  int setting(size_t position, int min, int max, int fallback) const {
    if (position >= call_.settings.size()) return fallback;
    const int64_t value = call_.settings[position];
    if (value < min || value > max) {
      reject(fmt::format("argument {} must be from {} to {}", position + 2, min, max));
    }
    return static_cast<int>(value);
  }

  void requireType(bool fits, std::string_view wanted) const {
    if (fits) return;
    reject(fmt::format("the column {} is {}, and must be {}", quoteForMessage(metric_.name),
                       metric_.type.name(), wanted));
  }

  [[noreturn]] void reject(std::string_view problem) const {
    fail(ErrorCode::kInvalidArgument, "{}: {}", config_.key, problem);
  }

  const TransformConfig& config_;
  const Field& metric_;
  FieldCall call_;
};

}  // namespace

std::vector<Aggregation> planAggregations(const Schema& schema, const IngestionConfig& config) {
  std::vector<Aggregation> aggregations;
  const auto is_planned = [&](size_t column) {
    return std::ranges::count(aggregations, column, &Aggregation::column) > 0;
  };
  for (const TransformConfig& each : config.aggregations) {
    const std::optional<size_t> column = schema.find(each.column);
    if (!column || schema.fields[*column].role != FieldRole::kMetric) {
      fail(ErrorCode::kInvalidArgument, "{}: the schema {} has no metric {}; add it there first",
           each.key, schema.name, quoteForMessage(each.column));
    }
    if (is_planned(*column)) {
      fail(ErrorCode::kInvalidArgument, "{}: {} has two aggregations; keep one", each.key,
           quoteForMessage(each.column));
    }
    aggregations.push_back(CallReader(each, schema.fields[*column]).read(*column));
  }
  for (size_t column = 0; config.aggregates && column < schema.fields.size(); ++column) {
    const Field& field = schema.fields[column];
    if (field.role != FieldRole::kMetric || is_planned(column)) continue;
    if (!isNumber(field.type)) {
      fail(ErrorCode::kInvalidArgument,
           "the {} metric {} cannot be summed; give it an entry in aggregationConfigs",
           field.type.name(), quoteForMessage(field.name));
    }
    aggregations.push_back({column});
  }
  return aggregations;
}

void checkInputType(const Aggregation& aggregation, Type type) {
  if (!aggregation.sketch || !aggregation.input) return;
  if (type.is_array || type == TypeId::kBytes || isDecimal(type)) {
    fail(ErrorCode::kUnsupported,
         "{}: counting {} values is not supported; count a text or a number",
         aggregation.input->key, type.name());
  }
}

}  // namespace gamay
