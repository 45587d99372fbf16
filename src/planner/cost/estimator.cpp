#include "planner/cost/estimator.h"

#include <algorithm>

#include "common/hash.h"
#include "planner/cost/cost_model.h"
#include "planner/cost/join_estimate.h"
#include "planner/cost/observed_rows.h"
#include "planner/cost/selectivity.h"
#include "planner/cost/table_statistics.h"
#include "planner/logical/variables.h"
#include "planner/virtual_columns.h"

namespace gamay {
namespace {

constexpr double kUnknownTableRows = 100'000;
constexpr double kElementsPerArray = 4;

// Variables are unique in a query, so any that an operation defines can name it as a source.
uint64_t sourceNamedBy(const logical::Variable& variable) { return uint64_t{variable.id} + 1; }

ValueEstimate guess(double rows, uint64_t source) {
  return {.distinct = rows,
          .domain = rows,
          .source = source,
          .source_rows = rows,
          .source_rows_left = rows};
}

// Of a variable that takes each of these values in equally many rows.
ValueEstimate mixtureOf(std::span<const ValueEstimate> parts, double rows, uint64_t source) {
  ValueEstimate mixed = guess(rows, source);
  mixed.distinct = mixed.domain = 0;
  double constant_count = 0;
  for (const ValueEstimate& part : parts) {
    // Constants are taken to differ, and columns to share their values.
    if (part.source == 0) ++constant_count;
    mixed.distinct = std::max({mixed.distinct, part.distinct, constant_count});
    mixed.domain = std::max({mixed.domain, part.domain, constant_count});
    mixed.null_share += part.null_share / static_cast<double>(parts.size());
  }
  mixed.is_guess = std::ranges::any_of(parts, &ValueEstimate::is_guess);
  return parts.empty() ? guess(rows, source) : mixed;
}

}  // namespace

// Has a method for each kind of operation.
class Estimator::Step {
 public:
  Step(Estimator& estimator, const logical::Relation& relation, std::vector<Estimate> inputs)
      : estimator_(estimator), relation_(relation), inputs_(std::move(inputs)) {}

  Estimate operator()(const logical::SingleRow& /*row*/) { return {}; }

  Estimate operator()(const logical::Scan& scan) {
    const auto [entry, is_new] = estimator_.statistics_.try_emplace(scan.table->name);
    if (is_new) entry->second = estimator_.catalog_.statisticsOf(scan.table->name);
    const TableStatistics* table = entry->second.get();

    Estimate result;
    result.setRows(table != nullptr ? static_cast<double>(table->row_count) : kUnknownTableRows);
    result.work = result.rows * cost::kReadRow;
    result.variables.reserve(scan.columns.size());
    for (const logical::Scan::Column& column : scan.columns) {
      ValueEstimate values = guess(result.rows, sourceNamedBy(scan.columns.front().variable));
      values.is_scanned = true;
      const ColumnId id = columnAt(*scan.table, column.position).id;
      if (const auto* known = table != nullptr ? table->find(id, column.variable.type) : nullptr) {
        describe(*known, table->like ? *table->like : *table, column.reads_nulls, values);
      }
      result.variables.emplace_back(column.variable.id, values);
    }
    return result;
  }

  Estimate operator()(const logical::SharedRows& rows) {
    if (!estimator_.shared_.contains(rows.index)) {
      estimator_.noteShared(rows.index, estimator_.walk(estimator_.query_.shared[rows.index]));
    }
    const Estimate& shared = estimator_.shared_[rows.index];
    Estimate result{.rows = shared.rows, .work = shared.rows * cost::kReadRow};
    for (const logical::SharedRows::Column& column : rows.columns) {
      const ValueEstimate* known = shared.find(column.source.id);
      ValueEstimate values = known != nullptr ? *known : guess(shared.rows, 0);
      // Two readers are as independent as two scans of a table.
      values.source = mixBits(values.source) + sourceNamedBy(rows.columns.front().variable);
      values.is_scanned = false;
      result.variables.emplace_back(column.variable.id, values);
    }
    return result;
  }

  Estimate operator()(const logical::Filter& filter) {
    applyConditions(input(), filter.conditions, estimator_.sampler());
    if (relation_.inputs[0].as<logical::Scan>() != nullptr) {
      input().work = input().rows * cost::kReadRow;
    }
    return std::move(input());
  }

  Estimate operator()(const logical::Compute& compute) {
    for (const logical::Definition& definition : compute.definitions) {
      input().variables.emplace_back(definition.variable.id, valuesOf(definition.value));
    }
    return std::move(input());
  }

