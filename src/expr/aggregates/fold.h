// The loops that accumulators share.
#pragma once

#include <optional>

#include "common/vector.h"

namespace gamay {

inline uint32_t groupOf(const uint32_t* groups, size_t row) {
  return groups != nullptr ? groups[row] : 0;
}

inline bool isTrue(const Vector& truths, size_t row) {
  return truths.at<int64_t>(row) != 0 && !truths.isNull(row);
}

inline void pushOrNull(Vector& results, std::optional<double> result) {
  results.push(result.value_or(0.0));
  if (!result) results.markLastNull();
}

// Those of the first `rows` that are not null. May refer to `scratch`.
inline Selection rowsWithValues(const Vector& values, size_t rows, Buffer<uint32_t>& scratch) {
  if (values.nulls() == nullptr) return Selection::first(rows);
  scratch.clear();
  for (uint32_t row = 0; row < rows; ++row) {
    if (!values.isNull(row)) scratch.push(row);
  }
  return Selection::of(scratch);
}

// Calls step(state, row) for each of the first `rows` that `nulls` does not mark, with the state of
// the row's group. Without `groups` the one state is kept in a local, and so in registers.
template <typename State, typename Step>
void foldRows(State* states, const uint32_t* groups, const uint8_t* nulls, size_t rows, Step step) {
  const auto for_each_row = [&](auto visit) {
    if (nulls == nullptr) {
      for (size_t row = 0; row < rows; ++row) visit(row);
    } else {
      for (size_t row = 0; row < rows; ++row) {
        if (nulls[row] == 0) visit(row);
      }
    }
  };
  if (groups == nullptr) {
    State state = std::move(states[0]);
    for_each_row([&](size_t row) { step(state, row); });
    states[0] = std::move(state);
  } else {
    for_each_row([&](size_t row) { step(states[groups[row]], row); });
  }
}

// The same, calling step(state, value) for the values of a vector without a dictionary.
template <typename T, typename State, typename Step>
void foldValues(State* states, const uint32_t* groups, const Vector& values, size_t rows,
                Step step) {
  const T* slots = values.values<T>();
  foldRows(states, groups, values.nulls(), rows,
           [&](State& state, size_t row) { step(state, slots[row]); });
}

}  // namespace gamay
