// How a column's values are spread: bounds that have equally many values between each two.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"
#include "common/vector.h"

namespace gamay {

class Histogram {
 public:
  struct Part;

  // Of the values that are not null, which are no arrays. The extremes of numbers are exact. The
  // other bounds come from a sample, and a text is cut short.
  static Histogram of(const Vector& values);
  // The parts have one physical form.
  static Histogram merge(std::span<const Part> parts);

  std::string encode() const;
  // Ignores what follows. Throws a kCorrupt Failure, or kUnsupported for a newer form.
  static Histogram decode(std::string_view bytes, Physical physical);

  bool empty() const { return bounds_.empty(); }
  // These need it not to be.
  const Value& min() const { return bounds_.front(); }
  const Value& max() const { return bounds_.back(); }
  // The share of values below `value`, which has their physical form, or else up to it.
  double shareBelow(const Value& value, bool includes_value) const;

 private:
  std::vector<Value> bounds_;  // None, or at least two. They ascend, and may repeat.
};

struct Histogram::Part {
  Histogram histogram;
  double value_count = 0;
};

// The position of the i-th of `wanted` things picked from `count`, which is no less. Each is from
// its own stretch, at a place that no period in the data can follow.
size_t samplePosition(size_t i, size_t wanted, size_t count);

}  // namespace gamay
