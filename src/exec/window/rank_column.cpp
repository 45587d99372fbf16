// The calls that depend only on a row's place.
#include "common/check.h"
#include "exec/reserving_evaluator.h"
#include "exec/window/window_column.h"

namespace gamay {
namespace {

// From 1. The first buckets take one row more, if the rows do not divide evenly.
int64_t bucketOf(int64_t index, int64_t rows, int64_t buckets) {
  if (buckets <= 0) {
    fail(ErrorCode::kSqlRuntime, "NTILE needs a positive number of buckets, not {}", buckets);
  }
  const int64_t size = rows / buckets;
  const int64_t larger = rows % buckets;
  return 1 + (index < larger * (size + 1) ? index / (size + 1) : (index - larger) / size);
}

class RankColumn final : public WindowColumn {
 public:
  RankColumn(const WindowCall& call, const QueryContext& context)
      : function_(call.function), results_(call.result_type) {
    if (function_ == WindowFunction::kNtile) {
      buckets_ = makeReservingEvaluator(call.arguments[0], context);
    }
  }

  bool canCompute(int64_t /*row*/, const RowPlace& /*place*/) const override {
    using enum WindowFunction;
    return function_ == kRowNumber || function_ == kRank || function_ == kDenseRank;
  }

  const Vector* compute(const PlacedRows& rows) override {
    switch (function_) {
      case WindowFunction::kRowNumber:
        return fill(rows,
                    [](int64_t row, const RowPlace& at) { return row - at.partition.begin + 1; });
      case WindowFunction::kRank:
        return fill(rows, [](int64_t, const RowPlace& at) {
          return at.peers.begin - at.partition.begin + 1;
        });
      case WindowFunction::kDenseRank:
        return fill(rows, [&](int64_t row, const RowPlace& at) {
          if (row == at.partition.begin) dense_rank_ = 0;
          return dense_rank_ += row == at.peers.begin ? 1 : 0;
        });
      case WindowFunction::kPercentRank:
        return fill(rows, [](int64_t, const RowPlace& at) {
          return static_cast<double>(at.peers.begin - at.partition.begin) /
                 static_cast<double>(std::max<int64_t>(at.partition.size() - 1, 1));
        });
      case WindowFunction::kCumeDist:
        return fill(rows, [](int64_t, const RowPlace& at) {
          return static_cast<double>(at.peers.end - at.partition.begin) /
                 static_cast<double>(at.partition.size());
        });
      case WindowFunction::kNtile:
        return fillBuckets(rows);
      default:
        GAMAY_UNREACHABLE();
    }
  }

 private:
  const Vector* fill(const PlacedRows& rows, auto result_of) {
    auto* result = results_.resetFlat<decltype(result_of(0, RowPlace()))>(rows.places.size());
    int64_t row = rows.first;
    for (const RowPlace& place : rows.places) *result++ = result_of(row++, place);
    return &results_;
  }

  const Vector* fillBuckets(const PlacedRows& rows) {
    const Vector& buckets = buckets_->evaluate(rows.view);
    fill(rows, [&](int64_t row, const RowPlace& at) {
      const size_t i = row - rows.first;
      if (buckets.isNull(i)) return int64_t{0};
      return bucketOf(row - at.partition.begin, at.partition.size(), buckets.at<int64_t>(i));
    });
    if (buckets.nulls() != nullptr) {
      std::copy_n(buckets.nulls(), rows.places.size(), results_.mutableNulls());
    }
    return &results_;
  }

  const WindowFunction function_;
  std::unique_ptr<Evaluator> buckets_;
  int64_t dense_rank_ = 0;
  Vector results_;
};

}  // namespace

std::unique_ptr<WindowColumn> makeRankColumn(const WindowCall& call, const QueryContext& context) {
  return std::make_unique<RankColumn>(call, context);
}

}  // namespace gamay
