#include "unit/server/test_cluster.h"

#include <gtest/gtest.h>

#include "cluster/backup_file.h"
#include "cluster/cluster_view.h"
#include "cluster/embedded_metadata.h"
#include "cluster/folder_deep_store.h"
#include "cluster/instance_port.h"
#include "cluster/local_peers.h"
#include "common/log.h"
#include "controller/controller.h"
#include "segment/segment_writer.h"
#include "server/server.h"
#include "storage/string_file.h"
#include "support/forwarding_deep_store.h"

namespace gamay {
namespace {

constexpr int64_t kTime = 1'700'000'000'000;

class FailingDeepStore final : public ForwardingDeepStore {
 public:
  FailingDeepStore(FileSystem& files, const std::atomic<bool>& fail_uploads)
      : real_(files, TestCluster::kDeepStore), fail_uploads_(fail_uploads) {}

  Status put(TableId table, const std::string& name, std::string_view bytes) override {
    if (fail_uploads_) return {ErrorCode::kUnavailable, "the deep store is down"};
    return real_.put(table, name, bytes);
  }

 private:
  DeepStore& real() override { return real_; }

  FolderDeepStore real_;
  const std::atomic<bool>& fail_uploads_;
};

class RoutingOnlyBroker final : public BrokerService {
 public:
  explicit RoutingOnlyBroker(QueryCoordinator& coordinator) : coordinator_(coordinator) {}
  Result<RelayedReply> relayQuery(const RelayedQuery& /*query*/) override {
    return Status(ErrorCode::kUnsupported, "tests ask the coordinator");
  }
  Result<std::vector<ListedQuery>> listQueries() override { return std::vector<ListedQuery>(); }
  Status cancelQuery(const CancelRequest& /*request*/) override {
    return {ErrorCode::kUnsupported, "tests ask the coordinator"};
  }
  Status catchUp() override { return coordinator_.catchUp(); }

 private:
  QueryCoordinator& coordinator_;
};

}  // namespace

std::string bundleOf(std::string_view half, std::string_view schema_keys) {
  return fmt::format(R"({{"tableName": "t", {}, "schema": {{"schemaName": "t", {}
    "dimensionFieldSpecs": [{{"name": "id", "dataType": "LONG"}}],
    "dateTimeFieldSpecs": [{{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH",
                             "granularity": "1:MILLISECONDS"}}]}}}})",
                     half, schema_keys);
}

Result<Totals> totalsOf(const QueryResult& result) {
  GAMAY_RETURN_IF_ERROR(result.status);
  const std::vector<Vector>& columns = result.batches.at(0).columns;
  return Totals{columns[0].at<int64_t>(0), columns[1].at<int64_t>(0), columns[2].at<int64_t>(0)};
}

std::string linesOf(int64_t first, int64_t last) {
  std::string lines;
  for (int64_t id = first; id <= last; ++id) {
    lines += fmt::format("{{\"id\":{},\"ts\":{}}}\n", id, kTime + id);
  }
  return lines;
}

std::string segmentOf(const std::string& name, int64_t first, int64_t last) {
  const SegmentSpec spec{.columns = {{columnIdFor("id"), "id", TypeId::kLong},
                                     {columnIdFor("ts"), "ts", TypeId::kLong}},
                         .time_column = 1};
  Batch batch(spec.types());
  for (int64_t id = first; id <= last; ++id, ++batch.row_count) {
    batch.columns[0].push(id);
    batch.columns[1].push(kTime + id);
  }
  ConsumingSegment rows(spec);
  rows.append(batch.view());
  StringFile file;
  failIfError(writeSegment(rows, rows.rowCount(), spec, name, file).status());
  return file.take();
}

void waitUntil(std::string_view what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) fail(ErrorCode::kTimeout, "never: {}", what);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

class TestCluster::InterceptedController final : public ControllerService {
 public:
  InterceptedController(TestCluster& cluster, ControllerService& real)
      : cluster_(cluster), real_(real) {}

