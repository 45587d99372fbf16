// Keeps what is stored ahead of queries in step with the tables: materialized views, side files,
// and the clustering and layouts of segments. Queries are right however far behind it is.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "cluster/background_loop.h"
#include "cluster/lake_tables.h"
#include "controller/controller_context.h"

namespace gamay {

class RoutingSnapshot;

// Safe to call from any thread. It acts only while its controller leads.
class ViewKeeper {
 public:
  // `context` must outlive it.
  explicit ViewKeeper(ControllerContext& context);
  ~ViewKeeper();

  // Whether the view has come to cover all that was sealed before the first call with this id. It
  // waits a little for that. Throws a Failure if it cannot.
  bool refresh(const std::string& view, uint64_t id);

  // Whether nothing of the table is left to cluster. It waits, and fails, in the same way.
  bool awaitClustering(TableId table);

  // Returns once it has started what the last change calls for, or after a few seconds.
  void awaitPasses();
  void wake() { loop_.wake(); }
  // For the observer of the controller's view.
  void noteChange();

  void requestStop() { loop_.requestStop(); }
  // Also waits for the pass in hand. For the owner's thread.
  void stop() { loop_.stop(); }

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Refresh {
    enum class Phase : uint8_t { kAsked, kSeen, kBuilding, kDone };

    std::string view;             // In lower case.
    Time asked_after;             // Lately.
    Phase phase = Phase::kAsked;  // A pass sees it before it reads the state.
    Status outcome;
  };
  class Pass;

  void runPass();
  std::shared_ptr<const ClusterState> withLakeTables(
      const std::shared_ptr<const ClusterState>& stored);
  bool hasRefresh(std::string_view view, Refresh::Phase phase);
  void advanceRefreshes(std::string_view view, Refresh::Phase from, Refresh::Phase to,
                        const Status& outcome = {});

  ControllerContext& context_;
  std::mutex mutex_;  // Guards `refreshes_`.
  std::condition_variable refreshed_;
  std::map<uint64_t, Refresh> refreshes_;
  // For the loop alone.
  std::unique_ptr<const RoutingSnapshot> routing_;
  std::shared_ptr<const ClusterState> routed_state_;
  std::shared_ptr<const ClusterState> followed_state_;  // Without the lake tables.
  LakeNames lake_names_;
  // What each running task reads, by its table and type.
  std::map<std::pair<TableId, std::string_view>, LakeNames> lake_tasks_;
  std::map<std::string, Time> upserts_due_;    // By view.
  std::map<std::string, std::string> faults_;  // By view or table, so that each is logged once.
  LakeTables lake_;
  BackgroundLoop loop_;
};

}  // namespace gamay
