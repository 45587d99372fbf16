// The calls that give the value of another row: LAG, LEAD, and the first, last or nth of a frame.
#include <optional>

#include "exec/gather_memory.h"
#include "exec/reserving_evaluator.h"
#include "exec/window/frames.h"
#include "expr/aggregates/fold.h"

namespace gamay {
namespace {

bool readsRows(const Expr& expr) {
  return expr.kind == ExprKind::kColumn || std::ranges::any_of(expr.args, readsRows);
}

// A LONG argument that says which row is meant. If it is the same for all, fewer need be held.
class Distance {
 public:
  Distance(const Expr& expr, const QueryContext& context)
      : evaluator_(makeReservingEvaluator(expr, context)) {
    if (readsRows(expr)) return;
    evaluate({.rows = Selection::first(1)});
    constant_ = at(0).value_or(0);
  }

  std::optional<int64_t> constant() const { return constant_; }

  void evaluate(const BatchView& rows) { values_ = &evaluator_->evaluate(rows); }
  std::optional<int64_t> at(size_t row) const {
    if (values_->isNull(row)) return std::nullopt;
    return std::clamp(values_->at<int64_t>(row), -kDistanceMax, kDistanceMax);
  }

 private:
  std::unique_ptr<Evaluator> evaluator_;
  std::optional<int64_t> constant_;
  const Vector* values_ = nullptr;
};

// Keeps the first argument's values as items. Each result is one of those, a default, or null.
class ValueColumn : public WindowColumn {
 public:
  void take(const BatchView& rows) override {
    const Vector& values = value_->evaluate(rows);
    const Selection kept =
        ignores_nulls_ ? rowsWithValues(values, rows.rows.size, slots_) : rows.rows;
    items_.take(rows.rows.size, {{&values}, kept}, kept);
  }

  size_t memoryBytes() const override { return items_.memoryBytes() + staged_.memoryBytes(); }

 protected:
  static constexpr int64_t kNull = -1;
  static constexpr int64_t kDefault = -2;

  ValueColumn(const WindowCall& call, const Expr* default_value, const QueryContext& context)
      : ignores_nulls_(call.ignores_nulls),
        value_(makeReservingEvaluator(call.arguments[0], context)),
        staged_(call.result_type),
        results_memory_(*context.memory) {
    if (default_value != nullptr) default_ = makeReservingEvaluator(*default_value, context);
  }

  Items& items() { return items_; }
  const Items& items() const { return items_; }

  // `item_of(i)` gives an item, kNull or kDefault.
  const Vector* choose(const PlacedRows& rows, auto item_of) {
    slots_.clear();
    defaulted_rows_.clear();
    uint32_t* order = order_.resize(rows.places.size());
    for (uint32_t i = 0; i < rows.places.size(); ++i) {
      const int64_t item = item_of(i);
      if (item >= 0) slots_.push(items_.values().slotOf(item));
      if (item == kDefault) defaulted_rows_.push(i);
      order[i] = item >= 0 ? slots_.size() : 0;
    }
    return gather(rows.view);
  }

 private:
  // Stages a null, the chosen items and the defaults, and then puts them in order.
  const Vector* gather(const BatchView& rows) {
    staged_.clear();
    staged_.pushNull();
    if (!slots_.empty()) {
      const Vector& values = items_.values().columns()[0];
      results_memory_.reserve(values, Selection::of(slots_));
      staged_.append(values, Selection::of(slots_));
    }
    if (!defaulted_rows_.empty()) {
      const size_t count = defaulted_rows_.size();
      for (size_t i = 0; i < count; ++i) order_[defaulted_rows_[i]] = staged_.size() + i;
      staged_.append(default_->evaluate({rows.columns, Selection::of(defaulted_rows_)}),
                     Selection::first(count));
    }
    results_.gather(staged_, Selection::of(order_));
    return &results_;
  }

  const bool ignores_nulls_;
  std::unique_ptr<Evaluator> value_;
  std::unique_ptr<Evaluator> default_;
  Items items_;

  Buffer<uint32_t> slots_;
  Buffer<uint32_t> defaulted_rows_;
  Buffer<uint32_t> order_;
  Vector staged_;
  Vector results_;
  GatherMemory results_memory_;
};

class NeighbourColumn final : public ValueColumn {
 public:
  NeighbourColumn(const WindowCall& call, const QueryContext& context)
      : ValueColumn(call, &call.arguments[2], context),
        direction_(call.function == WindowFunction::kLag ? -1 : 1),
        distance_(call.arguments[1], context) {}

