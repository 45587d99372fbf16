#include "common/symbol_table.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>
#include <bitset>
#include <cstring>

namespace gamay {
namespace {

// Each round may double the length of the symbols, and the later ones settle the choice.
constexpr int kTrainingRounds = 6;

constexpr uint64_t kOnes = 0x0101'0101'0101'0101;

uint64_t loadWord(const void* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

bool hasEscape(uint64_t codes) { return ((~codes - kOnes) & codes & kOnes << 7) != 0; }

struct Symbol {
  uint64_t bytes = 0;
  size_t length = 0;

  // Cut short if it would be too long.
  Symbol followedBy(Symbol next) const {
    return {bytes | next.bytes << (8 * length), std::min(length + next.length, kSymbolBytesMax)};
  }
  friend auto operator<=>(const Symbol&, const Symbol&) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Symbol symbol) {
    return Hash::combine(std::move(hash), symbol.bytes + symbol.length);
  }
};

using SymbolCounts = absl::flat_hash_map<Symbol, size_t>;

// How often `table` uses each symbol or escaped byte, and perhaps each two of them in a row.
SymbolCounts countSymbols(const SymbolTable& table, std::span<const std::string_view> sample,
                          bool with_pairs) {
  const SymbolEncoder encoder(table);
  SymbolCounts counts;
  std::vector<uint8_t> codes;
  for (const std::string_view text : sample) {
    codes.resize(text.size() * 2);
    const uint8_t* end = encoder.encode(text, codes.data());
    Symbol previous;
    for (const uint8_t* code = codes.data(); code != end; ++code) {
      const Symbol symbol = *code == kEscapeCode
                                ? Symbol{*++code, 1}
                                : Symbol{table.symbols[*code], table.lengths[*code]};
      ++counts[symbol];
      if (with_pairs && previous.length > 0 && previous.length < kSymbolBytesMax) {
        ++counts[previous.followedBy(symbol)];
      }
      previous = symbol;
    }
  }
  return counts;
}

SymbolTable tableOfBest(const SymbolCounts& counts) {
  // A byte without a symbol costs two codes and slows decoding, so it gains more than its length.
  constexpr size_t kSingleByteGain = 8;
  std::vector<std::pair<size_t, Symbol>> by_gain;
  for (const auto& [symbol, count] : counts) {
    if (symbol.length == 1) by_gain.emplace_back(count * kSingleByteGain, symbol);
    // The encoder sees zeros past the end of a text, which no symbol may match.
    const bool ends_in_zero = symbol.bytes >> (8 * (symbol.length - 1)) == 0;
    if (symbol.length > 1 && count > 1 && !ends_in_zero)
      by_gain.emplace_back(count * symbol.length, symbol);
  }
  std::ranges::sort(by_gain, std::greater());

  SymbolTable table;
  std::bitset<SymbolEncoder::kSlots> taken;
  uint8_t code = 0;
  for (const auto& [gain, symbol] : by_gain) {
    if (symbol.length > 2) {
      if (taken[SymbolEncoder::slotOf(symbol.bytes)]) continue;
      taken.set(SymbolEncoder::slotOf(symbol.bytes));
    }
    table.symbols[code] = symbol.bytes;
    table.lengths[code] = static_cast<uint8_t>(symbol.length);
    if (++code == kEscapeCode) break;
  }
  return table;
}

}  // namespace

SymbolTable SymbolTable::trainedOn(std::span<const std::string_view> sample) {
  SymbolTable table;
  for (int round = 1; round <= kTrainingRounds; ++round) {
    table = tableOfBest(countSymbols(table, sample, /*with_pairs=*/round < kTrainingRounds));
  }
  return table;
}

// Writes all the bytes that a symbol could have, and the next overwrites those that it lacks.
void SymbolTable::decode(const uint8_t* codes, std::span<DecodedStride> strides, char* text) const {
  uint32_t size = 0;
  bool is_escaped = false;
  for (DecodedStride& stride : strides) {
    const uint32_t start = size;
    uint64_t widths = 0;
    if (!is_escaped && !hasEscape(loadWord(codes))) [[likely]] {
#pragma clang loop unroll(full)
      for (size_t i = 0; i < DecodedStride::kCodes; ++i) {
        const uint8_t code = codes[i];
        const uint64_t width = lengths[code];
        std::memcpy(text + size, &symbols[code], kSymbolBytesMax);
        size += width;
        widths |= width << (8 * i);
      }
    } else {
      for (size_t i = 0; i < DecodedStride::kCodes; ++i) {
        const uint8_t code = codes[i];
        const uint64_t bytes = is_escaped ? code : symbols[code];
        const uint64_t width = is_escaped ? 1 : lengths[code];
        is_escaped = !is_escaped && code == kEscapeCode;
        std::memcpy(text + size, &bytes, kSymbolBytesMax);
        size += width;
        widths |= width << (8 * i);
      }
    }
    // The product has in each byte the sum of those below it.
    stride = {start, widths * (kOnes << 8)};
    codes += DecodedStride::kCodes;
  }
}

SymbolEncoder::SymbolEncoder(const SymbolTable& table) : by_pair_(1 << 16), slots_(kSlots) {
  std::array<Match, 256> by_byte;
  for (uint8_t code = 0; code < kEscapeCode; ++code) {
    if (table.lengths[code] == 1) by_byte[table.symbols[code]].code = code;
  }
  for (size_t second = 0; second < 256; ++second) {
    std::ranges::copy(by_byte, &by_pair_[second * 256]);
  }
  for (uint8_t code = 0; code < kEscapeCode; ++code) {
    const uint64_t symbol = table.symbols[code];
    const Match match{code, table.lengths[code]};
    if (match.length == 2) by_pair_[symbol] = match;
    if (match.length <= 2) continue;
    slots_[slotOf(symbol)] = {symbol, UINT64_MAX >> (64 - (8 * match.length))};
    by_slot_[slotOf(symbol)] = match;
  }
}

uint8_t* SymbolEncoder::encode(std::string_view text, uint8_t* codes) const {
  if (text.empty()) return codes;
  std::array<char, sizeof(uint64_t)> padded{};
  const char* bytes = text.data();
  if (text.size() < padded.size()) {
    std::ranges::copy(text, padded.begin());
    bytes = padded.data();
  }
  const size_t last_word = std::max(text.size(), padded.size()) - padded.size();
  const Match* by_pair = by_pair_.data();
  const Slot* slots = slots_.data();
  for (size_t at = 0; at < text.size();) {
    const size_t from = std::min(at, last_word);
    const uint64_t word = loadWord(bytes + from) >> (8 * (at - from));
    const size_t slot = slotOf(word);
    // Which symbol comes next cannot be predicted, so the choice is made without a branch.
    const auto longer = std::bit_cast<uint16_t>(by_slot_[slot]);
    const auto shorter = std::bit_cast<uint16_t>(by_pair[word & 0xffff]);
    const auto match = std::bit_cast<Match>(
        __builtin_unpredictable((word & slots[slot].mask) == slots[slot].symbol) ? longer
                                                                                 : shorter);
    *codes++ = match.code;
    if (match.code == kEscapeCode) [[unlikely]]
      *codes++ = static_cast<uint8_t>(word);
    at += match.length;
  }
  return codes;
}

}  // namespace gamay
