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

class Limit final : public RowOperator {
 public:
  Limit(const LimitNode& node, std::atomic<uint64_t>& rows_seen, Operator& next)
      : RowOperator(next),
        begin_(node.offset),
        end_(node.count ? begin_ + std::min(*node.count, UINT64_MAX - begin_) : UINT64_MAX),
        rows_seen_(rows_seen) {}

  Flow push(const BatchView& input) override {
    const uint64_t first = rows_seen_.fetch_add(input.rows.size, std::memory_order_relaxed);
    const uint64_t last = first + input.rows.size;
    const size_t skipped = std::clamp(begin_, first, last) - first;
    const size_t passed = std::clamp(end_, first, last) - first - skipped;
    output_.columns = input.columns;
    output_.rows = {input.rows.rows, passed};
    if (skipped > 0) {
      kept_rows_.resize(passed);
      for (size_t i = 0; i < passed; ++i) kept_rows_[i] = input.rows[skipped + i];
      output_.rows = Selection::of(kept_rows_);
    }
    const Flow flow = pushOutput();
    return last >= end_ ? Flow::kEnough : flow;
  }

 private:
  const uint64_t begin_;
  const uint64_t end_;
  std::atomic<uint64_t>& rows_seen_;
  Buffer<uint32_t> kept_rows_;
};

class SingleRow final : public RowSupply {
 public:
  std::unique_ptr<Source> makeSource(const Waker& /*waker*/) override {
    return std::make_unique<OneRow>();
  }
  size_t partsLeft() const override { return 1; }

 private:
  struct OneRow final : Source {
    Flow produce(Operator& next) override {
      if (std::exchange(has_produced, true)) return Flow::kEnough;
      return next.push({.rows = Selection::first(1)});
    }

    bool has_produced = false;
  };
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

std::unique_ptr<Operator> makeLimit(const LimitNode& node, std::atomic<uint64_t>& rows_seen,
                                    Operator& next) {
  return std::make_unique<Limit>(node, rows_seen, next);
}

std::unique_ptr<RowSupply> makeSingleRow() { return std::make_unique<SingleRow>(); }

}  // namespace gamay
