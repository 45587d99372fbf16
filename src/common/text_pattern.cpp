// Take any one byte of a part as an anchor. Where a text holds the part, the anchor lies in some
// symbol, and that symbol agrees with the part for as far as they overlap. Few symbols do.
#include "common/text_pattern.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/compressed_texts.h"
#include "common/histogram.h"

namespace gamay {
namespace {

constexpr size_t kAnchorsMax = 24;
constexpr size_t kSampleRuns = 64;
constexpr size_t kSampleRunCodes = 64;
// Finding the holders of one code costs about a third of decoding and testing a text.
constexpr double kCodesPerTextMax = 0.6;

class Anchor {
 public:
  Anchor(std::string_view part, size_t position, bool ignores_case)
      : part_(part), position_(position), ignores_case_(ignores_case) {}

  // Letters outside ASCII have other cases in other bytes, and three of them turn into ASCII.
  bool isReliable() const {
    const char byte = part_[position_];
    return !ignores_case_ ||
           (absl::ascii_isascii(byte) && byte != 'i' && byte != 'k' && byte != 's');
  }

  ByteSet codesIn(const SymbolTable& table) const {
    const char byte = part_[position_];
    const char other_case = ignores_case_ ? absl::ascii_toupper(byte) : byte;
    bool has_symbol = false;
    bool other_has_symbol = false;
    ByteSet codes;
    for (uint8_t code = 0; code < kEscapeCode; ++code) {
      const std::string_view symbol = table.symbol(code);
      has_symbol |= symbol.size() == 1 && symbol[0] == byte;
      other_has_symbol |= symbol.size() == 1 && symbol[0] == other_case;
      for (size_t at = 0; at < symbol.size(); ++at) {
        if (symbol[at] != byte && symbol[at] != other_case) continue;
        if (agrees(symbol, at, -1) && agrees(symbol, at, 1)) codes.add(code);
      }
    }
    // An escaped byte stands among the codes as itself.
    if (!has_symbol) codes.add(byte);
    if (!other_has_symbol) codes.add(other_case);
    return codes;
  }

 private:
  // On one side of the anchor, which is at `at`.
  bool agrees(std::string_view symbol, size_t at, int step) const {
    for (size_t in_part = position_; at < symbol.size() && in_part < part_.size();
         at += step, in_part += step) {
      if (ignores_case_ && !absl::ascii_isascii(symbol[at])) return true;
      if ((ignores_case_ ? absl::ascii_tolower(symbol[at]) : symbol[at]) != part_[in_part]) {
        return false;
      }
    }
    return true;
  }

  std::string_view part_;
  size_t position_;
  bool ignores_case_;
};

// About how often each code occurs in a text.
std::array<double, 256> frequenciesIn(const CompressedTexts& texts) {
  const std::span<const uint8_t> codes = texts.codes();
  const size_t runs = std::min(kSampleRuns, codes.size() / kSampleRunCodes);
  std::array<uint32_t, 256> counts{};
  for (size_t run = 0; run < runs; ++run) {
    const size_t first = samplePosition(run, runs, codes.size() / kSampleRunCodes);
    for (const uint8_t code : codes.subspan(first * kSampleRunCodes, kSampleRunCodes)) {
      ++counts[code];
    }
  }
  const double weight =
      static_cast<double>(codes.size()) /
      static_cast<double>(std::max<size_t>(runs * kSampleRunCodes * texts.size(), 1));
  std::array<double, 256> frequencies{};
  std::ranges::transform(counts, frequencies.begin(), [&](uint32_t n) { return n * weight; });
  return frequencies;
}

}  // namespace

std::optional<ByteSet> TextPattern::telltaleCodes(const CompressedTexts& texts) const {
  const std::array<double, 256> frequencies = frequenciesIn(texts);
  std::optional<ByteSet> rarest;
  double least = kCodesPerTextMax;
  size_t tried = 0;
  for (const std::string_view part : parts) {
    for (size_t position = 0; position < part.size() && tried < kAnchorsMax; ++position) {
      const Anchor anchor(part, position, ignores_case);
      if (!anchor.isReliable()) continue;
      ++tried;
      const ByteSet codes = anchor.codesIn(texts.table());
      double frequency = 0;
      for (size_t code = 0; code < frequencies.size(); ++code) {
        if (codes.contains(code)) frequency += frequencies[code];
      }
      if (frequency >= least) continue;
      least = frequency;
      rarest = codes;
    }
  }
  return rarest;
}

}  // namespace gamay
