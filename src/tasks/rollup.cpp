#include "tasks/rollup.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "common/checksum.h"
#include "common/hash.h"
#include "expr/aggregates/sketches.h"
#include "expr/evaluator.h"
#include "expr/sketches/hyper_log_log.h"
#include "expr/sketches/theta_sketch.h"

namespace gamay {
namespace {

using Kind = MetricRule::Kind;

template <typename Sketch>
AggregateForm unionOf(Sketch empty, HashKind hash) {
  const auto write = [](Sketch& sketch, Vector& results) {
    if (sketch.estimate() == 0) {
      results.pushNull();
    } else {
      results.push(sketch.serialize());
    }
  };
  return sketching(TypeId::kBytes, "",
                   SketchRecipe<Sketch>{std::move(empty), hash, TypeId::kBytes, write});
}

AggregateForm formOf(const MetricRule& rule, Type type) {
  const auto named = [&](std::string_view function) {
    return resolveAggregate(
        {.function = findAggregateFunction(function), .arguments = {{ExprKind::kColumn, type}}});
  };
  // An empty HyperLogLog takes the precision of the first that it is united with.
  constexpr int kAnyPrecision = 8;
  switch (rule.kind) {
    case Kind::kSum:
      return named("sum");
    case Kind::kMin:
      return named("min");
    case Kind::kMax:
      return named("max");
    case Kind::kHll:
      return unionOf(HyperLogLog(HyperLogLog::Variant::kClassic, kAnyPrecision),
                     HashKind::kHyperLogLog);
    case Kind::kHllPlus:
      return unionOf(HyperLogLog(HyperLogLog::Variant::kPlus, kAnyPrecision),
                     HashKind::kHyperLogLogPlus);
    case Kind::kTheta:
      break;
  }
  return unionOf(ThetaSketch(rule.theta_entries), HashKind::kTheta);
}

// Where it does not, skipping nulls gives the same value, and keeps a null that is alone.
bool defaultChangesResult(const MetricRule& rule, const Field& field) {
  if (rule.kind == Kind::kSum) return parseDouble(formatValue(field.default_value)) != 0.0;
  return rule.kind == Kind::kMin || rule.kind == Kind::kMax;
}

std::vector<size_t> keyColumnsOf(const Schema& schema, std::span<const MetricRule> rules) {
  std::vector<size_t> columns;
  for (size_t column = 0; column < schema.fields.size(); ++column) {
    if (std::ranges::count(rules, column, &MetricRule::column) == 0) columns.push_back(column);
  }
  return columns;
}

std::vector<Type> typesOf(const Schema& schema, std::span<const size_t> columns) {
  std::vector<Type> types;
  for (const size_t column : columns) types.push_back(schema.fields[column].type);
  return types;
}

std::vector<Type> keyTypesOf(const Schema& schema, std::span<const size_t> columns) {
  std::vector<Type> types = typesOf(schema, columns);
  std::ranges::replace_if(types, &Type::is_array, Type(TypeId::kBytes));
  return types;
}

// Two arrays get the same bytes only if they have the same elements in the same order.
void encodeArrays(const Vector& arrays, size_t rows, Vector& out) {
  out.clear();
  std::string bytes;
  const auto put = [&](auto number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  withPhysicalType(arrays.type().physical(), [&]<typename T>() {
    for (size_t row = 0; row < rows; ++row) {
      bytes.clear();
      for (uint32_t i = arrays.offsets()[row]; i < arrays.offsets()[row + 1]; ++i) {
        const T element = arrays.elements().at<T>(i);
        if constexpr (std::is_same_v<T, std::string_view>) {
          put(static_cast<uint32_t>(element.size()));
          bytes += element;
        } else {
          put(element);
        }
      }
      out.push(bytes);
      if (arrays.isNull(row)) out.markLastNull();
    }
  });
}

std::vector<uint32_t> rowsInShare(std::span<const Vector* const> keys, size_t rows,
                                  KeyShare share) {
  std::vector<uint64_t> hashes(rows);
  for (const Vector* key : keys) {
    withPhysicalType(key->type().physical(), [&]<typename T>() {
      for (size_t row = 0; row < rows; ++row) {
        const T value = key->isNull(row) ? T() : key->at<T>(row);
        if constexpr (std::is_same_v<T, std::string_view>) {
          hashes[row] = mixBits(hashes[row] + checksumOf(value));
        } else {
          hashes[row] = mixBits(hashes[row] + std::bit_cast<uint64_t>(value));
        }
      }
    });
  }
  std::vector<uint32_t> kept;
  for (uint32_t row = 0; row < rows; ++row) {
    if (hashes[row] >= share.first && hashes[row] <= share.last) kept.push_back(row);
  }
  return kept;
}

// As a segment holds them: with the default value in the place of a null.
Vector toStored(const Vector& values, size_t rows, const Field& field) {
  Vector stored(field.type);
  withPhysicalType(field.type.physical(), [&]<typename T>() {
    for (size_t row = 0; row < rows; ++row) {
      const T value = values.isNull(row) ? field.default_value.as<T>() : values.at<T>(row);
      if constexpr (std::is_same_v<T, double>) {
        if (std::isnan(value)) fail(ErrorCode::kInvalidArgument, "it adds opposite infinities");
      }
      stored.push(value);
      if (values.isNull(row)) stored.markLastNull();
    }
  });
  return stored;
}

}  // namespace

std::vector<KeyShare> KeyShare::divide(uint64_t count) const {
  const uint64_t span = (last - first) / count;
  std::vector<KeyShare> parts;
  for (uint64_t begin = first;; begin += span + 1) {
    parts.push_back({begin, begin + std::min(span, last - begin)});
    if (parts.back().last == last) return parts;
  }
}

Rollup::Rollup(const Schema& schema, std::span<const MetricRule> rules,
               const std::vector<bool>& hides_nulls, KeyShare share)
    : schema_(schema),
      share_(share),
      key_columns_(keyColumnsOf(schema, rules)),
      groups_(keyTypesOf(schema, key_columns_)),
      first_rows_(typesOf(schema, key_columns_)),
      selected_(schema.fields.size()) {
  for (const MetricRule& rule : rules) {
    const Field& field = schema.fields[rule.column];
    const AggregateForm form = formOf(rule, field.type);
    const Type result = form.result_types.front();
    metrics_.push_back({rule.column, hides_nulls[rule.column] && defaultChangesResult(rule, field),
                        result, form.make_accumulator(result)});
  }
  for (size_t i = 0; i < key_columns_.size(); ++i) encoded_keys_.emplace_back(TypeId::kBytes);
}

Rollup::~Rollup() = default;

std::vector<const Vector*> Rollup::keysOf(const BatchView& batch) {
  std::vector<const Vector*> keys;
  for (size_t i = 0; i < key_columns_.size(); ++i) {
    const Vector* values = batch.columns[key_columns_[i]];
    if (values->type().is_array) encodeArrays(*values, batch.rows.size, encoded_keys_[i]);
    keys.push_back(values->type().is_array ? &encoded_keys_[i] : values);
  }
  return keys;
}

void Rollup::add(const BatchView& batch) {
  if (share_.isAll()) {
    addRows(batch);
    return;
  }
  const std::vector<uint32_t> kept = rowsInShare(keysOf(batch), batch.rows.size, share_);
  if (kept.empty()) return;
  BatchView own{.rows = Selection::first(kept.size())};
  for (size_t column = 0; column < selected_.size(); ++column) {
    selected_[column].gather(*batch.columns[column], Selection::of(kept));
    own.columns.push_back(&selected_[column]);
  }
  addRows(own);
}

void Rollup::addRows(const BatchView& batch) {
  const size_t rows = batch.rows.size;
  row_groups_.resize(rows);
  groups_.findOrAdd(keysOf(batch), rows, row_groups_.data());
  BatchView new_keys{.rows = Selection::of(groups_.rowsOfNewGroups())};
  for (const size_t column : key_columns_) new_keys.columns.push_back(batch.columns[column]);
  first_rows_.append(new_keys);

  Vector defaulted;
  for (Metric& metric : metrics_) {
    const Vector* values = batch.columns[metric.column];
    if (metric.takes_defaults && values->nulls() != nullptr) {
      defaulted.gather(*values, batch.rows);
      defaulted.dropNulls();
      values = &defaulted;
    }
    metric.accumulator->grow(groups_.size());
    metric.accumulator->add({&values, 1}, row_groups_.data(), rows);
  }
}

size_t Rollup::memoryBytes() const {
  size_t bytes = groups_.memoryBytes() + first_rows_.memoryBytes();
  for (const Metric& metric : metrics_) bytes += metric.accumulator->memoryBytes();
  return bytes;
}

Vector Rollup::resultsOf(const Metric& metric, Selection groups) const {
  const Field& field = schema_.fields[metric.column];
  Result<Vector> stored = catchFailure([&] {
    Vector results(metric.result_type);
    metric.accumulator->writeResults(groups, results);
    if (metric.result_type == field.type) return toStored(results, groups.size, field);
    const Expr cast{.kind = ExprKind::kCast,
                    .type = field.type,
                    .args = {{ExprKind::kColumn, metric.result_type}}};
    return toStored(makeEvaluator(cast, {})->evaluate({{&results}, Selection::first(groups.size)}),
                    groups.size, field);
  });
  if (stored.status().code() == ErrorCode::kSqlRuntime ||
      stored.status().code() == ErrorCode::kInvalidArgument) {
    fail(ErrorCode::kInvalidArgument,
         "the roll-up of {} overflows {}, so nothing was changed: round times less, or use concat",
         field.name, field.type.name());
  }
  return valueOrFail(std::move(stored));
}

void Rollup::finish(const std::function<void(const BatchView&)>& take) {
  std::vector<uint32_t> groups;
  for (size_t first = 0; first < groups_.size(); first += kBatchRows) {
    groups.resize(std::min(kBatchRows, groups_.size() - first));
    std::iota(groups.begin(), groups.end(), first);
    for (size_t i = 0; i < key_columns_.size(); ++i) {
      selected_[key_columns_[i]].gather(first_rows_.columns[i], Selection::of(groups));
    }
    for (const Metric& metric : metrics_) {
      selected_[metric.column] = resultsOf(metric, Selection::of(groups));
    }
    BatchView rows{.rows = Selection::first(groups.size())};
    for (const Vector& column : selected_) rows.columns.push_back(&column);
    take(rows);
  }
}

}  // namespace gamay
