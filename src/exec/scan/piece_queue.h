// Fetches the pieces of remote segments on threads that may wait, a few ahead of a scan.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "exec/wait_list.h"
#include "segment/remote_rows.h"

namespace gamay {

// Safe to use from any thread, and no call waits. Fetches share it, so they may outlive the query.
class PieceQueue : public std::enable_shared_from_this<PieceQueue> {
 public:
  struct Part {
    size_t position = 0;  // The caller's number for the remote segment.
    PinnedSegment rows;
  };
  struct Limits {
    size_t first_count = 0;  // Of pieces at once. It grows by one with each that is done.
    size_t count_max = 0;
    uint64_t bytes_max = 0;  // One piece may exceed it.
  };

  // It fetches in that order, once it has a request.
  PieceQueue(std::deque<Part> segments, Limits limits)
      : undivided_(std::move(segments)), limits_(limits), count_max_(limits.first_count) {}

  // For the fetches that have yet to begin. Its patience also ends with close().
  void setRequest(FetchRequest request);

  // Flow::kMore with a piece, whose room is free once it is let go; or kBlocked, and then `waker`
  // is run unless it is forgotten; or kEnough. Throws the Failure of any fetch. A piece with no
  // segment says that some rows were ruled out.
  Flow take(const Waker& waker, std::shared_ptr<const Part>& piece);
  void forget(const Waker& waker);
  void close() { is_closed_ = true; }

 private:
  struct Unfetched {
    Part segment;
    RemotePiece piece;
  };
  struct Fetched {
    Part part;
    uint64_t bytes = 0;
  };

  void startWork();
  void post(const Part& segment, std::function<std::function<void()>(const FetchRequest&)> work);
  void release(uint64_t bytes);

  mutable std::mutex mutex_;
  std::shared_ptr<const FetchRequest> request_;
  std::deque<Part> undivided_;
  std::deque<Unfetched> unfetched_;
  std::deque<Fetched> fetched_;
  const Limits limits_;
  size_t count_max_;
  size_t dividing_count_ = 0;
  size_t fetching_count_ = 0;
  size_t held_count_ = 0;  // From the start of a fetch until its piece is let go.
  uint64_t held_bytes_ = 0;
  WaitList waiting_;
  Status failure_;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace gamay
