// A side file is a segment with no rows. One section holds its pages, and another their directory.
#pragma once

#include <memory>

#include "lake/deep_segment.h"
#include "lake/side/side_pages.h"

namespace gamay {

// Its functions throw a Failure.
class SideFileWriter {
 public:
  explicit SideFileWriter(SideKind kind);

  // For each piece of the data file, in order. `values` are flat, or none if all are null.
  void addPiece(const std::optional<Vector>& values, RowId row_count);
  SegmentInfo finish(SegmentInfo info, WritableFile& file) &&;

 private:
  const SideKind kind_;
  ByteWriter directory_;
  std::string pages_;
};

bool mayHelp(const SideFile& side, const ColumnTest& test);

// For one thread. Its arguments must outlive it, and its functions throw a Failure.
class SideFileReader {
 public:
  SideFileReader(Fetcher& fetcher, const SideFile& side, const FetchRequest& request);

  size_t pieceCount() const;
  // A bit for each row that may pass a test that it may help with. Nothing for all.
  std::optional<LiveRows> markRows(size_t piece, const ColumnTest& test);

  // For an associated column. Null where all its rows are.
  Chunk readColumn(size_t piece);
  static CacheKey keyOfColumn(const SideFile& side, size_t piece);

 private:
  struct Directory;
  struct Place;

  static Directory readDirectory(std::string_view bytes, uint64_t pages_offset, SideKind kind);
  std::string_view fetchPage(const Place& page);
  bool visitPages(std::span<const Place> pages, std::span<const KeyRange> ranges,
                  const PiecePages::Visit& visit);

  ChunkCache& cache_;
  const SideFile& side_;
  const CacheKey key_;
  DeepSegmentFile file_;
  std::shared_ptr<const Directory> directory_;
};

}  // namespace gamay
