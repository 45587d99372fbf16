#include "cluster/cluster_view.h"

#include <algorithm>
#include <thread>

#include "common/log.h"

namespace gamay {
namespace {

constexpr std::chrono::seconds kRetryPeriod(5);
// One read takes in any number of commits at much the same cost. So after each, the background
// rests for some multiple of the time that it took, and a burst of commits costs few reads.
constexpr int kRestPerRead = 8;
constexpr std::chrono::steady_clock::duration kRestMax = std::chrono::milliseconds(100);

}  // namespace

Result<std::unique_ptr<ClusterView>> ClusterView::open(MetadataStore& store, bool keeps_lasting) {
  auto view = std::make_unique<ClusterView>(store, keeps_lasting);
  store.setListener([&view = *view] { view.loop_.wake(); });
  GAMAY_RETURN_IF_ERROR(view->sync().status());
  view->loop_.start(kRetryPeriod, [&view = *view] { view.follow(); });
  return view;
}

ClusterView::~ClusterView() { store_.setListener(nullptr); }

std::shared_ptr<const ClusterState> ClusterView::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void ClusterView::setObserver(Observer observer) {
  const std::scoped_lock lock(sync_mutex_);
  observer_ = std::move(observer);
  if (observer_) observer_(*state());
}

Result<std::shared_ptr<const ClusterState>> ClusterView::sync() {
  const uint64_t earlier_reads = reads_begun_;
  const std::scoped_lock sync_lock(sync_mutex_);
  // Callers that have waited together share a read.
  if (last_good_read_ > earlier_reads) return state();
  const uint64_t read = ++reads_begun_;
  GAMAY_RETURN_IF_ERROR(readChanges());
  last_good_read_ = read;
  return state();
}

Status ClusterView::readChanges() {
  GAMAY_ASSIGN_OR_RETURN(MetadataChanges changes, store_.readChanges());
  changes.merge(unapplied_);
  unapplied_ = std::move(changes);
  for (auto change = unapplied_.begin(); change != unapplied_.end();
       change = unapplied_.erase(change)) {
    builder_is_ahead_ = true;
    const auto& [path, node] = *change;
    GAMAY_RETURN_IF_ERROR(builder_.update(path, node).withContext(path));
    if (keeps_lasting_) builder_.keep(path, node);
  }
  if (!builder_is_ahead_) return {};

  GAMAY_ASSIGN_OR_RETURN(std::shared_ptr<const ClusterState> built, builder_.build());
  builder_is_ahead_ = false;
  {
    const std::scoped_lock lock(mutex_);
    state_ = built;
  }
  if (observer_) observer_(*built);
  if (!has_settled_) has_settled_ = built->isSettled();
  return {};
}

void ClusterView::follow() {
  const auto start = std::chrono::steady_clock::now();
  const Status synced = sync().status();
  if (!synced.ok() && synced.message() != last_failure_) {
    logError("cannot follow the metadata store: {}", synced.message());
  }
  last_failure_ = synced.message();
  const auto rest = kRestPerRead * (std::chrono::steady_clock::now() - start);
  std::this_thread::sleep_for(std::min(rest, kRestMax));
}

}  // namespace gamay
