#include "controller/loader.h"

#include "cluster/source_lineage.h"
#include "common/log.h"
#include "controller/batched_edits.h"
#include "controller/load_plan.h"
#include "controller/placement.h"
#include "controller/retention.h"
#include "controller/segment_admin.h"
#include "controller/storage_quota.h"
#include "controller/swap_admin.h"
#include "storage/file_store.h"

namespace gamay {
namespace {

constexpr size_t kWarningsMax = 100;
// The rest of a commit is left for the swap's record and the guard.
constexpr size_t kRefreshBytesMax = kCommitBytesMax * 7 / 10;

// Deletes what the chosen swaps hide, and then their records. Unfinished ones are reverted.
void settleSwaps(ControllerContext& context, TableId id,
                 const std::function<bool(const SwapRecord&)>& is_chosen) {
  editUntilDone(context.editor, [&](const ClusterState& state, Transaction& transaction) {
    const TableState& table = requireTable(state, id);
    const WallTime now = context.clock.now();
    for (const auto& [swap_id, swap] : table.swaps) {
      if (!is_chosen(swap->record)) continue;
      if (swap->record.is_final) {
        clearSwaps(state, transaction, table, now);
      } else if (swap->record.state == SwapState::kInProgress) {
        revertSwap(transaction, table, swap_id, /*is_forced=*/true, now);
      } else {
        makeSwapFinal(transaction, table, swap_id);
      }
      if (!transaction.ops().empty()) return;
    }
  });
}

void settleLoads(ControllerContext& context, TableId table) {
  settleSwaps(context, table,
              [](const SwapRecord& swap) { return swap.id.starts_with(kLoadSwapPrefix); });
}

// New names come in through a swap. A segment that keeps its name takes its new file in the commit
// that completes the swap.
class Load {
 public:
  Load(ControllerContext& context, const TableState& planned, LoadPlan plan)
      : context_(context),
        planned_(planned),
        table_(planned.definition->id),
        plan_(std::move(plan)) {}

  void apply(const ClusterEditor::Decide& guard) {
    orderRefreshed();
    SwapRequest swap{.id = swap_id_, .from = plan_.replaced};
    for (const SegmentRecord& segment : plan_.added) swap.to.insert(segment.name);
    startSwap(context_.editor, table_, swap, context_.clock.now());
    stageAdded();
    awaitAdded();

    size_t refreshed_count = 0;
    context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
      const TableState& table = requireTable(state, table_);
      if (guard) guard(state, transaction);
      requireNoPurgeSince(planned_, table, plan_);
      completeSwap(transaction, table, swap_id_, std::nullopt, context_.clock.now());
      refreshed_count = refreshAllThatFit(state, transaction, table);
    });
    editEach(context_.editor, plan_.refreshed.size() - refreshed_count,
             [&](const ClusterState& state, Transaction& transaction, size_t i) {
               refresh(state, transaction, plan_.refreshed[refreshed_count + i]);
             });
    if (!plan_.refreshed.empty()) awaitServers(context_);
    awaitBrokers(context_);
    requireRefreshedAccepted();
  }

 private:
  // Those whose rows change come first, so that they are the ones to change together.
  void orderRefreshed() {
    if (plan_.refreshed.empty()) return;
    const std::shared_ptr<const ClusterState> state = context_.editor.read();
    const TableState& table = requireTable(*state, table_);
    std::ranges::stable_partition(plan_.refreshed, [&](const SegmentRecord& segment) {
      const std::optional<SegmentFile>& file = requireSegment(table, segment.name).record.file;
      return !file || file->checksum != segment.file->checksum;
    });
  }

  void stageAdded() {
    const size_t count = plan_.added.size();
    for (size_t first = 0, next = 0; first < count; first = next) {
      context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
        TableState table = requireTable(state, table_);  // Counts each as it is placed.
        if (!isSwapIn(table, swap_id_, SwapState::kInProgress)) {
          fail(ErrorCode::kConflict, "another request has reverted the load; run it again");
        }
        for (next = first; next < count && !isFull(transaction); ++next) {
          const SegmentRecord& staged = plan_.added[next];
          requireStored(state, context_.deep_store, table_, *staged.file);
          SegmentRecord record{.name = staged.name,
                               .phase = SegmentPhase::kDurable,
                               .created_ms = context_.clock.nowMillis(),
                               .file = staged.file,
                               .added_by = swap_id_,
                               .source = staged.source};
          record.servers = placeSegment(state, table, record);
          transaction.putSegment(table_, record, std::nullopt);
          table.put(std::make_shared<const SegmentState>(std::move(record)));
        }
      });
    }
  }

  // For as long as the servers make headway.
  void awaitAdded() {
    for (size_t awaited = plan_.added.size(), before = SIZE_MAX; awaited > 0 && awaited < before;) {
      awaitServers(context_);
      const std::shared_ptr<const ClusterState> state = context_.editor.read();
      const TableState& table = requireTable(*state, table_);
      before = std::exchange(awaited, std::ranges::count_if(plan_.added, [&](const auto& segment) {
                               return !requireSegment(table, segment.name).isFileServed();
                             }));
    }
  }

  size_t refreshAllThatFit(const ClusterState& state, Transaction& transaction,
                           const TableState& table) {
    size_t count = 0;
    for (size_t bytes = 0; count < plan_.refreshed.size() && bytes < kRefreshBytesMax; ++count) {
      refresh(state, transaction, plan_.refreshed[count]);
      bytes += transaction.ops().back().path.size() + transaction.ops().back().value.size();
    }
    for (size_t i = count; i < plan_.refreshed.size(); ++i) {
      failIfError(checkNoSwapHolds(table, requireSegment(table, plan_.refreshed[i].name).record));
    }
    return count;
  }

  void refresh(const ClusterState& state, Transaction& transaction, const SegmentRecord& staged) {
    const TableState& table = requireTable(state, table_);
    const SegmentState& existing = requireSegment(table, staged.name);
    failIfError(checkNoSwapHolds(table, existing.record));
    requireStored(state, context_.deep_store, table_, *staged.file);
    SegmentRecord record = existing.record;
    record.created_ms = context_.clock.nowMillis();
    record.file = staged.file;
    if (staged.source) record.source = staged.source;
    transaction.putSegment(table_, record, existing.version);
  }

  void requireRefreshedAccepted() const {
    if (plan_.refreshed.empty()) return;
    const std::shared_ptr<const ClusterState> state = context_.editor.read();
    const TableState& table = requireTable(*state, table_);
    for (const SegmentRecord& staged : plan_.refreshed) {
      const SegmentState* segment = table.findSegment(staged.name);
      if (segment == nullptr || segment->isFileServed() || !segment->refusal()) continue;
      fail(ErrorCode::kUnavailable, "the load is recorded, but no server has loaded segment {}: {}",
           staged.name, *segment->refusal());
    }
  }

  ControllerContext& context_;
  const TableState& planned_;
  const TableId table_;
  LoadPlan plan_;
  const std::string swap_id_ = fmt::format("{}{}", kLoadSwapPrefix, idText(randomId()));
};

