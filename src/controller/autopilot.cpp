#include "controller/autopilot.h"

#include "advisor/additions.h"
#include "advisor/advice.h"
#include "advisor/config_patch.h"
#include "cluster/cluster_view.h"
#include "cluster/task_record.h"
#include "cluster/view_parts.h"
#include "common/log.h"
#include "controller/definitions.h"
#include "controller/small_segments.h"
#include "controller/view_definitions.h"
#include "controller/view_keeper.h"

namespace gamay {
namespace {

using Addition = AdvisorConfig::Addition;

constexpr std::chrono::seconds kPassPeriod(1);

bool isBeingBuilt(const ClusterState& state, TableId table) {
  return std::ranges::any_of(state.tasks, [&](const auto& entry) {
    const TaskRecord& task = entry.second->record;
    return !entry.second->isFinished() && (task.table == table || task.type == kViewTaskType);
  });
}

// Those that neither half of the table lists any more, whoever took them off.
std::vector<CatalogView> unlistedViews(const ClusterState& state, const TableConfig& config) {
  std::vector<Addition> listed = advisorConfigOf(config).added;
  const TableType other_type =
      config.type == TableType::kOffline ? TableType::kRealtime : TableType::kOffline;
  if (const TableState* other = state.findTable(nameWithType(config.name, other_type))) {
    std::ranges::move(advisorConfigOf(other->definition->config).added, std::back_inserter(listed));
  }
  std::vector<CatalogView> views;
  for (const auto& [key, stored] : state.views) {
    if (isAdvisedFor(stored->view, config) &&
        std::ranges::count(listed, stored->view.name, &Addition::item) == 0)
      views.push_back(stored->view);
  }
  return views;
}

// Says whether anything changed.
bool apply(ControllerContext& context, const TableDefinition& table,
           std::span<const Proposal> proposals, std::span<const Addition> removed) {
  std::vector<Addition> added;
  for (const Proposal& proposal : proposals) added.push_back(proposal.addition);
  const TableConfig config =
      added.empty() && removed.empty() ? table.config : withAdditions(table, added, removed);
  bool has_changed = false;
  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    if (requireTable(state, table.id).definition->version != table.version)
      fail(ErrorCode::kConflict, "its config has just changed");
    updateTable(table, transaction, config, table.schema);
    for (const CatalogView& view : unlistedViews(state, config))
      applyViewChange(state, transaction, {.view = view, .drops = true});
    for (const Proposal& proposal : proposals) {
      if (!proposal.view) continue;
      ViewChange change{*proposal.view};
      change.view.materialization->is_advised = true;
      applyViewChange(state, transaction, change);
    }
    has_changed = !transaction.ops().empty();
  });
  for (const Addition& addition : removed)
    logInfo("the advisor has removed {} from {}", addition.id, table.name);
  for (const Proposal& proposal : proposals)
    logInfo("the advisor has added to {}: {}", table.name, proposal.summary);
  return has_changed;
}

}  // namespace

Autopilot::Autopilot(ControllerContext& context) : context_(context) {
  loop_.start(kPassPeriod, [this] { runPass(); });
}

void Autopilot::runPass() {
  const std::shared_ptr<const ClusterState> state = context_.member.view().state();
  std::map<TableId, Memory> earlier = std::exchange(memories_, {});
  if (!context_.editor.leads(*state)) return;
  std::optional<Workload> workload;
  for (const auto& [name, table] : state->tables) {
    const TableId id = table->definition->id;
    const AdvisorConfig advisor = advisorConfigOf(table->definition->config);
    if (!advisor.is_automatic) continue;
    Memory& memory = memories_[id] = std::move(earlier[id]);
    const int64_t now_ms = context_.clock.nowMillis();
    if (memory.awaits_building) {
      memory.awaits_building = isBeingBuilt(*state, id);
      memory.built_ms = now_ms;
      memory.tended_ms = now_ms;
    }
    if (now_ms < memory.tended_ms + advisor.period.count()) continue;
    memory.tended_ms = now_ms;
    const Status outcome = catchFailure([&] {
      tend(*state, *table, workload ? *workload : workload.emplace(context_.member, *state),
           memory);
    });
    if (!outcome.ok() && outcome.message() != memory.fault)
      logWarning("the advisor cannot tend {}: {}", name, outcome.message());
    memory.fault = outcome.message();
  }
}

void Autopilot::tend(const ClusterState& state, const TableState& table, const Workload& workload,
                     Memory& memory) {
  const AdvisorConfig advisor = advisorConfigOf(table.definition->config);
  const int64_t now_ms = context_.clock.nowMillis();
  AdviceLimits limits{std::max(memory.built_ms, now_ms - advisor.unused_after.count()),
                      advisor.budget_bytes};
  std::vector<Addition> removed;
  std::map<std::string, int64_t> earlier = std::exchange(memory.used_ms, {});
  for (const auto& [addition, is_present, logged_ms] :
       reviewAdditions(context_.member, table, workload)) {
    const int64_t used_ms =
        std::max(logged_ms, earlier.try_emplace(addition.id, now_ms).first->second);
    const bool fits = addition.size_bytes <= limits.bytes_max;
    if (!fits) memory.too_large[addition.id] = addition.size_bytes;
    if (is_present && fits && now_ms - used_ms < advisor.unused_after.count()) {
      memory.used_ms[addition.id] = used_ms;
      limits.bytes_max -= addition.size_bytes;
    } else {
      removed.push_back(addition);
    }
  }
  limits.known_sizes = memory.too_large;
  // What is being removed would count as present.
  const std::vector<Proposal> proposals =
      removed.empty() ? adviseOn(state, table, workload, limits) : std::vector<Proposal>();
  memory.awaits_building = apply(context_, *table.definition, proposals, removed);
  if (memory.awaits_building) return context_.view_keeper->awaitPasses();
  mergeSmallSegments(context_, state, table);
}

}  // namespace gamay
