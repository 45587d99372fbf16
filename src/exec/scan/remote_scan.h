// Scans segments of which some are remote. Their pieces that are in memory join the local segments
// in an ordinary Scan, with all its shortcuts. The rest is this supply's: it is fetched as it is
// read.
#pragma once

#include "exec/scan/piece_queue.h"
#include "exec/scan/scan.h"

namespace gamay {

// Safe to use from any thread. Its arguments must outlive it, and it must outlive its sources.
class RemoteScan final : public RowSupply {
 public:
  static bool isNeededFor(std::span<const PinnedSegment> segments);

  // Throws a Failure.
  RemoteScan(const ScanNode& node, std::span<const PinnedSegment> segments,
             const QueryContext& context);
  ~RemoteScan() override;

  std::span<const PinnedSegment> atHand() const { return at_hand_; }
  bool hasRest() const { return !rest_.empty() && context_.profiling != Profiling::kPlan; }

  // Before any source is made, these say that only the first rows are wanted: as a LIMIT counts
  // them, or as a sort orders them by an output. What they refer to must outlive the sources.
  void stopAt(uint64_t row_count, const std::atomic<uint64_t>& rows_seen);
  void rankBy(SortKey output, const std::atomic<uint64_t>& worst_prefix);

  std::unique_ptr<Source> makeSource(const Waker& waker) override;
  size_t partsLeft() const override;
  // Once its sources are destroyed.
  void finish();

  // From those of the scan of atHand(). They are then of the segments that it was given.
  ScanStats completeStats(ScanStats at_hand) const;

 private:
  class Reader;
  struct OpenPiece;

  bool hasEnoughRows() const { return rows_seen_ != nullptr && *rows_seen_ >= rows_wanted_; }
  void start();
  // False if a key filter is not ready, and then `waker` is run when it is.
  bool updateRequest(const Waker& waker);
  Flow takePiece(const Waker& waker, std::shared_ptr<OpenPiece>& piece);
  void addStats(size_t position, const ScanStats& piece);

  const ScanNode& node_;
  const std::span<const PinnedSegment> segments_;
  const QueryContext& context_;
  const bool prunes_;
  FetchRequest request_;
  std::vector<PinnedSegment> at_hand_;
  std::vector<size_t> at_hand_positions_;
  std::deque<PieceQueue::Part> rest_;

  uint64_t rows_wanted_ = 0;
  const std::atomic<uint64_t>* rows_seen_ = nullptr;
  std::optional<SortKey> lead_;  // Its position is in the scan's columns.
  const std::atomic<uint64_t>* worst_prefix_ = nullptr;

  std::once_flag starting_;
  std::shared_ptr<PieceQueue> queue_;
  mutable std::mutex mutex_;
  std::optional<uint64_t> requested_prefix_;  // Empty until there is a request.
  std::weak_ptr<OpenPiece> newest_;
  ScanStats stats_;
};

}  // namespace gamay