  bool canCompute(int64_t row, const RowPlace& /*place*/) const override {
    return distance_.constant() &&
           items().before(row + 1) + *distance_.constant() * direction_ <= items().values().end();
  }

  const Vector* compute(const PlacedRows& rows) override {
    distance_.evaluate(rows.view);
    const Vector* results = choose(rows, [&](uint32_t i) {
      const std::optional<int64_t> distance = distance_.at(i);
      if (!distance) return kNull;
      const int64_t ahead = *distance * direction_;
      const RowSpan own = items().of({rows.first + i, rows.first + i + 1});
      if (ahead == 0) return own.size() > 0 ? own.begin : kNull;
      const int64_t item = ahead < 0 ? own.begin + ahead : own.end - 1 + ahead;
      const RowSpan partition = items().of(rows.places[i].partition);
      return item >= partition.begin && item < partition.end ? item : kDefault;
    });

    const int64_t partition_begin = rows.places.back().partition.begin;
    const int64_t behind = distance_.constant()
                               ? std::max<int64_t>(-*distance_.constant() * direction_, 0)
                               : kDistanceMax;
    items().values().forgetBefore(
        std::max(items().before(partition_begin), items().before(rows.end()) - behind));
    items().forgetRowsBefore(rows.end(), partition_begin);
    return results;
  }

 private:
  const int64_t direction_;
  Distance distance_;
};

class FrameValueColumn final : public ValueColumn {
 public:
  FrameValueColumn(const WindowCall& call, std::span<const SortKey> order,
                   const QueryContext& context)
      : ValueColumn(call, nullptr, context),
        takes_last_(call.function == WindowFunction::kLastValue),
        frames_(call.frame, order) {
    if (call.function == WindowFunction::kNthValue) nth_.emplace(call.arguments[1], context);
  }

  void take(const BatchView& rows) override {
    ValueColumn::take(rows);
    frames_.take(rows);
  }

  bool canCompute(int64_t row, const RowPlace& place) const override {
    return frames_.canCompute(row, place);
  }

  void await(const PlacedRows& rows) override {
    if (const auto frame = frames_.findUnfinished(rows, items())) forgetUpTo(*frame);
  }

  const Vector* compute(const PlacedRows& rows) override {
    const std::span<const RowSpan> pieces = frames_.find(rows, items());
    const size_t width = frames_.piecesPerFrame();
    if (nth_) nth_->evaluate(rows.view);
    const Vector* results = choose(rows, [&](uint32_t i) {
      const std::span<const RowSpan> frame = pieces.subspan(i * width, width);
      if (takes_last_) return lastOf(frame);
      const std::optional<int64_t> nth = nth_ ? nth_->at(i) : 1;
      return nth ? nthOf(frame, *nth) : kNull;
    });
    forgetUpTo({pieces[pieces.size() - width].begin, pieces.back().end});
    return results;
  }

  size_t memoryBytes() const override { return ValueColumn::memoryBytes() + frames_.memoryBytes(); }

 private:
  // Keeps the items that `frame`, or a later one, may give.
  void forgetUpTo(RowSpan frame) {
    const std::optional<int64_t> nth = nth_ ? nth_->constant() : 1;
    if (frames_.onlyGrow() && nth) {
      items().values().forgetBefore(frame.end - 1, frame.begin + *nth - 1);
    } else {
      items().values().forgetBefore(frame.begin);
    }
  }

  static int64_t lastOf(std::span<const RowSpan> frame) {
    int64_t item = kNull;
    for (const RowSpan piece : frame) item = piece.size() > 0 ? piece.end - 1 : item;
    return item;
  }

  static int64_t nthOf(std::span<const RowSpan> frame, int64_t nth) {
    if (nth <= 0) fail(ErrorCode::kSqlRuntime, "NTH_VALUE counts from 1, but was given {}", nth);
    for (const RowSpan piece : frame) {
      if (nth <= piece.size()) return piece.begin + nth - 1;
      nth -= piece.size();
    }
    return kNull;
  }

  const bool takes_last_;
  Frames frames_;
  std::optional<Distance> nth_;
};

}  // namespace

std::unique_ptr<WindowColumn> makeNeighbourColumn(const WindowCall& call,
                                                  const QueryContext& context) {
  return std::make_unique<NeighbourColumn>(call, context);
}

std::unique_ptr<WindowColumn> makeFrameValueColumn(const WindowCall& call,
                                                   std::span<const SortKey> order,
                                                   const QueryContext& context) {
  return std::make_unique<FrameValueColumn>(call, order, context);
}

}  // namespace gamay
