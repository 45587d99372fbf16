#include "controller/deletion.h"

#include <algorithm>

#include "cluster/metadata_paths.h"
#include "cluster/source_lineage.h"
#include "cluster/task_record.h"
#include "controller/batched_edits.h"
#include "controller/definitions.h"
#include "controller/placement.h"
#include "controller/segment_swap.h"
#include "controller/upsert_limits.h"
#include "index/index_type.h"

namespace gamay {
namespace {

void createIfAbsent(const ClusterState& state, Transaction& transaction, const std::string& path) {
  const std::vector<MetadataOp>& ops = transaction.ops();
  if (state.lasting.find(path) || std::ranges::find(ops, path, &MetadataOp::path) != ops.end()) {
    return;
  }
  transaction.create(path);
}

// An empty value condemns the file.
void putDeletedFile(const ClusterState& state, Transaction& transaction, TableId table,
                    std::string_view file, std::string value) {
  const std::string path = paths::deletedFile(table, file);
  if (const auto node = state.lasting.find(path)) {
    transaction.set(path, std::move(value), node->version);
    return;
  }
  createIfAbsent(state, transaction, paths::deletedFilesOf(table));
  createIfAbsent(state, transaction, path.substr(0, path.rfind('/')));
  transaction.create(path, std::move(value));
}

// So that the file is not loaded again. A user who deletes a segment may want just that.
void rememberSource(const ClusterState& state, Transaction& transaction,
                    const TableDefinition& table, const SegmentRecord& segment,
                    DeletionCause cause) {
  const bool is_merged =
      cause == DeletionCause::kReplaced && !segment.removed_by.starts_with(kLoadSwapPrefix);
  const bool has_expired = cause == DeletionCause::kRetention && segment.source;
  const std::optional<SourceKey> key = sourceKeyOf(segment);
  if (!key || table.config.is_refresh || !(is_merged || has_expired)) return;

  // This very transaction may have written it, for another part of the file.
  const std::string path = paths::source(table.id, *key);
  std::optional<std::string> stored;
  if (const auto node = state.lasting.find(path)) stored = node->value;
  for (const MetadataOp& op : transaction.ops()) {
    if (op.path == path) stored = op.value;
  }
  SourceRecord record = stored ? valueOrFail(decodeRecord<SourceRecord>(*stored)) : SourceRecord();
  record.add(segment, is_merged);
  if (stored) return transaction.set(path, encodeRecord(record), kAnyVersion);
  createIfAbsent(state, transaction, paths::sourcesOf(table.id));
  createIfAbsent(state, transaction, path.substr(0, path.rfind('/')));
  transaction.create(path, encodeRecord(record));
}

void removeNode(const ClusterState& state, Transaction& transaction, const std::string& path) {
  if (const auto node = state.lasting.find(path)) transaction.remove(path, node->version);
}

// A segment that is being brought back has its old file, and is listed as deleted until it shows.
const SegmentState* findRecovered(const TableState& table, const SegmentRecord& deleted) {
  const SegmentState* segment = table.findSegment(deleted.name);
  const bool is_same = segment != nullptr && segment->record.file &&
                       segment->record.file->name == deleted.file->name;
  return is_same ? segment : nullptr;
}

// Whether its recovery has completed, though a later swap may have hidden it again.
bool isBack(const TableState& table, const SegmentRecord& deleted) {
  const SegmentState* recovered = findRecovered(table, deleted);
  return recovered != nullptr &&
         !isSwapIn(table, recovered->record.added_by, SwapState::kInProgress) &&
         !isSwapIn(table, recovered->record.added_by, SwapState::kReverted);
}

bool isNameTaken(const TableState& table, const SegmentRecord& deleted) {
  if (findRecovered(table, deleted) != nullptr) return isBack(table, deleted);
  return table.findSegment(deleted.name) != nullptr ||
         findSwapAdding(table, deleted.name, SwapState::kInProgress) != nullptr;
}

void requireNameIsFree(const TableState& table, const SegmentRecord& deleted) {
  if (!isNameTaken(table, deleted)) return;
  fail(ErrorCode::kAlreadyExists, "table {} has another segment named {}: delete that first",
       table.definition->name, deleted.name);
}

bool areAllUsable(const ClusterState& state, std::span<const InstanceId> servers) {
  return !servers.empty() && std::ranges::all_of(servers, [&](const InstanceId& id) {
    const NodeState* node = state.findNode(id);
    return state.instances.contains(id) && node != nullptr && node->record.is_enabled &&
           !node->record.is_draining;
  });
}

}  // namespace

void deleteSegmentRecord(const ClusterState& state, Transaction& transaction,
                         const TableDefinition& table, const SegmentState& segment,
                         const Deletion& deletion) {
  const SegmentRecord& record = segment.record;
  transaction.remove(paths::segment(table.id, record.name), segment.version);
  rememberSource(state, transaction, table, record, deletion.cause);
  const bool is_failed_recovery =
      deletion.cause == DeletionCause::kReverted &&
      state.lasting.find(paths::deletedFile(table.id, record.file->name)) != nullptr;
  // Its file was never part of the table, and the load may be committed again.
  const bool is_failed_load =
      deletion.cause == DeletionCause::kReverted && record.added_by.starts_with(kLoadSwapPrefix);
  if (is_failed_recovery || is_failed_load) return;

  const std::chrono::milliseconds period = deletion.periodFor(table);
  const DeletedSegmentRecord deleted{record, deletion.cause, millisOf(deletion.now),
                                     millisOf(deletion.now + period)};
  putDeletedFile(state, transaction, table.id, record.file->name,
                 period.count() > 0 ? encodeRecord(deleted) : "");
}

void deleteTableRecord(const ClusterState& state, Transaction& transaction,
                       const TableDefinition& table, const Deletion& deletion) {
  dropTable(state, transaction, table);
  const std::chrono::milliseconds period = deletion.periodFor(table);
  if (period.count() == 0) return;
  const auto node = state.lasting.find(paths::child(paths::kTables, table.name));
  const DeletedTableRecord deleted{table.name, valueOrFail(decodeRecord<TableRecord>(node->value)),
                                   table.schema.json, millisOf(deletion.now),
                                   millisOf(deletion.now + period)};
  transaction.create(paths::deletedTable(table.id), encodeRecord(deleted));
}

std::vector<DeletedTableRecord> recoverableTables(const ClusterState& state, WallTime now) {
  std::vector<DeletedTableRecord> tables = deletedTables(state.lasting);
  std::erase_if(tables, [&](const DeletedTableRecord& table) { return hasExpired(table, now); });
  std::ranges::stable_sort(tables, {}, &DeletedTableRecord::deleted_ms);
  return tables;
}

std::vector<DeletedSegmentRecord> recoverableSegments(const ClusterState& state,
                                                      const TableState& table, WallTime now) {
  std::vector<DeletedSegmentRecord> segments = deletedSegments(state.lasting, table.definition->id);
  std::erase_if(segments, [&](const DeletedSegmentRecord& deleted) {
    return hasExpired(deleted, now) || isBack(table, deleted.segment);
  });
  std::ranges::sort(segments, {}, [](const DeletedSegmentRecord& deleted) {
    return std::tie(deleted.deleted_ms, deleted.segment.name);
  });
  return segments;
}

std::vector<SegmentRecord> chooseSegmentsToRecover(const ClusterState& state,
                                                   const TableState& table,
                                                   std::span<const std::string> names,
                                                   WallTime now) {
  checkTakesSegments(*table.definition);
  std::map<std::string, DeletedSegmentRecord> last;
  for (const DeletedSegmentRecord& deleted : recoverableSegments(state, table, now)) {
    last[deleted.segment.name] = deleted;
  }
  std::vector<SegmentRecord> chosen;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const auto found = last.find(name);
    if (found == last.end()) {
      fail(ErrorCode::kNotFound, "table {} has no deleted segment {}, or has stopped keeping it",
           table.definition->name, name);
    }
    requireNameIsFree(table, found->second.segment);
    chosen.push_back(found->second.segment);
  }
  if (!names.empty()) return chosen;

