// Regular expressions, in RE2's syntax.
#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <vector>

#include "common/limits.h"
#include "common/text_pattern.h"
#include "expr/functions/family.h"
#include "expr/plain_regex.h"
#include "expr/text_positions.h"
#include "expr/unicode.h"

namespace gamay {
namespace {

using namespace family;

// RE2 gives only the text of a fault, which may occur earlier too, or be the whole pattern.
size_t faultOffset(const RE2& regex) {
  const Text pattern = regex.pattern();
  const Text fault = regex.error_arg();
  const RE2::ErrorCode code = regex.error_code();
  if (code == RE2::ErrorPatternTooLarge) return 0;
  if (code == RE2::ErrorMissingParen) return pattern.size();
  if (code == RE2::ErrorTrailingBackslash) return pattern.size() - 1;
  if (code == RE2::ErrorMissingBracket) return pattern.size() - fault.size();
  // It ends the shortest beginning that fails in the same way.
  const bool is_stray = code == RE2::ErrorUnexpectedParen;
  size_t sound = 0;
  size_t end = pattern.size();
  while (end - sound > 1) {
    const size_t middle = (sound + end) / 2;
    size_t whole = middle;
    while (whole < pattern.size() && !startsCharacter(pattern[whole])) ++whole;
    const RE2 part(pattern.substr(0, whole), regex.options());
    const bool fails = part.error_code() == code && (is_stray || Text(part.error_arg()) == fault);
    (fails ? end : sound) = middle;
  }
  return end - std::min(end, is_stray ? size_t{1} : fault.size());
}

// Where a class holds another, or an intersection, as Java's may. RE2 would take the signs as text.
size_t findClassOperator(Text pattern) {
  size_t first = Text::npos;  // Of the members of the class that is open.
  for (size_t at = 0; at < pattern.size(); ++at) {
    const Text rest = pattern.substr(at);
    if (rest.starts_with("\\Q")) {
      at = std::min(pattern.find("\\E", at), pattern.size()) + 1;
    } else if (rest[0] == '\\') {
      ++at;
    } else if (first == Text::npos) {
      if (rest[0] == '[') first = at + (rest.starts_with("[^") ? 2 : 1);
    } else if (rest.starts_with("[:")) {
      at = std::min(pattern.find(":]", at), pattern.size()) + 1;
    } else if (rest[0] == '[' || rest.starts_with("&&")) {
      return at;
    } else if (rest[0] == ']' && at > first) {
      first = Text::npos;
    }
  }
  return Text::npos;
}

// The pattern that is a call's second argument, compiled again only when it changes.
class Regex {
 public:
  Regex(const CallSite& site, bool ignore_case, bool captures) : options_(RE2::Quiet) {
    options_.set_case_sensitive(!ignore_case);
    options_.set_never_capture(!captures);
    if (site.constants[1] == nullptr) return;
    use(site.constants[1]->as<Text>());
    is_constant_ = true;
    // Without groups to find, RE2 runs an automaton that is as quick.
    if (captures && !ignore_case) plain_ = PlainRegex::compile(site.constants[1]->as<Text>());
  }

  // Of the pattern last used.
  bool search(Text text, std::span<Text> groups) {
    const std::optional<bool> found = plain_ ? plain_->search(text, groups) : std::nullopt;
    return found ? *found
                 : regex_->Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(),
                                 static_cast<int>(groups.size()));
  }

  const RE2& use(Text pattern) {
    if (is_constant_ || (regex_ != nullptr && regex_->pattern() == pattern)) return *regex_;
    if (!limits::regex_size.allows(pattern.size()))
      failValue("the regular expression is {}", limits::regex_size.excess());
    auto regex = std::make_unique<RE2>(pattern, options_);
    if (!regex->ok()) {
      failValue("{} is not a valid RE2 regular expression: {} (at position {})",
                quoteForMessage(pattern), regex->error(),
                countCharacters(pattern.substr(0, faultOffset(*regex))) + 1);
    }
    if (const size_t at = findClassOperator(pattern); at != Text::npos) {
      failValue(
          "{} nests or intersects classes, which RE2 cannot; escape a plain {} (at position {})",
          quoteForMessage(pattern), pattern[at], countCharacters(pattern.substr(0, at)) + 1);
    }
    regex_ = std::move(regex);
    return *regex_;
  }

