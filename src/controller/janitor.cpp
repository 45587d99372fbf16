#include "controller/janitor.h"

#include <algorithm>

#include "cluster/metadata_paths.h"
#include "cluster/source_lineage.h"
#include "common/log.h"
#include "controller/abandoned_replicas.h"
#include "controller/batched_edits.h"
#include "controller/deletion.h"
#include "controller/retention.h"
#include "controller/segment_swap.h"

namespace gamay {
namespace {

constexpr std::chrono::minutes kSweepPeriod(1);
// A file with no record is most likely about to get one.
constexpr std::chrono::minutes kOrphanGrace(10);
constexpr std::chrono::hours kHeldBatchIdleMax(1);
constexpr std::chrono::seconds kSweepWaitMax(5);
// Each is a request to the deep store, and a stop waits for the sweep.
constexpr size_t kRemovalsPerSweep = 1000;

template <typename Work>
void logFailureOf(Work work) {
  const Status outcome = catchFailure(work);
  if (!outcome.ok()) logWarning("cannot clear away unused data yet: {}", outcome.message());
}

// One batch. Children come before their parents, and none lies more than `depth` below.
void removeTree(MetadataStore& store, const std::string& path, int depth,
                Transaction& transaction) {
  if (depth > 0) {
    const Result<std::vector<std::string>> names = store.children(path);
    if (names.status().code() == ErrorCode::kNotFound) return;
    for (const std::string& name : valueOrFail(names)) {
      if (isFull(transaction)) return;
      removeTree(store, paths::child(path, name), depth - 1, transaction);
    }
  }
  if (!isFull(transaction)) transaction.remove(path, kAnyVersion);
}

void removeEmptyBuckets(TableId id, const ClusterState& state, Transaction& transaction) {
  const TableState* table = state.findTable(id);
  if (table == nullptr) return;
  std::set<std::string> with_replicas;
  for (const auto& [name, segment] : table->unrecorded) {
    with_replicas.insert(paths::bucketOf(id, name));
  }
  for (const std::string& folder : {paths::segmentsOf(id), paths::deletedFilesOf(id)}) {
    for (int byte = 0; byte <= UINT8_MAX; ++byte) {
      const std::string bucket = fmt::format("{}/{:02x}", folder, byte);
      if (state.lasting.find(bucket) && nodesFrom(state.lasting, bucket + '/').empty() &&
          !with_replicas.contains(bucket)) {
        transaction.remove(bucket, kAnyVersion);
      }
    }
  }
}

}  // namespace

Janitor::Janitor(ClusterEditor& editor, MetadataStore& store, DeepStore& deep_store,
                 const Clock& clock, bool is_alone)
    : editor_(editor),
      store_(store),
      deep_store_(deep_store),
      clock_(clock),
      backups_(editor, store, deep_store, clock) {
  if (is_alone) logFailureOf([&] { sweep({}); });
  loop_.start(kSweepPeriod, [this] { logFailureOf([&] { sweep(kOrphanGrace); }); });
}

void Janitor::sweepNow() { loop_.awaitPass(std::chrono::steady_clock::now() + kSweepWaitMax); }

void Janitor::hold(TableId table, std::string file, std::string_view batch) {
  const std::scoped_lock lock(held_mutex_);
  HeldBatch& held = held_[std::string(batch)];
  held.grown = clock_.now();
  held.files.emplace(table, std::move(file));
}

std::set<std::pair<TableId, std::string>> Janitor::heldFiles() {
  const std::scoped_lock lock(held_mutex_);
  std::erase_if(held_, [&](const auto& batch) {
    return clock_.now() - batch.second.grown > kHeldBatchIdleMax;
  });
  std::set<std::pair<TableId, std::string>> files;
  for (const auto& [name, batch] : held_) files.insert(batch.files.begin(), batch.files.end());
  return files;
}

void Janitor::withdrawStagedSegments(const ClusterState& state, Transaction& transaction) {
  for (const auto& [table_name, table] : state.tables) {
    for (const auto& [name, segment] : table->segments) {
      if (segment->record.phase != SegmentPhase::kStaged) continue;
      transaction.remove(paths::segment(table->definition->id, name), segment->version);
    }
    for (const auto& [id, swap] : table->swaps) {
      if (!id.starts_with(kLoadSwapPrefix) || swap->record.state != SwapState::kInProgress)
        continue;
      SwapRecord reverted = swap->record;
      reverted.state = SwapState::kReverted;
      reverted.segments_to.clear();
      transaction.set(paths::swap(table->definition->id, id), encodeRecord(reverted),
                      swap->version);
    }
  }
}

void Janitor::sweep(std::chrono::milliseconds grace) {
  // It keeps its sightings meanwhile. Else a lead that changes often would let no orphan grow old.
  if (!editor_.leads(*editor_.read())) return;
  editUntilDone(editor_, [&](const ClusterState& state, Transaction& transaction) {
    expireDeletedTables(state, transaction, clock_.now());
  });
  editUntilDone(editor_, [](const ClusterState& state, Transaction& transaction) {
    for (const auto& path : findAbandonedReplicas(state)) transaction.remove(path, kAnyVersion);
  });
  const std::shared_ptr<const ClusterState> state = editor_.read();
  for (const TableId table : state->dropped_tables) {
    if (!state->lasting.find(paths::deletedTable(table))) logFailureOf([&] { purgeTable(table); });
  }

  Orphans kept;
  for (const auto& [name, table] : state->tables) {
    const TableId id = table->definition->id;
    logFailureOf([&] { expireRecords(id); });
    logFailureOf([&] {
      condemnOldOrphans(id, grace, kept);
      removeCondemned(id);
    });
    logFailureOf([&] { editor_.edit(std::bind_front(removeEmptyBuckets, id)); });
  }
  orphans_ = std::move(kept);
}

// The table's node under /segments goes last, so a purge that is cut short is done again.
void Janitor::purgeTable(TableId table) {
  backups_.retire([&](const StoredNodes& backup) {
    return tablesNeeded(backup, clock_.now()).contains(table);
  });
  failIfError(deep_store_.removeTable(table));
  for (const std::string& folder :
       {paths::deletedFilesOf(table), paths::sourcesOf(table), paths::segmentsOf(table)}) {
    editUntilDone(editor_, [&](const ClusterState&, Transaction& transaction) {
      removeTree(store_, folder, 2, transaction);
    });
  }
}

void Janitor::expireRecords(TableId id) {
  const WallTime now = clock_.now();
  applyRetention(editor_, id, now, Leniency::kLenient);
  for (const auto step : {clearSwaps, expireDeletedSegments}) {
    editUntilDone(editor_, [&](const ClusterState& state, Transaction& transaction) {
      if (const TableState* table = state.findTable(id)) step(state, transaction, *table, now);
    });
  }
}

void Janitor::condemnOldOrphans(TableId id, std::chrono::milliseconds grace, Orphans& kept) {
  std::vector<std::string> files = valueOrFail(deep_store_.list(id));
  // Gamay wrote no such file, and its name could not be a node's.
  std::erase_if(files, [](const std::string& file) { return toNameText(file) != file; });
  const std::shared_ptr<const ClusterState> listed = editor_.read();
  const TableState* listed_table = listed->findTable(id);
  if (listed_table == nullptr) return;

  const WallTime now = clock_.now();
  const std::set<std::pair<TableId, std::string>> held = heldFiles();
  std::vector<std::string> old;
  for (std::string& file : orphansAmong(*listed, *listed_table, files)) {
    const WallTime first_seen = orphans_.try_emplace({id, file}, now).first->second;
    kept[{id, file}] = first_seen;
    if (now - first_seen >= grace && !held.contains({id, file})) old.push_back(std::move(file));
  }
  if (old.empty()) return;
  editUntilDone(editor_, [&](const ClusterState& state, Transaction& transaction) {
    if (const auto* table = state.findTable(id)) condemnOrphans(state, transaction, *table, old);
  });
}

// The mark outlasts the file, so the commit of an upload finds either the mark or no file.
void Janitor::removeCondemned(TableId table) {
  const std::set<std::string> condemned = condemnedFiles(editor_.read()->lasting, table);
  if (condemned.empty()) return;
  backups_.retire([&](const StoredNodes& backup) {
    return std::ranges::any_of(filesNeeded(backup, table, clock_.now()),
                               [&](const std::string& file) { return condemned.contains(file); });
  });

  std::vector<std::string> files(condemned.begin(), condemned.end());
  files.resize(std::min(files.size(), kRemovalsPerSweep));
  for (const std::string& file : files) failIfError(deep_store_.remove(table, file));
  editEach(editor_, files.size(),
           [&](const ClusterState& state, Transaction& transaction, size_t i) {
             if (isCondemned(state.lasting, table, files[i])) {
               transaction.remove(paths::deletedFile(table, files[i]), kAnyVersion);
             }
           });
  if (files.size() < condemned.size()) loop_.wake();
}

}  // namespace gamay