  Estimate operator()(const logical::Expand& expand) {
    const double rows = input().rows * static_cast<double>(expand.lists.size());
    for (size_t i = 0; i < expand.variables.size(); ++i) {
      std::vector<ValueEstimate> parts;
      parts.reserve(expand.lists.size());
      for (const std::vector<Expr>& list : expand.lists) parts.push_back(valuesOf(list[i]));
      input().variables.emplace_back(expand.variables[i].id,
                                     mixtureOf(parts, rows, sourceNamedBy(expand.variables[0])));
    }
    return withRows(rows, cost::kYieldRow);
  }

  Estimate operator()(const logical::Unnest& unnest) {
    const double rows = input().rows * kElementsPerArray;
    for (size_t i = 0; i < unnest.variables.size(); ++i) {
      ValueEstimate values = guess(rows, sourceNamedBy(unnest.variables[0]));
      if (i < unnest.arrays.size())
        values = mixtureOf({{valuesOf(unnest.arrays[i])}}, rows, values.source);
      input().variables.emplace_back(unnest.variables[i].id, values);
    }
    return withRows(rows, cost::kYieldRow);
  }

  Estimate operator()(const logical::Aggregate& aggregate) { return groupsOf(aggregate.keys); }
  Estimate operator()(const logical::AggregateHalf& half) { return groupsOf(half.keys); }

  Estimate operator()(const logical::Join& join) {
    return estimateJoin(join, std::move(inputs_[0]), std::move(inputs_[1]), estimator_);
  }

  Estimate operator()(const logical::Union& all) {
    Estimate result{.rows = 0};
    for (const Estimate& input : inputs_) {
      result.rows += input.rows;
      result.work += input.work;
    }
    result.setRows(result.rows);
    for (size_t i = 0; i < all.variables.size(); ++i) {
      std::vector<ValueEstimate> parts;
      parts.reserve(inputs_.size());
      for (size_t input = 0; input < inputs_.size(); ++input) {
        parts.push_back(estimator_.valuesOf(inputs_[input], all.sources[input][i].read()));
      }
      ValueEstimate values = mixtureOf(parts, result.rows, sourceNamedBy(all.variables[0]));
      values.is_scanned = std::ranges::all_of(parts, &ValueEstimate::is_scanned);
      result.variables.emplace_back(all.variables[i].id, values);
    }
    return result;
  }

  Estimate operator()(const logical::Window& window) {
    hideScans();
    for (const logical::Window::Call& call : window.calls) {
      input().variables.emplace_back(call.variable.id,
                                     guess(input().rows, sourceNamedBy(window.calls[0].variable)));
    }
    return withRows(input().rows, cost::kSortRow);
  }

  Estimate operator()(const logical::Sort& sort) {
    if (sort.limit) keepAtMost(static_cast<double>(*sort.limit));
    return withRows(input().rows, cost::kSortRow);
  }

  Estimate operator()(const logical::Limit& limit) {
    const double rest = std::max(0.0, input().rows - static_cast<double>(limit.offset));
    keepAtMost(limit.count ? std::min(rest, static_cast<double>(*limit.count)) : rest);
    return std::move(input());
  }

  Estimate operator()(const logical::Gapfill& gapfill) {
    const GapfillNode& fill = gapfill.fill;
    std::vector<Expr> series;
    series.reserve(fill.series_columns.size());
    for (const uint32_t column : fill.series_columns) {
      series.push_back(gapfill.columns[column].read());
    }
    const double buckets = (static_cast<double>(fill.end_ms) - static_cast<double>(fill.start_ms)) /
                           static_cast<double>(fill.bucket_ms);
    Estimate result{.work = input().work};
    result.setRows(buckets * estimator_.distinctCount(input(), series));
    for (const logical::Variable& variable : gapfill.variables) {
      result.variables.emplace_back(variable.id,
                                    guess(result.rows, sourceNamedBy(gapfill.variables[0])));
    }
    return result;
  }

 private:
  Estimate& input() { return inputs_.front(); }
  ValueEstimate valuesOf(const Expr& expr) { return estimator_.valuesOf(input(), expr); }

  Estimate groupsOf(std::span<const logical::Definition> definitions) {
    std::vector<ValueEstimate> keys;
    keys.reserve(definitions.size());
    for (const logical::Definition& key : definitions) keys.push_back(valuesOf(key.value));
    Estimate result{.rows = std::min(jointDistinct(keys), input().rows)};
    result.work = input().work + cost::ofGrouping(input().rows, result.rows);
    const std::vector<logical::Variable> yielded = logical::yieldedBy(relation_);
    if (yielded.empty()) return result;

    ValueEstimate group = guess(result.rows, sourceNamedBy(yielded[0]));
    group.source_rows = std::max(result.rows, jointDomain(keys));
    for (ValueEstimate& key : keys) {
      key.source = group.source;
      key.source_rows = group.source_rows;
      key.source_rows_left = result.rows;
      key.sample = nullptr;
    }
    for (size_t i = 0; i < yielded.size(); ++i) {
      result.variables.emplace_back(yielded[i].id, i < keys.size() ? keys[i] : group);
    }
    result.setRows(result.rows);
    return result;
  }

