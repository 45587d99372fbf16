// What the footer of a Parquet or ORC file says, and how to read its columns by that. Its *pieces*
// are its row groups, or stripes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "lake/lake_schema.h"
#include "lake/remote_file.h"
#include "segment/row_condition.h"

namespace gamay {

struct RowRun {
  RowId begin = 0;
  RowId end = 0;
};

// How one column of one piece is to be read.
struct ColumnRead {
  std::vector<ByteRange> ranges;  // To be fetched first.
  // The rows that it gives, ascending. Those before and between them hold anything.
  std::vector<RowRun> runs;
};

// Immutable, so threads share it. A `stored` path is into its fields(), and is not empty. Its
// functions throw a Failure, or whatever their library does.
class FileOutline {
 public:
  struct Piece {
    uint64_t first_row = 0;
    RowId row_count = 0;  // Never 0.
  };

  virtual ~FileOutline() = default;

  // With more rows than that wanted, a column is read whole, and so can be cached.
  static bool areFew(size_t rows, size_t of_rows) { return rows * 4 <= of_rows; }

  std::span<const LakeField> fields() const { return fields_; }
  std::span<const Piece> pieces() const { return pieces_; }
  uint64_t rowCount() const { return row_count_; }

  // Of a primitive field, as a column of `type` reads it.
  virtual ValueBounds boundsOf(size_t piece, const FieldPath& stored, Type type) const = 0;
  // A guess at its size once it is decompressed.
  virtual uint64_t bytesOf(size_t piece, const FieldPath& stored) const = 0;

  // What the next two read of the file, for a column whose pages have an index.
  virtual std::vector<ByteRange> pageIndexOf(size_t /*piece*/, const FieldPath& /*stored*/) const {
    return {};
  }
  // The rows of the pages that may pass. Nothing for all.
  virtual std::optional<LiveRows> markPages(size_t /*piece*/, const FieldPath& /*stored*/,
                                            Type /*type*/, const ColumnTest& /*test*/,
                                            RemoteFile& /*file*/) const {
    return std::nullopt;
  }
  // For all the rows or, where that saves much, for little more than those `wanted`.
  virtual ColumnRead planRead(size_t piece, const FieldPath& stored, const Field& field,
                              const LiveRows* wanted, RemoteFile& file) const = 0;

  // The result may borrow from `owner`, which it fills.
  Vector read(size_t piece, const FieldPath& stored, const LakeColumn& column,
              const ColumnRead& plan, RemoteFile& file, Vector& owner) const;

 protected:
  // One that has no row is left out, and then it returns false.
  bool addPiece(uint64_t row_count);
  // Whatever is nested comes as JSON, under the file's own names.
  virtual Vector readStored(size_t piece, const FieldPath& stored, const Field& field,
                            const ColumnRead& plan, RemoteFile& file, Vector& owner) const = 0;

  std::vector<LakeField> fields_;

 private:
  std::vector<Piece> pieces_;
  uint64_t row_count_ = 0;
};

struct SizedOutline {
  std::shared_ptr<const FileOutline> outline;
  size_t memory_bytes = 0;
};
SizedOutline readParquetOutline(RemoteFile& file);
SizedOutline readOrcOutline(RemoteFile& file);

// Through the cache, which keeps it under that key.
std::shared_ptr<const FileOutline> outlineOf(const LakeAccess& access, const StoredFile& file);
CacheKey keyOfOutline(const CacheKey& file, FileLayout layout);

// These two are for metadata, and pass the cache by. They give a vector for each of `columns`. One
// that the file lacks is its constant, or all null.
using VisitColumns = std::function<void(std::span<const Vector>)>;
void withColumnsOf(const LakeAccess& access, const StoredFile& file, const FileOutline& outline,
                   size_t piece, std::span<const LakeColumn* const> columns,
                   const std::map<ColumnId, Value>& constants, const VisitColumns& visit);
void forEachPieceOf(const LakeAccess& access, const StoredFile& file,
                    std::span<const LakeColumn* const> columns, const VisitColumns& visit);

}  // namespace gamay
