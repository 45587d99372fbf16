// Finding and cutting out parts of a text.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <vector>

#include "common/text_search.h"
#include "expr/functions/family.h"
#include "expr/text_positions.h"
#include "expr/time/calendar.h"

namespace gamay {
namespace {

using namespace family;

constexpr int64_t kToTheEnd = INT64_MAX;

// Negative positions count from the end.
template <typename Positions>
Text slice(Text text, int64_t first, int64_t end) {
  if (first < 0) first += Positions::length(text);
  if (end < 0) end += Positions::length(text);
  return Positions::between(text, first, end);
}

// Where the n-th occurrence begins. Occurrences may overlap.
template <typename Positions>
int32_t positionOf(Text text, Text part, int64_t n) {
  if (n <= 0) return -1;
  size_t at = findText(text, part);
  while (--n > 0 && at != Text::npos && !part.empty()) at = findText(text, part, at + 1);
  return at == Text::npos ? -1 : static_cast<int32_t>(Positions::length(text.substr(0, at)));
}

template <typename Positions>
void addSubstr(FunctionRegistry& registry) {
  registry
      .overload<Text, int64_t>(
          [](Text text, int64_t first) { return slice<Positions>(text, first, kToTheEnd); })
      .template overload<Text, int64_t, int64_t>([](Text text, int64_t first, int64_t end) {
        return slice<Positions>(text, first, end == -1 ? kToTheEnd : end);
      });
}

template <typename Positions>
void addStrpos(FunctionRegistry& registry) {
  registry
      .overload<Text, Text>(
          [](Text text, Text part) { return positionOf<Positions>(text, part, 1); })
      .template overload<Text, Text, int64_t>(&positionOf<Positions>);
}

template <typename Positions>
int32_t lastPositionOf(Text text, Text part) {
  const size_t at = text.rfind(part);
  return at == Text::npos ? -1 : static_cast<int32_t>(Positions::length(text.substr(0, at)));
}

template <typename Positions>
Text lastOf(Text text, int64_t count) {
  if (count <= 0) return {};
  return Positions::between(text, Positions::length(text) - count, kToTheEnd);
}

void addSubstring(FunctionRegistry& registry) {
  const auto pinot = [](Text text, int64_t first, int64_t length) {
    const int64_t start = saturatedSum(first, -1);
    return slice<Utf16Positions>(text, start, saturatedSum(start, length));
  };
  const auto sql = [](Text text, int64_t first, int64_t length) {
    if (length < 0) failValue("the length of a SUBSTRING cannot be negative, but is {}", length);
    const int64_t start = saturatedSum(first, -1);
    return CharacterPositions::between(text, start, saturatedSum(start, length));
  };
  registry
      .define("substring(text, first[, length])",
              "Counts from 1. Also `SUBSTRING(text FROM first [FOR length])`. In Pinot's dialects "
              "a `first` of 0 is the last character, -1 the one before, and so on.",
              {"SUBSTRING('Gamay' FROM 2 FOR 3)", "ama"})
      .overload<Text, int64_t>([=](Text text, int64_t at) { return pinot(text, at, kToTheEnd); })
      .overload<Text, int64_t, int64_t>(pinot)
      .variant("sql")
      .overload<Text, int64_t>(
          [=](Text text, int64_t at) { return sql(text, std::max<int64_t>(at, 1), kToTheEnd); })
      .overload<Text, int64_t, int64_t>(sql);
}

Text trimSpace(Text text) {
  const auto is_space = [](char byte) { return static_cast<uint8_t>(byte) <= ' '; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

Kernel makeTrimCharacters(const CallSite& site) {
  const std::string ends = absl::AsciiStrToUpper(site.constants[0]->as<Text>());
  if (ends != "BOTH" && ends != "LEADING" && ends != "TRAILING") {
    failValue("TRIM takes BOTH, LEADING or TRAILING, not {}", quoteForMessage(ends));
  }
  const bool front = ends != "TRAILING";
  const bool back = ends != "LEADING";
  return makeRowKernel<Text, Text, Text>(site, [=](Text /*ends*/, Text unwanted, Text text) {
    while (front && !text.empty() && absl::StrContains(unwanted, firstCharacter(text))) {
      text.remove_prefix(firstCharacter(text).size());
    }
    while (back && !text.empty() && absl::StrContains(unwanted, lastCharacter(text))) {
      text.remove_suffix(lastCharacter(text).size());
    }
    return text;
  });
}

// Splits as Pinot does: of the empty parts only one at the very end is kept, and an empty delimiter
// stands for white space. With a positive `limit`, the last part is all the rest.
class Splitter {
 public:
  const std::vector<Text>& split(Text text, Text delimiter, int64_t limit) {
    parts_.clear();
    while (!text.empty()) {
      const size_t end =
          delimiter.empty() ? text.find_first_of(" \t\n\v\f\r") : text.find(delimiter);
      if (end == Text::npos || (end > 0 && std::ssize(parts_) + 1 == limit)) {
        parts_.push_back(text);
        break;
      }
      if (end > 0) parts_.push_back(text.substr(0, end));
      text.remove_prefix(end + std::max<size_t>(delimiter.size(), 1));
      if (text.empty() && !delimiter.empty()) parts_.push_back(text);
    }
    return parts_;
  }

  Text operator()(Text text, Text delimiter, int64_t limit, int64_t index) {
    const int64_t count = std::ssize(split(text, delimiter, limit));
    if (index < 0) index += count;
    return index >= 0 && index < count ? parts_[index] : "null";
  }
  Text operator()(Text text, Text delimiter, int64_t index) {
    return (*this)(text, delimiter, 0, index);
  }
  void operator()(Vector& out, Text text, Text delimiter, int64_t limit = 0) {
    for (const Text part : split(text, delimiter, limit)) out.push(part);
  }

 private:
  std::vector<Text> parts_;
};

void addSplitting(FunctionRegistry& registry) {
  registry
      .define("split(text, delimiter[, limit])",
              "The parts between delimiters, at most `limit` of them. Empty parts are dropped, "
              "except at the very end.",
              {"split('a,,b', ',')", "[a, b]"})
      .alias("stringToArray")
      .overload({kText, kText}, kText.array(), arraysBy<Text, Text>(Splitter()))
      .overload({kText, kText, kLong}, kText.array(), arraysBy<Text, Text, int64_t>(Splitter()));
  registry
      .define("splitPart(text, delimiter[, limit], index)",
              "One of those parts, counting from 0, or from the end if negative. The text `'null'` "
              "if there is none.",
              {"splitPart('a.b.c', '.', 1)", "b"})
      .overload<Text, Text, int64_t>(Splitter())
      .overload<Text, Text, int64_t, int64_t>(Splitter());
}

// Pushes a text's first (or last) character, then the first two, and so on, each beside `mark`.
template <bool kFromStart>
class Affixes {
 public:
  void operator()(Vector& out, Text text, int64_t length_max, Text mark = {}) {
    size_t bytes = 0;
    for (Text rest = text; !rest.empty() && length_max > 0; --length_max) {
      if constexpr (kFromStart) {
        rest.remove_prefix(firstCharacter(rest).size());
        affix_.assign(mark).append(text.substr(0, text.size() - rest.size()));
      } else {
        rest.remove_suffix(lastCharacter(rest).size());
        affix_.assign(text.substr(rest.size())).append(mark);
      }
      checkValueBytes(bytes += affix_.size());
      out.push(Text(affix_));
    }
  }

 private:
  std::string affix_;
};

template <bool kFromStart>
void addAffixes(FunctionRegistry& registry) {
  registry.overload({kText, kLong}, kText.array(), arraysBy<Text, int64_t>(Affixes<kFromStart>()));
  registry.overload({kText, kLong, kText}, kText.array(),
                    arraysBy<Text, int64_t, Text>(Affixes<kFromStart>()));
}

}  // namespace

void registerSubstringFunctions(FunctionRegistry& registry) {
  registry.startFamily("Parts of a text");
  addSubstr<Utf16Positions>(
      registry.define("substr(text, first[, end])",
                      "From `first` up to `end`, counting from 0. Negative positions count from "
                      "the end, but an `end` of -1 takes all the rest.",
                      {"substr('Gamay', 1, 3)", "am"}));
  addSubstr<CharacterPositions>(registry.variant("sql"));
  addSubstring(registry);
  registry.define("left(text, count)", "The first characters.", {"left('Gamay', 3)", "Gam"})
      .alias("leftSubStr")
      .overload<Text, int64_t>(&Utf16Positions::before)
      .variant("sql")
      .overload<Text, int64_t>(&CharacterPositions::before);
  registry.define("right(text, count)", "The last characters.", {"right('Gamay', 3)", "may"})
      .alias("rightSubStr")
      .overload<Text, int64_t>(&lastOf<Utf16Positions>)
      .variant("sql")
      .overload<Text, int64_t>(&lastOf<CharacterPositions>);

  registry
      .define("trim(text)",
              "Without spaces and control characters at either end. `TRIM([BOTH | LEADING | "
              "TRAILING] [characters] FROM text)` removes others.",
              {"TRIM(LEADING '0' FROM trim(' 0070 '))", "70"})
      .overload<Text>(&trimSpace)
      .overloadsWithConstants({kText, kText, kText}, 3, kText, makeTrimCharacters, 0b110);
  registry.define("ltrim(text)", "Without white space at the start.", {"ltrim('  a')", "a"})
      .overload<Text>([](Text text) { return absl::StripLeadingAsciiWhitespace(text); });
  registry.define("rtrim(text)", "Without white space at the end.", {"rtrim('a  ')", "a"})
      .overload<Text>([](Text text) { return absl::StripTrailingAsciiWhitespace(text); });
  addSplitting(registry);
  addAffixes<true>(registry
                       .define("prefixes(text, length[, mark])",
                               "Its beginnings of up to `length` characters, each after `mark`.",
                               {"prefixes('abc', 2, '^')", "[^a, ^ab]"})
                       .alias("prefixesWithPrefix"));
  addAffixes<false>(registry
                        .define("suffixes(text, length[, mark])",
                                "Its endings, each before `mark`.",
                                {"suffixes('abé', 5)", "[é, bé, abé]"})
                        .alias("suffixesWithSuffix"));
  registerNgramFunctions(registry);

  addStrpos<Utf16Positions>(
      registry.define("strpos(text, part[, n])",
                      "Where the first or n-th occurrence begins, counting from 0; or -1.",
                      {"strpos('Gamay', 'a', 2)", "3"}));
  addStrpos<CharacterPositions>(registry.variant("sql"));
  registry
      .define("strrpos(text, part)", "The same, for the last occurrence.",
              {"strrpos('Gamay', 'a')", "3"})
      .overload<Text, Text>(&lastPositionOf<Utf16Positions>)
      .variant("sql")
      .overload<Text, Text>(&lastPositionOf<CharacterPositions>);
  registry
      .define("POSITION(part IN text)",
              "The character at which the first occurrence begins, counting from 1; or 0.",
              {"POSITION('may' IN 'Gamay')", "3"})
      .overload<Text, Text>(
          [](Text part, Text text) { return positionOf<CharacterPositions>(text, part, 1) + 1; });

  registry
      .define("startsWith(text, part)", "Whether a text begins with another.",
              {"startsWith('Gamay', 'Ga')", "true"})
      .overload<Text, Text>([](Text text, Text part) { return text.starts_with(part); });
  registry
      .define("endsWith(text, part)", "Whether it ends with it.",
              {"endsWith('Gamay', 'Y')", "false"})
      .overload<Text, Text>([](Text text, Text part) { return text.ends_with(part); });
  registry
      .define("contains(text, part)", "Whether it holds it anywhere.",
              {"contains('Gamay', 'ama')", "true"})
      .overload<Text, Text>(
          [](Text text, Text part) { return findText(text, part) != Text::npos; });
}

}  // namespace gamay
