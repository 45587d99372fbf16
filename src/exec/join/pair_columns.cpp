#include "exec/join/pair_columns.h"

#include <algorithm>

namespace gamay {
namespace {

void fillWithNulls(Vector& vector, size_t count) {
  if (vector.type().is_array) {
    std::fill_n(vector.resetOffsets(count), count + 1, 0);
    vector.mutableElements().clear();
  } else {
    withPhysicalType(vector.type().physical(),
                     [&]<typename T>() { std::fill_n(vector.resetFlat<T>(count), count, T{}); });
  }
  std::fill_n(vector.mutableNulls(), count, 1);
}

}  // namespace

void gatherOrNull(const Vector& source, std::span<const uint32_t> rows, Vector& target) {
  if (source.size() == 0) {
    fillWithNulls(target, rows.size());
    return;
  }
  Buffer<uint32_t> valid_rows;
  std::ranges::replace_copy(rows, valid_rows.resize(rows.size()), kNoRow, uint32_t{0});
  target.gather(source, Selection::of(valid_rows));
  if (std::ranges::count(rows, kNoRow) == 0) return;
  uint8_t* nulls = target.mutableNulls();
  for (size_t i = 0; i < rows.size(); ++i) nulls[i] |= rows[i] == kNoRow ? 1 : 0;
}

PairColumns PairColumns::forOutput(const JoinLayout& layout, MemoryBudget& budget) {
  return {layout, layout.outputs, true, budget};
}

PairColumns PairColumns::forExpression(const JoinLayout& layout,
                                       std::span<const PairColumn> columns, MemoryBudget& budget) {
  return {layout, columns, false, budget};
}

PairColumns::PairColumns(const JoinLayout& layout, std::span<const PairColumn> columns,
                         bool is_output, MemoryBudget& budget) {
  view_.columns.resize(is_output ? columns.size() : layout.pair_width);
  for (uint32_t i = 0; i < columns.size(); ++i) {
    const auto [origin, source, position] = columns[i];
    const uint32_t target = is_output ? i : position;
    if (origin == PairColumn::Origin::kLeft) {
      left_.push_back({source, target, Vector(layout.left.types[source]), GatherMemory(budget)});
    } else if (origin == PairColumn::Origin::kRight) {
      right_.push_back({source, target, Vector(layout.right.types[source]), GatherMemory(budget)});
    } else {
      mark_targets_.push_back(target);
    }
  }
}

void PairColumns::setLeft(const BatchView& left, Selection places, bool may_repeat) {
  view_.rows = Selection::first(places.size);
  if (left_.empty()) return;
  Selection rows = places;
  if (!may_repeat && places.size == left.rows.size) {
    rows = left.rows;
  } else if (!left.rows.isPrefix()) {
    uint32_t* listed = left_rows_.resize(places.size);
    for (size_t i = 0; i < places.size; ++i) listed[i] = left.rows.rows[places[i]];
    rows = Selection::of(left_rows_);
  }
  // A batch has one selection for all its columns.
  const bool stay_in_place =
      rows.isPrefix() || (!may_repeat && right_.empty() && mark_targets_.empty());
  if (stay_in_place) view_.rows = rows;
  for (auto& [source, target, vector, memory] : left_) {
    if (!stay_in_place) {
      memory.reserve(*left.columns[source], rows);
      vector.gather(*left.columns[source], rows);
    }
    view_.columns[target] = stay_in_place ? left.columns[source] : &vector;
  }
}

void PairColumns::setNullLeft(size_t count) {
  view_.rows = Selection::first(count);
  setNulls(left_);
}

void PairColumns::setRight(const Batch& right, std::span<const uint32_t> rows) {
  for (auto& [source, target, vector, memory] : right_) {
    memory.reserve(right.columns[source], Selection::of(rows));
    vector.gather(right.columns[source], Selection::of(rows));
    view_.columns[target] = &vector;
  }
}

void PairColumns::setRightOrNull(const Batch& right, std::span<const uint32_t> rows) {
  for (auto& [source, target, vector, memory] : right_) {
    memory.reserve(right.columns[source], Selection::of(rows));
    gatherOrNull(right.columns[source], rows, vector);
    view_.columns[target] = &vector;
  }
}

void PairColumns::setNullRight() { setNulls(right_); }

void PairColumns::setMarks(const Vector& marks) {
  for (const uint32_t target : mark_targets_) view_.columns[target] = &marks;
}

void PairColumns::setNulls(std::vector<Slot>& slots) {
  for (auto& [source, target, vector, memory] : slots) {
    fillWithNulls(vector, view_.rows.size);
    view_.columns[target] = &vector;
  }
}

}  // namespace gamay
