#include "server/server.h"

#include "cluster/cluster_view.h"
#include "cluster/computed_columns.h"
#include "cluster/lake_segments.h"
#include "common/log.h"
#include "server/covered_segments.h"
#include "server/fragment_service.h"
#include "server/local_ingest.h"
#include "server/obsolete_rows.h"
#include "server/remote_survey.h"
#include "server/segment_rebuild.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Changes are acted on at once. This only paces the retrying of what failed.
constexpr std::chrono::milliseconds kReconcilePeriod(500);
constexpr std::chrono::seconds kIngestWaitMax(30);

}  // namespace

Server::Server(const ServerEnvironment& environment)
    : queries_(environment.queries),
      fetcher_(environment.fetcher),
      cache_(environment.files, environment.segments_folder, environment.deep_store),
      keys_(environment.files, environment.keys_folder, environment.memory),
      loader_(
          environment.member, cache_, environment.deep_store, [this] { reconciler_.wake(); },
          fetcher_),
      sealer_(environment.member, cache_, environment.clock),
      dimensions_(environment.member, environment.memory),
      pinner_(
          environment.member.view(), [this](TableId table) { return findHost(table); }, fetcher_,
          [this] {
            return is_draining_ ? makeError(ErrorCode::kUnavailable, "{} is shutting down",
                                            context_.member.id())
                                : Status();
          }),
      worker_(environment.member, pinner_, dimensions_, environment.queries),
      context_{.member = environment.member,
               .memory = environment.memory,
               .clock = environment.clock,
               .cache = cache_,
               .keys = keys_,
               .sealer = sealer_,
               .local_log = environment.local_log,
               .stopping = stopping_,
               .free_memory = [this] { return freeMemory(); }} {
  ClusterView& view = context_.member.view();
  cache_.removeAllBut(*view.state(), context_.member.id());
  keys_.removeAllBut(*view.state(), context_.member.id());
  view.setObserver([this](const ClusterState&) { reconciler_.wake(); });
  reconciler_.start(kReconcilePeriod, [this] { runPass(); });
}

Server::~Server() {
  requestStop();
  context_.member.view().setObserver(nullptr);
  reconciler_.stop();
  loader_.stop();
  for (const auto& host : hosts()) {
    if (TableStream* stream = host->stream()) stream->stop();
  }
}

void Server::requestStop() {
  {
    const std::scoped_lock lock(passes_mutex_);
    stopping_ = true;
  }
  pass_ended_.notify_all();
  worker_.requestStop();
  reconciler_.requestStop();
  for (const auto& host : hosts()) {
    if (TableStream* stream = host->stream()) stream->requestStop();
  }
}

void Server::runPass() {
  std::unique_lock lock(passes_mutex_);
  const PassNumber pass = ++last_begun_;
  lock.unlock();

  PassNumber applied_through = pass;
  const Status outcome = reconcile(pass, applied_through);
  if (!outcome.ok() && outcome.message() != last_failure_) {
    logWarning("the server cannot follow the metadata: {}", outcome.message());
  }
  last_failure_ = outcome.message();

  lock.lock();
  applied_through_ = std::max(applied_through_, applied_through);
  pass_ended_.notify_all();
}

Status Server::reconcile(PassNumber pass, PassNumber& applied_through) {
  GAMAY_ASSIGN_OR_RETURN(const auto state, context_.member.view().sync());
  dimensions_.forgetOutdated(*state);
  std::map<TableId, std::vector<LoadOutcome>> outcomes;
  for (LoadOutcome& outcome : loader_.takeOutcomes()) {
    outcomes[outcome.load.table].push_back(std::move(outcome));
  }

  bool are_records_true = true;
  std::map<TableId, std::shared_ptr<TableHost>> unwanted = hosts_;
  for (const auto& [name, table] : state->tables) {
    const TableId id = table->definition->id;
    if (unwanted.erase(id) == 0) {
      auto host = std::make_shared<TableHost>(context_, loader_, table->definition,
                                              [this] { reconciler_.wake(); });
      const std::scoped_lock lock(mutex_);
      hosts_.emplace(id, std::move(host));
    }
    TableHost& host = *hosts_.at(id);
    host.reconcile(table, std::move(outcomes[id]), pass);
    outcomes.erase(id);
    are_records_true = are_records_true && host.areRecordsTrue();
    applied_through = std::min(applied_through, host.appliedThrough());
  }
  for (const auto& [id, host] : unwanted) {
    host->drop();
    const std::scoped_lock lock(mutex_);
    hosts_.erase(id);
  }
  // These were being fetched as their table was dropped.
  for (const auto& [id, late] : outcomes) cache_.removeTable(id);

  if (!has_started_ && are_records_true) {
    GAMAY_RETURN_IF_ERROR(context_.member.announceStarted());
    has_started_ = true;
  }
  if (first_reconciled_ == 0) first_reconciled_ = pass;
  if (has_started_ && applied_through >= first_reconciled_) has_loaded_files_ = true;
  return dropUnusedLogs();
}

