#include "controller/view_keeper.h"

#include <absl/strings/ascii.h>

#include "cluster/cluster_view.h"
#include "cluster/view_record.h"
#include "common/log.h"
#include "common/value_text.h"
#include "controller/definitions.h"
#include "controller/task_steps.h"
#include "controller/upkeep_task.h"
#include "query/routed_views.h"
#include "query/routing.h"
#include "query/view_storage.h"
#include "table/advisor_config.h"
#include "table/association_config.h"
#include "table/upsert_config.h"
#include "tasks/views/part_plan.h"
#include "tasks/views/view_job.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::seconds kPassPeriod(1);
constexpr std::chrono::milliseconds kRefreshWait(500);
constexpr std::chrono::minutes kRefreshKept(1);
// Under steady upserts, parts would otherwise be built without a pause.
constexpr std::chrono::minutes kUpsertsPeriod(1);

bool isLaidOut(const TableConfig& config) {
  return !associationsOf(config).empty() || advisorConfigOf(config).is_automatic;
}

bool hasUpkeep(const ClusterState& state) {
  return std::ranges::any_of(
             state.views,
             [](const auto& entry) { return entry.second->view.materialization.has_value(); }) ||
         std::ranges::any_of(state.tables, [](const auto& entry) {
           const TableConfig& config = entry.second->definition->config;
           return isStorageName(config.name) || isLaidOut(config);
         });
}

std::vector<TableId> factTablesOf(const RoutedView& view) {
  std::vector<TableId> ids;
  for (const TableRoute* half : view.tables().fact.halves()) ids.push_back(half->definition().id);
  return ids;
}

std::string settingsOf(const RoutedView& view) {
  ViewJob job = ViewJob::of(*view.shape());
  job.fact_tables = factTablesOf(view);
  for (const auto& route : view.tables().dimensions)
    job.dimensions.push_back(route->definition().id);
  return job.toSettings();
}

}  // namespace

class ViewKeeper::Pass {
 public:
  Pass(ViewKeeper& keeper, const ClusterState& state)
      : keeper_(keeper), context_(keeper.context_), state_(state) {}

  void run() {
    for (const auto& [name, table] : state_.tables) {
      if (isLaidOut(table->definition->config))
        std::ignore = attempt(name, [&] { keepLayout(*table); });
    }
    std::set<std::string> wanted;
    for (const auto& [key, entry] : keeper_.routing_->materializedViews().entries()) {
      if (entry.shape) wanted.insert(storageNameOf(*entry.shape));
      const Status kept = attempt(key, [&] { keepView(key, entry); });
      if (kept.ok()) continue;
      for (const Phase phase : {Phase::kSeen, Phase::kBuilding})
        keeper_.advanceRefreshes(key, phase, Phase::kDone, kept);
    }
    for (const auto& [name, table] : state_.tables) {
      const std::string& bare = table->definition->config.name;
      if (isStorageName(bare) && !wanted.contains(bare))
        std::ignore = attempt(name, [&] { dropStorage(*table->definition); });
    }
    keeper_.faults_ = std::move(faults_);
  }

 private:
  using Phase = Refresh::Phase;

  Status attempt(const std::string& subject, const std::function<void()>& work) {
    Status outcome = catchFailure(work);
    if (outcome.ok()) return outcome;
    if (keeper_.faults_[subject] != outcome.message())
      logWarning("cannot keep {} up to date: {}", subject, outcome.message());
    faults_[subject] = outcome.message();
    return outcome;
  }

  void keepLayout(const TableState& table) {
    const UpkeepTask task(context_, state_, table, segmentLayoutTask());
    if (task.isRunning() ||
        (task.isDue() && task.start("{}", task.plan("{}", freeSegments(state_, table))))) {
      changing_.insert(table.definition->id);
    }
  }

  void keepView(const std::string& key, const RoutedViews::Entry& entry) {
    failIfError(entry.status);
    const RoutedView& view = *entry.routed;
    if (!view.tables().storage) return createStorage(entry.view(), view);
    const UpkeepTask task(context_, state_, view.tables().storage->state(), materializedViewTask());
    if (task.isRunning()) return;
    const Status built =
        task.error().empty()
            ? Status()
            : makeError(ErrorCode::kSqlRuntime, "the view could not be built: {}", task.error());
    keeper_.advanceRefreshes(key, Phase::kBuilding, Phase::kDone, built);

    // A part would not outlast the files that are being replaced.
    if (std::ranges::any_of(factTablesOf(view), [&](TableId id) { return changing_.contains(id); }))
      return;
    const bool is_asked_for = keeper_.hasRefresh(key, Phase::kSeen);
    if (!is_asked_for && !task.isDue()) return;
    TaskPlan plan = planParts(planningOf(key, view, is_asked_for));
    std::string settings = plan.subtasks.empty() ? "" : settingsOf(view);
    const bool has_started = task.start(std::move(settings), std::move(plan));
    keeper_.advanceRefreshes(key, Phase::kSeen, has_started ? Phase::kBuilding : Phase::kDone);
  }

