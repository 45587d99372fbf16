// Functions that put a time, or any integer, into buckets. What a view groups by a fine bucket, a
// query may group by a coarser one, or cut at a bucket's edge.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "common/value.h"
#include "expr/expr.h"
#include "expr/time/calendar.h"

namespace gamay {

// It points into the expression that it was found in.
struct TimeGrain {
  using ValueOf = absl::FunctionRef<const Value&(const Expr& constant)>;

  const Expr* subject = nullptr;
  // dateTrunc() and the parts of a date count down to the start of a unit, in UTC. The others
  // divide by `width`, towards zero, so the two kinds disagree before 1970.
  std::optional<CalendarUnit> unit;
  int64_t width = 0;
  // The function's value times this is its bucket's start. 0 if the value does not tell that.
  int64_t scale = 0;

  // The buckets within which `expr` is constant, if it is such a function.
  static std::optional<TimeGrain> of(const Expr& expr, ValueOf value_of);

  // Whether each of its buckets lies within one of `coarser`.
  bool refines(const TimeGrain& coarser) const;
  // If a bucket starts at `time`, the function's value there: all earlier times give less.
  std::optional<int64_t> valueFrom(int64_t time) const;
};

}  // namespace gamay
