// Every side index of a piece is a row of small pages in the order of some key, so that a lookup
// fetches only a few. docs/side-indexes.md describes their bytes.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/bytes.h"
#include "lake/side/side_file.h"
#include "segment/row_condition.h"

namespace gamay {

// Keys are bytes that sort as their values do.
std::string keyOf(const Value& value);
std::string keyOfNumber(uint64_t number);
// Of the first eight bytes, with zeros for any that are lacking.
uint64_t numberOfKey(std::string_view key);

// It includes both its ends.
struct KeyRange {
  std::string low;
  std::optional<std::string> high;

  bool overlaps(std::string_view first, std::string_view last) const {
    return low <= last && (!high || first <= *high);
  }
};

struct KeyRows {
  std::string key;
  std::vector<RowId> rows;  // Ascending.
};
// By key, without the nulls.
std::vector<KeyRows> groupByKey(const Vector& values);

void putVarint(uint64_t number, ByteWriter& out);
uint64_t getVarint(ByteReader& in);
void putShortText(std::string_view text, ByteWriter& out);
std::string_view getShortText(ByteReader& in);

struct SidePage {
  std::string first_key;
  std::string last_key;
  std::string bytes;
};

// The pages of one piece, as a lookup sees them.
struct PiecePages {
  using Visit = std::function<void(ByteReader page, const KeyRange& range)>;

  RowId row_count = 0;
  // Visits each page with each of the ranges that may reach into it. False, having visited none,
  // if they are so many that scanning the column is cheaper.
  std::function<bool(std::span<const KeyRange>, const Visit&)> for_each;
};

struct SideIndexType {
  std::string_view name;
  std::vector<SidePage> (*write)(const Vector& values);
  bool (*helps)(const ColumnTest& test);
  // A bit for each row that is not null and may pass. Nothing for all.
  std::optional<LiveRows> (*mark)(const ColumnTest& test, const PiecePages& pages);
};

const SideIndexType& typeOf(SideKind kind);
extern const SideIndexType kBitmapSide, kRangeSide, kTextSide;  // In row_indexes.cpp.
extern const SideIndexType kBloomSide, kBloomRangeSide;         // In filter_indexes.cpp.

bool asksForRanges(const ColumnTest& test);
std::vector<KeyRange> keyRangesOf(const ColumnTest& test);

}  // namespace gamay
