// A node's copy of the shared state, kept current in the background. It reads only what changed.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "cluster/background_loop.h"
#include "cluster/cluster_state.h"
#include "cluster/state_builder.h"

namespace gamay {

// Safe to call from any thread. No state that it gives out shows a commit in part.
class ClusterView {
 public:
  // Reads all of the store, and becomes its listener. `store` must outlive the view.
  static Result<std::unique_ptr<ClusterView>> open(MetadataStore& store, bool keeps_lasting = true);
  // One with no thread, which has no state before a sync() and moves on only with each.
  explicit ClusterView(MetadataStore& store, bool keeps_lasting = true)
      : store_(store), keeps_lasting_(keeps_lasting) {}
  ~ClusterView();

  // The latest that it has. Never waits for the store.
  std::shared_ptr<const ClusterState> state() const;
  // One that holds every change committed before the call.
  Result<std::shared_ptr<const ClusterState>> sync();

  // Whether any state so far was settled: the first loading of segments is over.
  bool hasSettled() const { return has_settled_; }

  // Called with the current state, and then with each new one before sync() can return it. It must
  // not call sync(). A view has one observer; the one it had is not called after this returns.
  using Observer = std::function<void(const ClusterState&)>;
  void setObserver(Observer observer);

 private:
  Status readChanges();
  void follow();

  MetadataStore& store_;
  const bool keeps_lasting_;

  std::atomic<uint64_t> reads_begun_ = 0;
  std::mutex sync_mutex_;
  uint64_t last_good_read_ = 0;  // Its number among those begun.
  MetadataChanges unapplied_;    // Read from the store, but not yet taken by the builder.
  StateBuilder builder_;
  bool builder_is_ahead_ = true;
  Observer observer_;

  mutable std::mutex mutex_;
  std::shared_ptr<const ClusterState> state_;

  std::atomic<bool> has_settled_ = false;
  std::string last_failure_;  // For the loop's thread.
  BackgroundLoop loop_;
};

}  // namespace gamay
