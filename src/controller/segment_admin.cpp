#include "controller/segment_admin.h"

#include "cluster/metadata_paths.h"
#include "cluster/segment_summary.h"
#include "common/log.h"
#include "controller/batched_edits.h"
#include "controller/deletion.h"
#include "controller/placement.h"
#include "controller/segment_commit.h"
#include "controller/segment_swap.h"
#include "controller/storage_quota.h"
#include "controller/upsert_limits.h"
#include "segment/sealed_segment.h"
#include "storage/scratch_file.h"

namespace gamay {
namespace {

std::shared_ptr<const SealedSegment> verifyUpload(std::string_view bytes) {
  const auto segment = SealedSegment::open(bytes, nullptr);
  if (!segment.ok()) {
    fail(ErrorCode::kInvalidArgument, "the upload is not a sound segment: {}",
         segment.status().message());
  }
  failIfError(checkObjectName((*segment)->info().name).withContext("the segment's name"));
  return *segment;
}

void checkMayChange(const TableState& table, const SegmentState& segment) {
  failIfError(checkMayChangeFile(segment));
  failIfError(checkNoSwapHolds(table, segment.record));
}

void checkMayAdd(const TableState& table, const SegmentInfo& info, bool may_replace) {
  checkTakesSegments(*table.definition);
  failIfError(checkFitsSchema(info, table.definition->schema));
  const SegmentState* existing = table.findSegment(info.name);
  if (existing == nullptr) return;
  if (!may_replace) {
    fail(ErrorCode::kAlreadyExists, "segment {} already exists in {}", info.name,
         table.definition->name);
  }
  checkMayChange(table, *existing);
}

// Only for an upload that queries never saw, and that no other controller could come to record. The
// janitor takes a file that cannot be removed now.
void discardFile(ControllerContext& context, TableId table, const SegmentFile& file) {
  const Status removed = context.deep_store.remove(table, file.name);
  if (!removed.ok()) logWarning("cannot remove an unused file yet: {}", removed.message());
}

SegmentRecord storeFile(ControllerContext& context, const TableDefinition& table,
                        const SealedSegment& segment, const SegmentUpload& upload) {
  const SegmentInfo& info = segment.info();
  SegmentFile file = describeSegmentFile(newSegmentFileName(info.name), info, segment, table);
  failIfError(context.deep_store.put(table.id, file.name, upload.bytes));
  return {.name = info.name, .file = std::move(file), .source = upload.source};
}

// Points the segment's record at the staged file. The janitor takes the file that it replaces.
void recordFile(ControllerContext& context, TableId table_id, const SegmentInfo& info,
                const SegmentRecord& staged, bool may_replace) {
  const SegmentFile& file = *staged.file;
  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    const Status outcome = catchFailure([&] {
      const TableState& table = requireTable(state, table_id);
      checkMayAdd(table, info, may_replace);
      requireStored(state, context.deep_store, table_id, file);

      const SegmentState* existing = table.findSegment(info.name);
      SegmentRecord record = existing != nullptr ? existing->record : SegmentRecord{info.name};
      record.added_by = swapOfUpload(table, info.name);
      requireStorageQuota(table, {&staged, 1}, {}, record.added_by);
      record.created_ms = context.clock.nowMillis();
      record.file = file;
      if (staged.source) record.source = staged.source;
      if (existing == nullptr) record.servers = placeSegment(state, table, record);
      transaction.putSegment(table_id, record,
                             existing != nullptr ? std::optional(existing->version) : std::nullopt);
    });
    if (!outcome.ok()) discardFile(context, table_id, file);
    failIfError(outcome);
  });
}

// Shows a staged segment to queries if a server has it ready, and else withdraws it.
void publishOrWithdraw(ControllerContext& context, TableId table, const std::string& name,
                       const SegmentFile& file) {
  Status outcome;
  bool is_withdrawn = false;
  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    const SegmentState& segment = requireSegment(requireTable(state, table), name);
    const bool is_staged = segment.record.phase == SegmentPhase::kStaged;
    outcome = {};
    is_withdrawn = false;
    if (segment.record.file != file && is_staged) {
      outcome = makeError(ErrorCode::kConflict, "another upload of {} overtook this one", name);
    } else if (segment.isFileServed() && is_staged) {
      SegmentRecord durable = segment.record;
      durable.phase = SegmentPhase::kDurable;
      transaction.putSegment(table, durable, segment.version);
    } else if (is_staged || segment.refusal()) {
      outcome = makeError(ErrorCode::kUnavailable, "no server has loaded segment {}: {}", name,
                          segment.refusal().value_or("the wait for one ran out"));
      is_withdrawn = is_staged;
      if (is_staged) transaction.remove(paths::segment(table, name), segment.version);
    }
  });
  if (is_withdrawn) discardFile(context, table, file);
  failIfError(outcome);
}

}  // namespace

