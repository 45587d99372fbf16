#include "controller/task_outcomes.h"

#include <algorithm>

#include "cluster/deleted_data.h"
#include "cluster/metadata_paths.h"
#include "controller/controller_context.h"
#include "controller/placement.h"
#include "controller/segment_swap.h"

namespace gamay {
namespace {

// The task's table, and then the other half of it, if there is one.
std::vector<const TableState*> halvesOf(const ClusterState& state, const TaskRecord& task) {
  const TableState& own = requireTable(state, task.table);
  const TableConfig& config = own.definition->config;
  const TableState* other = state.findTable(
      nameWithType(config.name, config.type == TableType::kOffline ? TableType::kRealtime
                                                                   : TableType::kOffline));
  return other != nullptr ? std::vector{&own, other} : std::vector{&own};
}

const SegmentState& requireUnchanged(const TableState& table, const SubtaskRecord& subtask,
                                     const std::string& name) {
  const auto input = std::ranges::find(subtask.plan.inputs, name, &TaskInput::segment);
  if (input == subtask.plan.inputs.end()) {
    fail(ErrorCode::kInternal, "segment {} is not an input of the subtask", name);
  }
  const SegmentState* segment = table.findSegment(name);
  if (segment == nullptr || !segment->record.file ||
      segment->record.file->name != input->file_name || !table.isVisible(segment->record)) {
    fail(ErrorCode::kConflict, "segment {} was replaced or deleted while the task ran", name);
  }
  failIfError(checkNoSwapHolds(table, segment->record));
  return *segment;
}

// The janitor has spared such a file so far, so the deep store need not be asked for it.
void requireLeased(const SubtaskRecord& subtask, const SegmentFile& file) {
  if (leaseOfFile(file.name) == subtask.lease) return;
  fail(ErrorCode::kInternal, "{} was not stored under the subtask's lease", file.name);
}

bool recordNewFiles(Transaction& transaction, const TableState& table, const SubtaskRecord& subtask,
                    std::span<const NewFile> files) {
  bool is_any_new = false;
  for (const NewFile& rewritten : files) {
    const SegmentState& segment = requireUnchanged(table, subtask, rewritten.segment);
    if (rewritten.file.name != segment.record.file->name) {
      requireLeased(subtask, rewritten.file);
      is_any_new = true;
    }
    SegmentRecord record = segment.record;
    record.file = rewritten.file;
    transaction.putSegment(table.definition->id, record, segment.version);
  }
  return is_any_new;
}

// Returns the names of those that are for this table.
std::vector<std::string> addOutputs(const ClusterState& state, Transaction& transaction,
                                    const TableState& table, const SubtaskRecord& subtask,
                                    std::span<const NewSegment> outputs, WallTime now) {
  TableState placed = table;  // So that they are spread over the servers.
  std::vector<std::string> names;
  for (const NewSegment& output : outputs) {
    if (output.table != table.definition->id) continue;
    failIfError(checkObjectName(output.name));
    requireLeased(subtask, output.file);
    if (placed.findSegment(output.name) != nullptr) {
      fail(ErrorCode::kAlreadyExists, "table {} has a segment {} already", table.definition->name,
           output.name);
    }
    SegmentRecord record{.name = output.name,
                         .phase = SegmentPhase::kDurable,
                         .created_ms = millisOf(now),
                         .file = output.file,
                         .added_by = swapIdOf(subtask.lease),
                         .is_moved = output.is_moved};
    record.servers = placeSegment(state, placed, record);
    transaction.putSegment(output.table, record, std::nullopt);
    placed.put(std::make_shared<const SegmentState>(std::move(record)));
    names.push_back(output.name);
  }
  std::ranges::sort(names);
  return names;
}

Status checkServed(const SegmentState& segment) {
  if (segment.isFileServed()) return {};
  if (const std::optional<std::string> refusal = segment.refusal()) {
    // Another replica may do better, or this one when it tries again.
    return makeError(ErrorCode::kUnavailable, "a server refused segment {}: {}",
                     segment.record.name, *refusal);
  }
  return makeError(ErrorCode::kUnavailable, "no server has loaded segment {}", segment.record.name);
}

Status checkOutputsServed(const TableState& table, const SwapRecord& swap) {
  if (swap.state == SwapState::kReverted) {
    return makeError(ErrorCode::kConflict, "its replacement {} was reverted", swap.id);
  }
  for (const std::string& name : swap.segments_to) {
    const SegmentState* output = table.findSegment(name);
    if (output == nullptr || output->record.phase != SegmentPhase::kDurable) {
      return makeError(ErrorCode::kConflict, "its output {} was deleted", name);
    }
    GAMAY_RETURN_IF_ERROR(checkServed(*output));
  }
  return {};
}

}  // namespace

std::string swapIdOf(LeaseId lease) { return "task-" + idText(lease); }

bool stageOutcome(const ClusterState& state, Transaction& transaction, const TaskRecord& task,
                  SubtaskRecord& subtask, const SubtaskOutcome& outcome, WallTime now) {
  const std::vector<const TableState*> halves = halvesOf(state, task);
  const TableState& own = *halves.front();
  const bool has_new_files = recordNewFiles(transaction, own, subtask, outcome.rewritten);

  const std::string id = swapIdOf(subtask.lease);
  for (const std::string& name : outcome.removed) {
    requireUnchanged(own, subtask, name);
    claimSwapInput(transaction, own, name, id);
  }
  subtask.swapped_tables.clear();
  size_t added_count = 0;
  for (const TableState* table : halves) {
    const SwapRecord swap{
        .id = id,
        .started_ms = millisOf(now),
        .changed_ms = millisOf(now),
        .segments_to = addOutputs(state, transaction, *table, subtask, outcome.added, now),
        .task = task.name};
    if (swap.segments_to.empty() && (table != &own || outcome.removed.empty())) continue;
    transaction.create(paths::swap(table->definition->id, id), encodeRecord(swap));
    subtask.swapped_tables.push_back(table->definition->id);
    added_count += swap.segments_to.size();
  }
  if (added_count != outcome.added.size()) {
    fail(ErrorCode::kConflict, "the table that it wrote segments for has been deleted");
  }
  return has_new_files || !subtask.swapped_tables.empty();
}

Status checkOutcomeIsServed(const ClusterState& state, const TaskRecord& task,
                            const SubtaskRecord& subtask) {
  const std::string id = swapIdOf(subtask.lease);
  for (const TableId table_id : subtask.swapped_tables) {
    const TableState* table = state.findTable(table_id);
    if (table == nullptr || !table->swaps.contains(id)) {
      return {ErrorCode::kConflict, "its replacement, or the table of that, has been deleted"};
    }
    GAMAY_RETURN_IF_ERROR(checkOutputsServed(*table, table->swaps.at(id)->record));
  }
  const TableState& own = requireTable(state, task.table);
  for (const TaskInput& input : subtask.plan.inputs) {
    const SegmentState* segment = own.findSegment(input.segment);
    if (segment != nullptr && segment->record.file &&
        leaseOfFile(segment->record.file->name) == subtask.lease) {
      GAMAY_RETURN_IF_ERROR(checkServed(*segment));
    }
  }
  return {};
}

void completeOutcome(const ClusterState& state, Transaction& transaction,
                     const SubtaskRecord& subtask, WallTime now) {
  for (const TableId table : subtask.swapped_tables) {
    completeSwap(transaction, requireTable(state, table), swapIdOf(subtask.lease), std::nullopt,
                 now);
  }
}

}  // namespace gamay
