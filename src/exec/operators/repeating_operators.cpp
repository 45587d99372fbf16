#include "exec/operators/repeating_operators.h"

#include <algorithm>

#include "exec/gather_memory.h"
#include "exec/reserving_evaluator.h"

namespace gamay {
namespace {

using Evaluators = std::vector<std::unique_ptr<Evaluator>>;

Evaluators evaluatorsOf(const std::vector<Expr>& exprs, const QueryContext& context) {
  Evaluators evaluators;
  evaluators.reserve(exprs.size());
  for (const Expr& expr : exprs) evaluators.push_back(makeReservingEvaluator(expr, context));
  return evaluators;
}

class RepeatingOperator : public Operator {
 public:
  explicit RepeatingOperator(Operator& next) : next_(next) {}
  Flow drain() final { return next_.drain(); }

 protected:
  BatchView input_;
  BatchView output_;
  Operator& next_;
};

class Unnest final : public RepeatingOperator {
 public:
  Unnest(const UnnestNode& node, std::vector<bool> is_unused, const QueryContext& context,
         Operator& next)
      : RepeatingOperator(next),
        rules_(node.rules),
        is_unused_(std::move(is_unused)),
        evaluators_(evaluatorsOf(node.arrays, context)),
        memory_(*context.memory) {}

  Flow push(const BatchView& input) override {
    input_ = input;
    arrays_.clear();
    for (const auto& evaluator : evaluators_) arrays_.push_back(&evaluator->evaluate(input));
    row_ = 0;
    place_ = 0;
    return resume();
  }

  bool hasMore() const override { return row_ < input_.rows.size; }

  Flow resume() override {
    listPlaces();
    if (places_.empty()) return Flow::kMore;
    const size_t width = input_.columns.size();
    vectors_.resize(width + arrays_.size());
    picks_.resize(places_.size());
    for (size_t i = 0; i < places_.size(); ++i) picks_[i] = input_.rows[rows_[i]];
    for (size_t i = 0; i < width; ++i) repeatColumn(i);
    for (size_t i = 0; i < arrays_.size(); ++i) readElements(*arrays_[i], vectors_[width + i]);

    output_.columns.clear();
    for (const Vector& vector : vectors_) output_.columns.push_back(&vector);
    if (rules_.adds_position) output_.columns.push_back(&writePositions());
    output_.rows = Selection::first(places_.size());
    return next_.push(output_);
  }

 private:
  // The place of the one row that stands for a row without elements.
  static constexpr uint32_t kNoPlace = UINT32_MAX;
  // A batch ends early once the arrays that it repeats have so many elements.
  static constexpr size_t kRepeatedElementsMax = size_t{1} << 18;

  static uint32_t lengthOf(const Vector& array, size_t row) {
    return array.isNull(row) ? 0 : array.offsets()[row + 1] - array.offsets()[row];
  }

  void listPlaces() {
    rows_.clear();
    places_.clear();
    repeated_elements_ = 0;
    while (hasMore() && hasRoom()) {
      const size_t row_elements = elementsToRepeat();
      uint32_t length = 0;
      bool has_null = false;
      for (const Vector* array : arrays_) {
        length = std::max(length, lengthOf(*array, row_));
        has_null |= array->isNull(row_);
      }
      if (length == 0 && (has_null ? rules_.keeps_null : rules_.keeps_empty))
        add(kNoPlace, row_elements);
      while (place_ < length && hasRoom()) add(place_++, row_elements);
      if (place_ < length) return;
      ++row_;
      place_ = 0;
    }
  }

  bool hasRoom() const {
    return places_.size() < kBatchRows && repeated_elements_ < kRepeatedElementsMax;
  }

  size_t elementsToRepeat() const {
    size_t count = 0;
    for (size_t i = 0; i < is_unused_.size(); ++i) {
      const Vector& column = *input_.columns[i];
      if (column.type().is_array && !is_unused_[i]) count += lengthOf(column, input_.rows[row_]);
    }
    return count;
  }

  void add(uint32_t place, size_t elements) {
    rows_.push(row_);
    places_.push(place);
    repeated_elements_ += elements;
  }

  void repeatColumn(size_t column) {
    const Vector& source = *input_.columns[column];
    Vector& out = vectors_[column];
    if (!is_unused_[column]) {
      memory_.reserve(source, Selection::of(picks_));
      return out.gather(source, Selection::of(picks_));
    }
    if (out.type() != source.type()) out = Vector(source.type());
    std::fill_n(out.resetOffsets(picks_.size()), picks_.size() + 1, 0);
  }

