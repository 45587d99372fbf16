// What the engine knows of a segment. It asks what a segment can do, never which kind it is.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/column_id.h"
#include "common/vector.h"

namespace gamay {

class GrowingIntegers;
class Index;
struct PackedColumn;
class RemoteRows;
class ShreddedJson;
class StarTree;

// A row's position in its segment.
using RowId = uint32_t;

// Safe to call from any thread, for rows below a row count that was read earlier.
class Column {
 public:
  virtual ~Column() = default;

  virtual Type type() const = 0;

  // Refills `out` with `rows`, which ascend. It may borrow from the segment, or own its texts.
  // Without `with_nulls`, a null reads as the default value stored in its place.
  virtual void read(std::span<const RowId> rows, bool with_nulls, Vector& out) const = 0;

  // False only if no row is null.
  virtual bool mayHaveNulls() const = 0;
  // If it may: a bit for each row, set where it is null, from word `first_word` on. Each word must
  // start at a row.
  virtual void readNullBits(size_t first_word, std::span<uint64_t> words) const = 0;

  // Capabilities. Each is only a faster way to what read() tells.

  // Bounds that every value of an integer column lies within.
  virtual std::optional<IntegerRange> integerBounds() const { return std::nullopt; }
  // Present if read() gives ids into it.
  virtual std::optional<Dictionary> dictionary() const { return std::nullopt; }
  // The same values in the form that is quickest to read, which may have no other capability.
  virtual const Column& forReading() const { return *this; }
  // If read() decodes a compressed dictionary: the same column as ids into that.
  virtual const Column* coded() const { return nullptr; }
  // The texts of the rows, if they are stored compressed and without a dictionary.
  virtual const CompressedTexts* compressedTexts() const { return nullptr; }
  // What its JSON documents hold at their common paths.
  virtual const ShreddedJson* shreddedJson() const { return nullptr; }
  // Order-preserving packed codes, with block statistics.
  virtual const PackedColumn* packed() const { return nullptr; }
  // The codes of a single-value column that still grows, in chunks that know their extremes.
  virtual const GrowingIntegers* growingCodes() const { return nullptr; }
  // Their codes are the packed ones. Without those, a code is the dictionary id, the integer, or
  // the orderedCode() of the double that read() gives.
  virtual std::span<const std::unique_ptr<Index>> indexes() const { return {}; }
};

// Safe to call from any thread.
class Segment {
 public:
  virtual ~Segment() = default;

  // May grow. Rows below it never change.
  virtual RowId rowCount() const = 0;

  // nullptr if the segment has no such column.
  virtual const Column* findColumn(ColumnId id) const = 0;

  // Each holds aggregates over all the rows.
  virtual std::span<const std::unique_ptr<StarTree>> starTrees() const { return {}; }

  // If given, its rows lie elsewhere: it has no column, and its row count may be an estimate.
  virtual const RemoteRows* remoteRows() const { return nullptr; }
};

// A bit for each row, set if the row counts. Rows past its end do not.
using LiveRows = std::vector<uint64_t>;

// The fixed set of rows that one scan reads from a segment.
struct PinnedSegment {
  std::shared_ptr<const Segment> segment;
  RowId row_count = 0;
  std::shared_ptr<const LiveRows> live_rows;  // All rows, if null.

  static PinnedSegment whole(std::shared_ptr<const Segment> segment) {
    const RowId rows = segment->rowCount();
    return {std::move(segment), rows, nullptr};
  }
};

}  // namespace gamay
