// To add a call: declare its Method, list it in its service's methodsOf(), and give the stub a
// line.
#include "cluster/wire/service_calls.h"

#include <future>

#include "cluster/wire/lake_mappings.h"
#include "cluster/wire/rpc_mappings.h"
#include "cluster/wire/statistics_mappings.h"
#include "cluster/wire/task_mappings.h"
#include "cluster/wire/view_mappings.h"
#include "cluster/wire/worker_mappings.h"
#include "common/batch_codec.h"
#include "net/caller.h"
#include "planner/plan_walk.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// A dead or frozen peer is noticed far sooner. These bound only a handler that is stuck.
constexpr milliseconds kCallTimeMax = std::chrono::minutes(2);
// A consumer waits for these, and the leader may be frozen. They are harmless to repeat.
constexpr milliseconds kCommitCallTimeMax = std::chrono::seconds(8);
constexpr milliseconds kBuildTimeMax = std::chrono::hours(1);
constexpr milliseconds kOwnDeadlineMax =
    std::chrono::days(366);  // For a request that sets its own.
// Lets a handler that watches a deadline itself be the one to say that it has passed.
constexpr milliseconds kDeadlineGrace(500);
constexpr milliseconds kLivenessLookPeriod(100);

// A call with one request and one reply. Its name travels between nodes, so it never changes.
template <typename Request, typename Reply>
struct Method {
  std::string_view name;
  milliseconds time_max = kCallTimeMax;
};

constexpr Method<OpenPartitionsRequest, Empty> kOpenPartitions{"controller.openPartitions",
                                                               kCommitCallTimeMax};
constexpr Method<EndSegmentRequest, EndSegmentReply> kEndSegment{"controller.endSegment",
                                                                 kCommitCallTimeMax};
constexpr Method<CommitSegmentRequest, SegmentFile> kCommitSegment{"controller.commitSegment",
                                                                   kCommitCallTimeMax};
constexpr Method<LeaseRequest, LeaseReply> kLeaseSubtask{"controller.leaseSubtask",
                                                         kCommitCallTimeMax};
constexpr Method<SubtaskReport, Empty> kReportSubtask{"controller.reportSubtask",
                                                      kCommitCallTimeMax};
constexpr Method<ViewChange, ChangeReply> kChangeView{"controller.changeView"};
constexpr Method<TableChange, ChangeReply> kChangeTable{"controller.changeTable"};
constexpr Method<LakeChange, ChangeReply> kChangeLake{"controller.changeLake"};
constexpr Method<ClusteringWait, ChangeReply> kAwaitClustering{"controller.awaitClustering"};
constexpr Method<RowInsertion, StagedRows> kInsertRows{"controller.insertRows", kBuildTimeMax};
constexpr Method<RelayedQuery, RelayedReply> kRelayQuery{"broker.relayQuery", kOwnDeadlineMax};
constexpr Method<Empty, ListedQueries> kListQueries{"broker.listQueries"};
constexpr Method<Empty, ListedQueries> kListFinished{"broker.listFinishedQueries"};
constexpr Method<CancelRequest, Empty> kCancelQuery{"broker.cancelQuery"};
constexpr Method<Empty, Empty> kBrokerCatchUp{"broker.catchUp"};
// A change waits for this, and the broker's machine may be gone.
constexpr Method<Empty, Empty> kWarnOfChange{"broker.warnOfChange", std::chrono::seconds(1)};
constexpr Method<IngestRequest, IngestReply> kIngest{"server.ingest"};
constexpr Method<DescribeRequest, StreamStatus> kDescribeStream{"server.describeStream"};
constexpr Method<DescribeRequest, SegmentInfos> kDescribeSegments{"server.describeSegments"};
constexpr Method<Empty, DiskSpace> kDescribeDisk{"server.describeDisk"};
constexpr Method<FileRangeRequest, FileRange> kReadSegmentFile{"server.readSegmentFile"};
constexpr Method<RebuildRequest, SegmentFile> kRebuild{"server.rebuildSegment", kBuildTimeMax};
constexpr Method<RejectedRowsRequest, RejectedRowList> kListRejected{"server.listRejectedRows"};
constexpr Method<LiveRowsRequest, LiveRowsList> kFindLiveRows{"server.findLiveRows"};
constexpr Method<ObsoleteRowsRequest, ObsoleteRowsList> kFindObsolete{"server.findObsoleteRows"};
constexpr Method<StatisticsRequest, TableStatistics> kGatherStatistics{"server.gatherStatistics",
                                                                       std::chrono::seconds(10)};
