#include "exec/operators/row_operators.h"

#include "exec/reserving_evaluator.h"

namespace gamay {
namespace {

class RowOperator : public Operator {
 public:
  explicit RowOperator(Operator& next) : next_(next) {}
  Flow drain() final { return next_.drain(); }

 protected:
  Flow pushOutput() { return output_.rows.size == 0 ? Flow::kMore : next_.push(output_); }

  BatchView output_;

 private:
  Operator& next_;
};

class Filter final : public RowOperator {
 public:
  Filter(const FilterNode& node, const QueryContext& context, Operator& next)
      : RowOperator(next), condition_(makeReservingEvaluator(node.condition, context)) {}

  Flow push(const BatchView& input) override {
    const Vector& passes = condition_->evaluate(input).flat(scratch_);
    uint32_t* kept = kept_rows_.resize(input.rows.size);
    size_t count = 0;
    for (size_t i = 0; i < input.rows.size; ++i) {
      kept[count] = input.rows[i];
      count += passes.values<int64_t>()[i] != 0 && !passes.isNull(i) ? 1 : 0;
    }
    output_.columns = input.columns;
    output_.rows = {kept, count};
    return pushOutput();
  }

 private:
  std::unique_ptr<Evaluator> condition_;
  Vector scratch_;
  Buffer<uint32_t> kept_rows_;
};

class Project final : public RowOperator {
 public:
  Project(const ProjectNode& node, const QueryContext& context, Operator& next)
      : RowOperator(next) {
    for (const Expr& column : node.columns) {
      columns_.push_back(makeReservingEvaluator(column, context));
    }
  }

  Flow push(const BatchView& input) override {
    output_.columns.clear();
    for (const auto& column : columns_) output_.columns.push_back(&column->evaluate(input));
    output_.rows = Selection::first(input.rows.size);
    return pushOutput();
  }

 private:
  std::vector<std::unique_ptr<Evaluator>> columns_;
};

class Unnest final : public RowOperator {
 public:
  Unnest(const UnnestNode& node, const QueryContext& context, Operator& next)
      : RowOperator(next),
        context_(context),
        array_(makeReservingEvaluator(node.arrays.front(), context)) {}

  Flow push(const BatchView& input) override {
    const Vector& arrays = array_->evaluate(input);
    Flow flow = Flow::kMore;
    for (size_t i = 0; i < input.rows.size && flow != Flow::kEnough; ++i) {
      if (arrays.isNull(i)) {
        null_array_rows_.push(input.rows[i]);
        continue;
      }
      for (uint32_t element = arrays.offsets()[i]; element < arrays.offsets()[i + 1]; ++element) {
        parent_rows_.push(input.rows[i]);
        element_rows_.push(element);
      }
      if (parent_rows_.size() >= kBatchRows) flow = std::max(flow, pushElements(input, arrays));
    }
    flow = std::max(flow, pushElements(input, arrays));
    return std::max(flow, pushNulls(input, arrays));
  }

 private:
  Flow pushElements(const BatchView& input, const Vector& arrays) {
    elements_.gather(arrays.elements(), Selection::of(element_rows_));
    element_rows_.clear();
    return pushRepeated(input, parent_rows_);
  }

  Flow pushNulls(const BatchView& input, const Vector& arrays) {
    if (null_array_rows_.empty()) return Flow::kMore;
    elements_ = Vector(arrays.type().element());
    while (elements_.size() < null_array_rows_.size()) elements_.pushNull();
    return pushRepeated(input, null_array_rows_);
  }

  Flow pushRepeated(const BatchView& input, Buffer<uint32_t>& rows) {
    // A chain of these multiplies rows, so one input batch can take any time.
    context_.failIfStopped();
    repeated_.resize(input.columns.size());
    output_.columns.clear();
    for (size_t i = 0; i < repeated_.size(); ++i) {
      repeated_[i].gather(*input.columns[i], Selection::of(rows));
      output_.columns.push_back(&repeated_[i]);
    }
    output_.columns.push_back(&elements_);
    output_.rows = Selection::first(rows.size());
    rows.clear();
    return pushOutput();
  }

  const QueryContext& context_;
  std::unique_ptr<Evaluator> array_;
  Buffer<uint32_t> parent_rows_;
  Buffer<uint32_t> element_rows_;
  Buffer<uint32_t> null_array_rows_;
  std::vector<Vector> repeated_;
  Vector elements_;
};

class Limit final : public RowOperator {
 public:
  Limit(const LimitNode& node, Operator& next)
      : RowOperator(next),
        rows_to_skip_(node.offset),
        rows_to_pass_(node.count.value_or(UINT64_MAX)) {}

  Flow push(const BatchView& input) override {
    const size_t skipped = std::min<uint64_t>(rows_to_skip_, input.rows.size);
    const size_t passed = std::min<uint64_t>(rows_to_pass_, input.rows.size - skipped);
    rows_to_skip_ -= skipped;
    rows_to_pass_ -= passed;
    output_.columns = input.columns;
    output_.rows = {input.rows.rows, passed};
    if (skipped > 0) {
      kept_rows_.resize(passed);
      for (size_t i = 0; i < passed; ++i) kept_rows_[i] = input.rows[skipped + i];
      output_.rows = Selection::of(kept_rows_);
    }
    const Flow flow = pushOutput();
    return rows_to_pass_ == 0 ? Flow::kEnough : flow;
  }

 private:
  uint64_t rows_to_skip_;
  uint64_t rows_to_pass_;
  Buffer<uint32_t> kept_rows_;
};

}  // namespace

std::unique_ptr<Operator> makeFilter(const FilterNode& node, const QueryContext& context,
                                     Operator& next) {
  return std::make_unique<Filter>(node, context, next);
}

std::unique_ptr<Operator> makeProject(const ProjectNode& node, const QueryContext& context,
                                      Operator& next) {
  return std::make_unique<Project>(node, context, next);
}

std::unique_ptr<Operator> makeUnnest(const UnnestNode& node, const QueryContext& context,
                                     Operator& next) {
  return std::make_unique<Unnest>(node, context, next);
}

std::unique_ptr<Operator> makeLimit(const LimitNode& node, Operator& next) {
  return std::make_unique<Limit>(node, next);
}

}  // namespace gamay
