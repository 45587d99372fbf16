// Measuring, comparing and building texts.
#include <utf8proc.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "expr/functions/family.h"
#include "expr/text_positions.h"

namespace gamay {
namespace {

using namespace family;

class ConcatKernel final : public ScalarKernel {
 public:
  explicit ConcatKernel(const CallSite& site)
      : parts_(site.constants.begin(), site.constants.end()) {}

  void compute(const KernelInput& input, Vector& result) override {
    for (size_t p = 0; p < parts_.size(); ++p) parts_[p].bind(input.arguments[p]);
    auto* out = result.resetFlat<Text>(input.rows);
    for (size_t i = 0; i < input.rows; ++i) {
      size_t bytes = 0;
      for (const auto& part : parts_) bytes += part[i].size();
      checkResultBytes(result.arena().memoryBytes() + bytes);
      char* place = result.arena().allocate(bytes);
      out[i] = {place, bytes};
      for (const auto& part : parts_) place = std::ranges::copy(part[i], place).out;
    }
  }

 private:
  std::vector<Operand<Text>> parts_;
};

void appendReplaced(std::string& out, Text text, Text unwanted, Text wanted) {
  for (size_t at = 0; !unwanted.empty() && (at = text.find(unwanted)) != Text::npos;) {
    out.append(text.substr(0, at)).append(wanted);
    checkValueBytes(out.size());
    text.remove_prefix(at + unwanted.size());
  }
  out += text;
}

void appendRepeated(std::string& out, Text text, Text separator, int64_t times) {
  if (times <= 0 || (text.empty() && separator.empty())) return;
  checkValueBytes((text.size() + separator.size()) * std::min<int64_t>(times, INT32_MAX));
  out += text;
  while (--times > 0) out.append(separator).append(text);
}

template <typename Positions, bool kOnLeft>
void appendPadded(std::string& out, Text text, int64_t length, Text filler) {
  if (filler.empty()) filler = " ";
  const int64_t missing = std::max<int64_t>(length, 0) - Positions::length(text);
  const int64_t filler_length = std::max<int64_t>(Positions::length(filler), 1);
  if (!kOnLeft) out += text;
  appendRepeated(out, filler, "", missing / filler_length);
  out += Positions::before(filler, missing % filler_length);
  if (kOnLeft) out += text;
}

template <bool kOnLeft>
void addPadding(FunctionRegistry& registry) {
  registry.overload<Text, int64_t, Text>(&appendPadded<Utf16Positions, kOnLeft>)
      .variant("sql")
      .template overload<Text, int64_t, Text>(&appendPadded<CharacterPositions, kOnLeft>);
}

void appendReversed(std::string& out, Text text) {
  for (; !text.empty(); text.remove_suffix(lastCharacter(text).size())) out += lastCharacter(text);
}

void appendCapitalised(std::string& out, Text text) {
  while (!text.empty()) {
    const Text word = text.substr(0, std::min(text.find_first_of(" \t\n\v\f\r"), text.size()) + 1);
    const Text initial = firstCharacter(word);
    appendUpperCase(out, initial);
    appendLowerCase(out, word.substr(initial.size()));
    text.remove_prefix(word.size());
  }
}

// U+FFFD for a malformed character.
int32_t firstCodePoint(Text text) {
  if (text.empty()) failValue("an empty text has no code point");
  return takeCodePoint(text);
}

void appendCharacter(std::string& out, int64_t code_point) {
  if (!std::in_range<int32_t>(code_point) || code_point < 0 ||
      !utf8proc_codepoint_valid(static_cast<int32_t>(code_point))) {
    failValue("{} is not the code point of a character", code_point);
  }
  appendCodePoint(out, static_cast<int32_t>(code_point));
}

Kernel makeNormalize(const CallSite& site) {
  const Text form = site.constantOr<Text>(1, "NFC");
  if (form != "NFC" && form != "NFD" && form != "NFKC" && form != "NFKD") {
    failValue("{} is not a normal form; use NFC, NFD, NFKC or NFKD", quoteForMessage(form));
  }
  const auto options = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | (form.ends_with('C') ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
      (form.size() == 4 ? UTF8PROC_COMPAT : 0));
  return makeRowKernel<Text>(
      site, [options, points = std::vector<int32_t>(64)](std::string& out, Text text) mutable {
        const auto decompose = [&] {
          return utf8proc_decompose(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text),
                                    points.data(), std::ssize(points), options);
        };
        auto count = decompose();
        if (count >= std::ssize(points)) {
          points.resize(count + 1);  // Encoding ends with a zero byte.
          count = decompose();
        }
        if (count >= 0) count = utf8proc_reencode(points.data(), count, options);
        out += count < 0 ? text : Text(reinterpret_cast<const char*>(points.data()), count);
      });
}

// Compares two texts by their UTF-16 units.
class UnitComparer {
 public:
  int32_t order(Text a, Text b) {
    load(a, b);
    const auto [in_a, in_b] = std::ranges::mismatch(a_, b_);
    if (in_a != a_.end() && in_b != b_.end()) return *in_a - *in_b;
    return static_cast<int32_t>(std::ssize(a_) - std::ssize(b_));
  }

