// The leader's periodic work: it applies retention, clears finished swaps away, and removes from
// the deep store what nothing needs any more.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "cluster/background_loop.h"
#include "cluster/deep_store.h"
#include "common/clock.h"
#include "controller/backup_keeper.h"
#include "controller/cluster_editor.h"

namespace gamay {

// Safe to call from any thread.
//
// The deep store cannot check the leader's epoch. So a file is removed only after a commit has
// condemned it, or its table: no record can come to name it then, whoever leads. It looks only in
// the folders of tables that the metadata has, so an empty cluster spares an old deep store.
class Janitor {
 public:
  // Sweeps now and again, while the editor leads. With `is_alone`, no upload can be under way
  // elsewhere, so it first clears all that earlier runs left.
  Janitor(ClusterEditor& editor, MetadataStore& store, DeepStore& deep_store, const Clock& clock,
          bool is_alone);

  // A new leader's first edit. Their uploads were never acknowledged, so may well be sent again.
  static void withdrawStagedSegments(const ClusterState& state, Transaction& transaction);

  // Waits, for a bounded time, for a sweep that begins after the call.
  void sweepNow();

  // Spares a file that has no record yet, until no file has joined its `batch` for an hour.
  void hold(TableId table, std::string file, std::string_view batch);

  BackupKeeper& backups() { return backups_; }

 private:
  using Orphans = std::map<std::pair<TableId, std::string>, WallTime>;  // When each was first seen.

  struct HeldBatch {
    WallTime grown;
    std::set<std::pair<TableId, std::string>> files;
  };

  std::set<std::pair<TableId, std::string>> heldFiles();
  void sweep(std::chrono::milliseconds grace);
  void purgeTable(TableId table);
  void expireRecords(TableId table);
  void condemnOldOrphans(TableId table, std::chrono::milliseconds grace, Orphans& kept);
  void removeCondemned(TableId table);

  ClusterEditor& editor_;
  MetadataStore& store_;
  DeepStore& deep_store_;
  const Clock& clock_;
  BackupKeeper backups_;
  Orphans orphans_;
  std::mutex held_mutex_;
  std::map<std::string, HeldBatch> held_;
  BackgroundLoop loop_;
};

}  // namespace gamay
