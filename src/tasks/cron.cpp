#include "tasks/cron.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <vector>

#include "common/value_text.h"

namespace gamay {
namespace {

namespace chrono = std::chrono;

struct CronField {
  std::string_view name;
  int min = 0;
  int max = 0;
  std::string_view words;  // Three letters for each value.

  int size() const { return max - min + 1; }
};

constexpr CronField kSecond{"second", 0, 59};
constexpr CronField kMinute{"minute", 0, 59};
constexpr CronField kHour{"hour", 0, 23};
constexpr CronField kDay{"day of month", 1, 31};
constexpr CronField kMonth{"month", 1, 12, "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"};
constexpr CronField kWeekday{"day of week", 1, 7, "SUNMONTUEWEDTHUFRISAT"};
constexpr CronField kYear{"year", 1970, 2199};

int readValue(std::string_view text, const CronField& field) {
  for (size_t i = 0; i < field.words.size(); i += 3) {
    if (field.words.substr(i, 3) == text) return field.min + static_cast<int>(i / 3);
  }
  const std::optional<int64_t> number = parseInteger(text);
  if (!number || *number < field.min || *number > field.max) {
    fail(ErrorCode::kInvalidArgument, "the {} must be from {} to {}, not {}", field.name, field.min,
         field.max, quoteForMessage(text));
  }
  return static_cast<int>(*number);
}

// Cuts `text` at the first `separator`, and returns what followed it.
std::optional<std::string_view> cutAt(char separator, std::string_view& text) {
  const size_t position = text.find(separator);
  if (position == std::string_view::npos) return std::nullopt;
  return std::exchange(text, text.substr(0, position)).substr(position + 1);
}

// "*", "5", "1-5", "*/15", "3/10", "22-2", or several of these with commas between.
std::bitset<256> readValues(std::string_view text, const CronField& field) {
  std::bitset<256> values;
  for (std::string_view item : absl::StrSplit(text, ',')) {
    const std::optional<std::string_view> step_text = cutAt('/', item);
    const std::string step_name = fmt::format("step of the {}", field.name);
    const int step = step_text ? readValue(*step_text, {step_name, 1, field.size()}) : 1;
    int first = field.min;
    int last = field.max;
    if (item != "*" && !(item.empty() && step_text)) {
      const std::optional<std::string_view> last_text = cutAt('-', item);
      first = readValue(item, field);
      if (last_text || !step_text) last = last_text ? readValue(*last_text, field) : first;
    }
    if (last < first) last += field.size();
    for (int value = first; value <= last; value += step) {
      values.set((value - field.min) % field.size());
    }
  }
  return values;
}

bool isUnrestricted(std::string_view days) { return days == "?" || days == "*"; }

int lastDayOf(chrono::year_month_day date) {
  return static_cast<int>(static_cast<unsigned>((date.year() / date.month() / chrono::last).day()));
}

int dayOf(chrono::year_month_day date) {
  return static_cast<int>(static_cast<unsigned>(date.day()));
}

// The nearest of Monday to Friday, within the month of `date`.
int weekdayNear(int day, chrono::year_month_day date) {
  const chrono::weekday weekday(chrono::sys_days(date.year() / date.month() / day));
  if (weekday == chrono::Saturday) return day == 1 ? 3 : day - 1;
  if (weekday == chrono::Sunday) return day == lastDayOf(date) ? day - 2 : day + 1;
  return day;
}

}  // namespace

Result<Cron> Cron::parse(std::string_view text) {
  return catchFailure([&] {
    const std::vector<std::string> fields =
        absl::StrSplit(absl::AsciiStrToUpper(text), absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (fields.size() != 6 && fields.size() != 7) {
      fail(ErrorCode::kInvalidArgument,
           "{} has {} fields, but a schedule has 6 or 7 and begins with the second, as in "
           "'0 */10 * * * ?'",
           quoteForMessage(text), fields.size());
    }
    if (!isUnrestricted(fields[3]) && !isUnrestricted(fields[5])) {
      fail(ErrorCode::kInvalidArgument,
           "it names both a day of month and a day of week; write ? for one of them");
    }
    Cron cron;
    cron.seconds_ = readValues(fields[0], kSecond);
    cron.minutes_ = readValues(fields[1], kMinute);
    cron.hours_ = readValues(fields[2], kHour);
    cron.readDayOfMonth(fields[3]);
    cron.months_ = readValues(fields[4], kMonth);
    cron.readDayOfWeek(fields[5]);
    cron.years_ = readValues(fields.size() == 7 ? fields[6] : "*", kYear);
    if (!cron.nextAfter(WallTime())) {
      fail(ErrorCode::kInvalidArgument, "{} names a date that never comes", quoteForMessage(text));
    }
    return cron;
  });
}

void Cron::readDayOfMonth(std::string_view text) {
  moves_to_weekday_ = absl::ConsumeSuffix(&text, "W");
  if (text == "L") {
    days_before_last_ = 0;
  } else if (absl::ConsumePrefix(&text, "L-")) {
    days_before_last_ = readValue(text, {"number of days before the last", 0, 30});
  } else if (moves_to_weekday_) {
    days_.set(readValue(text, kDay) - kDay.min);
  } else {
    days_ = readValues(text == "?" ? "*" : text, kDay);
  }
}

void Cron::readDayOfWeek(std::string_view text) {
  if (text == "L") text = "SAT";
  if (const std::optional<std::string_view> week = cutAt('#', text)) {
    week_of_month_ = readValue(*week, {"week after #", 1, 5});
  } else {
    is_last_week_ = absl::ConsumeSuffix(&text, "L");
  }
  if (week_of_month_ > 0 || is_last_week_) {
    weekdays_.set(readValue(text, kWeekday) - kWeekday.min);
  } else {
    weekdays_ = readValues(text == "?" ? "*" : text, kWeekday);
  }
}

bool Cron::takesDayOfMonth(chrono::year_month_day date) const {
  const int last = lastDayOf(date);
  for (int day = 1; day <= last; ++day) {
    const bool is_named = days_before_last_ ? day == last - *days_before_last_ : days_[day - 1];
    if (is_named && dayOf(date) == (moves_to_weekday_ ? weekdayNear(day, date) : day)) return true;
  }
  return false;
}

bool Cron::takesDay(chrono::sys_days day) const {
  const chrono::year_month_day date(day);
  return years_[static_cast<int>(date.year()) - kYear.min] &&
         months_[static_cast<unsigned>(date.month()) - 1] &&
         weekdays_[chrono::weekday(day).c_encoding()] &&
         (week_of_month_ == 0 || (dayOf(date) + 6) / 7 == week_of_month_) &&
         (!is_last_week_ || dayOf(date) + 7 > lastDayOf(date)) && takesDayOfMonth(date);
}

std::optional<chrono::seconds> Cron::firstTimeFrom(chrono::seconds time_of_day) const {
  for (int64_t second = time_of_day.count(); second < 86'400;) {
    if (!hours_[second / 3600] || !minutes_[second / 60 % 60]) {
      second += 60 - (second % 60);
    } else if (!seconds_[second % 60]) {
      ++second;
    } else {
      return chrono::seconds(second);
    }
  }
  return std::nullopt;
}

std::optional<WallTime> Cron::nextAfter(WallTime time) const {
  constexpr chrono::sys_days kEnd = chrono::year(kYear.max + 1) / 1 / 1;
  const chrono::sys_seconds from =
      chrono::floor<chrono::seconds>(std::max(time, WallTime())) + chrono::seconds(1);
  for (auto day = chrono::floor<chrono::days>(from); day < kEnd; day += chrono::days(1)) {
    if (!takesDay(day)) continue;
    if (const auto time_of_day = firstTimeFrom(std::max(from - day, chrono::seconds(0)))) {
      return day + *time_of_day;
    }
  }
  return std::nullopt;
}

}  // namespace gamay
