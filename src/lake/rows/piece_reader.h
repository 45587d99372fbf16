// Makes one piece of a data file into a segment, reading as little of it as the request allows.
#pragma once

#include "lake/rows/open_lake_file.h"

namespace gamay {

// For one use. Its arguments must outlive it, and its functions throw a Failure.
class PieceReader {
 public:
  PieceReader(const OpenLakeFile& file, const FileOutline& outline, size_t piece,
              const FetchRequest& request);

  // By the statistics alone.
  bool mayPass() const;
  uint64_t memoryBytes();

  // Nothing unless all of it is in memory.
  std::optional<PinnedSegment> findAtHand();
  // Of the rows in `wanted`, or else of all. The segment is null if none can pass.
  PinnedSegment fetch(std::optional<LiveRows> wanted);

 private:
  struct Missing {
    const LakeColumn* column = nullptr;
    FieldPath stored;
  };

  ValueBounds boundsOf(ColumnId id) const;
  // Adds the columns that need no decoding, and lists the others. False if it would have to wait.
  bool collect(bool may_wait);
  Chunk readSide(const SideFile& side) const;

  void narrowByPages(RemoteFile& bytes);
  void narrowByChunks();
  void narrowToEnough();
  std::vector<Missing> takeLookedUpColumns();
  void load(std::span<const Missing> columns, RemoteFile& bytes);

  bool isRuledOut() const;
  PinnedSegment pin();

  const OpenLakeFile& file_;
  const FileOutline& outline_;
  const size_t piece_;
  const FetchRequest& request_;
  const RowId row_count_;
  ChunkCache& cache_;

  std::shared_ptr<ChunkSegment> chunks_;
  std::vector<Missing> missing_;
  std::shared_ptr<const LiveRows> undeleted_;
  std::optional<LiveRows> wanted_;  // Some chunks may hold no other rows.
};

}  // namespace gamay