SegmentRecord addSegment(ControllerContext& context, TableId table, const SegmentUpload& upload,
                         bool may_replace) {
  const std::shared_ptr<const SealedSegment> segment = verifyUpload(upload.bytes);
  const SegmentInfo& info = segment->info();
  const std::shared_ptr<const ClusterState> state = context.editor.read();
  const TableState& current = requireTable(*state, table);
  checkMayAdd(current, info, may_replace);

  SegmentRecord staged = storeFile(context, *current.definition, *segment, upload);
  recordFile(context, table, info, staged, may_replace);
  awaitServers(context);
  publishOrWithdraw(context, table, info.name, *staged.file);
  awaitBrokers(context);
  // No stream holds these rows, so a restore could not find them again.
  context.janitor.backups().catchUp();
  return staged;
}

SegmentRecord stageSegment(ControllerContext& context, TableId table, const SegmentUpload& upload) {
  const std::shared_ptr<const SealedSegment> segment = verifyUpload(upload.bytes);
  const std::shared_ptr<const ClusterState> state = context.editor.read();
  const TableDefinition& definition = *requireTable(*state, table).definition;
  failIfError(checkFitsSchema(segment->info(), definition.schema));
  return storeFile(context, definition, *segment, upload);
}

void archiveSegment(ControllerContext& context, TableId table, const SegmentRecord& segment,
                    WritableFile& archive) {
  if (!segment.file) {
    fail(ErrorCode::kNotFound, "segment {} has no file, since it is not sealed yet", segment.name);
  }
  ScratchFile file;
  failIfError(context.deep_store.fetch(table, segment.file->name, file));
  const std::string_view bytes = valueOrFail(file.bytes());
  failIfError(SealedSegment::open(bytes, nullptr)
                  .status()
                  .withContext(fmt::format("segment {} is damaged", segment.name)));
  failIfError(writeSegmentArchive({bytes}, archive));
}

void deleteSegments(ControllerContext& context, TableId table_id, std::vector<std::string> names,
                    std::optional<std::chrono::milliseconds> kept_for) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  const std::shared_ptr<const ClusterState> before = context.editor.read();
  const TableState& checked = requireTable(*before, table_id);
  for (const std::string& name : names) checkMayChange(checked, requireSegment(checked, name));
  names = orderForDeletion(checked, std::move(names));

  Deletion deletion{.now = context.clock.now(), .kept_for = kept_for};
  editEach(context.editor, names.size(),
           [&](const ClusterState& state, Transaction& transaction, size_t i) {
             const TableState& table = requireTable(state, table_id);
             const SegmentState& segment = requireSegment(table, names[i]);
             checkMayChange(table, segment);
             deletion.cause = table.isVisible(segment.record) ? DeletionCause::kRequest
                                                              : DeletionCause::kReverted;
             deleteSegmentRecord(state, transaction, *table.definition, segment, deletion);
           });
  awaitServers(context);
  awaitBrokers(context);
  if (deletion.periodFor(*checked.definition).count() == 0) context.janitor.sweepNow();
}

const SegmentState& requireSegment(const TableState& table, std::string_view name) {
  const SegmentState* segment = table.findSegment(name);
  if (segment == nullptr) {
    fail(ErrorCode::kNotFound, "table {} has no segment {}", table.definition->name, name);
  }
  return *segment;
}

void requireStored(const ClusterState& state, DeepStore& deep_store, TableId table,
                   const SegmentFile& file) {
  if (isCondemned(state.lasting, table, file.name)) {
    fail(ErrorCode::kNotFound, "{} waited too long for its record, and is being removed",
         file.name);
  }
  if (valueOrFail(deep_store.sizeBytes(table, file.name)) != file.size_bytes) {
    fail(ErrorCode::kNotFound, "the deep store has only part of {}", file.name);
  }
}

}  // namespace gamay