 private:
  RE2::Options options_;
  bool is_constant_ = false;
  std::unique_ptr<RE2> regex_;
  std::optional<PlainRegex> plain_;
};

std::optional<TextPattern> patternOfRegexpLike(std::span<const Value> constants) {
  const std::optional<PlainRegex> plain = PlainRegex::compile(constants[0].as<Text>());
  const Text mode = constants.size() > 1 ? constants[1].as<Text>() : "c";
  if (!plain || (mode != "c" && mode != "i")) return std::nullopt;
  TextPattern pattern{plain->requiredLiterals(), mode == "i"};
  if (pattern.ignores_case) {
    for (std::string& part : pattern.parts) absl::AsciiStrToLower(&part);
  }
  return pattern;
}

Kernel makeRegexpLike(const CallSite& site) {
  const Text mode = site.constantOr<Text>(2, "c");
  const bool ignore_case = mode == "i" || mode == "I";
  if (!ignore_case && mode != "c" && mode != "C") {
    failValue(
        "the third argument of REGEXP_LIKE is 'i' to ignore case or 'c' to respect it, not {}",
        quoteForMessage(mode));
  }
  return makeRowKernel<Text, Text>(site, [regex = Regex(site, ignore_case, /*captures=*/false)](
                                             Text text, Text pattern) mutable {
    return RE2::PartialMatch(text, regex.use(pattern));
  });
}

Kernel makeRegexpExtract(const CallSite& site) {
  const auto group = site.constantOr<int64_t>(2, 0);
  if (group < 0) failValue("a group's number cannot be negative, but is {}", group);
  const Text otherwise = site.constantOr<Text>(3, "");
  return makeRowKernel<Text, Text>(
      site, [=, regex = Regex(site, /*ignore_case=*/false, /*captures=*/true),
             groups = std::vector<Text>()](Text text, Text pattern) mutable {
        const RE2& compiled = regex.use(pattern);
        if (group > compiled.NumberOfCapturingGroups()) return otherwise;
        groups.resize(group + 1);
        if (text.empty()) text = "";  // Only a group that took no part may lack an address.
        const bool found = regex.search(text, groups);
        return found && groups.back().data() != nullptr ? groups.back() : otherwise;
      });
}

// Takes "1" or "{name}" from the front of `rest`, and returns that group's number.
size_t takeGroup(Text& rest, const RE2& regex) {
  const auto count = static_cast<size_t>(regex.NumberOfCapturingGroups());
  const size_t close = rest.find('}');
  if (rest.starts_with('{') && close != Text::npos) {
    const auto found = regex.NamedCapturingGroups().find(std::string(rest.substr(1, close - 1)));
    if (found != regex.NamedCapturingGroups().end()) {
      rest.remove_prefix(close + 1);
      return found->second;
    }
  }
  // As many digits as still name a group.
  size_t group = 0;
  size_t digits = 0;
  while (digits < rest.size() && absl::ascii_isdigit(rest[digits]) &&
         (group * 10) + (rest[digits] - '0') <= count) {
    group = (group * 10) + (rest[digits++] - '0');
  }
  if (digits == 0) {
    failValue("the replacement has a $ that names no group, before {}; write \\$ for a dollar sign",
              quoteForMessage(rest));
  }
  rest.remove_prefix(digits);
  return group;
}

class Replacer {
 public:
  explicit Replacer(const CallSite& site)
      : regex_(site, site.constantOr<Text>(5, "") == "i", /*captures=*/true),
        start_(site.constantOr<int64_t>(3, 0)),
        occurrence_(site.constantOr<int64_t>(4, -1)) {
    if (start_ < 0) failValue("regexpReplace cannot start at {}", start_);
  }