LoadReport reportOf(const LoadPlan& plan, const TableDefinition& table, WallTime now) {
  LoadReport report{.added_count = plan.added.size() + plan.refreshed.size(),
                    .replaced_count = plan.replaced.size() + plan.refreshed.size(),
                    .skipped_count = plan.skipped_count,
                    .warnings = plan.warnings};
  for (const auto* segments : {&plan.added, &plan.refreshed}) {
    for (const SegmentRecord& segment : *segments) {
      if (isPastRetention(table, *segment.file, now)) {
        report.warnings.push_back(pastRetentionWarning(segment.name));
      }
    }
  }
  if (const size_t count = report.warnings.size(); count > kWarningsMax) {
    report.warnings.resize(kWarningsMax);
    report.warnings.push_back(fmt::format("further warnings: {}", count - kWarningsMax));
  }
  return report;
}

}  // namespace

LoadReport Loader::commit(TableId table_id, std::vector<SegmentRecord> staged,
                          const ClusterEditor::Decide& guard) {
  const std::scoped_lock turn(turnOf(table_id));
  settleLoads(context_, table_id);
  const std::shared_ptr<const ClusterState> state = context_.editor.read();
  const TableState& table = requireTable(*state, table_id);
  if (table.definition->config.type != TableType::kOffline) {
    fail(ErrorCode::kInvalidArgument, "{} takes its rows from its stream", table.definition->name);
  }
  LoadPlan plan = planLoad(*state, table, std::move(staged));
  LoadReport report = reportOf(plan, *table.definition, context_.clock.now());
  if (report.added_count == 0) return report;
  std::vector<SegmentRecord> arriving = plan.added;
  arriving.insert(arriving.end(), plan.refreshed.begin(), plan.refreshed.end());
  requireStorageQuota(table, arriving, plan.replaced);

  const Status applied = catchFailure([&] { Load(context_, table, std::move(plan)).apply(guard); });
  const Status settled = catchFailure([&] { settleLoads(context_, table_id); });
  if (!settled.ok()) logWarning("cannot clear up after a load yet: {}", settled.message());
  failIfError(applied);
  // No stream holds these rows, so a restore could not find them again.
  context_.janitor.backups().catchUp();
  return report;
}

size_t Loader::forgetSources(TableId table_id, std::string_view location) {
  const std::scoped_lock turn(turnOf(table_id));
  const auto is_chosen = [&](std::string_view uri) {
    return location.empty() || isWithin(uri, location);
  };
  // What a merge has hidden would be remembered anew when it is deleted, so that comes first.
  std::set<std::string> merges;
  std::shared_ptr<const ClusterState> state = context_.editor.read();
  for (const auto& [name, segment] : requireTable(*state, table_id).segments) {
    const SegmentRecord& record = segment->record;
    if (sourceKeyOf(record) && is_chosen(record.source ? record.source->uri : "")) {
      merges.insert(record.removed_by);
    }
  }
  settleSwaps(context_, table_id, [&](const SwapRecord& swap) {
    return swap.state == SwapState::kCompleted && merges.contains(swap.id);
  });

  state = context_.editor.read();
  const SourceLineage lineage(*state, requireTable(*state, table_id));
  std::vector<std::string> nodes;
  for (const SourceKey key : lineage.keys()) {
    std::string path = paths::source(table_id, key);
    if (state->lasting.find(path) && is_chosen(lineage.recordOf(key)->uri)) {
      nodes.push_back(std::move(path));
    }
  }
  editEach(context_.editor, nodes.size(),
           [&](const ClusterState&, Transaction& transaction, size_t i) {
             transaction.remove(nodes[i], kAnyVersion);
           });
  return nodes.size();
}

}  // namespace gamay
