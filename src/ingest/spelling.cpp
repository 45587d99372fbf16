// Numbers and words. Dates are in spelling_dates.cpp.
#include "ingest/spelling.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <initializer_list>

namespace gamay {
namespace {

using Choices = std::initializer_list<std::string_view>;

constexpr std::array<std::string_view, 5> kCurrencies = {"$", "€", "£", "¥", "₹"};
constexpr std::array<std::string_view, 3> kSpaces = {" ", "\u00A0", "\u202F"};
constexpr std::array<std::string_view, 2> kMinusSigns = {"-", "\u2212"};
constexpr std::array<std::string_view, 7> kGroupMarks = {",",      ".", " ",     "\u00A0",
                                                         "\u202F", "'", "\u2019"};

bool isAmong(std::string_view text, Choices words) {
  text = absl::StripAsciiWhitespace(text);
  return std::ranges::any_of(words, [&](auto word) { return absl::EqualsIgnoreCase(text, word); });
}

// Removes one of `choices` from either end of `text`, and returns it.
template <size_t kCount>
std::string_view takeFromEnds(std::string_view& text,
                              const std::array<std::string_view, kCount>& choices) {
  for (const std::string_view choice : choices) {
    if (absl::ConsumePrefix(&text, choice) || absl::ConsumeSuffix(&text, choice)) return choice;
  }
  return {};
}

std::string_view takeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, absl::ascii_isdigit));
  text.remove_prefix(digits.size());
  return digits;
}

// A number, less what stands around its digits.
struct BareNumber {
  std::string_view body;
  std::string_view currency;
  bool is_negative = false;

  explicit BareNumber(std::string_view text) : body(absl::StripAsciiWhitespace(text)) {
    while (!body.empty() &&
           !(absl::ascii_isdigit(body.front()) && absl::ascii_isdigit(body.back()))) {
      if (!takeFromEnds(body, kSpaces).empty() || takeSign()) continue;
      if (!currency.empty()) break;
      currency = takeFromEnds(body, kCurrencies);
      if (currency.empty()) break;
    }
  }

  // Appends the standard form, if `mark` can be the decimal mark.
  bool readWith(char mark, std::string& out) const {
    if (is_negative) out += '-';
    std::string_view rest = body;
    const std::string_view first = takeDigits(rest);
    out += first;
    const auto* const group_mark = std::ranges::find_if(kGroupMarks, [&](std::string_view other) {
      return other[0] != mark && rest.starts_with(other);
    });
    if (group_mark != kGroupMarks.end()) {
      if (first.empty() || first.size() > 3 || first[0] == '0') return false;
      while (absl::ConsumePrefix(&rest, *group_mark)) {
        const std::string_view group = takeDigits(rest);
        const bool is_indian = group.size() == 2 && *group_mark == "," && rest.starts_with(',');
        if (group.size() != 3 && !is_indian) return false;
        out += group;
      }
    }
    std::string_view fraction;
    if (absl::ConsumePrefix(&rest, {&mark, 1})) {
      fraction = takeDigits(rest);
      out.append(1, '.').append(fraction);
    }
    out += rest;
    const bool has_digits = !first.empty() || !fraction.empty();
    return has_digits && (rest.empty() || (group_mark == kGroupMarks.end() && isExponent(rest)));
  }

 private:
  bool takeSign() {
    if (is_negative) return false;
    if (body.size() > 2 && body.front() == '(' && body.back() == ')') {
      body = body.substr(1, body.size() - 2);
      is_negative = true;
    } else {
      is_negative = !takeFromEnds(body, kMinusSigns).empty();
    }
    return is_negative || absl::ConsumePrefix(&body, "+");
  }

  static bool isExponent(std::string_view text) {
    if (absl::ascii_tolower(text[0]) != 'e') return false;
    text.remove_prefix(text.size() > 1 && (text[1] == '-' || text[1] == '+') ? 2 : 1);
    return !takeDigits(text).empty() && text.empty();
  }
};

}  // namespace

std::optional<DecimalMark> decimalMarkShownBy(std::string_view text) {
  if (text.find_first_of(".,") == std::string_view::npos) return std::nullopt;
  const BareNumber number(text);
  std::string digits;
  const bool with_point = number.readWith('.', digits);
  if (with_point == number.readWith(',', digits)) return std::nullopt;
  return with_point ? DecimalMark::kPoint : DecimalMark::kComma;
}

bool isWordForNull(std::string_view text) {
  return isAmong(text, {"null", "\\N", "NA", "N/A", "#N/A", "None"});
}

Respelling Speller::number(std::string_view text) {
  const BareNumber number(text);
  const auto reads_with = [&](char mark) {
    text_.clear();
    return number.readWith(mark, text_);
  };
  const DecimalMark mark = spelling_.decimal_mark;
  const bool with_comma = reads_with(',');
  const bool with_point = reads_with('.');
  if (!with_point && !with_comma) return {};

  if (currency_.empty()) currency_ = number.currency;
  if (!number.currency.empty() && number.currency != currency_) {
    return {.problem = "is in another currency than the values above it; convert it"};
  }
  const bool is_doubted =
      (mark == DecimalMark::kUnknown &&
       number.body.find_first_of(".,") != std::string_view::npos) ||
      (mark == DecimalMark::kLikelyPoint && absl::StrContains(number.body, ','));
  if (with_point && with_comma && is_doubted) {
    return {
        .problem =
            "could have thousands or a fraction; set the reader's decimalSeparator to '.' or ','"};
  }
  if (mark == DecimalMark::kComma && !with_comma) {
    return {.problem =
                "has a decimal point, but this file is read with decimal commas; use one of them "
                "throughout, and set the reader's decimalSeparator"};
  }
  if (trustsPoints() && !with_point) {
    return {.problem =
                "has a decimal comma; if all of the file's numbers do, set the reader's "
                "decimalSeparator to ','"};
  }
  if (mark == DecimalMark::kComma || !with_point) reads_with(',');
  return {.text = text_};
}

Respelling Speller::truthValue(std::string_view text) {
  if (isAmong(text, {"yes", "y", "t"})) return {.text = "true"};
  if (isAmong(text, {"no", "n", "f"})) return {.text = "false"};
  return {};
}

}  // namespace gamay