Status Server::dropUnusedLogs() {
  if (context_.local_log == nullptr) return {};
  // Listed first: a table is older than its log, so a later state that lacks it has dropped it.
  const std::vector<std::string> topics = context_.local_log->topics();
  GAMAY_ASSIGN_OR_RETURN(const auto state, context_.member.view().sync());
  for (const std::string& topic : topics) {
    const std::optional<TableId> table = parseTableId(topic);
    if (table && state->dropped_tables.contains(*table)) continue;  // It may be brought back.
    if (table && !hosts_.contains(*table) && state->findTable(*table) == nullptr) {
      GAMAY_RETURN_IF_ERROR(context_.local_log->drop(topic));
    }
  }
  return {};
}

bool Server::freeMemory() {
  if (sealer_.isMakingProgress()) return true;
  std::shared_ptr<PartitionConsumer> largest;
  size_t largest_bytes = 0;
  for (const auto& host : hosts()) {
    if (host->stream() == nullptr) continue;
    for (const auto& consumer : host->stream()->consumers()) {
      const size_t bytes = consumer->progress().freeableBytes();
      if (bytes <= largest_bytes) continue;
      largest = consumer;
      largest_bytes = bytes;
    }
  }
  if (largest) largest->endEarly();
  return largest != nullptr;
}

Result<std::shared_ptr<TableHost>> Server::findHost(TableId table) const {
  const std::shared_lock lock(mutex_);
  const auto found = hosts_.find(table);
  if (found != hosts_.end()) return found->second;
  return makeError(ErrorCode::kUnavailable, "{} has not loaded the table", context_.member.id());
}

std::vector<std::shared_ptr<TableHost>> Server::hosts() const {
  const std::shared_lock lock(mutex_);
  const auto all = std::views::values(hosts_);
  return {all.begin(), all.end()};
}

std::shared_ptr<PartitionConsumer> Server::findLocalConsumer(TableId table) const {
  const Result<std::shared_ptr<TableHost>> host = findHost(table);
  return host.ok() ? (*host)->stream()->consumerOf(0) : nullptr;
}

FragmentCanceller Server::runFragment(FragmentRequest request, FragmentReceiver receiver) {
  Result<PinnedRows> rows = pinner_.pin(request);
  std::vector<LookupUse> uses;
  if (rows.ok()) {
    addLookupUses(request.plan->fragments[request.fragment].root, request.parameters, uses);
  }
  const auto lookups = dimensions_.pin(uses);
  if (!rows.ok() || !lookups.ok()) {
    receiver.on_finished(rows.ok() ? lookups.status() : rows.status(), {});
    return {};
  }
  return runPinnedFragment(std::move(request), *std::move(rows), *lookups, std::move(receiver),
                           queries_);
}

