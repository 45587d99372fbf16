#include "expr/json/json_filter.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include "common/limits.h"
#include "common/status.h"
#include "common/value_text.h"
#include "expr/json/json_document.h"
#include "expr/query_cursor.h"

namespace gamay {
namespace {

using Kind = JsonCondition::Kind;
using Accepts = std::function<bool(std::string_view)>;

constexpr size_t kTestsMax = 1024;
constexpr size_t kArraysMax = 64;
constexpr size_t kRegexesMax = 32;
constexpr int64_t kRegexBytesMax = 1 << 20;

struct Literal {
  std::string text;  // As a document's value of it would read.
  std::optional<JsonNumber> number;
};

// A number bounds the values that read as numbers, and a string bounds any value's text.
Accepts boundedBy(Literal bound, bool is_upper, bool is_inclusive) {
  return [bound = std::move(bound), is_upper, is_inclusive](std::string_view text) {
    std::partial_ordering order = text <=> bound.text;
    if (bound.number) {
      const std::optional<JsonNumber> number = parseJsonNumber(text);
      if (!number) return false;
      order = *number <=> *bound.number;
    }
    return std::is_eq(order) ? is_inclusive : std::is_lt(order) == is_upper;
  };
}

JsonCondition join(Kind kind, std::vector<JsonCondition> operands) {
  if (operands.size() == 1) return std::move(operands[0]);
  JsonCondition joined{kind};
  for (JsonCondition& operand : operands) {
    joined.open_arrays |= operand.open_arrays;
    if (operand.kind == kind) {
      std::ranges::move(operand.operands, std::back_inserter(joined.operands));
    } else {
      joined.operands.push_back(std::move(operand));
    }
  }
  return joined;
}

class FilterParser {
 public:
  FilterParser(std::string_view text, std::string_view language, JsonFilter& filter)
      : in_(text, language), filter_(filter) {}

  void parseFilter() {
    filter_.root = parseList(Kind::kOr, 0);
    in_.skipSpaces();
    if (!in_.atEnd()) in_.reject("expected AND, OR or the end");
    if (filter_.is_negated && filter_.tests.size() > 1) {
      in_.rejectAt(null_test_offset_,
                   "IS NULL must be the whole filter; give it a JSON_MATCH of its own");
    }
  }

  JsonPlace parseBarePath() { return parsePath(/*is_quoted=*/false); }

 private:
  JsonCondition parseList(Kind kind, size_t depth) {
    std::vector<JsonCondition> operands;
    do {
      operands.push_back(kind == Kind::kOr ? parseList(Kind::kAnd, depth) : parseOperand(depth));
    } while (in_.acceptKeyword(kind == Kind::kOr ? "OR" : "AND"));
    return join(kind, std::move(operands));
  }

  JsonCondition parseOperand(size_t depth) {
    in_.checkNesting(depth);
    if (in_.acceptToken("(")) {
      JsonCondition inner = parseList(Kind::kOr, depth + 1);
      in_.expectToken(")");
      return inner;
    }
    const size_t start = in_.offset();
    if (in_.acceptKeyword("NOT")) in_.rejectAt(start, "NOT can only stand before JSON_MATCH");
    if (filter_.tests.size() == kTestsMax) {
      in_.reject(fmt::format("it has more than {} conditions; use IN", kTestsMax));
    }
    const JsonTest& test = filter_.tests.emplace_back(
        in_.acceptKeyword("REGEXP_LIKE") ? parseRegexpLike() : parseComparison());
    return {Kind::kTest, static_cast<uint32_t>(filter_.tests.size() - 1), {}, test.place.arrays};
  }