  void readElements(const Vector& array, Vector& out) {
    const auto is_missing = [&](size_t i) { return places_[i] >= lengthOf(array, rows_[i]); };
    if (array.elements().size() == 0) {
      out = Vector(array.type().element());
      while (out.size() < places_.size()) out.pushNull();
      return;
    }
    bool any_is_missing = false;
    for (size_t i = 0; i < places_.size(); ++i) {
      any_is_missing |= is_missing(i);
      picks_[i] = is_missing(i) ? 0 : array.offsets()[rows_[i]] + places_[i];
    }
    out.gather(array.elements(), Selection::of(picks_));
    if (!any_is_missing) return;
    uint8_t* nulls = out.mutableNulls();
    for (size_t i = 0; i < places_.size(); ++i) nulls[i] = is_missing(i) ? 1 : 0;
  }

  const Vector& writePositions() {
    positions_.clear();
    for (const uint32_t place : places_) {
      if (place == kNoPlace) {
        positions_.pushNull();
      } else {
        positions_.push(int64_t{place} + 1);
      }
    }
    return positions_;
  }

  const UnnestRules rules_;
  const std::vector<bool> is_unused_;
  Evaluators evaluators_;
  GatherMemory memory_;  // For the largest of the columns.
  std::vector<const Vector*> arrays_;
  uint32_t row_ = 0;  // Among the selected ones.
  uint32_t place_ = 0;
  size_t repeated_elements_ = 0;  // In the batch so far.

  Buffer<uint32_t> rows_;
  Buffer<uint32_t> places_;
  Buffer<uint32_t> picks_;
  std::vector<Vector> vectors_;
  Vector positions_{TypeId::kInt};
};

class Expand final : public RepeatingOperator {
 public:
  Expand(const ExpandNode& node, const QueryContext& context, Operator& next)
      : RepeatingOperator(next), next_list_(node.lists.size()) {
    for (const std::vector<Expr>& list : node.lists) lists_.push_back(evaluatorsOf(list, context));
  }

  Flow push(const BatchView& input) override {
    input_ = input;
    next_list_ = 0;
    return hasMore() ? resume() : Flow::kEnough;
  }

  bool hasMore() const override { return next_list_ < lists_.size(); }

  Flow resume() override {
    output_.columns.clear();
    for (const auto& column : lists_[next_list_++]) {
      output_.columns.push_back(&column->evaluate(input_));
    }
    output_.rows = Selection::first(input_.rows.size);
    return next_.push(output_);
  }

 private:
  std::vector<Evaluators> lists_;
  size_t next_list_;
};

class Values final : public RepeatingOperator {
 public:
  Values(const ExpandNode& node, std::span<const Type> types, const QueryContext& context,
         Operator& next)
      : RepeatingOperator(next), lists_(node.lists), context_(context), batch_(types) {}

  Flow push(const BatchView& input) override {
    input_ = input;
    left_ = lists_;
    return hasMore() ? resume() : Flow::kEnough;
  }

  bool hasMore() const override { return !left_.empty(); }

  Flow resume() override {
    batch_.clear();
    for (; hasMore() && batch_.row_count < kBatchRows; left_ = left_.subspan(1)) {
      for (size_t i = 0; i < batch_.columns.size(); ++i) {
        const std::unique_ptr<Evaluator> cell = makeReservingEvaluator(left_.front()[i], context_);
        batch_.columns[i].append(cell->evaluate(input_), Selection::first(1));
      }
      ++batch_.row_count;
    }
    return next_.push(batch_.view());
  }

 private:
  const std::span<const std::vector<Expr>> lists_;
  std::span<const std::vector<Expr>> left_;
  const QueryContext& context_;
  Batch batch_;
};

}  // namespace

std::unique_ptr<Operator> makeUnnest(const UnnestNode& node, std::vector<bool> is_unused,
                                     const QueryContext& context, Operator& next) {
  return std::make_unique<Unnest>(node, std::move(is_unused), context, next);
}

std::unique_ptr<Operator> makeExpand(const ExpandNode& node, const QueryContext& context,
                                     Operator& next) {
  return std::make_unique<Expand>(node, context, next);
}

std::unique_ptr<Operator> makeValues(const ExpandNode& node, std::span<const Type> types,
                                     const QueryContext& context, Operator& next) {
  return std::make_unique<Values>(node, types, context, next);
}

}  // namespace gamay