  for (const auto& [name, deleted] : last) {
    const bool was_swapped =
        deleted.cause == DeletionCause::kReplaced || deleted.cause == DeletionCause::kReverted;
    if (!was_swapped && !isNameTaken(table, deleted.segment)) chosen.push_back(deleted.segment);
  }
  return chosen;
}

void abandonEarlierRecovery(Transaction& transaction, const TableState& table,
                            std::span<const SegmentRecord> segments, WallTime now) {
  for (const SegmentRecord& segment : segments) {
    const SegmentState* earlier_try = findRecovered(table, segment);
    if (earlier_try == nullptr || isBack(table, segment)) continue;
    const std::string& id = earlier_try->record.added_by;
    revertSwap(transaction, table, id, /*is_forced=*/true, now);
    makeSwapFinal(transaction, table, id);
    if (!transaction.ops().empty()) return;
  }
}

void stageRecoveredSegment(const ClusterState& state, Transaction& transaction,
                           const TableState& table, SegmentRecord segment) {
  const TableId id = table.definition->id;
  const auto deleted = state.lasting.find(paths::deletedFile(id, segment.file->name));
  if (deleted == nullptr || deleted->value.empty()) {
    fail(ErrorCode::kNotFound, "the deleted segment {} is no longer kept", segment.name);
  }
  requireNameIsFree(table, segment);
  const SegmentState* earlier_try = findRecovered(table, segment);
  // Were two in progress to share out the segments, each would show only a part of its own.
  if (!isSwapIn(table, segment.added_by, SwapState::kInProgress) ||
      (earlier_try != nullptr &&
       isSwapIn(table, earlier_try->record.added_by, SwapState::kInProgress))) {
    fail(ErrorCode::kConflict, "another request has overtaken the recovery of {}", segment.name);
  }
  segment.phase = SegmentPhase::kDurable;
  segment.removed_by.clear();
  if (!areAllUsable(state, segment.servers)) segment.servers = placeSegment(state, table, segment);
  transaction.putSegment(
      id, segment, earlier_try != nullptr ? std::optional(earlier_try->version) : std::nullopt);
}

