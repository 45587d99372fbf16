#include "query/coordinator.h"

#include <condition_variable>
#include <mutex>

#include "cluster/cluster_view.h"
#include "cluster/dimension_cache.h"
#include "cluster/lake_tables.h"
#include "cluster/member.h"
#include "cluster/stream_identity.h"
#include "common/view_database.h"
#include "expr/aggregate.h"
#include "lake/fetcher.h"
#include "planner/option_resolver.h"
#include "planner/plan_cache.h"
#include "planner/plan_walk.h"
#include "query/admission.h"
#include "query/commands.h"
#include "query/explain.h"
#include "query/freshness.h"
#include "query/query_log.h"
#include "query/query_quotas.h"
#include "query/query_run.h"
#include "query/query_size.h"
#include "query/row_observation.h"
#include "query/running_queries.h"
#include "query/scan_routing.h"
#include "query/shortcut_checks.h"
#include "query/statistics_cache.h"
#include "query/table_layout.h"
#include "query/user_catalog.h"
#include "sql/parser.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kDefaultTimeout = std::chrono::seconds(10);
constexpr milliseconds kTimeoutMax = std::chrono::days(365);
// A query whose rows are not all being served tries again until its deadline, but at most so long.
constexpr milliseconds kRetryTimeMax = std::chrono::seconds(30);
constexpr milliseconds kFirstRetryDelay(1);
constexpr milliseconds kRetryDelayMax(100);
// An attempt that runs for longer is large, whatever its estimate.
constexpr milliseconds kSmallTimeMax(500);

// Each once, as the plan names it.
std::vector<std::string> tablesOf(const Plan& plan) {
  std::vector<std::string> tables;
  forEachOf<ScanNode>(plan, [&](const ScanNode& scan, const PlanNode& /*node*/) {
    if (std::ranges::count(tables, scan.table) == 0) tables.push_back(scan.table);
  });
  return tables;
}

// With those that views stand for, whose quotas, timeouts and refusals count all the same.
std::vector<std::string> tablesOf(const PlannedQuery& query) {
  std::vector<std::string> tables = query.shortcuts.replaced_tables;
  std::ranges::move(tablesOf(*query.plan), std::back_inserter(tables));
  return tables;
}

void describeColumns(const PlannedQuery& query, QueryResult& result) {
  if (query.explain != sql::ExplainMode::kNone) return describeExplanation(query, result);
  result.column_names = query.plan->column_names;
  result.column_types = query.plan->fragments.front().root.output_types;
}

bool holdsSetsOfValues(const Plan& plan) {
  bool found = false;
  forEachOf<AggregateNode>(plan, [&](const AggregateNode& aggregate, const PlanNode& /*node*/) {
    for (const AggregateCall& call : aggregate.calls) {
      for (const std::string_view name : {"count", "sum", "avg"}) {
        found |= call.function->name == findAggregateFunction(name)->with_distinct;
      }
    }
  });
  return found;
}

}  // namespace