constexpr Method<Empty, Empty> kPing{"server.ping"};
constexpr Method<CatchUpRequest, Empty> kServerCatchUp{"server.catchUp"};
constexpr Method<BuildSegmentRequest, BuildSegmentReply> kBuildSegment{"minion.buildSegment",
                                                                       kBuildTimeMax};
constexpr Method<WorkerRequest, WorkerReport> kRunWorker{"worker.run"};
constexpr Method<ConcludeRequest, Empty> kConclude{"worker.conclude"};
// The items of these two are batches.
constexpr Method<FragmentRequest, ScanCounters> kRunFragment{"server.runFragment"};
constexpr Method<StreamRequest, Empty> kPull{"worker.pull"};

static_assert(static_cast<Flow>(RpcFlow::kMore) == Flow::kMore &&
              static_cast<Flow>(RpcFlow::kBlocked) == Flow::kBlocked &&
              static_cast<Flow>(RpcFlow::kEnough) == Flow::kEnough);

// Answering.

// A service's result as the message of its reply. Throws the Failure, if it is one.
template <typename Reply, typename Value>
Reply replyOf(Result<Value> result) {
  return Reply{valueOrFail(std::move(result))};
}
template <std::same_as<Empty> Reply>
Reply replyOf(Status status) {
  failIfError(std::move(status));
  return {};
}

template <typename Request, typename Reply, typename Handler>
RpcMethods::value_type answer(const Method<Request, Reply>& method, Handler handler,
                              bool may_wait = true) {
  return {std::string(method.name),
          {[handler](std::string bytes, const std::shared_ptr<RpcCall>& call) {
             // The bytes may be a whole upload, so they are freed before the work begins.
             const DecodedMessage<Request> request(std::exchange(bytes, {}));
             call->finish(encodeMessage(replyOf<Reply>(handler(request.value))));
           },
           may_wait}};
}

// For a service that gives its result later.
template <typename Reply>
auto finisherOf(const std::shared_ptr<RpcCall>& call) {
  return [call](Result<Reply> reply) {
    call->finish(catchFailure([&] { return encodeMessage(valueOrFail(std::move(reply))); }));
  };
}

class CallExchange final : public Exchange {
 public:
  explicit CallExchange(std::shared_ptr<RpcCall> call) : call_(std::move(call)) {}

  Flow send(Batch batch, const Waker& waker) override {
    return static_cast<Flow>(call_->send(encodeBatch(batch), waker));
  }

 private:
  const std::shared_ptr<RpcCall> call_;
};

void answerFragment(ServerService& server, std::string_view bytes,
                    const std::shared_ptr<RpcCall>& call) {
  FragmentRequest request = DecodedMessage<FragmentRequest>(bytes).value;
  const std::vector<Fragment>& fragments = request.plan->fragments;
  ByteReader::require(request.fragment < fragments.size() &&
                          fragments[request.fragment].placement == Placement::kTableServers,
                      "a fragment that no server can run");
  failIfError(checkParameters(*request.plan, request.parameters));
  const auto on_finished = [call](const Status& status, const ScanCounters& counters) {
    call->finish(catchFailure([&] {
      failIfError(status);
      return encodeMessage(counters);
    }));
  };
  call->onAbandoned(
      server.runFragment(std::move(request), {std::make_shared<CallExchange>(call), on_finished}));
}

void answerRun(WorkerService& worker, std::string_view bytes,
               const std::shared_ptr<RpcCall>& call) {
  WorkerRequest request = DecodedMessage<WorkerRequest>(bytes).value;
  ByteReader::require(hasWorkers(*request.plan) && request.position < request.workers.size(),
                      "a plan that no worker can run");
  failIfError(checkParameters(*request.plan, request.parameters));
  call->onAbandoned(worker.run(std::move(request), finisherOf<WorkerReport>(call)));
}

