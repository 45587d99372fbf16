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

SymbolEncoder::SymbolEncoder(const SymbolTable& table) {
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

inline size_t SymbolEncoder::put(uint64_t word, uint8_t*& codes) const {
  const size_t slot = slotOf(word);
  // Which symbol comes next cannot be predicted, so the choice is made without a branch.
  const auto longer = std::bit_cast<uint16_t>(by_slot_[slot]);
  const auto shorter = std::bit_cast<uint16_t>(by_pair_[word & 0xffff]);
  const auto match = std::bit_cast<Match>(
      __builtin_unpredictable((word & slots_[slot].mask) == slots_[slot].symbol) ? longer
                                                                                 : shorter);
  *codes++ = match.code;
  if (match.code == kEscapeCode) [[unlikely]]
    *codes++ = static_cast<uint8_t>(word);
  return match.length;
}

// A place in a text of a word or more.
class SymbolEncoder::Cursor {
 public:
  Cursor() = default;
  Cursor(std::string_view text, uint8_t* codes)
      : at_(text.begin()), last_word_(text.end() - sizeof(uint64_t)), codes_(codes) {}

  bool isDone() const { return at_ >= last_word_ + sizeof(uint64_t); }
  uint8_t* codesEnd() const { return codes_; }

  void step(const SymbolEncoder& encoder) {
    const char* from = std::min(at_, last_word_);
    at_ += encoder.put(loadWord(from) >> (8 * (at_ - from)), codes_);
  }

 private:
  const char* at_ = nullptr;
  const char* last_word_ = nullptr;
  uint8_t* codes_ = nullptr;
};

uint8_t* SymbolEncoder::encode(std::string_view text, uint8_t* codes) const {
  if (text.size() >= sizeof(uint64_t)) {
    Cursor cursor(text, codes);
    while (!cursor.isDone()) cursor.step(*this);
    return cursor.codesEnd();
  }
  uint64_t word = 0;
  std::ranges::copy(text, reinterpret_cast<char*>(&word));
  for (size_t at = 0; at < text.size();) at += put(word >> (8 * at), codes);
  return codes;
}

// Each symbol waits for the length of the one before, so two texts are encoded side by side.
void SymbolEncoder::encodeEach(std::span<const std::string_view> texts, uint8_t* room,
                               std::span<const uint8_t>* codes) const {
  Cursor waiting;
  std::span<const uint8_t>* waiting_codes = nullptr;
  for (const std::string_view text : texts) {
    uint8_t* first = std::exchange(room, room + (text.size() * 2));
    std::span<const uint8_t>* own_codes = codes++;
    *own_codes = {first, text.size() < sizeof(uint64_t) ? encode(text, first) : first};
    if (text.size() < sizeof(uint64_t)) continue;
    Cursor cursor(text, first);
    if (waiting_codes != nullptr) {
      while (!cursor.isDone() && !waiting.isDone()) {
        cursor.step(*this);
        waiting.step(*this);
      }
      if (cursor.isDone()) {
        *own_codes = {first, cursor.codesEnd()};
        continue;
      }
      *waiting_codes = {waiting_codes->data(), waiting.codesEnd()};
    }
    waiting = cursor;
    waiting_codes = own_codes;
  }
  if (waiting_codes == nullptr) return;
  while (!waiting.isDone()) waiting.step(*this);
  *waiting_codes = {waiting_codes->data(), waiting.codesEnd()};
}

}  // namespace gamay
