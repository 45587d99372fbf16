#include "expr/text/word_breaks.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

namespace gamay {
namespace {

// A bit each, so that a rule can name several.
enum WordClass : uint16_t {
  kOther = 0,
  kLetter = 1 << 0,
  kHebrew = 1 << 1,
  kDigit = 1 << 2,
  kKatakana = 1 << 3,
  kConnector = 1 << 4,  // The underscore and its kin.
  kMidLetter = 1 << 5,
  kMidNumber = 1 << 6,
  kApostrophe = 1 << 7,
  kQuote = 1 << 8,
  kMark = 1 << 9,        // Belongs to the character before it.
  kIdeograph = 1 << 10,  // A word by itself, as is each hiragana.
  kUnspaced = 1 << 11,   // Thai and the like, where only a dictionary could find the words.
  kEmoji = 1 << 12,
  kFlagHalf = 1 << 13,
};
using Classes = uint16_t;

constexpr Classes kLetters = kLetter | kHebrew;
constexpr Classes kAlphanumeric = kLetters | kDigit;
constexpr Classes kSubstance =
    kAlphanumeric | kKatakana | kIdeograph | kUnspaced | kEmoji | kFlagHalf;
constexpr int32_t kZeroWidthJoiner = 0x200D;

struct Block {
  int32_t first;
  int32_t last;
  Classes word_class;
};

// Signs whose category does not tell their class.
constexpr auto kSigns = std::to_array<Block>({
    {0x00B7, 0x00B7, kMidLetter},
    {0x037E, 0x037E, kMidNumber},
    {0x0387, 0x0387, kMidLetter},
    {0x055F, 0x055F, kMidLetter},
    {0x0589, 0x0589, kMidNumber},
    {0x05F3, 0x05F3, kLetter},
    {0x05F4, 0x05F4, kMidLetter},
    {0x060C, 0x060D, kMidNumber},
    {0x066B, 0x066B, kDigit},
    {0x066C, 0x066C, kMidNumber},
    {0x07F8, 0x07F8, kMidNumber},
    {0x200B, 0x200B, kOther},
    {0x2018, 0x2019, kMidLetter | kMidNumber},
    {0x2024, 0x2024, kMidLetter | kMidNumber},
    {0x2027, 0x2027, kMidLetter},
    {0x202F, 0x202F, kConnector},
    {0x2044, 0x2044, kMidNumber},
    {0x24B6, 0x24E9, kLetter},
    {0x309B, 0x309C, kKatakana},
    {0x30A0, 0x30A0, kKatakana},
    {0x32D0, 0x32FE, kKatakana},
    {0x3300, 0x3357, kKatakana},
    {0xFE13, 0xFE13, kMidLetter},
    {0xFE50, 0xFE50, kMidNumber},
    {0xFE52, 0xFE52, kMidLetter | kMidNumber},
    {0xFE54, 0xFE54, kMidNumber},
    {0xFE55, 0xFE55, kMidLetter},
    {0xFF07, 0xFF07, kMidLetter | kMidNumber},
    {0xFF0C, 0xFF0C, kMidNumber},
    {0xFF0E, 0xFF0E, kMidLetter | kMidNumber},
    {0xFF1A, 0xFF1A, kMidLetter},
    {0xFF1B, 0xFF1B, kMidNumber},
    {0xFF9E, 0xFF9F, kMark},
    {0x1F1E6, 0x1F1FF, kFlagHalf},
    {0x1F3FB, 0x1F3FF, kMark},
});

// The scripts whose letters are not kLetter.
constexpr auto kScripts = std::to_array<Block>({
    {0x05D0, 0x05F2, kHebrew},      {0x0E00, 0x0EFF, kUnspaced}, {0x1000, 0x109F, kUnspaced},
    {0x1780, 0x17FF, kUnspaced},    {0x1950, 0x19DF, kUnspaced}, {0x1A20, 0x1AAF, kUnspaced},
    {0x3005, 0x3029, kIdeograph},   {0x3031, 0x3035, kKatakana}, {0x3038, 0x309F, kIdeograph},
    {0x30A1, 0x30FF, kKatakana},    {0x31F0, 0x31FF, kKatakana}, {0x3400, 0x9FFF, kIdeograph},
    {0xA9E0, 0xA9FF, kUnspaced},    {0xAA60, 0xAADF, kUnspaced}, {0xF900, 0xFAFF, kIdeograph},
    {0xFB1D, 0xFB4F, kHebrew},      {0xFF66, 0xFF9D, kKatakana}, {0x17000, 0x1B2FF, kIdeograph},
    {0x20000, 0x3FFFF, kIdeograph},
});

const Block* findBlock(std::span<const Block> blocks, int32_t code_point) {
  const auto found = std::ranges::lower_bound(blocks, code_point, {}, &Block::last);
  return found != blocks.end() && found->first <= code_point ? &*found : nullptr;
}

constexpr std::array<Classes, 128> kAsciiClasses = [] {
  std::array<Classes, 128> classes{};
  for (int c = 0; c < 26; ++c) classes['a' + c] = classes['A' + c] = kLetter;
  for (int c = '0'; c <= '9'; ++c) classes[c] = kDigit;
  classes['_'] = kConnector;
  classes[':'] = kMidLetter;
  classes[','] = classes[';'] = kMidNumber;
  classes['.'] = kMidLetter | kMidNumber;
  classes['\''] = kMidLetter | kMidNumber | kApostrophe;
  classes['"'] = kQuote;
  return classes;
}();

Classes classOf(int32_t code_point) {
  if (const Block* sign = findBlock(kSigns, code_point)) return sign->word_class;
  const utf8proc_property_t& property = *utf8proc_get_property(code_point);
  switch (property.category) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_NL: {
      const Block* script = findBlock(kScripts, code_point);
      return script != nullptr ? script->word_class : Classes{kLetter};
    }
    case UTF8PROC_CATEGORY_ND:
      return kDigit;
    case UTF8PROC_CATEGORY_PC:
      return kConnector;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ME:
    case UTF8PROC_CATEGORY_CF:
      return kMark;
    default:
      return property.boundclass == UTF8PROC_BOUNDCLASS_EXTENDED_PICTOGRAPHIC ? kEmoji : kOther;
  }
}

struct Character {
  int32_t code_point = 0;
  Classes word_class = kOther;
  uint16_t bytes = 1;

