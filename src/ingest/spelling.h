// Numbers, dates and truth values as people and spreadsheets write them: 1.234,5, (7.75),
// 31/01/2024, yes. Each is rewritten in the standard form, unless it could mean two things.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gamay {

enum class DecimalMark : uint8_t {
  kPoint,
  kComma,
  kLikelyPoint,  // 1.234 is taken as it stands, but 1,234 could be either.
  kUnknown,      // So could 1.234.
};

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

struct Spelling {
  DecimalMark decimal_mark = DecimalMark::kLikelyPoint;
  DateOrder date_order = DateOrder::kUnknown;
  bool takes_short_years = false;  // 69 to 99 are then in the 1900s, and the rest in the 2000s.
};

// The only decimal mark, or order, with which `text` makes sense.
std::optional<DecimalMark> decimalMarkShownBy(std::string_view text);
std::optional<DateOrder> dateOrderShownBy(std::string_view text);

// "NULL", "N/A", "\N" and the like.
bool isWordForNull(std::string_view text);

// Both are empty for a text that is not of the kind at all.
struct Respelling {
  std::string_view text;     // Valid until the speller's next call.
  std::string_view problem;  // Follows the quoted value in an error, and names the fix.
};

// For the values of one column.
class Speller {
 public:
  explicit Speller(Spelling spelling) : spelling_(spelling) {}

  // Whether the standard parsers may be given a number that has a point.
  bool trustsPoints() const {
    return spelling_.decimal_mark == DecimalMark::kPoint ||
           spelling_.decimal_mark == DecimalMark::kLikelyPoint;
  }

  Respelling number(std::string_view text);
  // "yyyy-MM-dd", and any time of day, which the standard parsers have yet to check. With
  // `drops_midnight`, 00:00 counts as none.
  Respelling time(std::string_view text, bool drops_midnight);
  static Respelling truthValue(std::string_view text);

 private:
  Spelling spelling_;
  std::string_view currency_;
  std::string text_;
};

}  // namespace gamay
