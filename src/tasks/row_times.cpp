#include "tasks/row_times.h"

#include "common/value_text.h"
#include "expr/time/calendar.h"

namespace gamay {
namespace {

constexpr size_t kValuesKeptMax = 1 << 16;

}  // namespace

void readInstants(const Vector& times, const DateTimeFormat& format,
                  std::vector<std::optional<int64_t>>& instants) {
  instants.resize(times.size());
  const auto read = [&]<typename T>() {
    for (size_t row = 0; row < times.size(); ++row) {
      const T time = times.at<T>(row);
      // Segments are sorted by time, and a text is slow to parse.
      const bool repeats = row > 0 && time == times.at<T>(row - 1);
      instants[row] = repeats ? instants[row - 1] : format.toMillis(time);
    }
  };
  if (times.type().physical() == Physical::kText) {
    read.operator()<std::string_view>();
  } else {
    read.operator()<int64_t>();
  }
}

TimeRounder::TimeRounder(const Field& field, std::chrono::milliseconds period)
    : format_(field.format.hasPattern() ? field.format.withoutZone() : field.format),
      period_ms_(period.count()),
      rounded_(field.type) {}

const Value& TimeRounder::valueAt(int64_t instant) {
  if (const auto found = values_.find(instant); found != values_.end()) return found->second;
  if (values_.size() == kValuesKeptMax) values_.clear();
  const Type type = rounded_.type();
  // TIMESTAMP and DATE have the formats of counts.
  const bool is_count = type == TypeId::kTimestamp || type == TypeId::kDate;
  const Result<Value> value =
      parseValue(is_count ? TypeId::kLong : type, format_.fromMillis(instant));
  return values_[instant] = value.ok() ? *value : Value();
}

const Vector& TimeRounder::round(const Vector& times) {
  readInstants(times, format_, instants_);
  rounded_.clear();
  withPhysicalType(times.type().physical(), [&]<typename T>() {
    for (size_t row = 0; row < times.size(); ++row) {
      T time = times.at<T>(row);
      if (instants_[row] && !times.isNull(row)) {
        const Value& start =
            valueAt(saturatedProduct(floorDivide(*instants_[row], period_ms_), period_ms_));
        if (!start.isNull()) time = start.as<T>();
      }
      rounded_.push(time);
      if (times.isNull(row)) rounded_.markLastNull();
    }
  });
  return rounded_;
}

}  // namespace gamay