void answerPull(WorkerService& worker, std::string_view bytes,
                const std::shared_ptr<RpcCall>& call) {
  const auto on_end = [call](const Status& status) {
    call->finish(status.ok() ? Result<std::string>(encodeMessage(Empty())) : status);
  };
  call->onAbandoned(worker.pull(DecodedMessage<StreamRequest>(bytes).value,
                                {std::make_shared<CallExchange>(call), on_end}));
}

RpcMethods methodsOf(WorkerService& worker) {
  const auto conclude = [&worker](ConcludeRequest request) {
    worker.conclude(request.query);
    return Status();
  };
  return {{std::string(kRunWorker.name),
           {.handler = std::bind_front(answerRun, std::ref(worker)), .may_wait = false}},
          {std::string(kPull.name),
           {.handler = std::bind_front(answerPull, std::ref(worker)), .may_wait = false}},
          answer(kConclude, conclude, /*may_wait=*/false)};
}

void answerPing(std::string_view /*request*/, const std::shared_ptr<RpcCall>& call) {
  call->finish(encodeMessage(Empty()));
}

void answerStatistics(ServerService& server, std::string_view bytes,
                      const std::shared_ptr<RpcCall>& call) {
  StatisticsService* service = server.statistics();
  if (service == nullptr) fail(ErrorCode::kUnsupported, "this server keeps no statistics");
  service->startGathering(DecodedMessage<StatisticsRequest>(bytes).value,
                          finisherOf<TableStatistics>(call));
}

// Calling.

template <typename Service>
class Stub : public Service {
 public:
  explicit Stub(RemoteInstance instance) : instance_(std::move(instance)) {}

 protected:
  RpcClient& client() const { return instance_.client; }

  template <typename Request, typename Reply>
  Result<RpcRequest> prepare(const Method<Request, Reply>& method, const Request& request,
                             SteadyClock::time_point deadline) const {
    return catchFailure([&] {
      InstanceRecord record = valueOrFail(instance_.locate());
      return RpcRequest{std::move(record.host),
                        record.port,
                        {instance_.rpc_name, std::string(method.name), deadline},
                        encodeMessage(request)};
    });
  }

  template <typename Request, typename Reply>
  static Result<Reply> decodeReply(const Method<Request, Reply>& /*method*/,
                                   const Result<std::string>& bytes) {
    if (!bytes.ok()) return bytes.status();
    return catchFailure([&] { return std::move(DecodedMessage<Reply>(*bytes).value); });
  }

  template <typename Request, typename Reply>
  Result<Reply> call(const Method<Request, Reply>& method, const Request& request,
                     const std::function<bool()>& is_unwanted = {}) const {
    GAMAY_ASSIGN_OR_RETURN(RpcRequest prepared,
                           prepare(method, request, SteadyClock::now() + method.time_max));
    const auto promise = std::make_shared<std::promise<Result<std::string>>>();
    std::future<Result<std::string>> reply = promise->get_future();
    const RpcCanceller cancel =
        client().start(std::move(prepared), {.on_reply = [promise](Result<std::string> bytes) {
                         promise->set_value(std::move(bytes));
                       }});
    // A node that has lost its session may keep its connections alive, yet never answer.
    while (reply.wait_for(kLivenessLookPeriod) != std::future_status::ready) {
      if (const Result<InstanceRecord> live = instance_.locate(); !live.ok()) {
        cancel();
        return live.status();
      }
      if (is_unwanted && is_unwanted()) {
        cancel();
        return Status(ErrorCode::kCancelled, "nobody awaits the answer");
      }
    }
    return decodeReply(method, reply.get());
  }

  template <typename Request, typename Reply, typename OnReply>
  void start(const Method<Request, Reply>& method, const Request& request,
             const OnReply& on_reply) const {
    Result<RpcRequest> prepared = prepare(method, request, SteadyClock::now() + method.time_max);
    if (!prepared.ok()) return on_reply(Result<Reply>(prepared.status()));
    client().start(*std::move(prepared),
                   {.on_reply = [method, on_reply](const Result<std::string>& bytes) {
                     on_reply(decodeReply(method, bytes));
                   }});
  }

