// The numbers of the sealed segment file (docs/segment-format.md). None of them ever changes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gamay {

inline constexpr std::string_view kSegmentMagic = "GAMAYSEG";
inline constexpr size_t kSectionAlignment = 64;

// Bounds the rows of a segment, and the elements of a multi-value column.
inline constexpr size_t kSegmentValuesMax = size_t{1} << 30;

// How a column's values are stored. All but kText store codes that ascend with the values.
enum class Encoding : uint8_t {
  kDictionary = 0,  // The code is an id in the column's sorted dictionary.
  kInteger = 1,     // The code is the value.
  kFloat = 2,       // The code is orderedCode() of the value as a float,
  kDouble = 3,      // or as a double.
  kText = 4,
  kDecimal = 5,  // The code is the real number times a power of ten.
};

// A reader skips the kinds that it does not know. Each type of index adds its own.
enum class SectionKind : uint16_t {
  kCodes = 0,
  kDictionary = 1,
  kArrayOffsets = 2,
  kTextOffsets = 3,
  kTextBytes = 4,
  kNullBits = 5,
  kBlockTotals = 6,
  kDistinctSketch = 7,
  kInvertedIndex = 8,  // Named only because ColumnInfo reports it.
  kStarTree = 16,      // Belongs to the segment rather than to a column.
  kRowHistory = 24,    // So do these two, in an upsert or dedup table.
  kRowPlaces = 25,
  kCompressedTexts = 26,       // In place of kTextOffsets and kTextBytes.
  kCompressedDictionary = 27,  // In place of kDictionary.
  kShreddedJson = 28,
  kDecimalScale = 29,
  kRejectedRows = 30,  // Belongs to the segment.
  kHistogram = 31,
  kSideDirectory = 32,  // These two make up a side file of a lake table.
  kSidePages = 33,
};

// Holds the settings that the index in section `index_kind` was built with, if it has any.
constexpr SectionKind settingsSectionOf(uint16_t index_kind) {
  return static_cast<SectionKind>(index_kind | 0x8000);
}

}  // namespace gamay
