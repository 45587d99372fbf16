// The snapshots that one role has read of lake tables, and the state of the cluster with them in
// it. A table is read only when it is asked for, so an idle one costs no request.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "cluster/lake_names.h"
#include "storage/patience.h"

namespace gamay {

class Fetcher;
struct LakeSnapshot;
struct LakeSourceState;

// Safe to call from any thread. Names are as lake_names.h gives them, and others are passed over.
class LakeTables {
 public:
  using Moment = std::chrono::steady_clock::time_point;

  // `on_change` is told of each new snapshot before anyone who waits for it. Without a fetcher,
  // every table fails to be read.
  explicit LakeTables(std::shared_ptr<Fetcher> fetcher, std::function<void()> on_change = {});
  LakeTables(const LakeTables&) = delete;
  ~LakeTables();

  // For one use: `stored` with the newest snapshots of those tables. Throws a Failure.
  static std::shared_ptr<const ClusterState> readOnce(std::shared_ptr<Fetcher> fetcher,
                                                      std::shared_ptr<const ClusterState> stored,
                                                      const LakeNames& names,
                                                      const Patience& patience);

  void follow(const ClusterState& stored);
  // What it follows, with each table that has been read. Null if that has no lake source. It stays
  // the same object until something changes.
  std::shared_ptr<const ClusterState> state();

  // Returns once each has been read since `moment` less its refresh interval. Throws a Failure.
  void awaitFresh(const LakeNames& names, Moment moment, const Patience& patience);
  // The same, with no interval.
  void awaitNewest(const LakeNames& names, Moment moment, const Patience& patience);
  // These begin to read, and return: those that are due, or the external tables never tried.
  void poll(const LakeNames& names);
  void readNewTables();

  // These wait for I/O, and throw a Failure. The first keeps nothing of what it reads, and
  // gives no snapshot of a catalog.
  std::shared_ptr<const LakeSnapshot> probe(const LakeSourceState& source,
                                            const Patience& patience);
  std::vector<std::string> listCatalog(const LakeSourceState& catalog, const Patience& patience);

 private:
  class Shared;
  const std::shared_ptr<Shared> shared_;  // With the reads that are running.
};

}  // namespace gamay