  PartPlanning planningOf(const std::string& key, const RoutedView& view, bool is_asked_for) {
    PartPlanning planning{
        .facts = view.factSegments(),
        .parts = view.parts(),
        .is_aggregated = view.shape()->isAggregated(),
        .follows_upserts = replacesRows(view.tables().fact.route->definition().config)};
    std::erase_if(planning.facts, [&](const FactSegment& fact) { return !view.canCover(fact); });
    if (planning.follows_upserts &&
        (is_asked_for || SteadyClock::now() >= keeper_.upserts_due_[key])) {
      planning.outdated = view.findOutdatedParts(context_.member);
      keeper_.upserts_due_[key] = SteadyClock::now() + kUpsertsPeriod;
    }
    return planning;
  }

  void createStorage(const CatalogView& definition, const RoutedView& view) {
    const ViewStorage storage =
        storageOf(definition, *view.shape(), view.tables().fact.route->definition().config);
    context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
      if (state.findTable(storage.config.nameWithType()) != nullptr) return;
      addTable(state, transaction, storage.config, storage.schema, context_.clock.now());
      putSchema(state, transaction, storage.schema, /*force=*/true);
    });
    keeper_.wake();
  }

  // Its rows can be made again, so they are not kept for recovery.
  void dropStorage(const TableDefinition& storage) {
    context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
      const TableState* table = state.findTable(storage.id);
      if (table == nullptr) return;
      dropTable(state, transaction, *table->definition);
      dropSchema(state, transaction, storage.config.schema_name, {&table, 1});
    });
    context_.janitor.sweepNow();
  }

  ViewKeeper& keeper_;
  ControllerContext& context_;
  const ClusterState& state_;
  std::set<TableId> changing_;
  std::map<std::string, std::string> faults_;
};

ViewKeeper::ViewKeeper(ControllerContext& context) : context_(context) {
  loop_.start(kPassPeriod, [this] { std::ignore = catchFailure([&] { runPass(); }); });
}

ViewKeeper::~ViewKeeper() = default;

// It fails only where the store or the lead is lost, which others log.
void ViewKeeper::runPass() {
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(refreshes_, [](const auto& entry) {
      return entry.second.asked_after + kRefreshKept < SteadyClock::now();
    });
    for (auto& [id, refresh] : refreshes_)
      refresh.phase = std::max(refresh.phase, Refresh::Phase::kSeen);
  }
  std::shared_ptr<const ClusterState> state = context_.member.view().state();
  if (!context_.editor.leads(*state) || !hasUpkeep(*state)) {
    routing_.reset();
    routed_state_.reset();
    return;
  }
  state = context_.editor.read();  // With all that the last pass has done.
  if (state != routed_state_) {
    routing_ = routing_ ? std::make_unique<const RoutingSnapshot>(*state, *routing_)
                        : std::make_unique<const RoutingSnapshot>(*state, RoutingSnapshot());
    routed_state_ = state;
  }
  std::erase_if(upserts_due_,
                [&](const auto& entry) { return !state->views.contains(entry.first); });
  Pass(*this, *state).run();
}

bool ViewKeeper::refresh(const std::string& view, uint64_t id) {
  const std::shared_ptr<const ClusterState> state = context_.editor.read();
  const ViewState* stored = findView(*state, view);
  if (stored == nullptr || !stored->view.materialization) {
    fail(ErrorCode::kNotFound, "there is no materialized view {}", quoteForMessage(view));
  }
  std::unique_lock lock(mutex_);
  refreshes_.try_emplace(id, absl::AsciiStrToLower(view)).first->second.asked_after =
      SteadyClock::now();
  loop_.wake();
  const auto is_done = [&] {
    return refreshes_.contains(id) && refreshes_[id].phase == Refresh::Phase::kDone;
  };
  if (!refreshed_.wait_for(lock, kRefreshWait, is_done)) return false;
  failIfError(refreshes_.extract(id).mapped().outcome);
  return true;
}

// A new view takes one pass for its table, and another for its first task.
void ViewKeeper::awaitPasses() {
  const Time deadline = SteadyClock::now() + (5 * kPassPeriod);
  if (loop_.awaitPass(deadline)) loop_.awaitPass(deadline);
}

void ViewKeeper::noteChange() {
  const std::scoped_lock lock(mutex_);
  if (!refreshes_.empty()) loop_.wake();
}

bool ViewKeeper::hasRefresh(std::string_view view, Refresh::Phase phase) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(refreshes_, [&](const auto& entry) {
    return entry.second.view == view && entry.second.phase == phase;
  });
}

void ViewKeeper::advanceRefreshes(std::string_view view, Refresh::Phase from, Refresh::Phase to,
                                  const Status& outcome) {
  const std::scoped_lock lock(mutex_);
  for (auto& [id, refresh] : refreshes_) {
    if (refresh.view != view || refresh.phase != from) continue;
    refresh.phase = to;
    refresh.outcome = outcome;
    refreshed_.notify_all();
  }
}

}  // namespace gamay