  int32_t mismatches(Text a, Text b) {
    load(a, b);
    if (a_.size() != b_.size()) return -1;
    return std::inner_product(a_.begin(), a_.end(), b_.begin(), 0, std::plus(),
                              std::not_equal_to());
  }

  int32_t edits(Text a, Text b) {
    load(a, b);
    if (a_.size() * b_.size() > kEditCellsMax) {
      failValue("texts of {} and {} characters are too long for levenshteinDistance", a_.size(),
                b_.size());
    }
    costs_.resize(b_.size() + 1);
    std::iota(costs_.begin(), costs_.end(), 0);
    for (const char16_t unit : a_) {
      int32_t diagonal = costs_[0]++;
      for (size_t j = 1; j < costs_.size(); ++j) {
        const int32_t replacing = diagonal + (unit == b_[j - 1] ? 0 : 1);
        diagonal =
            std::exchange(costs_[j], std::min({replacing, costs_[j] + 1, costs_[j - 1] + 1}));
      }
    }
    return costs_.back();
  }

 private:
  // Bounds a batch's work, since cancellation is checked only between batches.
  static constexpr size_t kEditCellsMax = size_t{1} << 22;

  static void decode(Text text, std::u16string& units) {
    for (units.clear(); !text.empty(); text.remove_prefix(firstCharacter(text).size())) {
      const int32_t point = firstCodePoint(text);
      if (point > 0xFFFF) units += static_cast<char16_t>(0xD7C0 + (point >> 10));
      units += static_cast<char16_t>(point > 0xFFFF ? 0xDC00 + (point & 0x3FF) : point);
    }
  }
  void load(Text a, Text b) {
    decode(a, a_);
    decode(b, b_);
  }

  std::u16string a_;
  std::u16string b_;
  std::vector<int32_t> costs_;
};

auto comparingBy(int32_t (UnitComparer::*measure)(Text, Text)) {
  return
      [measure, units = UnitComparer()](Text a, Text b) mutable { return (units.*measure)(a, b); };
}

}  // namespace

