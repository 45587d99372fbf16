#include "controller/segment_swap.h"

#include <algorithm>

#include "cluster/metadata_paths.h"
#include "cluster/source_lineage.h"
#include "common/value_text.h"
#include "controller/batched_edits.h"
#include "controller/deletion.h"
#include "controller/retention.h"
#include "controller/segment_admin.h"
#include "controller/segment_commit.h"

namespace gamay {
namespace {

// Long enough for the queries that read its outputs to end, and for a late upload to be refused.
constexpr std::chrono::milliseconds kRevertedKeptMax = std::chrono::hours(1);
// A task's swap cannot be reverted, so it waits only for the queries that were routed before it.
constexpr std::chrono::milliseconds kTaskSwapKeptMax = std::chrono::minutes(1);
constexpr size_t kOutputNameBytesMax = kCommitBytesMax * 9 / 10;

const StoredSwap* findSwap(const TableState& table, const std::string& id) {
  const auto found = table.swaps.find(id);
  return found == table.swaps.end() ? nullptr : found->second.get();
}

const StoredSwap& requireSwap(const TableState& table, const std::string& id) {
  const StoredSwap* swap = findSwap(table, id);
  if (swap == nullptr) {
    fail(ErrorCode::kNotFound, "table {} has no lineage entry {}, or has cleared it away",
         table.definition->name, quoteForMessage(id));
  }
  return *swap;
}

void rewrite(Transaction& transaction, const TableState& table, const SwapRecord& record) {
  transaction.set(paths::swap(table.definition->id, record.id), encodeRecord(record),
                  requireSwap(table, record.id).version);
}

SwapRecord movedTo(SwapState state, SwapRecord record, WallTime now) {
  record.state = state;
  record.changed_ms = millisOf(now);
  if (state == SwapState::kCompleted) record.segments_to.clear();
  return record;
}

template <typename Test>
const SegmentState* findSegmentIf(const TableState& table, Test test) {
  for (const auto& [name, segment] : table.segments) {
    if (test(segment->record)) return segment.get();
  }
  return nullptr;
}

const SegmentState& requireInput(const TableState& table, const std::string& name) {
  const SegmentState& segment = requireSegment(table, name);
  failIfError(checkMayChangeFile(segment));
  if (!table.isVisible(segment.record)) {
    fail(ErrorCode::kConflict, "segment {} is hidden from queries, so it cannot be replaced", name);
  }
  return segment;
}

// The unfinished swaps that share an input or an output with the request.
std::set<std::string> rivalsOf(const TableState& table, const SwapRequest& request) {
  std::set<std::string> rivals;
  for (const std::string& name : request.from) {
    const std::string& claimant = requireInput(table, name).record.removed_by;
    if (isSwapIn(table, claimant, SwapState::kInProgress)) rivals.insert(claimant);
  }
  for (const std::string& name : request.to) {
    if (const auto* rival = findSwapAdding(table, name, SwapState::kInProgress)) {
      rivals.insert(rival->id);
    }
  }
  return rivals;
}

void requireNoRival(const std::set<std::string>& rivals) {
  if (rivals.empty()) return;
  fail(ErrorCode::kConflict,
       "the replacement {} is in progress on some of these segments: end or revert it, or use "
       "forceCleanup=true",
       *rivals.begin());
}

// With `may_be_leftover`, the name may be that of an output which was never shown, or is no longer.
void checkOutputs(const TableState& table, const SwapRequest& request, bool may_be_leftover) {
  size_t bytes = 0;
  for (const std::string& name : request.to) {
    failIfError(checkObjectName(name).withContext("segmentsTo"));
    bytes += name.size() + 2;
    const SegmentState* existing = table.findSegment(name);
    if (existing == nullptr) continue;
    const StoredSwap* adding = findSwap(table, existing->record.added_by);
    if (!may_be_leftover || adding == nullptr || adding->record.state == SwapState::kCompleted) {
      fail(ErrorCode::kAlreadyExists, "table {} has a segment {} already: segmentsTo must be new",
           table.definition->name, name);
    }
  }
  if (bytes > kOutputNameBytesMax) {
    fail(ErrorCode::kInvalidArgument,
         "the names in segmentsTo take {} bytes, over the limit of {}: use fewer, larger segments",
         bytes, kOutputNameBytesMax);
  }
}

void requireInputsServed(const TableState& table, const std::string& id) {
  for (const auto& [name, segment] : table.segments) {
    if (segment->record.removed_by != id || segment->isFileServed()) continue;
    fail(ErrorCode::kUnavailable,
         "no server has segment {}, so queries would fail: try again, or use forceRevert=true",
         name);
  }
}

// Were its inputs deleted first, reverting the swap that added them would show both sets of rows.
bool followsRevertibleSwap(const TableState& table, const std::string& id) {
  return findSegmentIf(table, [&](const SegmentRecord& segment) {
           const StoredSwap* earlier =
               segment.removed_by == id ? findSwap(table, segment.added_by) : nullptr;
           return earlier != nullptr && !earlier->record.is_final;
         }) != nullptr;
}

bool isDue(const SwapRecord& swap, const RetentionConfig& retention, WallTime now) {
  if (swap.state != SwapState::kInProgress && swap.id.starts_with(kLoadSwapPrefix)) return true;
  std::chrono::milliseconds period = retention.open_swap;
  if (swap.state == SwapState::kCompleted) period = retention.replaced;
  if (swap.state == SwapState::kReverted) period = std::min(retention.replaced, kRevertedKeptMax);
  if (!swap.task.empty()) {
    if (swap.state == SwapState::kInProgress) return false;  // The queue ends it.
    period = std::min(period, kTaskSwapKeptMax);
  }
  return swap.changed_ms <= millisOf(now - period);
}

void clearFinalSwap(const ClusterState& state, Transaction& transaction, const TableState& table,
                    const StoredSwap& swap, WallTime now) {
  const bool is_completed = swap.record.state == SwapState::kCompleted;
  const Deletion deletion{now, is_completed ? DeletionCause::kReplaced : DeletionCause::kReverted};
  const StreamAnchors anchors(table);
  bool must_stay = false;
  for (const auto& [name, segment] : table.segments) {
    const SegmentRecord& record = segment->record;
    if ((is_completed ? record.removed_by : record.added_by) != swap.record.id) continue;
    if (anchors.contain(record)) {
      must_stay = true;
      continue;
    }
    if (isFull(transaction)) return;
    deleteSegmentRecord(state, transaction, *table.definition, *segment, deletion);
  }
  if (must_stay) return;
  transaction.remove(paths::swap(table.definition->id, swap.record.id), swap.version);
}

}  // namespace

void makeWayForSwap(const ClusterState& state, Transaction& transaction, const TableState& table,
                    const SwapRequest& request, WallTime now) {
  checkOutputs(table, request, /*may_be_leftover=*/true);
  const std::set<std::string> rivals = rivalsOf(table, request);
  if (!request.is_forced) requireNoRival(rivals);

  const bool clears_all = request.is_forced && table.definition->config.is_refresh;
  // One at a time, since each record may be large.
  for (const auto& [id, swap] : table.swaps) {
    if (!transaction.ops().empty()) return;
    if (swap->record.state == SwapState::kInProgress && (clears_all || rivals.contains(id))) {
      revertSwap(transaction, table, id, /*is_forced=*/true, now);
    } else if (swap->record.state == SwapState::kCompleted && clears_all) {
      makeSwapFinal(transaction, table, id);
    }
  }
  if (!transaction.ops().empty()) return;

  for (const std::string& name : request.to) {
    const SegmentState* leftover = table.findSegment(name);
    if (leftover == nullptr || !isSwapIn(table, leftover->record.added_by, SwapState::kReverted)) {
      continue;
    }
    if (isFull(transaction)) return;
    deleteSegmentRecord(state, transaction, *table.definition, *leftover,
                        {now, DeletionCause::kReverted});
  }
}

void claimSwapInput(Transaction& transaction, const TableState& table, const std::string& name,
                    const std::string& id) {
  const SegmentState& segment = requireInput(table, name);
  failIfError(checkNoSwapHolds(table, segment.record));
  SegmentRecord claimed = segment.record;
  claimed.removed_by = id;
  transaction.putSegment(table.definition->id, claimed, segment.version);
}

void openSwap(Transaction& transaction, const TableState& table, const SwapRequest& request,
              WallTime now) {
  requireNoRival(rivalsOf(table, request));
  checkOutputs(table, request, /*may_be_leftover=*/false);
  for (const std::string& name : request.from) {
    if (requireInput(table, name).record.removed_by == request.id) continue;
    fail(ErrorCode::kConflict, "segment {} changed while the replacement was starting", name);
  }
  const SwapRecord record{.id = request.id,
                          .started_ms = millisOf(now),
                          .changed_ms = millisOf(now),
                          .segments_to = {request.to.begin(), request.to.end()}};
  transaction.create(paths::swap(table.definition->id, request.id), encodeRecord(record));
}

void completeSwap(Transaction& transaction, const TableState& table, const std::string& id,
                  const std::optional<std::set<std::string>>& outputs, WallTime now) {
  const SwapRecord& swap = requireSwap(table, id).record;
  if (swap.state == SwapState::kCompleted) return;
  if (swap.state == SwapState::kReverted) {
    fail(ErrorCode::kConflict, "the replacement {} was reverted or abandoned: start another", id);
  }
  const std::set<std::string> expected =
      outputs.value_or(std::set(swap.segments_to.begin(), swap.segments_to.end()));
  for (const std::string& name : expected) {
    if (!std::ranges::binary_search(swap.segments_to, name)) {
      fail(ErrorCode::kInvalidArgument, "the replacement {} was not started with segment {}", id,
           quoteForMessage(name));
    }
    if (table.findSegment(name) == nullptr) {
      fail(ErrorCode::kConflict, "segment {} has not been uploaded yet", name);
    }
  }
  for (const auto& [name, segment] : table.segments) {
    if (segment->record.added_by != id) continue;
    if (outputs && !outputs->contains(name)) {
      fail(ErrorCode::kInvalidArgument,
           "segment {} was uploaded, but segmentsTo leaves it out: list it, or delete it", name);
    }
    if (segment->record.phase != SegmentPhase::kDurable || !segment->isFileServed()) {
      fail(ErrorCode::kUnavailable, "no server has loaded segment {}: {}", name,
           segment->refusal().value_or("try again"));
    }
  }
  rewrite(transaction, table, movedTo(SwapState::kCompleted, swap, now));
}

void revertSwap(Transaction& transaction, const TableState& table, const std::string& id,
                bool is_forced, WallTime now) {
  const SwapRecord& swap = requireSwap(table, id).record;
  if (swap.state == SwapState::kReverted) return;
  if (swap.state == SwapState::kInProgress && !is_forced) {
    fail(ErrorCode::kConflict,
         "the replacement {} is in progress: if its job has stopped, use forceRevert=true", id);
  }
  // It may have a twin in the table's other half, and the task would only be planned again.
  if (swap.state == SwapState::kCompleted && !swap.task.empty()) {
    fail(ErrorCode::kConflict, "the replacement {} was made by {}, so it cannot be reverted", id,
         swap.task);
  }
  if (swap.is_final) {
    fail(ErrorCode::kConflict,
         "the replacement {} can no longer be reverted: the segments that it replaced are being "
         "deleted",
         id);
  }
  const SegmentState* taken = findSegmentIf(table, [&](const SegmentRecord& segment) {
    return segment.added_by == id && (isSwapIn(table, segment.removed_by, SwapState::kInProgress) ||
                                      isSwapIn(table, segment.removed_by, SwapState::kCompleted));
  });
  if (taken != nullptr) {
    fail(ErrorCode::kConflict, "the later replacement {} has taken segment {}: revert that first",
         taken->record.removed_by, taken->record.name);
  }
  if (!is_forced) requireInputsServed(table, id);
  rewrite(transaction, table, movedTo(SwapState::kReverted, swap, now));
}

void makeSwapFinal(Transaction& transaction, const TableState& table, const std::string& id) {
  SwapRecord swap = requireSwap(table, id).record;
  if (swap.is_final || swap.state == SwapState::kInProgress) return;
  if (swap.state == SwapState::kCompleted && followsRevertibleSwap(table, id)) return;
  swap.is_final = true;
  rewrite(transaction, table, swap);
}

void clearSwaps(const ClusterState& state, Transaction& transaction, const TableState& table,
                WallTime now) {
  for (const auto& [id, swap] : table.swaps) {
    if (!transaction.ops().empty()) return;
    if (swap->record.is_final) {
      clearFinalSwap(state, transaction, table, *swap, now);
    } else if (!isDue(swap->record, table.definition->config.retention, now)) {
      continue;
    } else if (swap->record.state == SwapState::kInProgress) {
      revertSwap(transaction, table, id, /*is_forced=*/true, now);
    } else {
      makeSwapFinal(transaction, table, id);
    }
  }
}

bool isSwapIn(const TableState& table, const std::string& id, SwapState state) {
  const StoredSwap* swap = findSwap(table, id);
  return swap != nullptr && swap->record.state == state;
}

const SwapRecord* findSwapAdding(const TableState& table, const std::string& segment,
                                 SwapState state) {
  for (const auto& [id, swap] : table.swaps) {
    const SwapRecord& record = swap->record;
    if (record.state == state && std::ranges::binary_search(record.segments_to, segment)) {
      return &record;
    }
  }
  return nullptr;
}

std::string swapOfUpload(const TableState& table, const std::string& segment) {
  if (const auto* swap = findSwapAdding(table, segment, SwapState::kInProgress)) return swap->id;
  if (const SegmentState* existing = table.findSegment(segment)) {
    const std::string& id = existing->record.added_by;
    if (!isSwapIn(table, id, SwapState::kInProgress)) return id;
    // Only a recovery adds segments that it does not list. If it has died, the upload would go too.
    fail(ErrorCode::kConflict,
         "segment {} is being brought back: if that was cut short, repeat it or delete the segment",
         segment);
  }
  if (const auto* swap = findSwapAdding(table, segment, SwapState::kReverted)) {
    fail(ErrorCode::kConflict,
         "segment {} belongs to the replacement {}, which was reverted: start another", segment,
         swap->id);
  }
  return "";
}

Status checkNoSwapHolds(const TableState& table, const SegmentRecord& segment) {
  if (isSwapIn(table, segment.removed_by, SwapState::kInProgress)) {
    return makeError(ErrorCode::kConflict,
                     "segment {} is an input of the replacement {}: end or revert that first",
                     segment.name, segment.removed_by);
  }
  const bool is_replaced = isSwapIn(table, segment.removed_by, SwapState::kCompleted);
  if (is_replaced || isSwapIn(table, segment.added_by, SwapState::kReverted)) {
    return makeError(ErrorCode::kConflict,
                     "segment {} is hidden by the replacement {}, and will be deleted with it",
                     segment.name, is_replaced ? segment.removed_by : segment.added_by);
  }
  return {};
}

}  // namespace gamay