  void describe(const ColumnStatistics& column, const TableStatistics& table, bool reads_nulls,
                ValueEstimate& values) const {
    values.is_guess = false;
    values.distinct = values.domain = column.distinct_count;
    const double rows = std::max(1.0, static_cast<double>(table.row_count));
    if (rows > values.source_rows) values.distinct = std::min(values.distinct, values.source_rows);
    if (reads_nulls) values.null_share = static_cast<double>(column.null_count) / rows;
    if (!column.histogram.empty()) values.histogram = &column.histogram;
    if (column.sample.size() == 0) return;
    values.sample = reads_nulls ? &column.sample : estimator_.sampler().withoutNulls(column.sample);
  }

  Estimate withRows(double rows, double cost_per_row) {
    input().setRows(rows);
    input().work += input().rows * cost_per_row;
    return std::move(input());
  }

  // For an operation that would give other rows if a key filter took some of its input.
  void hideScans() {
    for (auto& [id, values] : input().variables) values.is_scanned = false;
  }

  void keepAtMost(double rows) {
    hideScans();
    input().thin(rows / input().rows);
  }

  Estimator& estimator_;
  const logical::Relation& relation_;
  std::vector<Estimate> inputs_;
};

Estimator::Estimator(const logical::Query& query, const ExprBuilder& builder,
                     const Catalog& catalog)
    : query_(query), catalog_(catalog), builder_(builder) {}

Estimator::~Estimator() = default;

Estimate Estimator::estimate(const logical::Relation& relation) {
  shared_.clear();
  return walk(relation);
}

Estimate Estimator::walk(const logical::Relation& relation) {
  std::vector<Estimate> inputs;
  inputs.reserve(relation.inputs.size());
  for (const logical::Relation& input : relation.inputs) inputs.push_back(walk(input));
  return derive(relation, std::move(inputs));
}

Estimate Estimator::derive(const logical::Relation& relation, std::vector<Estimate> inputs) {
  Estimate estimate = std::visit(Step(*this, relation, std::move(inputs)), relation.operation);
  correct(estimate, relation.observation_key);
  return estimate;
}

std::optional<double> Estimator::observed(uint64_t key) const {
  const ObservedRows* observations = key != 0 ? catalog_.observedRows() : nullptr;
  return observations != nullptr ? observations->find(key) : std::nullopt;
}

void Estimator::correct(Estimate& estimate, uint64_t key) const {
  const std::optional<double> rows = observed(key);
  if (rows && *rows < estimate.rows) estimate.thin(*rows / estimate.rows);
  if (rows) estimate.setRows(*rows);
}

void Estimator::noteShared(uint32_t index, Estimate estimate) {
  shared_[index] = std::move(estimate);
}

double Estimator::distinctCount(const Estimate& input, std::span<const Expr> keys) {
  std::vector<ValueEstimate> values;
  values.reserve(keys.size());
  for (const Expr& key : keys) values.push_back(valuesOf(input, key));
  return std::min(jointDistinct(values), input.rows);
}

double Estimator::selectivity(const Estimate& input, std::span<const Expr> conditions) {
  return estimateShare(input, conditions, sampler());
}

ValueEstimate Estimator::valuesOf(const Estimate& input, const Expr& expr) {
  return estimateValues(input, expr, sampler());
}

Sampler& Estimator::sampler() {
  if (!sampler_) sampler_ = std::make_unique<Sampler>(builder_);
  return *sampler_;
}

namespace {

Estimate annotate(logical::Relation& relation, Estimator& estimator) {
  std::vector<Estimate> inputs;
  inputs.reserve(relation.inputs.size());
  for (logical::Relation& input : relation.inputs) inputs.push_back(annotate(input, estimator));
  Estimate estimate = estimator.derive(relation, std::move(inputs));
  relation.estimated_rows = estimate.rows;
  return estimate;
}

}  // namespace

void estimateRows(logical::Query& query, Estimator& estimator) {
  for (uint32_t index = 0; index < query.shared.size(); ++index) {
    estimator.noteShared(index, annotate(query.shared[index], estimator));
  }
  annotate(query.root, estimator);
}

}  // namespace gamay