  JsonTest parseComparison() {
    JsonTest test{parseIdentifier()};
    in_.skipSpaces();
    const size_t start = in_.offset();
    if (in_.accept("=")) {
      acceptListed(test, {parseLiteral().text}, true);
    } else if (in_.accept("<>") || in_.accept("!=")) {
      acceptListed(test, {parseLiteral().text}, false);
    } else if (const bool is_upper = in_.accept("<"); is_upper || in_.accept(">")) {
      const bool is_inclusive = in_.accept("=");
      test.accepts = boundedBy(parseLiteral(), is_upper, is_inclusive);
    } else if (in_.acceptKeyword("BETWEEN")) {
      Accepts low = boundedBy(parseLiteral(), /*is_upper=*/false, /*is_inclusive=*/true);
      if (!in_.acceptKeyword("AND")) in_.reject("expected AND");
      Accepts high = boundedBy(parseLiteral(), /*is_upper=*/true, /*is_inclusive=*/true);
      test.accepts = [low = std::move(low), high = std::move(high)](std::string_view text) {
        return low(text) && high(text);
      };
    } else if (in_.acceptKeyword("IS")) {
      if (!in_.acceptKeyword("NOT")) {
        filter_.is_negated = true;
        null_test_offset_ = start;
      }
      if (!in_.acceptKeyword("NULL")) in_.reject("expected NULL");
      test.accepts = [](std::string_view /*text*/) { return true; };
    } else if (const bool is_excluded = in_.acceptKeyword("NOT"); in_.acceptKeyword("IN")) {
      std::vector<std::string> values;
      in_.expectToken("(");
      do {
        values.push_back(parseLiteral().text);
      } while (in_.acceptToken(","));
      in_.expectToken(")");
      acceptListed(test, std::move(values), !is_excluded);
    } else {
      in_.rejectAt(start, "expected =, <>, <, <=, >, >=, BETWEEN, IN, NOT IN or IS");
    }
    return test;
  }

  static void acceptListed(JsonTest& test, std::vector<std::string> values, bool if_listed) {
    std::ranges::sort(values);
    if (if_listed) test.only_values = values;
    test.accepts = [values = std::move(values), if_listed](std::string_view text) {
      return std::binary_search(values.begin(), values.end(), text) == if_listed;
    };
  }

  JsonTest parseRegexpLike() {
    if (++regexes_ > kRegexesMax) {
      in_.reject(fmt::format("it has more than {} regular expressions", kRegexesMax));
    }
    in_.expectToken("(");
    JsonTest test{parseIdentifier()};
    in_.expectToken(",");
    in_.skipSpaces();
    const size_t start = in_.offset();
    RE2::Options options(RE2::Quiet);
    options.set_never_capture(true);
    options.set_max_mem(kRegexBytesMax);
    const std::string pattern = parseLiteral().text;
    if (!limits::regex_size.allows(pattern.size()))
      in_.rejectAt(start, "the regular expression is " + limits::regex_size.excess());
    auto regex = std::make_shared<const RE2>(pattern, options);
    if (!regex->ok()) {
      in_.rejectAt(start, "bad regular expression: " + escapeControls(regex->error()));
    }
    in_.expectToken(")");
    test.accepts = [regex](std::string_view text) { return RE2::FullMatch(text, *regex); };
    return test;
  }

  Literal parseLiteral() {
    if (in_.acceptKeyword("TRUE")) return {"true"};
    if (in_.acceptKeyword("FALSE")) return {"false"};
    const size_t start = in_.offset();
    Literal literal;
    if (in_.accept("'")) {
      while (true) {
        literal.text += in_.takeWhile([](char c) { return c != '\''; });
        if (!in_.accept("'")) in_.rejectAt(start, "this quote is not closed");
        if (!in_.accept("'")) return literal;
        literal.text += '\'';
      }
    }
    const std::string_view digits = in_.takeNumber();
    literal.number = parseJsonNumber(digits);
    if (!literal.number) {
      in_.rejectAt(start, "expected a number, TRUE, FALSE or a string in single quotes");
    }
    if (const std::optional<int64_t> integer = parseInteger(digits)) {
      appendInteger(literal.text, *integer);
    } else if (digits.find_first_of(".eE") == std::string_view::npos) {
      literal.text = digits;
    } else {
      appendDouble(literal.text, static_cast<double>(*literal.number));
    }
    return literal;
  }

  JsonPlace parseIdentifier() {
    if (in_.acceptToken("\"")) return parsePath(/*is_quoted=*/true);
    if (!absl::ascii_isalpha(in_.peek())) in_.reject("expected a path in double quotes");
    return {"." + std::string(in_.takeWhile(
                      [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; }))};
  }

