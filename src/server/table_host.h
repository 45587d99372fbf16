// Brings one table on this server into line with the metadata, and publishes how far it has got.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "server/segment_copies.h"
#include "server/served_table.h"
#include "server/server_context.h"
#include "server/table_stream.h"

namespace gamay {

class ComputedColumns;

// served(), stream() and computedColumns() are for any thread, and the rest for the reconciling
// one.
//
// It does not remember what it has published, but compares with the records in the state. So the
// same code mends what the last run left, and what a failed commit or another node has changed.
class TableHost {
 public:
  // `on_change` asks for reconcile() to be called again.
  TableHost(ServerContext& context, SegmentLoader& loader,
            const std::shared_ptr<const TableDefinition>& table, std::function<void()> on_change);

  const ServedTable& served() const { return served_; }
  // nullptr for an offline table.
  TableStream* stream() const { return stream_.get(); }
  std::shared_ptr<const ComputedColumns> computedColumns() const;

  // Acts on what has changed since the last call, whose commits `table` must hold, and on the
  // table's finished loads. What fails is published or logged, and tried again by a later call.
  void reconcile(const std::shared_ptr<const TableState>& table, std::vector<LoadOutcome> outcomes,
                 PassNumber pass);

  // Whether each of this server's replica records says what it does serve.
  bool areRecordsTrue() const { return unpublished_.empty() && !copies_.isCheckingAny(); }
  // All that this pass and those before it found to do is done, or has failed.
  PassNumber appliedThrough() const { return applied_through_; }

  // Stops consuming, and removes all that the server keeps for the table's segments.
  void drop();

 private:
  void convergeOn(const std::shared_ptr<const TableState>& table, PassNumber pass);
  void followTiers();
  void noteIfUnpublished(const std::string& name);
  // The write that would make this server's record of the segment true, if one is needed.
  std::optional<MetadataOp> mendingOf(const std::string& name) const;
  std::optional<ReplicaRecord> replicaOf(const SegmentState& segment) const;
  Status publishBatch();
  void withdrawAll();

  ServerContext& context_;
  const TableId id_;
  const std::function<void()> on_change_;
  ServedTable served_;
  SegmentCopies copies_;
  bool has_had_deep_tier_ = false;
  std::chrono::steady_clock::time_point tiers_due_;
  std::atomic<bool> has_changed_ = false;
  std::unique_ptr<TableStream> stream_;
  mutable std::mutex computed_mutex_;
  std::shared_ptr<const ComputedColumns> computed_;

  std::shared_ptr<const TableState> table_ = std::make_shared<const TableState>();
  std::set<std::string> unpublished_;  // Segments whose record may be untrue.
  PassNumber applied_through_ = 0;
  Status last_outcome_;
};

}  // namespace gamay