  bool is(Classes classes) const { return (word_class & classes) != 0; }
};

Character decodeAt(std::string_view text, size_t at) {
  int32_t code_point = 0;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()) + at,
                                      static_cast<utf8proc_ssize_t>(text.size() - at), &code_point);
  if (bytes <= 0) return {};
  return {code_point, classOf(code_point), static_cast<uint16_t>(bytes)};
}

[[gnu::always_inline]] inline Character characterAt(std::string_view text, size_t at) {
  if (at >= text.size()) return {};
  const auto byte = static_cast<uint8_t>(text[at]);
  return byte < 0x80 ? Character{byte, kAsciiClasses[byte]} : decodeAt(text, at);
}

// The classes that continue a word straight after `last`.
Classes followersOf(Character last) {
  if (last.is(kAlphanumeric)) return kAlphanumeric | kConnector;
  if (last.is(kConnector)) return kAlphanumeric | kKatakana | kConnector;
  if (last.is(kKatakana)) return kKatakana | kConnector;
  return last.word_class & kUnspaced;
}

// The classes that continue it after `last` and then `middle`, as in "can't" and "3.14".
Classes followersOf(Character last, Character middle) {
  if (last.is(kLetters) && middle.is(kMidLetter)) return kLetters;
  if (last.is(kDigit) && middle.is(kMidNumber)) return kDigit;
  return last.is(kHebrew) && middle.is(kQuote) ? kHebrew : kOther;
}

// The length of the word that `first` starts. Adds the classes within it to `seen`.
size_t measureWord(std::string_view text, Character first, Classes& seen) {
  Character last = first;  // Not counting marks.
  bool is_after_joiner = false;
  size_t end = first.bytes;
  size_t characters = 1;
  // Most words are ASCII letters and digits, which always continue one another.
  if (first.is(kAlphanumeric)) {
    for (; end < text.size() && characters < kWordCharactersMax; ++end, ++characters) {
      const auto byte = static_cast<uint8_t>(text[end]);
      if (byte == ' ') return end;
      if (byte >= 0x80 || (kAsciiClasses[byte] & kAlphanumeric) == 0) break;
      last = {byte, kAsciiClasses[byte]};
    }
  }
  for (; characters < kWordCharactersMax; ++characters) {
    const Character next = characterAt(text, end);
    if (next.is(followersOf(last)) || (is_after_joiner && last.is(kEmoji) && next.is(kEmoji))) {
      last = next;
      seen |= next.word_class;
    } else if (last.is(kFlagHalf) && next.is(kFlagHalf)) {
      last = {};
    } else if (const Classes wanted = followersOf(last, next); wanted != kOther) {
      const Character after = characterAt(text, end + next.bytes);
      if (!after.is(wanted) || characters + 1 == kWordCharactersMax) {
        return last.is(kHebrew) && next.is(kApostrophe) ? end + next.bytes : end;
      }
      last = after;
    } else if (!next.is(kMark)) {
      break;
    }
    is_after_joiner = next.code_point == kZeroWidthJoiner;
    end += next.bytes;
  }
  return end;
}

}  // namespace

std::string_view unicodeVersion() { return utf8proc_unicode_version(); }

std::string_view takeWord(std::string_view& text) {
  while (!text.empty()) {
    const Character first = characterAt(text, 0);
    Classes seen = first.word_class;
    const size_t bytes =
        first.is(kSubstance | kConnector) ? measureWord(text, first, seen) : first.bytes;
    const std::string_view word = text.substr(0, bytes);
    text.remove_prefix(bytes);
    if ((seen & kSubstance) != 0) return word;
  }
  return {};
}

}  // namespace gamay
