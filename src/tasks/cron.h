// A schedule in Quartz's syntax, in UTC: second, minute, hour, day of month, month, day of week
// and, optionally, year.
#pragma once

#include <bitset>
#include <chrono>
#include <optional>
#include <string_view>

#include "common/clock.h"
#include "common/status.h"

namespace gamay {

class Cron {
 public:
  // kInvalidArgument names the field that is wrong, or says that it would never fire.
  static Result<Cron> parse(std::string_view text);

  // The first tick that is later than `time`. Empty once the last has passed.
  std::optional<WallTime> nextAfter(WallTime time) const;

 private:
  // A bit for each value that a field takes, counted from the field's least.
  using Values = std::bitset<256>;

  void readDayOfMonth(std::string_view text);
  void readDayOfWeek(std::string_view text);
  bool takesDay(std::chrono::sys_days day) const;
  bool takesDayOfMonth(std::chrono::year_month_day date) const;
  std::optional<std::chrono::seconds> firstTimeFrom(std::chrono::seconds time_of_day) const;

  Values seconds_;
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  Values years_;
  std::optional<int> days_before_last_;  // "L" and "L-3", in place of `days_`.
  bool moves_to_weekday_ = false;        // "15W" and "LW".
  int week_of_month_ = 0;                // "6#3".
  bool is_last_week_ = false;            // "6L".
};

}  // namespace gamay