class QueryCoordinator::Impl {
 public:
  Impl(ClusterMember& member, QueryResources& resources, bool heeds_tenants,
       milliseconds slow_query_time, const std::shared_ptr<Fetcher>& fetcher)
      : member_(member),
        resources_(resources),
        heeds_tenants_(heeds_tenants),
        monitor_(member.peers()),
        freshness_(member.view()),
        dimensions_(member, resources.memory()),
        admission_(resources.limits(/*is_large=*/false), resources.limits(/*is_large=*/true)),
        log_(slow_query_time),
        permissions_(fetcher ? fetcher->permissions() : ReadPermissions()),
        lake_(fetcher, [this] { follow(nullptr); }) {
    member_.view().setObserver([this](const ClusterState& state) { follow(&state); });
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { member_.view().setObserver(nullptr); }

  QueryResult execute(const QueryRequest& request) {
    const Instant start = SteadyClock::now();
    // CREATE TABLE may hold a password, so no list or log has the text of a command.
    const bool is_query = sql::kindOfStatement(request.sql) == sql::StatementKind::kQuery;
    RunningQueries::Entry entry(running_, request.request_id,
                                is_query ? request.sql : "(a command)", request.user->name);
    if (is_draining_) {
      return {.status = {ErrorCode::kCancelled, "the broker is shutting down"},
              .refusal = QueryResult::Refusal::kDraining};
    }
    if (Status fresh = freshness_.await(); !fresh.ok()) return {.status = std::move(fresh)};
    if (!is_query) {
      return runCommand(
          request,
          {member_, resources_.memory(), lake_, permissions_,
           [&] { return checkWanted(request, entry); }, [this] { return currentRouting(); },
           [&](const QueryRequest& query) { return runLogged(query, entry, start); }});
    }
    return runLogged(request, entry, start);
  }

  QueryResult runLogged(const QueryRequest& request, RunningQueries::Entry& entry, Instant start) {
    QueryResult result = runWithRetries(request, entry, start);
    if (!request.only_describes) log_.add(request, result, SteadyClock::now() - start);
    return result;
  }

  QueryResult runWithRetries(const QueryRequest& request, RunningQueries::Entry& entry,
                             Instant start) {
    Query query{request, entry, start, StreamWait(monitor_), monitor_.patience().for_ping};
    for (milliseconds delay = kFirstRetryDelay;; delay = std::min(delay * 2, kRetryDelayMax)) {
      const Status lake = has_lake_ ? readLakeTables(query) : Status();
      Attempt attempt{currentRouting(), {.status = lake, .multistage = request.multistage_route}};
      if (!lake.ok()) return std::move(attempt.result);
      attempt.result.status = tryOnce(query, attempt);
      if (attempt.has_outgrown || shouldTakeFewerShortcuts(query, attempt)) continue;
      if (shouldWeakenLayout(query, attempt)) continue;
      if (shouldSpillSets(query, attempt)) continue;
      if (!shouldRetry(query, attempt, delay)) return std::move(attempt.result);
      std::unique_lock lock(mutex_);
      rerouted_.wait_for(lock, delay, [&] { return routing_ != attempt.routing; });
    }
  }

  std::shared_ptr<const RoutingSnapshot> currentRouting() {
    const std::scoped_lock lock(mutex_);
    return routing_;
  }

  RoutingTimes routingTimes() {
    const std::scoped_lock lock(mutex_);
    return times_;
  }

  const PlanCache& plans() const { return plans_; }
  ServerMonitor& monitor() { return monitor_; }
  RunningQueries& running() { return running_; }
  const Admission& admission() const { return admission_; }
  ClusterView& view() const { return member_.view(); }
  Freshness& freshness() { return freshness_; }
  const QueryLog& log() const { return log_; }
  void beginDraining() { is_draining_ = true; }
  void shutDown() { shutting_down_ = true; }

 private:
  // What lasts from one attempt to the next.
  struct Query {
    const QueryRequest& request;
    RunningQueries::Entry& entry;
    Instant start;
    StreamWait stream_wait;
    Span silence_max;
    std::optional<Instant> first_failure;
    bool is_counted = false;  // Against its tables' quotas.
    bool is_large = false;
    bool trusts_layout = true;
    bool spills_sets = false;
    bool takes_shortcuts = !request.hidden_half;
    bool has_doubted_views = false;
    std::set<InstanceId> doubted_workers;
  };

  struct Attempt {
    std::shared_ptr<const RoutingSnapshot> routing;
    QueryResult result;
    Instant deadline;
    Span routing_time{};
    bool may_retry = true;
    bool waits_for_stream = false;
    bool has_outgrown = false;  // It gave up its small place, to wait for a large one.
    bool has_outgrown_sets = false;
    Shortcuts shortcuts;
  };

  // A view must never be why a query fails. Only the parts that upserts have outdated are given up
  // at first.
  bool shouldTakeFewerShortcuts(Query& query, const Attempt& attempt) const {
    const Status& status = attempt.result.status;
    const ErrorCode code = status.code();
    if (status.ok() || !attempt.shortcuts.areUsed() || attempt.result.has_sent_rows ||
        isOverloaded(status) || code == ErrorCode::kCancelled || code == ErrorCode::kTimeout) {
      return false;
    }
    // A stream that is being waited for has no rows to give without the view either.
    if (code == ErrorCode::kUnavailable && attempt.may_retry &&
        (attempt.waits_for_stream || !query.first_failure))
      return false;
    query.takes_shortcuts = code == ErrorCode::kConflict &&
                            !std::exchange(query.has_doubted_views, true) &&
                            doubtOutdatedParts(attempt.shortcuts, *attempt.routing, member_);
    return true;
  }

  static bool shouldWeakenLayout(Query& query, const Attempt& attempt) {
    return attempt.result.status.code() == ErrorCode::kConflict && attempt.may_retry &&
           std::exchange(query.trusts_layout, false);
  }

  static bool shouldSpillSets(Query& query, const Attempt& attempt) {
    return attempt.has_outgrown_sets && attempt.may_retry &&
           !std::exchange(query.spills_sets, true);
  }

  // The set behind a COUNT(DISTINCT x) is quick but cannot spill. With any operatorMemoryBytes the
  // planner avoids it, and with this one each node still keeps to its own budget.
  static std::string optionsOf(const Query& query) {
    if (!query.spills_sets) return std::string(query.request.options);
    return fmt::format("operatorMemoryBytes={};{}", INT64_MAX, query.request.options);
  }

  static bool shouldRetry(Query& query, Attempt& attempt, milliseconds delay) {
    Status& status = attempt.result.status;
    if (status.code() != ErrorCode::kUnavailable || !attempt.may_retry) return false;
    const Instant next = SteadyClock::now() + delay;
    if (!query.first_failure) query.first_failure = next;
    if (!attempt.waits_for_stream) {
      return next < std::min<Instant>(attempt.deadline, *query.first_failure + kRetryTimeMax);
    }
    if (next < attempt.deadline) return true;
    status = makeError(ErrorCode::kTimeout, "waitForStream ran out of time: {}", status.message());
    return false;
  }

  Status readLakeTables(const Query& query) {
    const QueryRequest& request = query.request;
    return asQueryError(catchFailure([&] {
      const sql::Statement statement = sql::parseStatement(request.sql);
      const QueryOptions options = resolveOptions(statement, request.options, Dialect::kStandard);
      LakeNames names;
      addLakeTables(*view().state(), statement, options.database, *request.user, names);
      lake_.awaitFresh(
          names, query.start,
          {query.start + std::min(options.timeout.value_or(kDefaultTimeout), kTimeoutMax),
           [&] { return checkWanted(query).ok(); }});
    }));
  }

  // Asks for the plan each time, since the table that a name stands for may have changed too.
  Status tryOnce(Query& query, Attempt& attempt) {
    GAMAY_RETURN_IF_ERROR(checkCancelled(query.entry));
    const QueryRequest& request = query.request;
    const Dialect dialect = request.multistage_route ? Dialect::kMultiStage : Dialect::kSingleStage;
    const ServerPicker picker(*attempt.routing, monitor_);
    // As in Scatter::plan().
    ReplicaMap replicas(picker, query.first_failure ? Standing::kDoubted : Standing::kSilent,
                        query.doubted_workers);
    const CatalogWithLayout stored(*attempt.routing, query.trusts_layout ? &replicas : nullptr,
                                   query.takes_shortcuts, &observed_);
    const UserCatalog catalog(stored, request, member_, &lake_);
    GAMAY_ASSIGN_OR_RETURN(
        PlannedQuery planned, catchFailure([&] {
          return valueOrFail(plans_.plan(request.sql, optionsOf(query), dialect, catalog));
        }));
    describeColumns(planned, attempt.result);
    if (request.only_describes) return {};
    if (planned.options.skips_unavailable) replicas.leaveOutSilent();
    const std::vector<std::string> tables = tablesOf(planned);
    QueryResult& result = attempt.result;
    // Its name says something of tables that the user may not know of.
    std::erase_if(planned.shortcuts.views, [&](const Shortcuts::View& view) {
      return !view.is_used && !request.user->may(Action::kDescribe, view.name);
    });
    attempt.shortcuts = planned.shortcuts;
    for (Shortcuts::View& view : planned.shortcuts.views) {
      if (view.is_used) result.views_queried.push_back(view.name);
      if (!request.user->may(Action::kDescribe, view.name)) view.name = "(hidden)";
      if (view.is_used) result.shown_views.push_back(view.name);
    }
    result.multistage = planned.options.dialect == Dialect::kMultiStage;
    result.client_query_id = planned.options.client_query_id.value_or("");
    if (planned.options.client_query_id) query.entry.setClientId(result.client_query_id);
    if (query.first_failure) GAMAY_RETURN_IF_ERROR(checkWanted(query));
    result.may_omit_rows = planned.options.skips_unavailable;
    result.wants_cursor = planned.options.wants_cursor;
    result.cursor_rows = planned.options.cursor_rows;
    const milliseconds timeout =
        std::min(timeoutOf(planned, tables, *attempt.routing), kTimeoutMax);
    result.deadline = attempt.deadline = query.start + timeout;
    attempt.waits_for_stream = planned.options.wait_for_stream;

    QueryRun run{.query = planned,
                 .picker = picker,
                 .is_route_outdated = [&] { return currentRouting() != attempt.routing; },
                 .silence_max = query.silence_max,
                 .timeout = timeout,
                 .deadline = attempt.deadline,
                 .resources = resources_,
                 .stream_wait = query.stream_wait,
                 .is_retry = query.first_failure.has_value()};
    for (const std::string& table : tables) GAMAY_RETURN_IF_ERROR(prepare(query, attempt, table));
    GAMAY_RETURN_IF_ERROR(route(query, attempt, planned, replicas, run));
    GAMAY_ASSIGN_OR_RETURN(run.lookups, pinLookups(run));
    run.counts_rows =
        planned.explain != sql::ExplainMode::kPlan && shouldObserve(*planned.plan, observed_);
    const RunOutcome outcome = admitAndRun(query, attempt, run);
    noteTime(times_.queries, attempt.routing_time + outcome.choosing_time);
    if (outcome.failed_worker && !query.doubted_workers.insert(*outcome.failed_worker).second) {
      query.doubted_workers = {*outcome.failed_worker};  // The others have had their turn.
    }
    attempt.may_retry = !outcome.is_hopeless && !result.has_sent_rows;
    attempt.has_outgrown_sets =
        outcome.status.code() == ErrorCode::kResourceLimit && !isOverloaded(outcome.status) &&
        !planned.options.operator_bytes_max && holdsSetsOfValues(*planned.plan);
    GAMAY_RETURN_IF_ERROR(outcome.status);
    if (run.counts_rows && result.omissions.empty())
      observeRows(*planned.plan, result.profiles, observed_);
    if (planned.explain != sql::ExplainMode::kNone)
      return explainInto(result, planned, request.sql);
    return {};
  }

  // A place is held for one attempt, so queries that wait for a table to be served hold none.
  RunOutcome admitAndRun(Query& query, Attempt& attempt, QueryRun& run) {
    Result<Admission::Place> place = admit(query, attempt, run);
    if (!place.ok()) return {place.status()};
    const Instant small_until = SteadyClock::now() + kSmallTimeMax;
    run.is_large = query.is_large;
    run.check = [&]() -> Status {
      GAMAY_RETURN_IF_ERROR(checkWanted(query));
      if (place->isLarge() || SteadyClock::now() < small_until) return {};
      query.is_large = true;
      if (place->tryGrow(/*even_if_full=*/attempt.result.has_sent_rows)) return {};
      attempt.has_outgrown = true;
      return {ErrorCode::kCancelled, "the query must wait among the large ones"};
    };
    QueryClient* client = query.request.client;
    if (client != nullptr && client->takesRowsEarly(attempt.result)) run.client = client;
    return runQuery(run, attempt.result);
  }

  Result<Admission::Place> admit(Query& query, const Attempt& attempt, const QueryRun& run) {
    const Instant now = SteadyClock::now();
    if (!std::exchange(query.is_counted, true)) {
      std::vector<TableId> tables;
      for (const std::vector<TableScan>& scans : run.scans) {
        for (const TableScan& scan : scans) tables.push_back(scan.table().definition().id);
      }
      for (const std::string& name : run.query.shortcuts.replaced_tables) {
        for (const TableRoute* half : attempt.routing->routeOf(name).halves())
          tables.push_back(half->definition().id);
      }
      GAMAY_RETURN_IF_ERROR(quotas_.take(tables, now));
    }
    query.is_large = query.is_large || isEstimatedLarge(run.query, run.scans);
    // Under overload, queries that waited until just before their deadlines would all miss them.
    return admission_.enter(query.is_large, now + (run.deadline - now) / 2,
                            [&] { return checkWanted(query); });
  }

  Status checkCancelled(const RunningQueries::Entry& entry) const {
    if (shutting_down_) return {ErrorCode::kCancelled, "the broker is shutting down"};
    if (entry.cancelled()) return {ErrorCode::kCancelled, "the query was cancelled"};
    return {};
  }

  // It makes a system call, so it is for queries that have had to wait.
  Status checkWanted(const QueryRequest& request, const RunningQueries::Entry& entry) const {
    GAMAY_RETURN_IF_ERROR(checkCancelled(entry));
    if (request.client == nullptr || !request.client->hasLeft()) return {};
    return {ErrorCode::kCancelled, "the client has closed its connection"};
  }
  Status checkWanted(const Query& query) const { return checkWanted(query.request, query.entry); }

  static milliseconds timeoutOf(const PlannedQuery& planned, std::span<const std::string> tables,
                                const RoutingSnapshot& routing) {
    if (planned.options.timeout) return *planned.options.timeout;
    std::optional<milliseconds> longest;
    for (const std::string& table : tables) {
      const NamedRoute& named = routing.routeOf(table);
      if (!named.status.ok()) continue;
      longest = std::max(longest, named.route->definition().config.query_timeout);
    }
    return longest.value_or(kDefaultTimeout);
  }

  Status prepare(Query& query, Attempt& attempt, const std::string& table) {
    QueryResult& result = attempt.result;
    if (const std::string& bare = attempt.routing->bareNameOf(table);
        std::ranges::count(result.tables_queried, bare) == 0 && !isInViewDatabase(bare)) {
      result.tables_queried.push_back(bare);
    }
    const NamedRoute& named = attempt.routing->routeOf(table);
    if (named.status.code() == ErrorCode::kNotFound)
      result.refusal = QueryResult::Refusal::kOtherTenant;
    GAMAY_RETURN_IF_ERROR(named.status);
    for (const TableRoute* half :
         {named.route.get(), named.offline ? named.offline->route.get() : nullptr}) {
      if (half == nullptr || !half->definition().is_disabled) continue;
      result.refusal = QueryResult::Refusal::kDisabledTable;
      return makeError(ErrorCode::kUnknownTable, "table {} is disabled", half->definition().name);
    }
    if (!attempt.waits_for_stream || !named.route->definition().config.stream) return {};
    return query.stream_wait.prepare(
        *named.route, streamServers(*view().state(), named.route->state()), attempt.deadline);
  }

  static Status route(const Query& query, Attempt& attempt, PlannedQuery& planned,
                      ReplicaMap& replicas, QueryRun& run) {
    const Instant start = SteadyClock::now();
    QueryResult& result = attempt.result;
    for (FragmentRoute& routed : routePlan(*attempt.routing, planned, query.request.hidden_half)) {
      if (routed.boundary != nullptr) {
        result.time_boundary = {routed.boundary->column(), routed.boundary->text()};
      }
      for (const TableScan& scan : routed.scans) {
        result.segments_pruned_by_broker += scan.prunedCount();
      }
      run.scans.push_back(std::move(routed.scans));
    }
    if (hasWorkers(*planned.plan)) {
      GAMAY_ASSIGN_OR_RETURN(run.workers, chooseWorkers(*planned.plan, run.scans, replicas));
      pinFiles(planned.shortcuts, *attempt.routing, run.workers);
    }
    attempt.routing_time += SteadyClock::now() - start;
    return {};
  }

  Result<std::shared_ptr<const LookupSource>> pinLookups(const QueryRun& run) {
    const Plan& plan = *run.query.plan;
    const bool has_servers = scatters(plan) || !run.workers.workers.empty();
    std::vector<LookupUse> uses;
    for (const Fragment& fragment : plan.fragments) {
      if (has_servers && fragment.placement != Placement::kCoordinator) continue;
      addLookupUses(fragment.root, run.query.parameters, uses);
    }
    return dimensions_.pin(uses);
  }

  // Without `stored`, it is a lake table that has changed.
  void follow(const ClusterState* stored) {
    const std::scoped_lock lock(following_);
    if (stored != nullptr) lake_.follow(*stored);
    const std::shared_ptr<const ClusterState> with_lake = lake_.state();
    has_lake_ = with_lake != nullptr;
    if (with_lake || stored != nullptr) reroute(with_lake ? *with_lake : *stored);
    lake_.readNewTables();
  }

  void reroute(const ClusterState& state) {
    dimensions_.forgetOutdated(state);
    quotas_.follow(state);
    statistics_.forgetDropped(state);
    const Instant start = SteadyClock::now();
    // A broker whose record is missing goes on with the tables that it had.
    if (const NodeState* node = state.findNode(member_.id()); node != nullptr && heeds_tenants_) {
      own_record_ = node->record;
    }
    auto routing = std::make_shared<const RoutingSnapshot>(state, *currentRouting(),
                                                           own_record_ ? &*own_record_ : nullptr);
    noteTime(times_.updates, SteadyClock::now() - start);
    const std::scoped_lock lock(mutex_);
    routing_.swap(routing);
    rerouted_.notify_all();
  }

  void noteTime(StepTimes& times, Span taken) {
    const std::scoped_lock lock(mutex_);
    ++times.count;
    times.total += taken;
    times.max = std::max<std::chrono::nanoseconds>(times.max, taken);
  }

  ClusterMember& member_;
  QueryResources& resources_;
  const bool heeds_tenants_;
  std::optional<NodeRecord> own_record_;  // Only for reroute().
  ServerMonitor monitor_;
  StatisticsCache statistics_{monitor_};
  ObservedRows observed_;
  PlanCache plans_;
  Freshness freshness_;
  DimensionCache dimensions_;
  Admission admission_;
  QueryQuotas quotas_;
  RunningQueries running_;
  QueryLog log_;
  std::atomic<bool> is_draining_ = false;
  std::atomic<bool> shutting_down_ = false;

  std::mutex mutex_;
  std::condition_variable rerouted_;
  std::shared_ptr<const RoutingSnapshot> routing_ =
      std::make_shared<const RoutingSnapshot>(statistics_);
  RoutingTimes times_;

  const ReadPermissions permissions_;
  std::mutex following_;
  std::atomic<bool> has_lake_ = false;
  LakeTables lake_;  // Until it goes, it may call follow().
};

QueryCoordinator::QueryCoordinator(ClusterMember& member, QueryResources& resources,
                                   bool heeds_tenants, milliseconds slow_query_time,
                                   const std::shared_ptr<Fetcher>& fetcher)
    : impl_(std::make_unique<Impl>(member, resources, heeds_tenants, slow_query_time, fetcher)) {}

QueryCoordinator::~QueryCoordinator() = default;

QueryResult QueryCoordinator::execute(const QueryRequest& request) {
  return impl_->execute(request);
}

std::shared_ptr<const RoutingSnapshot> QueryCoordinator::routing() const {
  return impl_->currentRouting();
}

ServerMonitor& QueryCoordinator::monitor() const { return impl_->monitor(); }

RunningQueries& QueryCoordinator::running() const { return impl_->running(); }

const Admission& QueryCoordinator::admission() const { return impl_->admission(); }

const PlanCache& QueryCoordinator::plans() const { return impl_->plans(); }

RoutingTimes QueryCoordinator::routingTimes() const { return impl_->routingTimes(); }

bool QueryCoordinator::isReady() const { return impl_->view().hasSettled(); }

Status QueryCoordinator::catchUp() { return impl_->freshness().catchUp(); }
void QueryCoordinator::warnOfChange() { impl_->freshness().warn(); }
bool QueryCoordinator::isBehind() const { return impl_->freshness().isBehind(); }

const QueryLog& QueryCoordinator::log() const { return impl_->log(); }

void QueryCoordinator::beginDraining() { impl_->beginDraining(); }

void QueryCoordinator::shutDown() { impl_->shutDown(); }

}  // namespace gamay
