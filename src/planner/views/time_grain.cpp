#include "planner/views/time_grain.h"

#include <absl/strings/match.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>

#include "expr/scalar_function.h"
#include "table/timestamp_index.h"

namespace gamay {
namespace {

using enum CalendarUnit;

constexpr auto kParts =
    std::to_array<std::pair<std::string_view, CalendarUnit>>({{"year", kYear},
                                                              {"quarter", kQuarter},
                                                              {"month", kMonth},
                                                              {"week", kWeek},
                                                              {"yearofweek", kWeek},
                                                              {"day", kDay},
                                                              {"dayofweek", kDay},
                                                              {"dayofyear", kDay},
                                                              {"hour", kHour},
                                                              {"minute", kMinute},
                                                              {"second", kSecond}});
constexpr auto kEpochCounts =
    std::to_array<std::pair<std::string_view, CalendarUnit>>({{"toepochseconds", kSecond},
                                                              {"toepochminutes", kMinute},
                                                              {"toepochhours", kHour},
                                                              {"toepochdays", kDay}});

std::optional<CalendarUnit> findIn(const auto& table, std::string_view function) {
  for (const auto& [name, unit] : table) {
    if (name == function) return unit;
  }
  return std::nullopt;
}

std::optional<TimeGrain> grainOfTruncation(const Expr& call, TimeGrain::ValueOf value_of) {
  constexpr std::array<std::string_view, 3> kDefaults = {"MILLISECONDS", "UTC", "MILLISECONDS"};
  const auto text_at = [&](size_t i) {
    const bool is_text = call.args[i].kind == ExprKind::kParameter;
    return is_text ? value_of(call.args[i]).as<std::string_view>() : "";
  };
  for (size_t i = 2; i < call.args.size(); ++i) {
    if (!absl::EqualsIgnoreCase(text_at(i), kDefaults.at(i - 2))) return std::nullopt;
  }
  const std::optional<CalendarUnit> unit = findCalendarUnit(text_at(0));
  if (!unit) return std::nullopt;
  return TimeGrain{.subject = &call.args[1], .unit = unit, .scale = 1};
}

// CAST counts days in the process's zone, and every other function here in UTC.
bool castsInUtc() {
  const absl::TimeZone zone = absl::LocalTimeZone();
  absl::TimeZone::CivilTransition transition;
  return zone.At(absl::UnixEpoch()).offset == 0 &&
         !zone.NextTransition(absl::InfinitePast(), &transition);
}

bool isWholeNumber(const Expr& expr) {
  return expr.type == TypeId::kInt || expr.type == TypeId::kLong;
}

}  // namespace

std::optional<TimeGrain> TimeGrain::of(const Expr& expr, ValueOf value_of) {
  if (expr.kind == ExprKind::kCast && expr.type == TypeId::kDate &&
      expr.args[0].type == TypeId::kTimestamp) {
    if (!castsInUtc()) return std::nullopt;
    return TimeGrain{.subject = expr.args.data(), .unit = kDay, .scale = kMillisPerDay};
  }
  if (expr.kind != ExprKind::kCall || expr.type.is_array) return std::nullopt;
  const std::string_view name = expr.function->name;
  const Expr* first = expr.args.data();
  if (name == "datetrunc") return grainOfTruncation(expr, value_of);
  if (expr.args.size() == 1) {
    if (const auto unit = findIn(kParts, name)) return TimeGrain{.subject = first, .unit = unit};
    const std::optional<CalendarUnit> unit = findIn(kEpochCounts, name);
    if (!unit) return std::nullopt;
    return TimeGrain{.subject = first, .width = millisIn(*unit), .scale = millisIn(*unit)};
  }
  if ((name != "divide" && name != "round") || !isWholeNumber(expr) ||
      !std::ranges::all_of(expr.args, isWholeNumber) || expr.args[1].kind != ExprKind::kParameter) {
    return std::nullopt;
  }
  const auto width = value_of(expr.args[1]).as<int64_t>();
  if (width <= 0) return std::nullopt;
  return TimeGrain{.subject = first, .width = width, .scale = name == "round" ? 1 : width};
}

bool TimeGrain::refines(const TimeGrain& coarser) const {
  if (!unit || !coarser.unit) return !unit && !coarser.unit && coarser.width % width == 0;
  return *unit == kWeek ? *coarser.unit == kWeek : *unit <= *coarser.unit;
}

std::optional<int64_t> TimeGrain::valueFrom(int64_t time) const {
  if (!unit) return time > 0 && time % width == 0 ? std::optional(time / scale) : std::nullopt;
  int64_t start = time;
  TruncatedTime{.unit = *unit}.truncate({&start, 1});
  return start == time && time != INT64_MIN ? std::optional(time / scale) : std::nullopt;
}

}  // namespace gamay
