#include "controller/swap_admin.h"

#include "common/log.h"
#include "controller/batched_edits.h"
#include "controller/deletion.h"
#include "controller/segment_admin.h"
#include "controller/upsert_limits.h"

namespace gamay {

void startSwap(ClusterEditor& editor, TableId table, const SwapRequest& request, WallTime now) {
  editUntilDone(editor, [&](const ClusterState& state, Transaction& transaction) {
    checkTakesSegments(*requireTable(state, table).definition);
    makeWayForSwap(state, transaction, requireTable(state, table), request, now);
  });
  const std::vector<std::string> inputs(request.from.begin(), request.from.end());
  editEach(editor, inputs.size(),
           [&](const ClusterState& state, Transaction& transaction, size_t i) {
             claimSwapInput(transaction, requireTable(state, table), inputs[i], request.id);
           });
  editor.edit([&](const ClusterState& state, Transaction& transaction) {
    openSwap(transaction, requireTable(state, table), request, now);
  });
}

void endSwap(ControllerContext& context, TableId table, const std::string& id,
             const std::optional<std::set<std::string>>& outputs) {
  awaitServers(context);
  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    const TableState& current = requireTable(state, table);
    const auto swap = current.swaps.find(id);
    if (swap != current.swaps.end() && !swap->second->record.task.empty()) {
      fail(ErrorCode::kConflict, "only {} can end the replacement {}", swap->second->record.task,
           id);
    }
    completeSwap(transaction, current, id, outputs, context.clock.now());
  });
  awaitBrokers(context);
  context.janitor.backups().catchUp();
}

void undoSwap(ControllerContext& context, TableId table, const std::string& id, bool is_forced) {
  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    revertSwap(transaction, requireTable(state, table), id, is_forced, context.clock.now());
  });
  awaitBrokers(context);
  context.janitor.backups().catchUp();
}

// It is a swap with no inputs. Until that completes they count as deleted, so it can be repeated.
std::vector<std::string> recoverSegments(ControllerContext& context, TableId table,
                                         std::span<const std::string> names) {
  const std::shared_ptr<const ClusterState> before = context.editor.read();
  const std::vector<SegmentRecord> segments =
      chooseSegmentsToRecover(*before, requireTable(*before, table), names, context.clock.now());
  if (segments.empty()) return {};

  editUntilDone(context.editor, [&](const ClusterState& state, Transaction& transaction) {
    abandonEarlierRecovery(transaction, requireTable(state, table), segments, context.clock.now());
  });
  const std::string id = idText(randomId());
  startSwap(context.editor, table, {.id = id}, context.clock.now());
  const Status shown = catchFailure([&] {
    editEach(context.editor, segments.size(),
             [&](const ClusterState& state, Transaction& transaction, size_t i) {
               SegmentRecord segment = segments[i];
               segment.added_by = id;
               segment.created_ms = context.clock.nowMillis();
               stageRecoveredSegment(state, transaction, requireTable(state, table),
                                     std::move(segment));
             });
    endSwap(context, table, id, std::nullopt);
  });
  if (!shown.ok()) std::ignore = catchFailure([&] { undoSwap(context, table, id, true); });

  const Status tidied = catchFailure([&] {
    context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
      makeSwapFinal(transaction, requireTable(state, table), id);
    });
    editEach(context.editor, shown.ok() ? segments.size() : 0,
             [&](const ClusterState& state, Transaction& transaction, size_t i) {
               forgetDeletion(state, transaction, requireTable(state, table), segments[i]);
             });
  });
  if (!tidied.ok()) logWarning("the janitor must finish a recovery: {}", tidied.message());
  failIfError(shown);

  std::vector<std::string> recovered;
  recovered.reserve(segments.size());
  for (const SegmentRecord& segment : segments) recovered.push_back(segment.name);
  return recovered;
}

}  // namespace gamay