void forgetDeletion(const ClusterState& state, Transaction& transaction, const TableState& table,
                    const SegmentRecord& segment) {
  if (findRecovered(table, segment) == nullptr) return;
  removeNode(state, transaction, paths::deletedFile(table.definition->id, segment.file->name));
}

void recoverTables(const ClusterState& state, Transaction& transaction,
                   std::span<const DeletedTableRecord> tables, WallTime now) {
  std::map<std::string, Schema> added_schemas;
  // Newest first: two halves that were deleted apart get the schema of the later.
  for (const DeletedTableRecord& deleted : std::views::reverse(tables)) {
    const Schema own = valueOrFail(parseSchema(deleted.schema_json));
    const SchemaState* present = state.findSchema(own.name);
    if (present == nullptr && added_schemas.emplace(own.name, own).second) {
      putSchema(state, transaction, own, false);
    }
    const Schema& schema = present != nullptr ? present->schema : added_schemas.at(own.name);
    if (const Status fits = checkSchemaUpdate(own, schema); !fits.ok()) {
      fail(ErrorCode::kConflict,
           "schema {} no longer suits the segments of {}, so delete or mend it first: {}", own.name,
           deleted.name, fits.message());
    }
    if (state.findTable(deleted.name) != nullptr) {
      fail(ErrorCode::kAlreadyExists, "another table is named {} now: delete that first",
           deleted.name);
    }
    // It must pass the checks of a new table, but keeps its id.
    Transaction unused = transaction;
    addTable(state, unused,
             valueOrFail(parseStoredTableConfig(deleted.table.config_json, indexSyntaxes())),
             schema, now);
    transaction.create(paths::child(paths::kTables, deleted.name), encodeRecord(deleted.table));
    removeNode(state, transaction, paths::deletedTable(deleted.table.id));
  }
}

void expireDeletedTables(const ClusterState& state, Transaction& transaction, WallTime now) {
  for (const DeletedTableRecord& deleted : deletedTables(state.lasting)) {
    if (!hasExpired(deleted, now)) continue;
    if (isFull(transaction)) return;
    removeNode(state, transaction, paths::deletedTable(deleted.table.id));
  }
}

void expireDeletedSegments(const ClusterState& state, Transaction& transaction,
                           const TableState& table, WallTime now) {
  const TableId id = table.definition->id;
  for (const DeletedSegmentRecord& deleted : deletedSegments(state.lasting, id)) {
    if (!hasExpired(deleted, now)) continue;
    if (isFull(transaction)) return;
    if (findRecovered(table, deleted.segment) != nullptr) {
      forgetDeletion(state, transaction, table, deleted.segment);
    } else {
      putDeletedFile(state, transaction, id, deleted.segment.file->name, "");
    }
  }
}

void condemnOrphans(const ClusterState& state, Transaction& transaction, const TableState& table,
                    std::span<const std::string> files) {
  for (const std::string& file : orphansAmong(state, table, files)) {
    if (isFull(transaction)) return;
    putDeletedFile(state, transaction, table.definition->id, file, "");
  }
}

std::vector<std::string> orphansAmong(const ClusterState& state, const TableState& table,
                                      std::span<const std::string> files) {
  std::set<std::string_view> named;
  for (const auto& [name, segment] : table.segments) {
    if (const auto& file = segment->record.file) named.insert(file->name);
  }
  const std::set<LeaseId> leases = liveLeases(state);
  std::vector<std::string> orphans;
  std::ranges::copy_if(files, std::back_inserter(orphans), [&](const std::string& file) {
    if (const auto lease = leaseOfFile(file); lease && leases.contains(*lease)) return false;
    return !named.contains(file) &&
           !state.lasting.find(paths::deletedFile(table.definition->id, file));
  });
  return orphans;
}

}  // namespace gamay
