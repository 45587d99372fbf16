// Compresses texts by giving one-byte codes to their commonest pieces, after FSST (Boncz, Neumann
// and Leis, 2020). Each text is compressed alone, so any one can be decoded without the others.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace gamay {

inline constexpr size_t kSymbolBytesMax = 8;
// The next code is a byte of the text itself. It is used only for a byte that is no symbol.
inline constexpr uint8_t kEscapeCode = 255;

// Where in a decoded text each of some codes starts.
struct DecodedStride {
  static constexpr size_t kCodes = 8;

  uint32_t start = 0;
  uint64_t offsets = 0;  // From `start`: a byte for each code.

  uint32_t startOf(size_t code) const { return start + (offsets >> (8 * code) & 0xff); }
};

// Stored just as it lies in memory.
struct SymbolTable {
  std::array<uint64_t, 256> symbols{};  // The first byte is the lowest, and the unused ones are 0.
  std::array<uint8_t, 256> lengths{};   // 0 for the escape, and for a code that is not used.

  // The table that suits texts like these. The same sample always gives the same table.
  static SymbolTable trainedOn(std::span<const std::string_view> sample);

  std::string_view symbol(uint8_t code) const {
    return {reinterpret_cast<const char*>(&symbols[code]), lengths[code]};
  }

  // Decodes as many codes as `strides` stand for. `text` must have kSymbolBytesMax bytes for each.
  void decode(const uint8_t* codes, std::span<DecodedStride> strides, char* text) const;
};

class SymbolEncoder {
 public:
  // `table` must come from trainedOn().
  explicit SymbolEncoder(const SymbolTable& table);

  // `codes` must have room for two a byte. Returns their end.
  uint8_t* encode(std::string_view text, uint8_t* codes) const;
  // The same for many texts, which is quicker. Tells where in `room` the codes of each are.
  void encodeEach(std::span<const std::string_view> texts, uint8_t* room,
                  std::span<const uint8_t>* codes) const;

  // Symbols of three bytes or more are found by a hash of those three, one symbol to a slot.
  static constexpr size_t kSlots = 2048;
  static size_t slotOf(uint64_t bytes) {
    return (static_cast<uint32_t>(bytes) << 8) * uint32_t{0x9e3779b1} / (UINT32_MAX / kSlots + 1);
  }

 private:
  struct Match {
    uint8_t code = kEscapeCode;
    uint8_t length = 1;
  };
  struct Slot {
    uint64_t symbol = 1;  // With no bit to compare, nothing equals it.
    uint64_t mask = 0;
  };

  class Cursor;

  // Takes the symbol that `word` begins with, and returns its length.
  size_t put(uint64_t word, uint8_t*& codes) const;

  // The longest symbol of one or two bytes that each two begin with.
  std::array<Match, 1 << 16> by_pair_;
  std::array<Slot, kSlots> slots_;
  std::array<Match, kSlots> by_slot_;
};

}  // namespace gamay
