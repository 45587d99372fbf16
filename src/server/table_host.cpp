#include "server/table_host.h"

#include "cluster/computed_columns.h"
#include "cluster/metadata_paths.h"
#include "cluster/segment_tier.h"
#include "common/log.h"
#include "server/key_folders.h"
#include "server/sealer.h"

namespace gamay {
namespace {

constexpr std::chrono::seconds kTierCheckPeriod(5);

struct RecordBatch {
  // Far below what a commit may hold, since ZooKeeper keeps its last 500 in its heap, twice over.
  static constexpr size_t kRecordsMax = 500;
  static constexpr size_t kBytesMax = kCommitBytesMax / 8;

  std::vector<MetadataOp> ops;
  size_t bytes = 0;

  void add(MetadataOp op) {
    bytes += op.path.size() + op.value.size();
    ops.push_back(std::move(op));
  }
  bool isFull() const { return ops.size() >= kRecordsMax || bytes >= kBytesMax; }
};

std::optional<ReplicaRecord> storedReplica(const SegmentState& segment, const InstanceId& server) {
  for (const auto* replicas : {&segment.replicas, &segment.stale_replicas}) {
    if (const auto found = replicas->find(server); found != replicas->end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace

TableHost::TableHost(ServerContext& context, SegmentLoader& loader,
                     const std::shared_ptr<const TableDefinition>& table,
                     std::function<void()> on_change)
    : context_(context),
      id_(table->id),
      on_change_(std::move(on_change)),
      copies_(context.member.id(), id_, context.cache, loader, served_),
      computed_(std::make_shared<ComputedColumns>(table, context.clock)) {
  if (!table->config.stream) return;
  stream_ = std::make_unique<TableStream>(context, served_, [this] {
    has_changed_ = true;
    on_change_();
  });
}

std::shared_ptr<const ComputedColumns> TableHost::computedColumns() const {
  const std::scoped_lock lock(computed_mutex_);
  return computed_;
}

void TableHost::reconcile(const std::shared_ptr<const TableState>& table,
                          std::vector<LoadOutcome> outcomes, PassNumber pass) {
  const bool has_changed = has_changed_.exchange(false) || table != table_;
  if (has_changed) convergeOn(table, pass);
  for (LoadOutcome& outcome : outcomes) {
    const std::string name = outcome.load.segment;
    copies_.takeOutcome(std::move(outcome), table->findSegment(name), pass);
    noteIfUnpublished(name);
  }
  copies_.retryRefused();
  followTiers();

  if (has_changed || !outcomes.empty() || !unpublished_.empty() || !last_outcome_.ok()) {
    Status outcome = publishBatch();
    if (outcome.ok() && stream_) outcome = stream_->releaseSealedRanges(*table);
    if (!outcome.ok() && outcome.message() != last_outcome_.message()) {
      logWarning("{}: {}; trying again", table->definition->name, outcome.message());
    }
    last_outcome_ = std::move(outcome);
  }

  // One batch a pass, so that streams and other tables have their turn.
  if (!unpublished_.empty() && last_outcome_.ok()) {
    on_change_();
  } else {
    applied_through_ = copies_.oldestUnfinished().value_or(pass + 1) - 1;
  }
}

void TableHost::convergeOn(const std::shared_ptr<const TableState>& table, PassNumber pass) {
  const std::shared_ptr<const TableState> before = std::exchange(table_, table);
  if (&computedColumns()->table() != table->definition.get()) {
    tiers_due_ = {};
    auto computed = std::make_shared<ComputedColumns>(table->definition, context_.clock);
    const std::scoped_lock lock(computed_mutex_);
    computed_ = std::move(computed);
  }
  if (stream_) stream_->reconcile(table);
  table->segments.forEachChangeSince(
      before->segments, [&](const std::string& name, const SegmentState*, const SegmentState* now) {
        copies_.converge(name, now, pass);
        noteIfUnpublished(name);
      });
  table->unrecorded.forEachChangeSince(
      before->unrecorded, [&](const std::string& name, const SegmentState*, const SegmentState*) {
        noteIfUnpublished(name);
      });
  for (const auto& [name, segment] : table->unsealed) noteIfUnpublished(name);
}

// Segments age with no change to their records.
void TableHost::followTiers() {
  const TableConfig& config = table_->definition->config;
  has_had_deep_tier_ = has_had_deep_tier_ || hasDeepStoreTier(config);
  if (!has_had_deep_tier_ || std::chrono::steady_clock::now() < tiers_due_) return;
  tiers_due_ = std::chrono::steady_clock::now() + kTierCheckPeriod;
  for (const auto& [name, segment] : table_->segments)
    copies_.moveIfNeeded(name, staysInDeepStore(config, segment->record, context_.clock.now()));
}

void TableHost::noteIfUnpublished(const std::string& name) {
  if (mendingOf(name)) unpublished_.insert(name);
}

std::optional<MetadataOp> TableHost::mendingOf(const std::string& name) const {
  using Kind = MetadataOp::Kind;
  const InstanceId& server = context_.member.id();
  const SegmentState* segment = table_->findSegment(name);
  if (segment == nullptr) segment = table_->unrecorded.find(name).get();
  if (segment == nullptr || copies_.isChecking(name)) return std::nullopt;

  const std::optional<ReplicaRecord> stored = storedReplica(*segment, server);
  const std::optional<ReplicaRecord> replica = replicaOf(*segment);
  if (replica == stored) return std::nullopt;
  std::string path = paths::replica(id_, name, server);
  if (!replica) return MetadataOp{Kind::kRemove, std::move(path)};
  return MetadataOp{stored ? Kind::kSet : Kind::kCreate, std::move(path), encodeRecord(*replica)};
}

std::optional<ReplicaRecord> TableHost::replicaOf(const SegmentState& segment) const {
  const SegmentRecord& record = segment.record;
  if (!segment.isAssignedTo(context_.member.id())) return std::nullopt;
  if (auto replica = copies_.replicaOf(record.name)) return replica;
  if (!record.stream || !stream_) return std::nullopt;
  if (!record.file) return stream_->replicaOf(record);

  // Until its file is loaded, the rows that were read from the stream serve as they did.
  const auto before = segment.replicas.find(context_.member.id());
  if (before == segment.replicas.end() || !served_.holdsRange(*record.stream)) return std::nullopt;
  return before->second;
}

Status TableHost::publishBatch() {
  RecordBatch batch;
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (batch.isFull()) return false;
    if (std::optional<MetadataOp> op = mendingOf(name)) batch.add(*std::move(op));
    names.push_back(name);
    return true;
  };
  // A stream's newest segments do not wait behind a backlog.
  for (const auto& [name, segment] : table_->unsealed) {
    if (unpublished_.contains(name) && !add(name)) break;
  }
  for (const std::string& name : unpublished_) {
    if (!table_->unsealed.find(name) && !add(name)) break;
  }

  if (!batch.ops.empty()) GAMAY_RETURN_IF_ERROR(context_.member.store().commit(batch.ops));
  for (const std::string& name : names) unpublished_.erase(name);
  return {};
}

void TableHost::drop() {
  if (stream_) stream_->stop();
  context_.sealer.forget(id_);
  context_.cache.removeTable(id_);
  context_.keys.remove(id_);
  withdrawAll();
}

// A dropped table can be brought back. What this leaves is mended then, or purged with the table.
void TableHost::withdrawAll() {
  const InstanceId& server = context_.member.id();
  RecordBatch batch;
  const auto commit = [&] { return context_.member.store().commit(std::exchange(batch, {}).ops); };
  for (const auto& [name, segment] : table_->segments) {
    if (!storedReplica(*segment, server)) continue;
    batch.add({MetadataOp::Kind::kRemove, paths::replica(id_, name, server)});
    if (batch.isFull() && !commit().ok()) return;
  }
  if (!batch.ops.empty()) std::ignore = commit();
}

}  // namespace gamay