  // For a request that has a deadline of its own.
  template <typename Request, typename Reply, typename OnReply>
  RpcCanceller startUntilDeadline(const Method<Request, Reply>& method, const Request& request,
                                  OnReply on_reply, decltype(RpcReceiver::on_item) on_item) const {
    Result<RpcRequest> prepared = prepare(method, request, request.deadline + kDeadlineGrace);
    if (!prepared.ok()) {
      on_reply(Result<Reply>(prepared.status()));
      return {};
    }
    return client().start(*std::move(prepared),
                          {std::move(on_item), [method, on_reply = std::move(on_reply)](
                                                   const Result<std::string>& bytes) {
                             on_reply(decodeReply(method, bytes));
                           }});
  }

 private:
  const RemoteInstance instance_;
};

class ControllerStub final : public Stub<ControllerService>,
                             private TaskService,
                             private DefinitionService {
 public:
  using Stub::Stub;

  Status openPartitions(const OpenPartitionsRequest& request) override {
    return call(kOpenPartitions, request).status();
  }
  Result<EndSegmentReply> endSegment(const EndSegmentRequest& request) override {
    return call(kEndSegment, request);
  }
  Result<SegmentFile> commitSegment(const CommitSegmentRequest& request) override {
    return call(kCommitSegment, request);
  }
  TaskService* tasks() override { return this; }
  DefinitionService* definitions() override { return this; }

 private:
  Result<LeaseReply> leaseSubtask(const LeaseRequest& request) override {
    return call(kLeaseSubtask, request);
  }
  Status reportSubtask(const SubtaskReport& report) override {
    return call(kReportSubtask, report).status();
  }
  Result<ChangeReply> changeView(const ViewChange& change) override {
    return call(kChangeView, change);
  }
  Result<ChangeReply> changeTable(const TableChange& change) override {
    return call(kChangeTable, change);
  }
  Result<ChangeReply> changeLake(const LakeChange& change) override {
    return call(kChangeLake, change);
  }
  Result<ChangeReply> awaitClustering(const ClusteringWait& wait) override {
    return call(kAwaitClustering, wait);
  }
  Result<StagedRows> insertRows(const RowInsertion& insertion) override {
    return call(kInsertRows, insertion);
  }
};

class BrokerStub final : public Stub<BrokerService> {
 public:
  using Stub::Stub;

  Result<RelayedReply> relayQuery(const RelayedQuery& query) override {
    return call(kRelayQuery, query, Caller::hasLeft);
  }
  Result<std::vector<ListedQuery>> listQueries() override {
    GAMAY_ASSIGN_OR_RETURN(ListedQueries reply, call(kListQueries, {}));
    return std::move(reply.queries);
  }
  Result<std::vector<ListedQuery>> listFinishedQueries() override {
    GAMAY_ASSIGN_OR_RETURN(ListedQueries reply, call(kListFinished, {}));
    return std::move(reply.queries);
  }
  Status cancelQuery(const CancelRequest& request) override {
    return call(kCancelQuery, request).status();
  }
  Status catchUp() override { return call(kBrokerCatchUp, {}).status(); }
  Status warnOfChange() override { return call(kWarnOfChange, {}).status(); }
};

class MinionStub final : public Stub<MinionService> {
 public:
  using Stub::Stub;

  Result<BuildSegmentReply> buildSegment(const BuildSegmentRequest& request) override {
    return call(kBuildSegment, request);
  }
};

