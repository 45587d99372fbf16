// A list of texts as codes of a symbol table, in groups of 16. A text may begin with some codes of
// its group's first, its head, which are then not stored again. So any text is at most two runs of
// codes. docs/segment-format.md has the layout.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/byte_set.h"
#include "common/symbol_table.h"
#include "common/text_arena.h"

namespace gamay {

// Nothing if that would take more than `bytes_max`, or if a text is so long that decoding a batch
// of them would take much memory. The same texts always give the same bytes.
std::optional<std::string> compressTexts(std::span<const std::string_view> texts, size_t bytes_max);

// A view of what compressTexts() wrote. Safe to use from any thread.
class CompressedTexts {
 public:
  // `bytes` start on a multiple of 8. Throws a kCorrupt Failure unless all can be read safely.
  explicit CompressedTexts(std::string_view bytes);

  uint32_t size() const { return size_; }
  const SymbolTable& table() const { return *table_; }
  // Those that are stored, of all the texts.
  std::span<const uint8_t> codes() const { return codes_; }

  // Gives the texts at `positions`, in any order, mostly end to end in `arena`.
  void decode(std::span<const uint32_t> positions, std::string_view* texts, TextArena& arena) const;

  // Writes a bit for each text from `first`, a multiple of 64, on. It is set for at least those
  // that have any of `codes`. It allocates nothing.
  void markHolders(const ByteSet& codes, size_t first, std::span<uint64_t> bits) const;
  // Likewise, for just those that are empty.
  void markEmpty(size_t first, std::span<uint64_t> bits) const;

 private:
  class Group;
  Group group(size_t number) const;
  void checkGroups() const;
  // Each decodes some of the first `positions`, and returns how many.
  size_t decodeScattered(std::span<const uint32_t> positions, std::string_view* texts,
                         TextArena& arena) const;
  size_t decodeNeighbours(std::span<const uint32_t> positions, std::string_view* texts,
                          TextArena& arena) const;

  uint32_t size_ = 0;
  bool shares_heads_ = false;
  bool has_long_texts_ = false;
  size_t group_bytes_ = 0;
  const SymbolTable* table_ = nullptr;
  const uint8_t* groups_ = nullptr;
  std::span<const uint8_t> codes_;
};

}  // namespace gamay
