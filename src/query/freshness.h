// Keeps a broker from answering by a state that lacks an acknowledged change.
//
// A controller acknowledges a change once each live broker has it, so two kinds may miss one. A
// broker that was frozen wakes with queries waiting, and with no sign but the gap in its own clock.
// One that is cut off from the metadata store cannot tell that from an outage, in which nothing
// changes, so the controller warns it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "cluster/background_loop.h"
#include "cluster/cluster_view.h"

namespace gamay {

// Safe to call from any thread.
class Freshness {
 public:
  // `view` must outlive it.
  explicit Freshness(ClusterView& view);

  // Returns at once unless the process has just been paused, or is behind. Then it waits for the
  // view to catch up, for a bounded time. After a mere pause it succeeds either way, since queries
  // must be answered while the metadata store is down.
  Status await();

  // As ClusterView::sync(), but gives a session that is being renewed the same time.
  Status catchUp();

  // The store holds a change that the view may lack. It is behind until it has read the store.
  void warn();
  bool isBehind() const { return warnings_heeded_ < warnings_; }

 private:
  using Instant = std::chrono::steady_clock::time_point;

  void renew();

  ClusterView& view_;
  std::atomic<Instant> trusted_until_;
  std::atomic<uint64_t> warnings_ = 0;
  std::atomic<uint64_t> warnings_heeded_ = 0;
  BackgroundLoop loop_;
};

}  // namespace gamay