class ServerStub final : public Stub<ServerService>,
                         private WorkerService,
                         private StatisticsService {
 public:
  using Stub::Stub;

  FragmentCanceller runFragment(FragmentRequest request, FragmentReceiver receiver) override {
    auto on_item = [output = std::move(receiver.output), plan = request.plan,
                    fragment = request.fragment](std::string_view item, const RpcWaker& waker) {
      Batch batch = valueOrFail(decodeBatch(item));
      // Operators trust their input's types.
      ByteReader::require(
          std::ranges::equal(batch.columns, plan->fragments[fragment].root.output_types, {},
                             &Vector::type),
          "a batch with other columns than its fragment's");
      return static_cast<RpcFlow>(output->send(std::move(batch), waker));
    };
    auto on_reply = [finish =
                         std::move(receiver.on_finished)](const Result<ScanCounters>& counters) {
      finish(counters.status(), counters.ok() ? *counters : ScanCounters());
    };
    return startUntilDeadline(kRunFragment, request, std::move(on_reply), std::move(on_item));
  }

  Result<IngestReply> ingest(const IngestRequest& request) override {
    return call(kIngest, request);
  }
  Result<StreamStatus> describeStream(TableId table) override {
    return call(kDescribeStream, {table});
  }
  Result<std::vector<SegmentInfo>> describeSegments(TableId table) override {
    GAMAY_ASSIGN_OR_RETURN(SegmentInfos reply, call(kDescribeSegments, {table}));
    return std::move(reply.segments);
  }
  Result<std::vector<ObsoleteRows>> findObsoleteRows(const ObsoleteRowsRequest& request) override {
    GAMAY_ASSIGN_OR_RETURN(ObsoleteRowsList reply, call(kFindObsolete, request));
    return std::move(reply.segments);
  }
  Result<std::vector<LiveSegmentRows>> findLiveRows(const LiveRowsRequest& request) override {
    GAMAY_ASSIGN_OR_RETURN(LiveRowsList reply, call(kFindLiveRows, request));
    return std::move(reply.segments);
  }
  Result<DiskSpace> describeDisk() override { return call(kDescribeDisk, {}); }
  Result<std::string> readSegmentFile(const FileRangeRequest& request) override {
    GAMAY_ASSIGN_OR_RETURN(FileRange reply, call(kReadSegmentFile, request));
    return std::move(reply.bytes);
  }
  Result<SegmentFile> rebuildSegment(const RebuildRequest& request) override {
    return call(kRebuild, request);
  }
  Result<std::vector<RejectedRow>> listRejectedRows(const RejectedRowsRequest& request) override {
    GAMAY_ASSIGN_OR_RETURN(RejectedRowList reply, call(kListRejected, request));
    return std::move(reply.rows);
  }
  Status catchUp(milliseconds timeout) override {
    auto method = kServerCatchUp;
    method.time_max = timeout + kDeadlineGrace;
    return call(method, {timeout.count()}).status();
  }
  StatisticsService* statistics() override { return this; }
  void startGathering(const StatisticsRequest& request, const OnReply& on_reply) override {
    start(kGatherStatistics, request, on_reply);
  }
  void startPing(const std::function<void(Status)>& on_reply) override {
    start(kPing, {}, [on_reply](const Result<Empty>& reply) { on_reply(reply.status()); });
  }
  void startDescribeStream(TableId table,
                           const std::function<void(Result<StreamStatus>)>& on_reply) override {
    start(kDescribeStream, {table}, on_reply);
  }
  WorkerService* worker() override { return this; }

 private:
  FragmentCanceller run(WorkerRequest request, OnReport on_report) override {
    return startUntilDeadline(kRunWorker, request, std::move(on_report), {});
  }
  FragmentCanceller pull(const StreamRequest& request, StreamReceiver receiver) override {
    auto on_item = [output = std::move(receiver.output)](std::string_view item,
                                                         const RpcWaker& waker) {
      return static_cast<RpcFlow>(output->send(valueOrFail(decodeBatch(item)), waker));
    };
    auto on_reply = [on_end = std::move(receiver.on_end)](const Result<Empty>& reply) {
      on_end(reply.status());
    };
    return startUntilDeadline(kPull, request, std::move(on_reply), std::move(on_item));
  }
  void conclude(QueryId query) override {
    start(kConclude, {query}, [](const Result<Empty>& /*reply*/) {});
  }
};

}  // namespace

std::string rpcName(std::string_view cluster, const InstanceId& id) {
  return fmt::format("{}/{}", cluster, id);
}

