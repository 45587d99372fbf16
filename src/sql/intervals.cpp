#include "sql/intervals.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <span>

#include "common/value_text.h"
#include "sql/expression_parser.h"
#include "sql/nodes.h"

namespace gamay::sql {
namespace {

constexpr std::string_view kMonth = "MONTH";
constexpr std::string_view kDay = "DAY";
constexpr std::string_view kMillisecond = "MILLISECOND";
constexpr int64_t kDayMs = 86'400'000;

struct Unit {
  std::string_view name;
  std::string_view base;
  int64_t size = 1;  // In `base`.
  // As a later field of a range such as DAY TO SECOND: what comes before it, and its bound.
  char separator = '\0';
  int64_t field_limit = 0;
};

// A range is a run of these, all but the first with a separator.
constexpr auto kUnits = std::to_array<Unit>({{"QUARTER", kMonth, 3},
                                             {"YEAR", kMonth, 12},
                                             {"MONTH", kMonth, 1, '-', 12},
                                             {"WEEK", kDay, 7},
                                             {"DAY", kDay, 1},
                                             {"HOUR", kMillisecond, 3'600'000, ' ', 24},
                                             {"MINUTE", kMillisecond, 60'000, ':', 60},
                                             {"SECOND", kMillisecond, 1000, ':', 60},
                                             {"MILLISECOND", kMillisecond, 1}});

const Unit* findUnit(std::string_view word) {
  if (absl::EndsWithIgnoreCase(word, "s")) word.remove_suffix(1);
  const auto found = std::ranges::find_if(
      kUnits, [&](const Unit& unit) { return absl::EqualsIgnoreCase(unit.name, word); });
  return found == kUnits.end() ? nullptr : &*found;
}

// Any precision after it says nothing that the text does not.
const Unit& takeUnit(TokenStream& tokens) {
  const Unit* unit = findUnit(tokens.current().source);
  if (unit == nullptr) tokens.failExpecting("an interval's unit, from MILLISECOND to YEAR");
  tokens.take();
  if (tokens.at("(") && tokens.following().kind == TokenKind::kNumber) {
    tokens.take();
    tokens.takeList([&] { return tokens.take(); });
    tokens.expect(")");
  }
  return *unit;
}

std::span<const Unit> takeUnitRange(TokenStream& tokens) {
  const Unit* first = &takeUnit(tokens);
  if (!tokens.at("TO")) return {first, 1};
  const Position position = tokens.take().position;
  const Unit* last = &takeUnit(tokens);
  if (last <= first ||
      std::any_of(first + 1, last + 1, [](const Unit& unit) { return unit.separator == '\0'; })) {
    failAt(position, ErrorCode::kSqlSyntax, "an interval cannot run from {} to {}", first->name,
           last->name);
  }
  return {first, last + 1};
}

Node makeNumber(Position position, int64_t number) {
  return {.kind = NodeKind::kNumber, .position = position, .text = std::to_string(number)};
}

Node makeInterval(std::string_view base, Position position, Node count) {
  Node interval{.kind = NodeKind::kInterval, .position = position, .text = std::string(base)};
  addArgument(interval, std::move(count));
  return interval;
}

// Adds up the fields of a literal's text.
class Literal {
 public:
  Literal(Position position, std::string text) : position_(position), text_(std::move(text)) {}

  bool hasWords() const {
    return std::ranges::any_of(text_, [](unsigned char c) { return absl::ascii_isalpha(c); });
  }

  // '1 year -2 days'
  void readWords() {
    const std::vector<std::string_view> words = absl::StrSplit(text_, ' ', absl::SkipEmpty());
    for (size_t i = 0; i < words.size(); i += 2) {
      const Unit* unit = i + 1 < words.size() ? findUnit(words[i + 1]) : nullptr;
      if (unit == nullptr) reject("write a number and a unit, as in '3 days'");
      std::string_view number = words[i];
      const int64_t sign = takeSign(number);
      add(number, *unit, sign, /*is_first=*/true);
    }
  }

  // '-1 02:30' for DAY TO MINUTE. The sign is that of the whole.
  void readFields(std::span<const Unit> units) {
    std::string_view rest = absl::StripAsciiWhitespace(text_);
    const int64_t sign = takeSign(rest);
    for (size_t i = 0; i < units.size(); ++i) {
      const size_t end = i + 1 < units.size() ? rest.find(units[i + 1].separator) : rest.size();
      if (end == std::string_view::npos) reject(fmt::format("it has no {}", units[i + 1].name));
      add(rest.substr(0, end), units[i], sign, i == 0);
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }

  Node finish() {
    if (days_ && milliseconds_) addTo(milliseconds_, *std::exchange(days_, {}), kDayMs);
    const auto part = [&](std::string_view base, int64_t count) {
      return makeInterval(base, position_, makeNumber(position_, count));
    };
    if (!days_ && !milliseconds_) return part(kMonth, *months_);
    Node fixed = days_ ? part(kDay, *days_) : part(kMillisecond, *milliseconds_);
    if (!months_) return fixed;
    return makeCall("plus", position_, part(kMonth, *months_), std::move(fixed));
  }

 private:
  static int64_t takeSign(std::string_view& text) {
    return !absl::ConsumePrefix(&text, "+") && absl::ConsumePrefix(&text, "-") ? -1 : 1;
  }

  void add(std::string_view number, const Unit& unit, int64_t sign, bool is_first) {
    std::optional<int64_t>& total = unit.base == kMonth ? months_
                                    : unit.base == kDay ? days_
                                                        : milliseconds_;
    const size_t point = unit.name == "SECOND" ? number.find('.') : std::string_view::npos;
    const int64_t whole = digitsOf(number.substr(0, point), unit);
    if (!is_first && whole >= unit.field_limit) {
      reject(fmt::format("its {} must be less than {}", unit.name, unit.field_limit));
    }
    addTo(total, whole, sign * unit.size);
    if (point == std::string_view::npos) return;
    std::string fraction(number.substr(point + 1));
    if (fraction.find_first_not_of('0', 3) != std::string::npos) {
      reject("times are kept to the millisecond");
    }
    fraction.resize(3, '0');
    addTo(total, digitsOf(fraction, unit), sign);
  }

  int64_t digitsOf(std::string_view digits, const Unit& unit) const {
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) {
      reject(fmt::format("its {} must be a whole number", unit.name));
    }
    const std::optional<int64_t> number = parseInteger(digits);
    if (!number) reject("it is too long");
    return *number;
  }

  void addTo(std::optional<int64_t>& total, int64_t count, int64_t size) const {
    int64_t sum = 0;
    if (__builtin_mul_overflow(count, size, &sum) ||
        __builtin_add_overflow(sum, total.value_or(0), &sum)) {
      reject("it is too long");
    }
    total = sum;
  }

  [[noreturn]] void reject(std::string_view why) const {
    failAt(position_, ErrorCode::kSqlSyntax, "{} is not an interval: {}", quoteForMessage(text_),
           why);
  }

  const Position position_;
  const std::string text_;
  std::optional<int64_t> months_;
  std::optional<int64_t> days_;
  std::optional<int64_t> milliseconds_;
};

// One of several units is the sum of its parts.
bool isInterval(const Node& node) {
  if (node.kind != NodeKind::kCall) return node.kind == NodeKind::kInterval;
  return node.text == "plus" && node.args.size() == 2 && isInterval(node.args[1]) &&
         isInterval(node.args[0]);
}

Node addInterval(Position position, Node time, Node interval) {
  if (interval.kind == NodeKind::kInterval) {
    return makeCall("plusinterval", position, std::move(time), std::move(interval.args[0]),
                    makeText(position, interval.text));
  }
  Node sum = addInterval(position, std::move(time), std::move(interval.args[0]));
  return addInterval(position, std::move(sum), std::move(interval.args[1]));
}

Node multiply(Position position, Node interval, Node factor) {
  // As an INT, a few weeks of milliseconds would overflow.
  Node count{.kind = NodeKind::kCast, .position = position, .text = "LONG"};
  if (interval.args[0].kind == NodeKind::kNumber) {
    addArgument(count, std::move(interval.args[0]));
  } else {
    count = std::move(interval.args[0]);
  }
  return makeInterval(interval.text, interval.position,
                      makeCall("times", position, std::move(count), std::move(factor)));
}

}  // namespace

bool atInterval(const TokenStream& tokens) {
  if (!tokens.at("INTERVAL")) return false;
  const TokenKind kind = tokens.following().kind;
  return kind == TokenKind::kString || kind == TokenKind::kNumber || tokens.at("INTERVAL", "(");
}

Node parseInterval(TokenStream& tokens) {
  const Position position = tokens.take().position;
  if (!tokens.accept("(")) {
    Literal literal(position, tokens.take().text());
    if (literal.hasWords()) {
      literal.readWords();
    } else {
      literal.readFields(takeUnitRange(tokens));
    }
    return literal.finish();
  }
  Node count = parseExpression(tokens);
  tokens.expect(")");
  const Unit& unit = takeUnit(tokens);
  return multiply(position, makeInterval(unit.base, position, makeNumber(position, unit.size)),
                  std::move(count));
}

Node applyOperator(std::string_view function, Position position, Node left, Node right) {
  if (function == "minus" && isInterval(right)) {
    function = "plus";
    right = applyMinusSign(position, std::move(right));
  }
  if (function == "plus" && isInterval(left) != isInterval(right)) {
    if (isInterval(left)) std::swap(left, right);
    return addInterval(position, std::move(left), std::move(right));
  }
  if (function == "times") {
    if (right.kind == NodeKind::kInterval) std::swap(left, right);
    if (left.kind == NodeKind::kInterval) {
      return multiply(position, std::move(left), std::move(right));
    }
  }
  return makeCall(function, position, std::move(left), std::move(right));
}

Node applyMinusSign(Position position, Node operand) {
  if (!isInterval(operand)) return makeCall("negate", position, std::move(operand));
  Node first = applyMinusSign(position, std::move(operand.args[0]));
  if (operand.kind == NodeKind::kInterval) {
    return makeInterval(operand.text, operand.position, std::move(first));
  }
  return makeCall("plus", position, std::move(first),
                  applyMinusSign(position, std::move(operand.args[1])));
}

}  // namespace gamay::sql
