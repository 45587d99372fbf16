#include "controller/view_keeper.h"

#include <absl/strings/ascii.h>

#include "cluster/cluster_view.h"
#include "cluster/view_record.h"
#include "common/log.h"
#include "common/value_text.h"
#include "common/view_database.h"
#include "controller/definitions.h"
#include "controller/lake_upkeep.h"
#include "controller/task_steps.h"
#include "controller/upkeep_task.h"
#include "query/routed_views.h"
#include "query/routing.h"
#include "query/view_storage.h"
#include "table/advisor_config.h"
#include "table/association_config.h"
#include "table/upsert_config.h"
#include "tasks/side_file_task.h"
#include "tasks/views/part_plan.h"
#include "tasks/views/view_job.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::seconds kPassPeriod(1);
constexpr std::chrono::milliseconds kRefreshWait(500);
constexpr std::chrono::minutes kRefreshKept(1);
constexpr std::chrono::milliseconds kClusteringWait(50);
constexpr std::chrono::seconds kLakeWaitMax(20);
// Under steady upserts, parts would otherwise be built without a pause.
constexpr std::chrono::minutes kUpsertsPeriod(1);

bool isLaidOut(const TableConfig& config) {
  return !associationsOf(config).empty() || advisorConfigOf(config).is_automatic;
}