Result<IngestReply> Server::ingest(const IngestRequest& request) {
  GAMAY_ASSIGN_OR_RETURN(const auto state, context_.member.view().sync());
  const TableState* table = state->findTable(request.table);
  if (table == nullptr) return Status(ErrorCode::kNotFound, "the table was dropped");
  const TableDefinition& definition = *table->definition;
  const std::optional<StreamConfig>& stream = definition.config.stream;
  if (context_.local_log == nullptr || !stream || stream->type != StreamType::kLocal) {
    return makeError(ErrorCode::kInvalidArgument, "{} has no local stream", definition.name);
  }
  std::shared_ptr<PartitionConsumer> consumer = findLocalConsumer(request.table);
  if (!consumer && catchUp(kIngestWaitMax).ok()) consumer = findLocalConsumer(request.table);
  if (!consumer) {
    return makeError(ErrorCode::kUnavailable, "{} is not consuming yet; try again",
                     definition.name);
  }
  GAMAY_RETURN_IF_ERROR(
      checkLogReaches(*context_.local_log, definition, consumer->progress().status().offset));

  GAMAY_ASSIGN_OR_RETURN(AppendedLines appended,
                         appendLines(*context_.local_log, definition, request, context_.clock));
  appended.reply.queryable =
      consumer->progress().awaitVisible(appended.end, SteadyClock::now() + kIngestWaitMax);
  return std::move(appended.reply);
}

Result<StreamStatus> Server::describeStream(TableId table) {
  GAMAY_ASSIGN_OR_RETURN(const auto host, findHost(table));
  return host->stream() == nullptr ? StreamStatus() : host->stream()->status();
}

Result<std::vector<SegmentInfo>> Server::describeSegments(TableId table) {
  GAMAY_ASSIGN_OR_RETURN(const auto host, findHost(table));
  return host->served().describeSealed();
}

void Server::startGathering(const StatisticsRequest& request, const OnReply& on_reply) {
  on_reply(catchFailure([&] {
    if (const LakeRead* lake = request.route->lake.get()) {
      return surveyWithRemote(
          valueOrFail(openLakeSegments(fetcher_, *context_.member.view().state(), *lake)),
          lake->schema->toSchema(""));
    }
    const auto host = valueOrFail(findHost(request.route->table));
    const PinnedRows rows = valueOrFail(host->served().pin(*request.route));
    return surveyWithRemote(rows.segments, host->computedColumns()->table().schema);
  }));
}

Result<std::vector<RejectedRow>> Server::listRejectedRows(const RejectedRowsRequest& request) {
  GAMAY_ASSIGN_OR_RETURN(const auto host, findHost(request.table));
  return host->served().rejectedRowsOf(request.segment);
}

Result<SegmentFile> Server::rebuildSegment(const RebuildRequest& request) {
  return rebuildServedSegment(context_, request);
}

Result<std::vector<ObsoleteRows>> Server::findObsoleteRows(const ObsoleteRowsRequest& request) {
  GAMAY_ASSIGN_OR_RETURN(const auto host, findHost(request.table));
  GAMAY_ASSIGN_OR_RETURN(const auto state, context_.member.view().sync());
  const TableState* table = state->findTable(request.table);
  if (table == nullptr) return Status(ErrorCode::kNotFound, "the table was dropped");
  return findObsoleteRowsIn(*table, host->served(), request);
}

Result<std::vector<LiveSegmentRows>> Server::findLiveRows(const LiveRowsRequest& request) {
  GAMAY_ASSIGN_OR_RETURN(const auto host, findHost(request.table));
  const std::shared_ptr<const ClusterState> state = context_.member.view().state();
  const TableState* table = state->findTable(request.table);
  if (table == nullptr) return Status(ErrorCode::kNotFound, "the table was dropped");
  return findLiveRowsIn(*table, host->served(), request);
}

bool Server::awaitApplied(SteadyClock::time_point deadline) {
  std::unique_lock lock(passes_mutex_);
  const PassNumber next = last_begun_ + 1;
  reconciler_.wake();
  pass_ended_.wait_until(lock, deadline, [&] { return applied_through_ >= next || stopping_; });
  return applied_through_ >= next;
}

Status Server::catchUp(std::chrono::milliseconds timeout) {
  const SteadyClock::time_point deadline = SteadyClock::now() + timeout;
  // A new table's partitions are found after one pass, and their consumers started by the next.
  bool is_done = awaitApplied(deadline);
  bool has_stream = false;
  for (const auto& host : hosts()) {
    if (TableStream* stream = host->stream()) {
      has_stream = true;
      is_done = is_done && stream->awaitFirstSearch(deadline);
    }
  }
  if (is_done && (!has_stream || awaitApplied(deadline))) return {};
  return makeError(ErrorCode::kTimeout, "{} is still applying changes", context_.member.id());
}

}  // namespace gamay