  Status openPartitions(const OpenPartitionsRequest& request) override {
    return real_.openPartitions(request);
  }
  Result<EndSegmentReply> endSegment(const EndSegmentRequest& request) override {
    return pass<EndSegmentReply>("endSegment", [&] { return real_.endSegment(request); });
  }
  Result<SegmentFile> commitSegment(const CommitSegmentRequest& request) override {
    return pass<SegmentFile>("commitSegment", [&] { return real_.commitSegment(request); });
  }

 private:
  template <typename Reply>
  Result<Reply> pass(std::string_view method, const std::function<Result<Reply>()>& call) {
    std::unique_lock lock(cluster_.mutex_);
    const Interceptor interceptor = cluster_.interceptor_;
    lock.unlock();
    if (!interceptor) return call();
    Result<Reply> reply = Status(ErrorCode::kInternal, "not delivered");
    GAMAY_RETURN_IF_ERROR(interceptor(method, [&] { return (reply = call()).status(); }));
    return reply;
  }

  TestCluster& cluster_;
  ControllerService& real_;
};

struct TestCluster::Process {
  explicit Process(TestCluster& cluster)
      : metadata(valueOrFail(EmbeddedMetadata::open(cluster.files_, "/data/metadata"))),
        log(valueOrFail(LocalLog::open(cluster.files_, kLocalLog))),
        deep_store(cluster.files_, cluster.fail_uploads_),
        peers(cluster.options_.serialize_rpc),
        queries(cluster.memory_, {.thread_count = 2}),
        controller(valueOrFail(
            Controller::start({*controller_member, deep_store, cluster.memory_, cluster.clock_}))),
        intercepted(cluster, *controller),
        coordinator(*broker_member, queries) {
    peers.add(controller_member->id(), intercepted);
    peers.add(broker_member->id(), broker);
    server = std::make_unique<Server>(ServerEnvironment{*server_member, deep_store, cluster.files_,
                                                        kServerSegments, kServerKeys, log.get(),
                                                        cluster.memory_, queries, cluster.clock_});
    peers.add(server_member->id(), *server);
  }
  ~Process() {
    server->requestStop();
    peers.closePorts();
  }

  std::unique_ptr<ClusterMember> join(const InstanceId& id, Role role) {
    return valueOrFail(ClusterMember::join({id, role}, metadata->openSession(), peers));
  }

  std::unique_ptr<EmbeddedMetadata> metadata;
  std::unique_ptr<LocalLog> log;
  FailingDeepStore deep_store;
  LocalPeers peers;
  QueryResources queries;
  std::unique_ptr<ClusterMember> server_member = join("Server_test", Role::kServer);
  std::unique_ptr<ClusterMember> controller_member = join("Controller_test", Role::kController);
  std::unique_ptr<ClusterMember> broker_member = join("Broker_test", Role::kBroker);
  std::unique_ptr<Controller> controller;
  HttpRouter router = healthRoutes([this] { return coordinator.isReady(); }, controller->routes());
  InterceptedController intercepted;
  QueryCoordinator coordinator;
  RoutingOnlyBroker broker{coordinator};
  std::unique_ptr<Server> server;
};

TestCluster::TestCluster(Options options) : options_(options), memory_(options.memory_bytes) {
  setLogLevel(LogLevel::kError);
  start();
}

TestCluster::~TestCluster() = default;

void TestCluster::start() { process_ = std::make_unique<Process>(*this); }

void TestCluster::stop() { process_.reset(); }

void TestCluster::cutPower() {
  files_.failFrom(0);
  stop();
  files_.crash();
}

bool TestCluster::isReady() const { return process_->coordinator.isReady(); }

HttpResponse TestCluster::send(HttpRequest request) { return process_->router.route(request); }

HttpResponse TestCluster::send(std::string method, std::string path, std::string body) {
  return send({.method = std::move(method), .path = std::move(path), .body = std::move(body)});
}

