// Compresses texts by giving one-byte codes to their commonest pieces, after FSST (Boncz, Neumann
// and Leis, 2020). Each text is compressed alone, so any one can be decoded without the others.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gamay {

inline constexpr size_t kSymbolBytesMax = 8;
// The next code is a byte of the text itself. It is used only for a byte that is no symbol.
inline constexpr uint8_t kEscapeCode = 255;

// Stored just as it lies in memory.
struct SymbolTable {
  std::array<uint64_t, 256> symbols{};  // The first byte is the lowest, and the unused ones are 0.
  std::array<uint8_t, 256> lengths{};   // 0 for the escape, and for a code that is not used.

  // The table that suits texts like these. The same sample always gives the same table.
  static SymbolTable trainedOn(std::span<const std::string_view> sample);

  std::string_view symbol(uint8_t code) const {
    return {reinterpret_cast<const char*>(&symbols[code]), lengths[code]};
  }

  // Writes the text of `codes`, and where in it each code starts and the last one ends. There must
  // be room for kSymbolBytesMax bytes a code and for two more starts, and 8 codes after the last
  // must be readable.
  void decode(std::span<const uint8_t> codes, char* text, uint32_t* starts) const;
};

class SymbolEncoder {
 public:
  explicit SymbolEncoder(const SymbolTable& table);

  // `codes` must have room for two a byte. Returns their end.
  uint8_t* encode(std::string_view text, uint8_t* codes) const;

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

  std::array<Match, 256> by_byte_;
  std::vector<Match> by_pair_;
  std::vector<Slot> slots_;
  std::array<Match, kSlots> by_slot_;
};

}  // namespace gamay
