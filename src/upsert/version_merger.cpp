#include "upsert/version_merger.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/big_decimal.h"
#include "common/checksum.h"
#include "upsert/stored_rows.h"

namespace gamay {
namespace {

constexpr int64_t kDecimalUnitsMax = 999'999'999'999'999'999;

struct Cell {
  const Vector* values = nullptr;
  size_t row = 0;

  bool isNull() const { return values->isNull(row); }
};

// A sum that does not fit stops at the end of its type's range, or is left as it was.
bool pushSum(int64_t before, int64_t added, Vector& out) {
  IntegerRange range{INT64_MIN, INT64_MAX};
  if (out.type() == TypeId::kInt) range = {INT32_MIN, INT32_MAX};
  if (out.type().id == TypeId::kDecimal) range = {-kDecimalUnitsMax, kDecimalUnitsMax};
  const __int128 sum = __int128{before} + added;
  const __int128 held = std::clamp<__int128>(sum, range.min, range.max);
  out.push(static_cast<int64_t>(held));
  return held == sum;
}

bool pushSum(double before, double added, Vector& out) {
  const double sum = out.type() == TypeId::kFloat
                         ? static_cast<float>(before) + static_cast<float>(added)
                         : before + added;
  out.push(std::isnan(sum) ? before : sum);
  return !std::isnan(sum);
}

bool pushSum(std::string_view before, std::string_view added, Vector& out) {
  const Result<std::string> sum = catchFailure(
      [&] { return (BigDecimal::decode(before) + BigDecimal::decode(added)).encode(); });
  out.push(sum.ok() ? std::string_view(*sum) : before);
  return sum.ok();
}

// The value of a column's last row, or its elements.
template <typename T>
std::span<const T> lastValuesOf(const Vector& column) {
  const size_t row = column.size() - 1;
  if (!column.type().is_array) return {column.values<T>() + row, 1};
  const T* elements = column.elements().values<T>();
  return {elements + column.offsets()[row], elements + column.offsets()[row + 1]};
}

template <typename T>
size_t bytesOf(std::span<const T> values) {
  size_t bytes = values.size_bytes();
  if constexpr (std::is_same_v<T, std::string_view>) {
    for (const std::string_view text : values) bytes += text.size();
  }
  return bytes;
}

template <typename T>
uint64_t checksumWith(uint64_t so_far, std::span<const T> values) {
  const auto bytes_of = []<typename Number>(std::span<const Number> numbers) {
    return std::string_view(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
  };
  const auto add = [&](std::string_view bytes) {
    const std::array both = {so_far, checksumOf(bytes)};
    so_far = checksumOf(bytes_of(std::span<const uint64_t>(both)));
  };
  if constexpr (std::is_same_v<T, std::string_view>) {
    std::ranges::for_each(values, add);
  } else {
    add(bytes_of(values));
  }
  return so_far;
}

// Appends to a column whose values, or elements, are of the form T.
template <typename T>
class ColumnMerger {
 public:
  ColumnMerger(MergeStrategy strategy, Vector& out) : strategy_(strategy), out_(out) {}

  uint64_t overflowCount() const { return overflow_count_; }

  void copy(Cell cell) {
    if (out_.type().is_array) {
      pushElements({cell});
    } else {
      out_.push(valueOf(cell));
    }
    if (cell.isNull()) out_.markLastNull();
  }

  bool needs(Cell before, Cell arrived) const {
    return !before.isNull() && (arrived.isNull() || strategy_ != MergeStrategy::kOverwrite);
  }

  // Only where it needs() both.
  void merge(Cell before, Cell arrived) {
    if (arrived.isNull()) return copy(before);
    switch (strategy_) {
      case MergeStrategy::kIgnore:
        return copy(before);
      case MergeStrategy::kMax:
        return out_.push(std::max(valueOf(before), valueOf(arrived)));
      case MergeStrategy::kMin:
        return out_.push(std::min(valueOf(before), valueOf(arrived)));
      case MergeStrategy::kIncrement:
        if (!pushSum(valueOf(before), valueOf(arrived), out_)) ++overflow_count_;
        return;
      case MergeStrategy::kAppend:
      case MergeStrategy::kUnion:
        return pushElements({before, arrived});
      default:
        return copy(arrived);
    }
  }

 private:
  static T valueOf(Cell cell) { return cell.values->at<T>(cell.row); }

  void pushElements(std::initializer_list<Cell> lists) {
    elements_.clear();
    for (const auto& [values, row] : lists) {
      for (uint32_t i = values->offsets()[row]; i < values->offsets()[row + 1]; ++i) {
        elements_.push_back(values->elements().template at<T>(i));
      }
    }
    if (strategy_ == MergeStrategy::kUnion && lists.size() > 1) {
      std::ranges::sort(elements_);
      elements_.erase(std::ranges::unique(elements_).begin(), elements_.end());
    }
    for (const T& element : elements_) out_.mutableElements().push(element);
    out_.pushArray();
  }

  const MergeStrategy strategy_;
  Vector& out_;
  std::vector<T> elements_;
  uint64_t overflow_count_ = 0;
};

}  // namespace

VersionMerger::VersionMerger(const SegmentSpec& spec, const UpsertRules& rules)
    : out_of_order_column_(rules.out_of_order_column), bases_(spec.types()), merged_(spec.types()) {
  for (size_t i = 0; i < spec.columns.size(); ++i) {
    columns_.push_back({spec.columns[i], rules.strategies[i]});
  }
  if (rules.comparison_columns.size() < 2) return;
  // The row has its key's whole order, so that the index can be rebuilt from it.
  for (const size_t column : rules.comparison_columns) {
    columns_[column].strategy = MergeStrategy::kOverwrite;
    columns_[column].is_comparison = true;
  }
}

bool VersionMerger::needsBases() const {
  return std::ranges::any_of(columns_, [](const MergedColumn& column) {
    return column.strategy != MergeStrategy::kForceOverwrite;
  });
}

const Batch& VersionMerger::merge(const BatchView& arrived, std::span<const MergeStep> steps,
                                  const StoredRows& stored, size_t bytes_max) {
  bases_.clear();
  merged_.clear();
  overflow_count_ = 0;
  checksums_.assign(steps.size(), 0);
  for (size_t position = 0; position < columns_.size(); ++position) {
    const MergedColumn& column = columns_[position];
    const Vector& values = *arrived.columns[position];
    Vector& out = merged_.columns[position];
    if (position == out_of_order_column_) {
      for (const MergeStep& step : steps) out.push(int64_t{step.is_out_of_order});
      continue;
    }
    if (column.strategy == MergeStrategy::kForceOverwrite) {
      out.append(values, arrived.rows);
      continue;
    }
    Vector& bases = bases_.columns[position];
    stored.read(column.spec, bases);
    withPhysicalType(column.spec.type.physical(), [&]<typename T>() {
      ColumnMerger<T> merger(column.strategy, out);
      for (size_t i = 0, bytes = 0; i < steps.size() && bytes <= bytes_max; ++i) {
        const MergeStep& step = steps[i];
        const Cell cell{&values, arrived.rows[i]};
        if (step.base == MergeStep::Base::kNone || !(step.merges_values || column.is_comparison)) {
          merger.copy(cell);
          continue;
        }
        const Cell before = step.base == MergeStep::Base::kMerged
                                ? Cell{&out, step.base_index}
                                : Cell{&bases, stored.positions()[step.base_index]};
        if (!merger.needs(before, cell)) {
          merger.copy(cell);
          continue;
        }
        merger.merge(before, cell);
        const std::span<const T> result = lastValuesOf<T>(out);
        checksums_[i] = static_cast<uint32_t>(checksumWith(checksums_[i], result));
        bytes += bytesOf(result);
      }
      overflow_count_ += merger.overflowCount();
    });
    if (out.size() < steps.size()) {
      merged_.row_count = out.size();
      return merged_;
    }
  }
  merged_.row_count = steps.size();
  return merged_;
}

}  // namespace gamay
