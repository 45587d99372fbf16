// Reads and rounds the values of a time column. For one thread at a time.
#pragma once

#include <chrono>
#include <optional>
#include <unordered_map>
#include <vector>

#include "common/vector.h"
#include "table/schema.h"

namespace gamay {

// The instant of each value, where it has one. A null counts as the value stored in its place.
void readInstants(const Vector& times, const DateTimeFormat& format,
                  std::vector<std::optional<int64_t>>& instants);

// Rounds down by the clock that the column is written in, so a date in any zone keeps its day.
class TimeRounder {
 public:
  TimeRounder(const Field& field, std::chrono::milliseconds period);

  // Nulls, and values that are no times, stay as they are. The result lasts until the next call.
  const Vector& round(const Vector& times);

 private:
  // Null if the column cannot hold that instant.
  const Value& valueAt(int64_t instant);

  const DateTimeFormat format_;
  const int64_t period_ms_;
  std::unordered_map<int64_t, Value> values_;  // By instant, since they are made through text.
  std::vector<std::optional<int64_t>> instants_;
  Vector rounded_;
};

}  // namespace gamay
