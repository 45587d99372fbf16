#include "planner/cost/sampler.h"

#include <algorithm>
#include <array>

#include "common/status.h"
#include "expr/evaluator.h"
#include "expr/expr_columns.h"
#include "planner/logical/conditions.h"

namespace gamay {
namespace {

constexpr size_t kExpressionsMax = 256;
constexpr size_t kOperationsMax = 64;

// Planning has no memory budget and no deadline, so of the functions that take or give a text, it
// computes only these, whose work is bounded by the text's length.
bool isPlainTextFunction(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"like",   "ilike",     "regexplike", "startswith", "endswith", "contains", "strpos",
       "length", "substring", "substr",     "left",       "right",    "lower",    "upper",
       "trim",   "ltrim",     "rtrim",      "datetrunc",  "equals",   "notequals"});
  return std::ranges::find(kNames, name.substr(0, name.find(':'))) != kNames.end();
}

bool isCheap(const Expr& expr, size_t& operation_count) {
  if (expr.type.is_array) return false;
  if (expr.args.empty()) return expr.kind != ExprKind::kCall;
  if (++operation_count > kOperationsMax) return false;
  if (expr.kind == ExprKind::kCall && expr.function->accepted_ranges == nullptr) {
    const auto is_text = [](const Expr& part) { return part.type.physical() == Physical::kText; };
    const bool uses_text = is_text(expr) || std::ranges::any_of(expr.args, is_text);
    if (uses_text && !isPlainTextFunction(expr.function->name)) return false;
  }
  return std::ranges::all_of(expr.args,
                             [&](const Expr& arg) { return isCheap(arg, operation_count); });
}

}  // namespace

const ValueEstimate* Sampler::sourceOf(const Estimate& input, const Expr& expr) {
  const ValueEstimate* first = nullptr;
  bool is_sampled = true;
  forEachColumn(expr, [&](const Expr& column) {
    const ValueEstimate* values = input.find(column.index);
    if (first == nullptr) first = values;
    is_sampled &= values != nullptr && values->sample != nullptr && values->source == first->source;
  });
  return is_sampled ? first : nullptr;
}

const Vector* Sampler::evaluate(const Estimate& input, const Expr& expr) {
  const ValueEstimate* source = sourceOf(input, expr);
  if (source == nullptr) return nullptr;
  if (expr.kind == ExprKind::kColumn) return source->sample;
  size_t operation_count = 0;
  if (!isCheap(expr, operation_count) || logical::isVolatile(expr)) return nullptr;

  Computed wanted{.expr = expr};
  forEachColumn(wanted.expr, [&](Expr& column) {
    wanted.inputs.push_back(input.find(column.index)->sample);
    column.index = static_cast<uint32_t>(wanted.inputs.size() - 1);
  });
  for (const Computed& known : computed_) {
    if (known.inputs == wanted.inputs && builder_.same(known.expr, wanted.expr)) {
      return known.values ? &*known.values : nullptr;
    }
  }
  if (computed_.size() == kExpressionsMax) return nullptr;

  Computed& made = computed_.emplace_back(std::move(wanted));
  const Status status = catchFailure([&] {
    const Selection all = Selection::first(source->sample->size());
    const auto evaluator = makeEvaluator(made.expr, builder_.constants());
    const Vector& values = evaluator->evaluate({made.inputs, all});
    made.values.emplace(expr.type).append(values, all);
  });
  return status.ok() ? &*made.values : nullptr;
}

const Vector* Sampler::withoutNulls(const Vector& sample) {
  if (sample.nulls() == nullptr) return &sample;
  for (const auto& [original, copy] : without_nulls_) {
    if (original == &sample) return &copy;
  }
  Vector& copy = without_nulls_.emplace_back(&sample, Vector(sample.type())).second;
  copy.gather(sample, Selection::first(sample.size()));
  copy.dropNulls();
  return &copy;
}

const std::vector<uint32_t>* Sampler::keep(std::vector<uint32_t> rows) {
  const auto same = std::ranges::find(row_lists_, rows);
  return same != row_lists_.end() ? &*same : &row_lists_.emplace_back(std::move(rows));
}

Selection rowsLeftOf(const ValueEstimate& values) {
  return values.sample_left != nullptr ? Selection::of(*values.sample_left)
                                       : Selection::first(values.sample->size());
}

}  // namespace gamay
