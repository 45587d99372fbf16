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

uint64_t loadWord(const void* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

bool hasEscape(uint64_t codes) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  return ((~codes - kOnes) & codes & kOnes << 7) != 0;
}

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
    if (symbol.length > 1 && count > 1) by_gain.emplace_back(count * symbol.length, symbol);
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
void SymbolTable::decode(std::span<const uint8_t> codes, char* text, uint32_t* starts) const {
  constexpr size_t kStride = sizeof(uint64_t);
  uint32_t size = 0;
  for (size_t at = 0; at < codes.size();) {
    // Where loads may not pass a store to an unknown place, as on many virtual machines, each
    // symbol would wait for the one before. So a stride's loads all come before its stores.
    for (uint64_t word = loadWord(&codes[at]); at + kStride <= codes.size() && !hasEscape(word);
         at += kStride) {
      std::array<uint64_t, kStride> bytes;
      std::array<uint32_t, kStride> places;
#pragma clang loop unroll(full)
      for (size_t i = 0; i < kStride; ++i, word >>= 8) {
        bytes[i] = symbols[word & 0xff];
        places[i] = size;
        size += lengths[word & 0xff];
      }
      word = loadWord(codes.data() + at + kStride);
#pragma clang loop unroll(full)
      for (size_t i = 0; i < kStride; ++i) {
        std::memcpy(text + places[i], &bytes[i], kSymbolBytesMax);
        starts[at + i] = places[i];
      }
    }
    for (; at < codes.size() && codes[at] != kEscapeCode; ++at) {
      starts[at] = size;
      std::memcpy(text + size, &symbols[codes[at]], kSymbolBytesMax);
      size += lengths[codes[at]];
    }
    if (at == codes.size()) break;
    starts[at] = starts[at + 1] = size;
    text[size++] = static_cast<char>(*(codes.data() + at + 1));
    at += 2;
  }
  starts[codes.size()] = size;
}

SymbolEncoder::SymbolEncoder(const SymbolTable& table) : by_pair_(1 << 16), slots_(kSlots) {
  for (uint8_t code = 0; code < kEscapeCode; ++code) {
    if (table.lengths[code] == 1) by_byte_[table.symbols[code]].code = code;
  }
  for (size_t second = 0; second < 256; ++second) {
    std::ranges::copy(by_byte_, &by_pair_[second * 256]);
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
  // Which symbol comes next cannot be predicted, so the choice is made without a branch.
  const auto choose = [](bool is_first, Match first, Match second) {
    const auto mask = static_cast<uint16_t>(-static_cast<int>(is_first));
    return std::bit_cast<Match>(static_cast<uint16_t>((std::bit_cast<uint16_t>(first) & mask) |
                                                      (std::bit_cast<uint16_t>(second) & ~mask)));
  };
  for (size_t at = 0; at < text.size();) {
    const size_t left = text.size() - at;
    const size_t from = std::min(at, last_word);
    const uint64_t word = loadWord(bytes + from) >> (8 * (at - from));
    const size_t slot = slotOf(word);
    const bool is_equal = (word & slots[slot].mask) == slots[slot].symbol;
    const bool fits = by_slot_[slot].length <= left;
    const Match match = choose(is_equal & fits, by_slot_[slot],
                               choose(left > 1, by_pair[word & 0xffff], by_byte_[word & 0xff]));
    *codes++ = match.code;
    if (match.code == kEscapeCode) [[unlikely]]
      *codes++ = static_cast<uint8_t>(word);
    at += match.length;
  }
  return codes;
}

}  // namespace gamay
