// The rules for deleting segments and tables so that they can be brought back, and for letting
// their files go. Each function adds its writes to a transaction, or throws the reason why not.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/deleted_data.h"
#include "controller/cluster_editor.h"

namespace gamay {

struct Deletion {
  WallTime now;
  DeletionCause cause = DeletionCause::kRequest;
  std::optional<std::chrono::milliseconds> kept_for;  // By default, as the table's config says.

  std::chrono::milliseconds periodFor(const TableDefinition& table) const {
    return kept_for.value_or(table.config.retention.deleted);
  }
};

// The segment must have a file.
void deleteSegmentRecord(const ClusterState& state, Transaction& transaction,
                         const TableDefinition& table, const SegmentState& segment,
                         const Deletion& deletion);
// As dropTable(), but the janitor spares the table for as long as it can be brought back.
void deleteTableRecord(const ClusterState& state, Transaction& transaction,
                       const TableDefinition& table, const Deletion& deletion);

// Those that can be brought back, oldest deletion first.
std::vector<DeletedTableRecord> recoverableTables(const ClusterState& state, WallTime now);
std::vector<DeletedSegmentRecord> recoverableSegments(const ClusterState& state,
                                                      const TableState& table, WallTime now);

// The last deleted of each name. With no names, all but those that a swap hid, whose rows the table
// may hold in other segments, and those whose names are in use again.
std::vector<SegmentRecord> chooseSegmentsToRecover(const ClusterState& state,
                                                   const TableState& table,
                                                   std::span<const std::string> names,
                                                   WallTime now);
// One step in giving up the unfinished recoveries that hold any of them.
void abandonEarlierRecovery(Transaction& transaction, const TableState& table,
                            std::span<const SegmentRecord> segments, WallTime now);
// Gives it a record again, hidden until the swap that it names completes.
void stageRecoveredSegment(const ClusterState& state, Transaction& transaction,
                           const TableState& table, SegmentRecord segment);
// Forgets that the file was deleted, if a segment has it again.
void forgetDeletion(const ClusterState& state, Transaction& transaction, const TableState& table,
                    const SegmentRecord& segment);
// Brings back their schemas too, if those have gone.
void recoverTables(const ClusterState& state, Transaction& transaction,
                   std::span<const DeletedTableRecord> tables, WallTime now);

// These three each write one batch. After them, nothing can come to need those files again.
void expireDeletedTables(const ClusterState& state, Transaction& transaction, WallTime now);
void expireDeletedSegments(const ClusterState& state, Transaction& transaction,
                           const TableState& table, WallTime now);
// Passes over any of `files` that a record names.
void condemnOrphans(const ClusterState& state, Transaction& transaction, const TableState& table,
                    std::span<const std::string> files);

// Those of `files` that are neither a segment's, nor a running task's, nor deleted, nor condemned.
std::vector<std::string> orphansAmong(const ClusterState& state, const TableState& table,
                                      std::span<const std::string> files);

}  // namespace gamay