RpcMethods methodsOf(ControllerService& service) {
  RpcMethods methods = {
      answer(kOpenPartitions, std::bind_front(&ControllerService::openPartitions, &service)),
      answer(kEndSegment, std::bind_front(&ControllerService::endSegment, &service)),
      answer(kCommitSegment, std::bind_front(&ControllerService::commitSegment, &service)),
  };
  if (TaskService* tasks = service.tasks()) {
    methods.insert(answer(kLeaseSubtask, std::bind_front(&TaskService::leaseSubtask, tasks)));
    methods.insert(answer(kReportSubtask, std::bind_front(&TaskService::reportSubtask, tasks)));
  }
  if (DefinitionService* definitions = service.definitions()) {
    methods.insert(
        answer(kChangeView, std::bind_front(&DefinitionService::changeView, definitions)));
    methods.insert(
        answer(kChangeTable, std::bind_front(&DefinitionService::changeTable, definitions)));
    methods.insert(
        answer(kChangeLake, std::bind_front(&DefinitionService::changeLake, definitions)));
    methods.insert(answer(kAwaitClustering,
                          std::bind_front(&DefinitionService::awaitClustering, definitions)));
    methods.insert(
        answer(kInsertRows, std::bind_front(&DefinitionService::insertRows, definitions)));
  }
  return methods;
}

RpcMethods methodsOf(BrokerService& service) {
  return {
      answer(kRelayQuery, std::bind_front(&BrokerService::relayQuery, &service)),
      // These must get through while relayed queries hold every thread that may wait.
      answer(
          kListQueries, [&service](Empty) { return service.listQueries(); }, /*may_wait=*/false),
      answer(
          kListFinished, [&service](Empty) { return service.listFinishedQueries(); },
          /*may_wait=*/false),
      answer(kCancelQuery, std::bind_front(&BrokerService::cancelQuery, &service),
             /*may_wait=*/false),
      answer(kBrokerCatchUp, [&service](Empty) { return service.catchUp(); }),
      answer(
          kWarnOfChange, [&service](Empty) { return service.warnOfChange(); }, /*may_wait=*/false),
  };
}

RpcMethods methodsOf(ServerService& service) {
  RpcMethods methods = {
      {std::string(kRunFragment.name),
       {.handler = std::bind_front(answerFragment, std::ref(service)), .may_wait = false}},
      // It queues with the fragments, so that an answer shows that those are being started.
      {std::string(kPing.name), {.handler = answerPing, .may_wait = false}},
      {std::string(kGatherStatistics.name),
       {.handler = std::bind_front(answerStatistics, std::ref(service)), .may_wait = true}},
      answer(kIngest, std::bind_front(&ServerService::ingest, &service)),
      answer(kDescribeStream,
             [&service](DescribeRequest request) { return service.describeStream(request.table); }),
      answer(
          kDescribeSegments,
          [&service](DescribeRequest request) { return service.describeSegments(request.table); }),
      answer(kFindLiveRows, std::bind_front(&ServerService::findLiveRows, &service)),
      answer(kFindObsolete, std::bind_front(&ServerService::findObsoleteRows, &service)),
      answer(kDescribeDisk, [&service](Empty) { return service.describeDisk(); }),
      answer(kReadSegmentFile, std::bind_front(&ServerService::readSegmentFile, &service)),
      answer(kRebuild, std::bind_front(&ServerService::rebuildSegment, &service)),
      answer(kListRejected, std::bind_front(&ServerService::listRejectedRows, &service)),
      answer(kServerCatchUp,
             [&service](CatchUpRequest request) {
               return service.catchUp(
                   std::clamp(milliseconds(request.timeout_ms), milliseconds(0), kOwnDeadlineMax));
             }),
  };
  if (WorkerService* worker = service.worker()) methods.merge(methodsOf(*worker));
  return methods;
}

RpcMethods methodsOf(MinionService& service) {
  return {answer(kBuildSegment, std::bind_front(&MinionService::buildSegment, &service))};
}

template <>
std::unique_ptr<ControllerService> newStub(RemoteInstance instance) {
  return std::make_unique<ControllerStub>(std::move(instance));
}
template <>
std::unique_ptr<BrokerService> newStub(RemoteInstance instance) {
  return std::make_unique<BrokerStub>(std::move(instance));
}
template <>
std::unique_ptr<ServerService> newStub(RemoteInstance instance) {
  return std::make_unique<ServerStub>(std::move(instance));
}
template <>
std::unique_ptr<MinionService> newStub(RemoteInstance instance) {
  return std::make_unique<MinionStub>(std::move(instance));
}

}  // namespace gamay