bool hasUpkeep(const ClusterState& state) {
  return !state.lake_sources.empty() || std::ranges::any_of(state.views, [](const auto& entry) {
    return entry.second->view.materialization.has_value();
  }) || std::ranges::any_of(state.tables, [](const auto& entry) {
    const TableConfig& config = entry.second->definition->config;
    return isInViewDatabase(config.name) || isLaidOut(config) || config.clustering;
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
    std::set<std::string> wanted = sideStoragesWanted(state_);
    for (const auto& [name, table] : state_.tables) {
      const TableDefinition& definition = *table->definition;
      if (definition.lake) {
        if (wanted.contains(sideStorageNameOf(definition.id)))
          std::ignore = attempt(name, [&] { keepSides(*table); });
      } else if (definition.config.clustering || isLaidOut(definition.config)) {
        std::ignore = attempt(name, [&] { keepLayout(*table); });
      }
    }
    for (const auto& [key, entry] : keeper_.routing_->materializedViews().entries()) {
      if (entry.shape) wanted.insert(storageNameOf(*entry.shape));
      const Status kept = attempt(key, [&] { keepView(key, entry); });
      if (kept.ok()) continue;
      for (const Phase phase : {Phase::kSeen, Phase::kBuilding})
        keeper_.advanceRefreshes(key, phase, Phase::kDone, kept);
    }
    for (const auto& [name, table] : state_.tables) {
      const std::string& bare = table->definition->config.name;
      // A view has no shape while a table of it has not been read.
      const bool is_storage =
          isSideStorageName(bare) || (isStorageName(bare) && hasRead(state_, keeper_.lake_names_));
      if (is_storage && !wanted.contains(bare))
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

  bool start(const UpkeepTask& task, std::string settings, TaskPlan plan,
             const LakeNames& lake_tables) {
    const bool has_started = task.start(std::move(settings), std::move(plan), lake_tables);
    if (has_started && !lake_tables.empty()) keeper_.lake_tasks_[task.subject()] = lake_tables;
    return has_started;
  }

  void keepLayout(const TableState& table) {
    const LakeNames dimensions = lakeTablesBehind(state_, *table.definition);
    const auto is_at_work = [&](const TaskType& type) {
      const UpkeepTask task(context_, state_, table, type);
      return task.isRunning() ||
             (task.isDue() &&
              start(task, "{}", task.plan("{}", freeSegments(state_, table)), dimensions));
    };
    const TableConfig& config = table.definition->config;
    if ((config.clustering && is_at_work(clusteringTask())) ||
        (isLaidOut(config) && hasRead(state_, dimensions) && is_at_work(segmentLayoutTask()))) {
      changing_.insert(table.definition->id);
    }
  }

  void keepSides(const TableState& lake) {
    const TableState* storage = findSideStorage(state_, *lake.definition);
    if (storage == nullptr) {
      const auto [config, schema] = sideStorageFor(*lake.definition);
      return createStorage(config, schema);
    }
    const LakeNames tables = lakeTablesBehind(state_, *lake.definition);
    const UpkeepTask task(context_, state_, *storage, sideFileTask());
    if (!task.isDue() || !hasRead(state_, tables)) return;
    start(task, "{}",
          planSideFiles(lake, sidesOf(state_, *lake.definition), *storage,
                        freeSegments(state_, *storage)),
          tables);
  }

  void keepView(const std::string& key, const RoutedViews::Entry& entry) {
    failIfError(entry.status);
    const RoutedView& view = *entry.routed;
    if (!view.tables().storage) {
      const ViewStorage storage =
          storageOf(entry.view(), *view.shape(), view.tables().fact.route->definition().config);
      return createStorage(storage.config, storage.schema);
    }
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
    LakeNames lake_tables;
    addLakeTables(state_, key, *User::unrestricted(), lake_tables);
    const bool has_started = start(task, std::move(settings), std::move(plan), lake_tables);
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

  void createStorage(const TableConfig& config, const Schema& schema) {
    context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
      if (state.findTable(config.nameWithType()) != nullptr) return;
      addTable(state, transaction, config, schema, context_.clock.now());
      putSchema(state, transaction, schema, /*force=*/true);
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

ViewKeeper::ViewKeeper(ControllerContext& context) : context_(context), lake_(context.fetcher) {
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
  state = withLakeTables(context_.editor.read());  // With all that the last pass has done.
  if (state != routed_state_) {
    routing_ = routing_ ? std::make_unique<const RoutingSnapshot>(*state, *routing_)
                        : std::make_unique<const RoutingSnapshot>(*state, RoutingSnapshot());
    routed_state_ = state;
  }
  std::erase_if(upserts_due_,
                [&](const auto& entry) { return !state->views.contains(entry.first); });
  Pass(*this, *state).run();
}

std::shared_ptr<const ClusterState> ViewKeeper::withLakeTables(
    const std::shared_ptr<const ClusterState>& stored) {
  if (std::exchange(followed_state_, stored) != stored) {
    lake_.follow(*stored);
    lake_names_ = lakeTablesKeptUp(*stored);
  }
  lake_.poll(lake_names_);
  const auto read_newest = [&](const LakeNames& names) {
    const Time now = SteadyClock::now();
    return catchFailure([&] { lake_.awaitNewest(names, now, {now + kLakeWaitMax}); });
  };
  // A minion reads the newest snapshot. Judged by an older one, its work would be planned again.
  std::erase_if(lake_tasks_, [&](const auto& entry) {
    const TaskState* task = findLastTask(*stored, entry.first.first, entry.first.second);
    if (task != nullptr && !task->isFinished()) return false;
    std::ignore = read_newest(entry.second);
    return true;
  });
  // A REFRESH is of all the commits before it.
  for (const auto& [key, view] : stored->views) {
    if (!hasRefresh(key, Refresh::Phase::kSeen)) continue;
    LakeNames names;
    addLakeTables(*stored, key, *User::unrestricted(), names);
    if (const Status read = read_newest(names); !read.ok())
      advanceRefreshes(key, Refresh::Phase::kSeen, Refresh::Phase::kDone, read);
  }
  const std::shared_ptr<const ClusterState> with_lake = lake_.state();
  return with_lake ? with_lake : stored;
}

bool ViewKeeper::awaitClustering(TableId id) {
  loop_.awaitPass(SteadyClock::now() + kRefreshWait);
  const std::shared_ptr<const ClusterState> state = context_.editor.read();
  const TableState& table = requireTable(*state, id);
  const UpkeepTask task(context_, *state, table, clusteringTask());
  if (!task.isRunning()) {
    if (!task.error().empty())
      fail(ErrorCode::kSqlRuntime, "the table could not be clustered: {}", task.error());
    if (task.plan("{}", freeSegments(*state, table)).subtasks.empty()) return true;
  }
  if (state->instancesOf(Role::kMinion).empty())
    fail(ErrorCode::kUnavailable, "no minion is running");
  std::this_thread::sleep_for(kClusteringWait);
  return false;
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
