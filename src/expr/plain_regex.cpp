#include "expr/plain_regex.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "common/text_search.h"

namespace gamay {
namespace {

constexpr size_t kPatternBytesMax = 256;
constexpr size_t kStepsPerByte = 8;
constexpr size_t kNowhere = std::string_view::npos;

using Bytes = std::array<bool, 256>;

void invert(Bytes& bytes) {
  for (bool& is_member : bytes) is_member = !is_member;
}

// \d, \s and \w, and their opposites in upper case.
bool addNamedClass(char name, Bytes& bytes) {
  const char lower = absl::ascii_tolower(name);
  if (lower != 'd' && lower != 's' && lower != 'w') return false;
  for (size_t byte = 0; byte < bytes.size(); ++byte) {
    const bool is_member = lower == 'd'   ? absl::ascii_isdigit(byte)
                           : lower == 's' ? absl::ascii_isspace(byte) && byte != '\v'
                                          : absl::ascii_isalnum(byte) || byte == '_';
    bytes[byte] |= is_member == (name == lower);
  }
  return true;
}

}  // namespace

// Each function returns false for syntax that is not plain.
class PlainRegex::Parser {
 public:
  using Steps = std::vector<Step>;

  explicit Parser(std::string_view pattern) : rest_(pattern) {}

  bool parse(Steps& steps) { return parseAlternatives(steps) && rest_.empty(); }
  size_t groupCount() const { return group_count_; }

 private:
  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  char take() {
    const char next = rest_.empty() ? '\0' : rest_[0];
    rest_.remove_prefix(std::min<size_t>(1, rest_.size()));
    return next;
  }
  bool isAtAny(std::string_view signs) const {
    return !rest_.empty() && signs.find(rest_[0]) != kNowhere;
  }
  static void append(const Steps& more, Steps& steps) {
    steps.insert(steps.end(), more.begin(), more.end());
  }

  bool parseAlternatives(Steps& steps) {
    Steps first;
    for (bool may_join = false; !rest_.empty() && !isAtAny("|)");) {
      if (accept("(")) {
        may_join = false;
        if (!parseGroup(first)) return false;
      } else if (!parseAtom(first, may_join)) {
        return false;
      }
    }
    if (!accept("|")) {
      append(first, steps);
      return true;
    }
    Steps others;
    if (!parseAlternatives(others)) return false;
    steps.push_back({.kind = Step::Kind::kTry, .number = first.size() + 1});
    append(first, steps);
    steps.push_back({.kind = Step::Kind::kSkip, .number = others.size()});
    append(others, steps);
    return true;
  }

  bool parseGroup(Steps& steps) {
    const size_t number = accept("?:") ? 0 : ++group_count_;
    Steps group;
    if (number > 0) group.push_back({.kind = Step::Kind::kMark, .number = number * 2});
    if (!parseAlternatives(group) || !accept(")")) return false;
    if (number > 0) group.push_back({.kind = Step::Kind::kMark, .number = (number * 2) + 1});
    if (accept("?")) steps.push_back({.kind = Step::Kind::kTry, .number = group.size()});
    append(group, steps);
    return true;
  }

  // `may_join` tells whether the last step is a literal that the next character can extend.
  bool parseAtom(Steps& steps, bool& may_join) {
    if (isAtAny("*+?{}]")) return false;
    const bool joins = std::exchange(may_join, false);
    const char first = take();
    if (first == '^' || first == '$') {
      steps.push_back({.kind = first == '^' ? Step::Kind::kBegin : Step::Kind::kEnd});
      return true;
    }
    Step repeat{.kind = Step::Kind::kRepeat};
    std::optional<char> character;
    if (first == '.') {
      repeat.bytes['\n'] = true;
      invert(repeat.bytes);
    } else if (!(first == '[' ? parseClass(repeat.bytes)
                              : parseMember(first, repeat.bytes, character))) {
      return false;
    }
    if (!character || isAtAny("*+?{")) {
      return parseCounts(steps.emplace_back(std::move(repeat)));
    }
    if (!joins) steps.emplace_back();
    steps.back().literal += *character;
    may_join = true;
    return true;
  }

  // Sets `character` unless it is a named class.
  bool parseMember(char first, Bytes& bytes, std::optional<char>& character) {
    if (first == '\\') {
      first = take();
      if (!absl::ascii_ispunct(first)) return addNamedClass(first, bytes);
    }
    character = first;
    bytes[static_cast<uint8_t>(first)] = true;
    return true;
  }

  bool parseClass(Bytes& bytes) {
    const bool is_inverted = accept("^");
    do {
      // A dash is plain only at the end.
      if (rest_.empty() || isAtAny("[]") || rest_.starts_with("&&") ||
          (isAtAny("-") && !rest_.starts_with("-]"))) {
        return false;
      }
      std::optional<char> low;
      if (!parseMember(take(), bytes, low)) return false;
      if (rest_.starts_with("-]") || !accept("-")) continue;
      const char high = take();
      if (!low || !absl::ascii_isalnum(high) || high < *low) return false;
      std::fill(bytes.begin() + *low, bytes.begin() + high + 1, true);
    } while (!accept("]"));
    if (is_inverted) invert(bytes);
    return true;
  }

