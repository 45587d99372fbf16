#include "ingest/metric_states.h"

#include <cmath>
#include <optional>
#include <vector>

#include "common/big_decimal.h"

namespace gamay {
namespace {

using Fold = Aggregation::Fold;

// Each sum is empty if the column could not hold it.

std::optional<int64_t> sumOf(int64_t a, int64_t b, TypeId type) {
  constexpr int64_t kDecimalEnd = 1'000'000'000'000'000'000;
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return std::nullopt;
  if (type == TypeId::kInt && !std::in_range<int32_t>(sum)) return std::nullopt;
  if (type == TypeId::kDecimal && (sum >= kDecimalEnd || sum <= -kDecimalEnd)) return std::nullopt;
  return sum;
}

std::optional<double> sumOf(double a, double b, TypeId type) {
  const double sum = a + b;
  const bool fits =
      type == TypeId::kFloat ? std::isfinite(static_cast<float>(sum)) : std::isfinite(sum);
  const bool was_infinite = (std::isinf(a) || std::isinf(b)) && !std::isnan(sum);
  return fits || was_infinite ? std::optional(sum) : std::nullopt;
}

std::optional<BigDecimal> sumOf(const BigDecimal& a, const BigDecimal& b, TypeId /*type*/) {
  Result<BigDecimal> sum = catchFailure([&] { return a + b; });
  return sum.ok() ? std::optional(*std::move(sum)) : std::nullopt;
}

void pushDefaultAsNull(const Field& field, Vector& out) {
  out.pushValue(field.default_value);
  out.markLastNull();
}

// T is int64_t, double or BigDecimal. A FLOAT's sum is kept as a double, so small terms still
// count.
template <typename T>
class NumberStates final : public MetricStates {
 public:
  NumberStates(Fold fold, Field field) : fold_(fold), field_(std::move(field)) {}

  void grow(size_t group_count) override { states_.resize(group_count); }

  void load(const Vector& values, Selection rows) override {
    batch_.assign(rows.size, std::nullopt);
    for (size_t i = 0; i < rows.size; ++i) {
      if (values.isNull(rows[i])) continue;
      if constexpr (std::is_same_v<T, BigDecimal>) {
        batch_[i] = BigDecimal::decode(values.at<std::string_view>(rows[i]));
      } else {
        batch_[i] = values.at<T>(rows[i]);
      }
    }
  }

  // By folding, and then undoing that.
  size_t findOverflow(const uint32_t* groups, size_t first, size_t end) override {
    if (fold_ != Fold::kSum) return end;
    size_t reached = first;
    for (; reached < end; ++reached) {
      undo_.push_back(states_[groups[reached]]);
      if (!foldInto(states_[groups[reached]], batch_[reached])) break;
    }
    for (; !undo_.empty(); undo_.pop_back()) {
      states_[groups[first + undo_.size() - 1]] = std::move(undo_.back());
    }
    return reached;
  }

  void fold(const uint32_t* groups, size_t first, size_t end) override {
    for (size_t i = first; i < end; ++i) foldInto(states_[groups[i]], batch_[i]);
  }

  void write(std::span<const uint32_t> groups, Vector& out) const override {
    for (const uint32_t group : groups) {
      const std::optional<T>& state = states_[group];
      if (!state) {
        pushDefaultAsNull(field_, out);
      } else if constexpr (std::is_same_v<T, BigDecimal>) {
        out.push(std::string_view(state->encode()));
      } else if constexpr (std::is_same_v<T, double>) {
        // The sum turns -0.0 into 0.0.
        out.push((field_.type == TypeId::kFloat ? double{static_cast<float>(*state)} : *state) +
                 0.0);
      } else {
        out.push(*state);
      }
    }
  }

  size_t memoryBytes() const override { return states_.capacity() * sizeof(std::optional<T>); }

 private:
  // False, changing nothing, if the result would not fit.
  bool foldInto(std::optional<T>& state, const std::optional<T>& value) const {
    if (!value) return true;
    if (!state) {
      state = value;
    } else if (fold_ == Fold::kSum) {
      std::optional<T> sum = sumOf(*state, *value, field_.type.id);
      if (!sum) return false;
      state = std::move(sum);
    } else {
      state = fold_ == Fold::kMin ? std::min(*state, *value) : std::max(*state, *value);
    }
    return true;
  }

  const Fold fold_;
  const Field field_;
  std::vector<std::optional<T>> states_;
  std::vector<std::optional<T>> batch_;
  std::vector<std::optional<T>> undo_;
};

// A group without values has an empty sketch.
class SketchStates final : public MetricStates {
 public:
  explicit SketchStates(const Aggregation::Sketch& sketch)
      : empty_(sketch.empty), hasher_(sketch.hash) {}

  void grow(size_t group_count) override { sketches_.resize(group_count, empty_); }

  void load(const Vector& values, Selection rows) override {
    batch_.gather(values, rows);
    hashes_ = hasher_.hash(batch_, rows.size);
  }

  size_t findOverflow(const uint32_t* /*groups*/, size_t /*first*/, size_t end) override {
    return end;
  }

  void fold(const uint32_t* groups, size_t first, size_t end) override {
    for (size_t i = first; i < end; ++i) {
      if (batch_.isNull(i)) continue;
      HyperLogLog& sketch = sketches_[groups[i]];
      sketch_bytes_ -= sketch.memoryBytes();
      sketch.add(hashes_[i]);
      sketch_bytes_ += sketch.memoryBytes();
    }
  }

  void write(std::span<const uint32_t> groups, Vector& out) const override {
    for (const uint32_t group : groups) out.push(std::string_view(sketches_[group].serialize()));
  }

  size_t memoryBytes() const override {
    return sketches_.capacity() * sizeof(HyperLogLog) + sketch_bytes_;
  }

 private:
  const HyperLogLog empty_;
  ValueHasher hasher_;
  std::vector<HyperLogLog> sketches_;
  size_t sketch_bytes_ = 0;
  Vector batch_;
  std::span<const uint64_t> hashes_;
};

}  // namespace

std::unique_ptr<MetricStates> makeMetricStates(const Aggregation& aggregation,
                                               const Field& metric) {
  if (aggregation.sketch) return std::make_unique<SketchStates>(*aggregation.sketch);
  return withPhysicalType(
      metric.type.physical(), [&]<typename T>() -> std::unique_ptr<MetricStates> {
        using Number = std::conditional_t<std::is_same_v<T, std::string_view>, BigDecimal, T>;
        return std::make_unique<NumberStates<Number>>(aggregation.fold, metric);
      });
}

}  // namespace gamay