  JsonPlace parsePath(bool is_quoted) {
    const size_t start = in_.offset();
    JsonPlace place;
    // Pinot's older spelling leaves out "$.".
    if (!in_.accept("$") && in_.peek() != '[') place.key = ".";
    while (!in_.atEnd()) {
      if (is_quoted && in_.accept("\"") && in_.peek() != '"') return place;
      const bool is_after_name = !place.key.empty() && place.key.back() != kJsonElementMark;
      if (in_.accept("[")) {
        parseElement(place);
      } else if (is_after_name || in_.peek() == '.') {
        place.key += in_.take(1);
      } else {
        in_.reject("expected . or [");
      }
    }
    if (is_quoted) in_.rejectAt(start - 1, "this quote is not closed");
    return place;
  }

  void parseElement(JsonPlace& place) {
    auto& arrays = filter_.arrays;
    const auto array = static_cast<uint32_t>(std::ranges::find(arrays, place.key, &JsonPlace::key) -
                                             arrays.begin());
    if (array == kArraysMax) in_.reject(fmt::format("it names more than {} arrays", kArraysMax));
    if (array == arrays.size()) arrays.push_back({place.key, place.arrays});
    if (!in_.accept("*")) {
      const size_t start = in_.offset();
      const std::optional<int64_t> element = parseInteger(in_.takeWhile(absl::ascii_isdigit));
      if (!element || *element > INT32_MAX) in_.rejectAt(start, "expected * or an index");
      place.positions.push_back({array, static_cast<uint32_t>(*element)});
    }
    in_.expectToken("]");
    place.key += kJsonElementMark;
    place.arrays |= JsonArraySet{1} << array;
  }

  QueryCursor in_;
  JsonFilter& filter_;
  size_t null_test_offset_ = 0;
  size_t regexes_ = 0;
};

// Has `array`'s element chosen around as little of `condition` as gives the same answer, so that
// unrelated arrays are walked one after the other rather than one inside the other.
void closeArray(const JsonFilter& filter, uint32_t array, JsonCondition& condition) {
  const JsonArraySet bit = JsonArraySet{1} << array;
  const auto is_closed = [&](const JsonCondition& each) { return (each.open_arrays & bit) == 0; };
  if (is_closed(condition)) return;
  const auto choose_around = [&](JsonCondition inner) {
    JsonCondition some{Kind::kSomeElement, array, {}, inner.open_arrays & ~bit};
    some.operands.push_back(std::move(inner));
    return some;
  };
  auto& operands = condition.operands;
  if (condition.kind == Kind::kTest || (condition.kind == Kind::kSomeElement &&
                                        (filter.arrays[condition.index].arrays & bit) != 0)) {
    condition = choose_around(std::move(condition));
    return;
  }
  condition.open_arrays &= ~bit;
  const auto open = std::stable_partition(operands.begin(), operands.end(), is_closed);
  if (condition.kind == Kind::kAnd && operands.end() - open > 1) {
    std::vector<JsonCondition> together(std::make_move_iterator(open),
                                        std::make_move_iterator(operands.end()));
    operands.erase(open, operands.end());
    operands.push_back(choose_around(join(Kind::kAnd, std::move(together))));
  } else {
    for (JsonCondition& operand : operands) closeArray(filter, array, operand);
  }
}

// Inner arrays go first, to end up inside their outer ones.
void closeArrays(JsonFilter& filter, JsonArraySet kept_open) {
  for (auto array = static_cast<uint32_t>(filter.arrays.size()); array-- > 0;) {
    if ((kept_open >> array & 1) == 0) closeArray(filter, array, filter.root);
  }
}

}  // namespace

JsonFilter JsonFilter::parse(std::string_view filter) {
  JsonFilter parsed;
  FilterParser(filter, "JSON filter", parsed).parseFilter();
  closeArrays(parsed, 0);
  return parsed;
}

JsonFilter JsonFilter::parseWithOutput(std::string_view filter, std::string_view path) {
  JsonFilter parsed{.root = {Kind::kAnd}};
  parsed.output = FilterParser(path, "JSON path", parsed).parseBarePath();
  if (!filter.empty()) FilterParser(filter, "JSON filter", parsed).parseFilter();
  closeArrays(parsed, parsed.output.arrays);
  return parsed;
}

}  // namespace gamay