  bool parseCounts(Step& repeat) {
    if (isAtAny("*+?")) {
      const char sign = take();
      repeat.count_min = sign == '+' ? 1 : 0;
      repeat.count_max = sign == '?' ? 1 : SIZE_MAX;
      return true;
    }
    if (!accept("{")) return true;
    if (!parseCount(repeat.count_min)) return false;
    repeat.count_max = repeat.count_min;
    if (accept(",") && !parseCount(repeat.count_max)) repeat.count_max = SIZE_MAX;
    return accept("}") && repeat.count_min <= repeat.count_max;
  }

  // Of one or two digits.
  bool parseCount(size_t& count) {
    constexpr std::string_view kDigits = "0123456789";
    if (!isAtAny(kDigits)) return false;
    count = take() - '0';
    if (count > 0 && isAtAny(kDigits)) count = (count * 10) + (take() - '0');
    return true;
  }

  std::string_view rest_;
  size_t group_count_ = 0;
};

std::optional<PlainRegex> PlainRegex::compile(std::string_view pattern) {
  if (pattern.size() > kPatternBytesMax || !std::ranges::all_of(pattern, absl::ascii_isascii)) {
    return std::nullopt;
  }
  PlainRegex regex;
  Parser parser(pattern);
  if (!parser.parse(regex.steps_)) return std::nullopt;
  regex.marks_.resize((parser.groupCount() + 1) * 2);
  regex.first_test_ =
      std::ranges::find_if(regex.steps_,
                           [](const Step& step) { return step.kind != Step::Kind::kMark; }) -
      regex.steps_.begin();
  return regex;
}

std::optional<bool> PlainRegex::search(std::string_view text, std::span<std::string_view> groups) {
  text_ = text;
  budget_ = static_cast<int64_t>((text.size() * kStepsPerByte) + steps_.size());
  std::ranges::fill(marks_, kNowhere);
  for (size_t start = nextStart(0); start <= text.size(); start = nextStart(start + 1)) {
    const bool matches = matchFrom(0, start);
    if (budget_ < 0) return std::nullopt;
    if (!matches) continue;
    marks_[0] = start;
    for (size_t group = 0; group < groups.size(); ++group) {
      const size_t begin = marks_[group * 2];
      groups[group] = begin == kNowhere ? std::string_view()
                                        : text.substr(begin, marks_[(group * 2) + 1] - begin);
    }
    return true;
  }
  return false;
}

// Past the text if there is none.
size_t PlainRegex::nextStart(size_t from) const {
  if (first_test_ == steps_.size() || from > text_.size()) return from;
  const Step& step = steps_[first_test_];
  if (step.kind == Step::Kind::kLiteral) return findText(text_, step.literal, from);
  if (step.kind == Step::Kind::kBegin && from > 0) return kNowhere;
  if (step.kind == Step::Kind::kRepeat && step.count_min > 0) {
    while (from < text_.size() && !step.bytes[static_cast<uint8_t>(text_[from])]) ++from;
  }
  return from;
}

bool PlainRegex::matchFrom(size_t next, size_t at) {
  while (next < steps_.size()) {
    if (--budget_ < 0) return false;
    const Step& step = steps_[next++];
    switch (step.kind) {
      case Step::Kind::kLiteral:
        if (!text_.substr(at).starts_with(step.literal)) return false;
        at += step.literal.size();
        break;
      case Step::Kind::kRepeat: {
        const size_t count_max = std::min(step.count_max, text_.size() - at);
        const auto* bytes = reinterpret_cast<const uint8_t*>(text_.data()) + at;
        size_t count = 0;
        uint8_t all_bits = 0;
        while (count < count_max && step.bytes[bytes[count]]) all_bits |= bytes[count++];
        budget_ = absl::ascii_isascii(all_bits) ? budget_ - static_cast<int64_t>(count) : -1;
        if (count < step.count_min) return false;
        for (; count > step.count_min && budget_ >= 0; --count) {
          if (matchFrom(next, at + count)) return true;
        }
        at += count;
        break;
      }
      case Step::Kind::kMark:
        // No group repeats, so one that is left again took no part.
        marks_[step.number] = at;
        if (matchFrom(next, at)) return true;
        marks_[step.number] = kNowhere;
        return false;
      case Step::Kind::kTry:
        if (matchFrom(next, at)) return true;
        next += step.number;
        break;
      case Step::Kind::kSkip:
        next += step.number;
        break;
      case Step::Kind::kBegin:
      case Step::Kind::kEnd:
        if (at != (step.kind == Step::Kind::kBegin ? 0 : text_.size())) return false;
    }
  }
  marks_[1] = at;
  return true;
}

std::vector<std::string> PlainRegex::requiredLiterals() const {
  std::vector<std::string> literals;
  size_t first_required = 0;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    if (step.kind == Step::Kind::kTry || step.kind == Step::Kind::kSkip) {
      first_required = std::max(first_required, i + 1 + step.number);
    } else if (step.kind == Step::Kind::kLiteral && i >= first_required) {
      literals.push_back(step.literal);
    }
  }
  return literals;
}

}  // namespace gamay