HttpResponse TestCluster::createLocalTable(int64_t segment_rows, std::string_view stream_keys) {
  return send("POST", "/tableConfigs",
              bundleOf(fmt::format(R"("realtime": {{
    "tableName": "t", "tableType": "REALTIME", "segmentsConfig": {{"timeColumnName": "ts"}},
    "tenants": {{}}, "tableIndexConfig": {{"streamConfigs": {{"streamType": "local",
      "realtime.segment.flush.threshold.segment.rows": "{}" {}}}}}}})",
                                   segment_rows, stream_keys)));
}

HttpResponse TestCluster::createOfflineTable() {
  return send("POST", "/tableConfigs", bundleOf(R"("offline": {
    "tableName": "t", "tableType": "OFFLINE", "segmentsConfig": {"timeColumnName": "ts"},
    "tenants": {}, "tableIndexConfig": {}})"));
}

HttpResponse TestCluster::ingest(std::string lines, std::string idempotency_key) {
  return send({.method = "POST",
               .path = "/ingest/t",
               .headers = {{"Idempotency-Key", std::move(idempotency_key)}},
               .body = std::move(lines)});
}

HttpResponse TestCluster::upload(std::string segment) {
  return send({.method = "POST",
               .path = "/v2/segments",
               .query = {{"tableName", table().definition->name}},
               .body = std::move(segment)});
}

QueryResult TestCluster::query(std::string_view sql, std::string_view options) {
  return process_->coordinator.execute({sql, options});
}

QueryCoordinator& TestCluster::coordinator() { return process_->coordinator; }

Result<Totals> TestCluster::totals() { return totalsOf(query(kTotalsQuery, "timeoutMs=30000")); }

TableState TestCluster::table() {
  const auto state = valueOrFail(process_->broker_member->view().sync());
  if (state->tables.empty()) fail(ErrorCode::kNotFound, "there is no table");
  return *state->tables.begin()->second;
}

size_t TestCluster::segmentCount(SegmentPhase phase) {
  return std::ranges::count_if(
      table().segments, [&](const auto& entry) { return entry.second->record.phase == phase; });
}

void TestCluster::awaitSealed(size_t count) {
  waitUntil(fmt::format("{} sealed segments", count), [&] {
    const auto served = std::ranges::count_if(
        table().segments, [](const auto& entry) { return entry.second->isFileServed(); });
    return std::cmp_equal(served, count) && segmentCount(SegmentPhase::kEnded) == 0;
  });
}

ConsumerStatus TestCluster::consumer() {
  ServerService& server = *process_->peers.server("Server_test");
  failIfError(server.catchUp(std::chrono::minutes(1)));
  return valueOrFail(server.describeStream(table().definition->id)).consumers.at(0);
}

OffsetRange TestCluster::logOffsets() {
  return valueOrFail(process_->log->stream(idText(table().definition->id))->offsets(0));
}

std::vector<Path> TestCluster::filesUnder(const Path& folder) {
  std::vector<Path> paths;
  if (!files_.exists(folder)) return paths;
  for (const std::string& table : valueOrFail(files_.list(folder))) {
    if (table == idText(kBackupFolder)) continue;
    for (const std::string& name : valueOrFail(files_.list(folder / table))) {
      paths.push_back(folder / table / name);
    }
  }
  return paths;
}

ControllerService& TestCluster::controller() { return *process_->controller; }

void TestCluster::intercept(Interceptor interceptor) {
  const std::scoped_lock lock(mutex_);
  interceptor_ = std::move(interceptor);
}

void expectRecovery(TestCluster& cluster) {
  cluster.awaitSealed(2);
  EXPECT_EQ(valueOrFail(cluster.totals()), (Totals{7, 7, 28}));
  ASSERT_EQ(cluster.ingest(linesOf(8, 9)).status, 200);
  cluster.awaitSealed(3);
  EXPECT_EQ(valueOrFail(cluster.totals()), Totals::upTo(9));
}

}  // namespace gamay
