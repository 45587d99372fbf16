#include "expr/text/term_pattern.h"

#include <re2/re2.h>

#include <memory>

#include "common/limits.h"
#include "common/value_text.h"
#include "expr/unicode.h"

namespace gamay {
namespace {

constexpr int64_t kRegexBytesMax = 1 << 20;

std::string_view takeCharacter(std::string_view& text) {
  const std::string_view character = text.empty() ? text : firstCharacter(text);
  text.remove_prefix(character.size());
  return character;
}

// On a mismatch only the last star takes another character, so the time is at most quadratic.
bool fitsWildcard(std::string_view pattern, std::string_view term) {
  std::optional<std::string_view> after_star;
  std::string_view term_at_star;
  while (!term.empty()) {
    const std::string_view wanted = takeCharacter(pattern);
    if (wanted == "*") {
      if (pattern.empty()) return true;
      after_star = pattern;
      term_at_star = term;
      continue;
    }
    const std::string_view given = takeCharacter(term);
    if (wanted == "?" || given == (wanted == "\\" ? takeCharacter(pattern) : wanted)) continue;
    if (!after_star) return false;
    takeCharacter(term_at_star);
    term = term_at_star;
    pattern = *after_star;
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

// Branches four ways for each edit, and there are at most two.
bool isWithinEdits(std::string_view a, std::string_view b, int edits) {
  while (a != b) {
    if (edits == 0) return false;
    std::string_view a_rest = a;
    std::string_view b_rest = b;
    std::string_view a_first;
    std::string_view b_first;
    while ((a_first = takeCharacter(a_rest)) == (b_first = takeCharacter(b_rest))) {
      a = a_rest;
      b = b_rest;
    }
    --edits;
    if (isWithinEdits(a_rest, b, edits) || isWithinEdits(a, b_rest, edits)) return true;
    if (a_rest.starts_with(b_first) && b_rest.starts_with(a_first) &&
        isWithinEdits(a_rest.substr(b_first.size()), b_rest.substr(a_first.size()), edits)) {
      return true;
    }
    a = a_rest;
    b = b_rest;
  }
  return true;
}

// Lucene has no anchors or flags, but has "literal text", and @ for any text.
Result<std::string> translateRegex(std::string_view regex) {
  std::string out;
  bool is_in_class = false;
  bool is_in_quotes = false;
  while (!regex.empty()) {
    const std::string_view c = takeCharacter(regex);
    const auto is_any_of = [&](std::string_view signs) {
      return signs.find(c[0]) != std::string_view::npos;
    };
    if (c == "\"" && !is_in_class) {
      is_in_quotes = !is_in_quotes;
      out += is_in_quotes ? "(?:" : ")";
    } else if (is_in_quotes || is_any_of(is_in_class ? "[" : "^$")) {
      out += RE2::QuoteMeta(c);
    } else if (c == "\\") {
      const std::string_view next = takeCharacter(regex);
      const bool names_class = next.find_first_of("dDsSwW") == 0;
      out += names_class ? "\\" + std::string(next) : RE2::QuoteMeta(next);
    } else if (!is_in_class && (is_any_of("&<#") || (c == "(" && regex.starts_with('?')))) {
      return makeError(ErrorCode::kSqlRuntime, "{} is not supported here; escape it", c);
    } else {
      out += c == "@" && !is_in_class ? "(?:.*)" : c;
      is_in_class = is_in_class ? c != "]" : c == "[";
    }
  }
  return out;
}

}  // namespace

TermPattern wildcardPattern(std::string_view pattern) {
  std::string shortest;  // A run of stars would be walked for every term.
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::string_view c = takeCharacter(rest);
    if (c != "*" || !rest.starts_with('*')) shortest += c;
    if (c == "\\") shortest += takeCharacter(rest);
  }
  return {std::string(pattern.substr(0, pattern.find_first_of("*?\\"))),
          [shortest = std::move(shortest)](std::string_view term) {
            return fitsWildcard(shortest, term);
          }};
}

TermPattern fuzzyPattern(std::string_view term, int edits) {
  if (edits == 0) return {std::string(term)};
  return {"", [wanted = std::string(term), edits](std::string_view given) {
            return isWithinEdits(wanted, given, edits);
          }};
}

TermPattern rangePattern(TermBound low, TermBound high) {
  return {"", [low = std::move(low), high = std::move(high)](std::string_view term) {
            return (!low.term || (low.is_inclusive ? term >= *low.term : term > *low.term)) &&
                   (!high.term || (high.is_inclusive ? term <= *high.term : term < *high.term));
          }};
}

Result<TermPattern> regexPattern(std::string_view regex, bool is_case_sensitive) {
  if (!limits::regex_size.allows(regex.size()))
    return makeError(ErrorCode::kSqlRuntime, "it is {}", limits::regex_size.excess());
  GAMAY_ASSIGN_OR_RETURN(const std::string translated, translateRegex(regex));
  RE2::Options options(RE2::Quiet);
  options.set_never_capture(true);
  options.set_max_mem(kRegexBytesMax);
  options.set_case_sensitive(is_case_sensitive);
  auto compiled = std::make_shared<const RE2>(translated, options);
  if (!compiled->ok()) {
    return makeError(ErrorCode::kSqlRuntime, "{}", escapeControls(compiled->error()));
  }
  return TermPattern{"",
                     [compiled](std::string_view term) { return RE2::FullMatch(term, *compiled); }};
}

}  // namespace gamay