void registerStringFunctions(FunctionRegistry& registry) {
  registry.startFamily("Texts");
  const auto characters = [](Text text) { return static_cast<int32_t>(countCharacters(text)); };
  registry.define("length(text)", "The length of a text.", {"length('école')", "5"})
      .overload<Text>([](Text text) { return static_cast<int32_t>(Utf16Positions::length(text)); })
      .variant("sql")
      .overload<Text>(characters);
  registry
      .define("charLength(text)", "Its length in characters, in every dialect.",
              {"char_length('a🍇')", "2"})
      .alias("characterLength")
      .overload<Text>(characters);

  registry.define("lower(text)", "In lower case.", {"lower('ÉCOLE')", "école"})
      .overload<Text>(&appendLowerCase);
  registry.define("upper(text)", "In upper case.", {"upper('école')", "ÉCOLE"})
      .overload<Text>(&appendUpperCase);
  registry
      .define("initcap(text)", "With a capital after each white space, and else in lower case.",
              {"initcap('pinot NOIR')", "Pinot Noir"})
      .overload<Text>(&appendCapitalised);
  registry
      .define("normalize(text[, form])", "In a Unicode normal form: NFC, or NFD, NFKC or NFKD.",
              {"normalize('ﬁn', 'NFKC')", "fin"})
      .overloadsWithConstants({kText, kText}, 1, kText, makeNormalize);
  registry.define("reverse(text)", "Back to front.", {"reverse('rosé')", "ésor"})
      .overload<Text>(&appendReversed);

  registry
      .define("concat(text, ...)",
              "Texts joined end to end. In Pinot's dialects a third and last argument goes between "
              "the other two.",
              {"concat('a', 1, 'b')", "a1b"})
      .overload({kText}, kText,
                [](const CallSite& site) { return std::make_unique<ConcatKernel>(site); })
      .last()
      .repeats_last_argument = true;
  registry
      .define("concatWS(separator, a, b)", "Two texts with a separator between them.",
              {"concatWS('-', 'a', 'b')", "a-b"})
      .overload<Text, Text, Text>([](std::string& out, Text separator, Text a, Text b) {
        out.append(a).append(separator).append(b);
      });
  registry
      .define("repeat(text[, separator], times)", "Copies of a text.",
              {"repeat('ab', '-', 2)", "ab-ab"})
      .overload<Text, int64_t>(
          [](std::string& out, Text text, int64_t times) { appendRepeated(out, text, "", times); })
      .overload<Text, Text, int64_t>(&appendRepeated);
  addPadding<true>(registry.define("lpad(text, length, filler)",
                                   "Filled on the left up to a length. A longer text stays whole.",
                                   {"lpad('7', 4, 'ab')", "aba7"}));
  addPadding<false>(registry.define("rpad(text, length, filler)", "The same, on the right.",
                                    {"rpad('7', 3, '0')", "700"}));
  registry
      .define("replace(text, old, new)", "With each occurrence replaced.",
              {"replace('Gamay', 'a', 'o')", "Gomoy"})
      .overload<Text, Text, Text>(&appendReplaced);
  registry.define("remove(text, part)", "Without any occurrence.", {"remove('Gamay', 'a')", "Gmy"})
      .overload<Text, Text>(
          [](std::string& out, Text text, Text part) { appendReplaced(out, text, part, ""); });

  registry.define("codepoint(text)", "The first character's number.", {"codepoint('é')", "233"})
      .overload<Text>(&firstCodePoint);
  registry.define("chr(codepoint)", "The character of that number.", {"chr(233)", "é"})
      .overload<int64_t>(&appendCharacter);
  registry
      .define("strcmp(a, b)",
              "The difference of the first UTF-16 units that differ, or else of the lengths.",
              {"strcmp('abc', 'abe')", "-2"})
      .overload<Text, Text>(comparingBy(&UnitComparer::order));
  registry
      .define("hammingDistance(a, b)", "How many UTF-16 units differ; -1 if the lengths do.",
              {"hammingDistance('karolin', 'kathrin')", "3"})
      .overload<Text, Text>(comparingBy(&UnitComparer::mismatches));
  registry
      .define("levenshteinDistance(a, b)",
              "The fewest UTF-16 units to insert, delete or replace. The lengths multiplied may be "
              "at most 2^22.",
              {"levenshteinDistance('kitten', 'sitting')", "3"})
      .overload<Text, Text>(comparingBy(&UnitComparer::edits));
}

}  // namespace gamay
