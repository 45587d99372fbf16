// The rows of a segment that lies in a lake, or only in the deep store. They are fetched in
// *pieces*: ordinary segments, each with some of the rows and just the columns that are asked for.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "segment/format.h"
#include "segment/row_condition.h"
#include "storage/patience.h"

namespace gamay {

struct FetchRequest {
  std::vector<ColumnId> columns;  // A piece lacks those that are all null.
  // Further columns, which are needed only where that one is lacking or all null.
  std::map<ColumnId, std::vector<ColumnId>> fallbacks;
  RowCondition condition;               // Rows that fail it may be left out.
  std::optional<uint64_t> rows_enough;  // A piece may end after so many.
  bool lists_every_piece = false;       // As the file has them, even where none need be read.
  Patience patience;
  std::shared_ptr<std::atomic<uint64_t>> bytes_read = std::make_shared<std::atomic<uint64_t>>(0);
};

struct RemotePiece {
  uint64_t memory_bytes = 0;  // A guess at what fetching it takes.
  // Waits for I/O, and throws a Failure. The segment is null if no row can pass.
  std::function<PinnedSegment(const FetchRequest&)> fetch;
};

// Safe to call from any thread.
class RemoteRows {
 public:
  virtual ~RemoteRows() = default;

  // Of all its rows, as far as is known without I/O.
  virtual ValueBounds boundsOf(ColumnId column) const = 0;

  // The pieces that may have rows which pass, if all are in memory. It never waits.
  virtual std::optional<std::vector<PinnedSegment>> findAtHand(
      const FetchRequest& request) const = 0;
  // The same, wherever they are. Waits for I/O, and throws a Failure.
  virtual std::vector<RemotePiece> divide(const FetchRequest& request) const = 0;

  // Has a thread that may wait run `work`. False if none can.
  virtual bool post(std::function<void()> work) const = 0;

  // As SealedSegment::section(). Waits for I/O, and throws a Failure.
  virtual std::string fetchSection(SectionKind /*kind*/) const { return ""; }
};

// Calls `visit` with each piece of `segment` in turn, or with that itself if it is not remote.
void forEachPiece(const PinnedSegment& segment, const FetchRequest& request,
                  const std::function<void(const PinnedSegment&)>& visit);

// Has `wrap` change `segment` or, if that is remote, each piece of it as it comes. `widen` then
// adds to a request the columns that `wrap` reads.
void wrapRows(PinnedSegment& segment, std::function<void(FetchRequest&)> widen,
              std::function<void(PinnedSegment&)> wrap);

}  // namespace gamay
