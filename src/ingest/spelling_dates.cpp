// The dates of spelling.h.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "ingest/spelling.h"

namespace gamay {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
constexpr int kMonthsInYear = 12;
constexpr int kFirstShortYearOf1900s = 69;

template <typename Test>
std::string_view takeWhile(std::string_view& text, Test test) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, test));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view takeSeparators(std::string_view& text) {
  return takeWhile(text, [](char c) { return absl::StrContains("/-., ", c); });
}

int valueOf(std::string_view digits) {
  int value = 0;
  std::from_chars(digits.begin(), digits.end(), value);
  return value;
}

// From 1, or 0 if `word` starts none of `names`.
template <size_t kCount>
int numberOfName(std::string_view word, const std::array<std::string_view, kCount>& names) {
  for (size_t i = 0; word.size() >= 3 && i < kCount; ++i) {
    if (absl::StartsWithIgnoreCase(names[i], word)) return static_cast<int>(i) + 1;
  }
  return 0;
}

// A year, a month and a day, in an order that is yet to be told.
struct DateParts {
  struct Part {
    int value = 0;
    size_t digits = 0;  // None for the name of a month.
  };

  std::array<Part, 3> parts;
  bool has_dots = false;
  std::string_view rest;

  static std::optional<DateParts> of(std::string_view text) {
    text = absl::StripAsciiWhitespace(text);
    if (text.size() == 8 && std::ranges::all_of(text, absl::ascii_isdigit)) {
      return DateParts{{Part{valueOf(text.substr(0, 4)), 4}, Part{valueOf(text.substr(4, 2)), 2},
                        Part{valueOf(text.substr(6)), 2}}};
    }
    if (std::string_view after = text;
        numberOfName(takeWhile(after, absl::ascii_isalpha), kWeekdays) != 0) {
      takeSeparators(after);
      text = after;
    }
    DateParts date;
    for (size_t i = 0; i < date.parts.size(); ++i) {
      if (i > 0) date.has_dots = takeSeparators(text).starts_with('.');
      const std::string_view digits = takeWhile(text, absl::ascii_isdigit);
      if (digits.empty()) {
        date.parts[i].value = numberOfName(takeWhile(text, absl::ascii_isalpha), kMonths);
        if (date.parts[i].value == 0) return std::nullopt;
        continue;
      }
      if (digits.size() == 3 || digits.size() > 4) return std::nullopt;
      date.parts[i] = {valueOf(digits), digits.size()};
      for (const std::string_view ending : {"st", "nd", "rd", "th"})
        absl::ConsumePrefix(&text, ending);
    }
    date.rest = text;
    return date;
  }

  bool hasLongYear() const { return parts[0].digits == 4 || parts[2].digits == 4; }

  // The order that holds whatever the file's other dates say.
  DateOrder fixedOrder() const {
    if (parts[0].digits == 4) return DateOrder::kYearFirst;
    if (parts[0].digits == 0) return DateOrder::kMonthFirst;
    return parts[1].digits == 0 && hasLongYear() ? DateOrder::kDayFirst : DateOrder::kUnknown;
  }

  // The order that the numbers suggest. No country puts the month first with dots.
  DateOrder likelyOrder() const {
    if (parts[1].value > kMonthsInYear) return DateOrder::kMonthFirst;
    return parts[0].value > kMonthsInYear || has_dots ? DateOrder::kDayFirst : DateOrder::kUnknown;
  }
};

// Appends " H:mm..." on the 24-hour clock, or nothing for an empty `text`.
bool appendClockTime(std::string& out, std::string_view text, bool drops_midnight) {
  if (takeWhile(text, [](char c) { return absl::StrContains(", T", c); }).empty()) {
    return text.empty();
  }
  const std::string_view hour_digits = takeWhile(text, absl::ascii_isdigit);
  if (hour_digits.empty() || hour_digits.size() > 2) return false;
  int hour = valueOf(hour_digits);
  const std::string_view minutes =
      takeWhile(text, [](char c) { return absl::StrContains("0123456789:.,", c); });
  if (!absl::ConsumePrefix(&text, " ")) absl::ConsumePrefix(&text, "\u202F");

  const bool is_afternoon = absl::StartsWithIgnoreCase(text, "pm");
  if (is_afternoon || absl::StartsWithIgnoreCase(text, "am")) {
    if (hour < 1 || hour > 12) return false;
    hour = (hour % 12) + (is_afternoon ? 12 : 0);
    text = absl::StripLeadingAsciiWhitespace(text.substr(2));
  }
  if ((absl::ConsumePrefix(&text, "UTC") || absl::ConsumePrefix(&text, "GMT")) && text.empty()) {
    text = "Z";
  }
  const bool is_midnight = hour == 0 && minutes.find_first_not_of("0:.") == std::string_view::npos;
  if (!drops_midnight || !is_midnight || !(text.empty() || text == "Z")) {
    fmt::format_to(std::back_inserter(out), " {}{}{}", hour, minutes, text);
  }
  return true;
}

}  // namespace

std::optional<DateOrder> dateOrderShownBy(std::string_view text) {
  const std::optional<DateParts> date = DateParts::of(text);
  if (!date || !date->hasLongYear() || date->fixedOrder() != DateOrder::kUnknown)
    return std::nullopt;
  const DateOrder order = date->likelyOrder();
  return order == DateOrder::kUnknown ? std::nullopt : std::optional(order);
}

Respelling Speller::time(std::string_view text, bool drops_midnight) {
  const std::optional<DateParts> date = DateParts::of(text);
  if (!date) return {};
  if (!date->hasLongYear() && !spelling_.takes_short_years) {
    return {.problem = "has no year of four digits; set the reader's dateOrder to DMY, MDY or YMD"};
  }
  DateOrder order = date->fixedOrder();
  if (order == DateOrder::kUnknown) order = spelling_.date_order;
  if (order == DateOrder::kUnknown) order = date->likelyOrder();
  auto [day, month, year] = date->parts;
  if (order == DateOrder::kUnknown && day.value != month.value) {
    return {.problem =
                "could have the day or the month first; set the reader's dateOrder to DMY or MDY"};
  }
  if (order == DateOrder::kMonthFirst && month.digits != 0) std::swap(day, month);
  if (order == DateOrder::kYearFirst) std::swap(day, year);
  if (day.digits == 0 || (year.digits != 2 && year.digits != 4)) return {};
  if (month.value > kMonthsInYear && day.value <= kMonthsInYear) {
    return {.problem =
                "has its day and month in another order than this column is read in; use one "
                "order throughout, and set the reader's dateOrder"};
  }
  if (year.digits == 2) year.value += year.value < kFirstShortYearOf1900s ? 2000 : 1900;

  text_.clear();
  fmt::format_to(std::back_inserter(text_), "{:04}-{:02}-{:02}", year.value, month.value,
                 day.value);
  if (!appendClockTime(text_, date->rest, drops_midnight)) return {};
  return {.text = text_};
}

}  // namespace gamay