  void operator()(std::string& out, Text text, Text pattern, Text replacement) {
    const RE2& regex = regex_.use(pattern);
    groups_.resize(regex.NumberOfCapturingGroups() + 1);
    out += Utf16Positions::before(text, start_);
    text = text.empty() ? "" : text.substr(out.size());
    size_t copied = 0;
    size_t from = 0;
    for (int64_t seen = 0; occurrence_ < 0 || seen <= occurrence_; ++seen) {
      if (!regex.Match(text, from, text.size(), RE2::UNANCHORED, groups_.data(),
                       static_cast<int>(groups_.size()))) {
        break;
      }
      const size_t begin = groups_[0].data() - text.data();
      from = begin + groups_[0].size();
      if (occurrence_ < 0 || seen == occurrence_) {
        out += text.substr(copied, begin - copied);
        appendReplacement(out, replacement, regex);
        copied = from;
      }
      if (!groups_[0].empty()) continue;
      if (from == text.size()) break;
      from += firstCharacter(text.substr(from)).size();
    }
    out += text.substr(copied);
  }

 private:
  void appendReplacement(std::string& out, Text rest, const RE2& regex) const {
    // Pinot takes the replacement of a single occurrence literally.
    if (occurrence_ >= 0) out += std::exchange(rest, {});
    while (!rest.empty()) {
      const bool is_escaped = rest.front() == '\\' && rest.size() > 1;
      const char next = rest[is_escaped ? 1 : 0];
      rest.remove_prefix(is_escaped ? 2 : 1);
      if (next == '$' && !is_escaped) {
        out += groups_[takeGroup(rest, regex)];
      } else {
        out += next;
      }
      checkValueBytes(out.size());
    }
  }

  Regex regex_;
  int64_t start_;
  int64_t occurrence_;
  std::vector<Text> groups_;
};

Kernel makeRegexpReplace(const CallSite& site) {
  return makeRowKernel<Text, Text, Text>(site, Replacer(site));
}

}  // namespace

void registerRegexFunctions(FunctionRegistry& registry) {
  registry
      .define(
          "regexpLike(text, pattern[, mode])",
          "Whether a constant regular expression matches anywhere. A mode of `'i'` ignores case.",
          {"regexp_like('Gamay', '^g.m', 'i')", "true"})
      .overloadsWithConstants({kText, kText}, 2, kBoolean, makeRegexpLike);
  registry.last().text_pattern = patternOfRegexpLike;
  registry.overloadsWithConstants({kText, kText, kText}, 3, kBoolean, makeRegexpLike);
  registry.last().text_pattern = patternOfRegexpLike;
  registry
      .define("regexpLikeVar(text, pattern[, mode])", "The same, for a pattern that varies by row.",
              {"regexpLikeVar('Gamay', 'y$')", "true"})
      .overloadsWithConstants({kText, kText, kText}, 2, kBoolean, makeRegexpLike, 0b11);
  registry
      .define("regexpExtract(text, pattern[, group[, default]])",
              "The first match, or one of its groups. Without one, `default` or `''`.",
              {"regexpExtract('bin 42', '([a-z]+) ([0-9]+)', 2)", "42"})
      .alias("regexpExtractVar")
      .overloadsWithConstants({kText, kText, kLong, kText}, 2, kText, makeRegexpExtract, 0b11);
  registry
      .define("regexpReplace(text, pattern, replacement[, start[, occurrence[, mode]]])",
              "Replaces each match from `start` on; `$1` and `${name}` stand for groups. An "
              "`occurrence`, counted from 0, picks one match and takes the replacement literally.",
              {"regexpReplace('a1b22', '([0-9]+)', '($1)')", "a(1)b(22)"})
      .alias("regexpReplaceVar")
      .overloadsWithConstants({kText, kText, kText, kLong, kLong, kText}, 3, kText,
                              makeRegexpReplace, 0b111);
}

}  // namespace gamay
