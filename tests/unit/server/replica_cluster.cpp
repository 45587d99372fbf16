#include "unit/server/replica_cluster.h"

#include <absl/strings/str_split.h>

#include <shared_mutex>
#include <thread>

#include "cluster/cluster_view.h"
#include "cluster/embedded_metadata.h"
#include "cluster/folder_deep_store.h"
#include "cluster/metadata_paths.h"
#include "cluster/stream_identity.h"
#include "common/log.h"
#include "controller/controller.h"
#include "server/server.h"

namespace gamay {
namespace {

using Line = ReplicaCluster::Line;

constexpr WallTime kStart(std::chrono::days(20'000));
constexpr size_t kMemoryBytes = size_t{64} << 20;

struct SharedLine {
  std::mutex mutex;
  Line line;
};

class LineReader final : public PartitionReader {
 public:
  LineReader(SharedLine& shared, int number, std::unique_ptr<PartitionReader> real)
      : shared_(shared), number_(number), real_(std::move(real)) {}

  Result<std::span<const StreamMessage>> poll(size_t messages_max,
                                              std::chrono::milliseconds /*wait*/) override {
    GAMAY_ASSIGN_OR_RETURN(const auto messages, pollOnce(messages_max));
    if (messages.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return messages;
  }
  StreamOffset position() const override { return real_->position(); }
  void wake() override {}

 private:
  Result<std::span<const StreamMessage>> pollOnce(size_t messages_max) {
    const std::scoped_lock lock(shared_.mutex);
    Line& line = shared_.line;
    if (std::exchange(line.throws_once, false)) throw std::runtime_error("a bug");
    GAMAY_RETURN_IF_ERROR(line.outage);
    const int64_t at = format_as(position());
    if (at >= line.limit || number_ <= line.muted_reader_count) {
      return std::span<const StreamMessage>();
    }
    if (at < line.earliest) return Status(ErrorCode::kNotFound, "deleted");
    GAMAY_ASSIGN_OR_RETURN(const auto messages,
                           real_->poll(std::min<size_t>(messages_max, line.limit - at), {}));
    line.delivered_count += std::ssize(messages);
    return messages;
  }

  SharedLine& shared_;
  const int number_;
  const std::unique_ptr<PartitionReader> real_;
};

class LineStream final : public Stream {
 public:
  LineStream(SharedLine& shared, std::unique_ptr<Stream> real)
      : shared_(shared), real_(std::move(real)) {}

  Result<TopicInfo> describe() override {
    const std::scoped_lock lock(shared_.mutex);
    GAMAY_RETURN_IF_ERROR(shared_.line.outage);
    return real_->describe();
  }
  Result<OffsetRange> offsets(int32_t partition) override {
    const std::scoped_lock lock(shared_.mutex);
    GAMAY_RETURN_IF_ERROR(shared_.line.outage);
    GAMAY_ASSIGN_OR_RETURN(const OffsetRange range, real_->offsets(partition));
    return OffsetRange{StreamOffset{shared_.line.earliest}, range.latest};
  }
  Result<StreamOffset> offsetAt(int32_t partition, WallTime time) override {
    return real_->offsetAt(partition, time);
  }
  Result<std::unique_ptr<PartitionReader>> read(int32_t partition, StreamOffset from) override {
    const std::scoped_lock lock(shared_.mutex);
    GAMAY_ASSIGN_OR_RETURN(auto real, real_->read(partition, from));
    return std::make_unique<LineReader>(shared_, ++shared_.line.reader_count, std::move(real));
  }

 private:
  SharedLine& shared_;
  const std::unique_ptr<Stream> real_;
};

// One server's view of the shared log, which stands in for Kafka. So no server may trim it.
class LineLog final : public LocalLog {
 public:
  explicit LineLog(LocalLog& real) : real_(real) {}

  Result<AppendedMessages> append(std::string_view /*topic*/,
                                  std::span<const std::string_view> /*messages*/,
                                  std::string_view /*idempotency_key*/,
                                  std::span<const std::string_view> /*as_sent*/) override {
    return Status(ErrorCode::kUnsupported, "tests append to the real log");
  }
  Status trim(std::string_view /*topic*/, StreamOffset /*offset*/) override { return {}; }
  Status drop(std::string_view /*topic*/) override { return {}; }
  std::vector<std::string> topics() const override { return {}; }
  std::unique_ptr<Stream> stream(std::string_view topic) override {
    return std::make_unique<LineStream>(shared, real_.stream(topic));
  }

  SharedLine shared;

 private:
  LocalLog& real_;
};

// A service that may be killed while others hold its address.
template <typename Service>
class Killable {
 public:
  void replace(std::unique_ptr<Service> service) {
    {
      const std::scoped_lock lock(mutex_);
      service_.swap(service);
    }
    service.reset();
  }
  template <typename Call>
  std::invoke_result_t<Call, Service&> call(Call call) {
    const std::shared_lock lock(mutex_);
    if (!service_) return Status(ErrorCode::kUnavailable, "the connection was refused");
    return call(*service_);
  }

 private:
  std::shared_mutex mutex_;
  std::unique_ptr<Service> service_;
};

// What passes between servers and the controller.
struct ControllerDoor {
  Killable<Controller> controller;
  std::mutex mutex;
  ReplicaCluster::Interceptor interceptor;
  std::map<std::string, InstanceId> offers;  // By file.
};

class ControllerLink final : public ControllerService {
 public:
  ControllerLink(ControllerDoor& door, InstanceId caller)
      : door_(door), caller_(std::move(caller)) {}

  Status openPartitions(const OpenPartitionsRequest& request) override {
    return door_.controller.call([&](Controller& real) { return real.openPartitions(request); });
  }
  Result<EndSegmentReply> endSegment(const EndSegmentRequest& request) override {
    return pass<EndSegmentReply>("endSegment",
                                 [&](Controller& real) { return real.endSegment(request); });
  }
  Result<SegmentFile> commitSegment(const CommitSegmentRequest& request) override {
    {
      const std::scoped_lock lock(door_.mutex);
      door_.offers[request.file.name] = caller_;
    }
    return pass<SegmentFile>("commitSegment",
                             [&](Controller& real) { return real.commitSegment(request); });
  }

 private:
  template <typename Reply>
  Result<Reply> pass(std::string_view method,
                     const std::function<Result<Reply>(Controller&)>& call) {
    std::unique_lock lock(door_.mutex);
    const ReplicaCluster::Interceptor interceptor = door_.interceptor;
    lock.unlock();
    if (!interceptor) return door_.controller.call(call);
    Result<Reply> reply = Status(ErrorCode::kInternal, "not delivered");
    GAMAY_RETURN_IF_ERROR(interceptor(
        caller_, method, [&] { return (reply = door_.controller.call(call)).status(); }));
    return reply;
  }

  ControllerDoor& door_;
  const InstanceId caller_;
};

class ServerLink final : public ServerService {
 public:
  FragmentCanceller runFragment(FragmentRequest request, FragmentReceiver receiver) override {
    FragmentCanceller canceller;
    const Status reached = server.call([&](Server& real) {
      canceller = real.runFragment(std::move(request), receiver);
      return Status();
    });
    if (!reached.ok()) receiver.on_finished(reached, {});
    return canceller;
  }
  Result<IngestReply> ingest(const IngestRequest& request) override {
    return server.call([&](Server& real) { return real.ingest(request); });
  }
  Result<StreamStatus> describeStream(TableId table) override {
    return server.call([&](Server& real) { return real.describeStream(table); });
  }
  Result<std::vector<SegmentInfo>> describeSegments(TableId table) override {
    return server.call([&](Server& real) { return real.describeSegments(table); });
  }
  Result<DiskSpace> describeDisk() override {
    return server.call([&](Server& real) { return real.describeDisk(); });
  }
  Result<std::string> readSegmentFile(const FileRangeRequest& request) override {
    return server.call([&](Server& real) { return real.readSegmentFile(request); });
  }
  Status catchUp(std::chrono::milliseconds timeout) override {
    return server.call([&](Server& real) { return real.catchUp(timeout); });
  }

  Killable<Server> server;
};

using ServerLinks = std::map<InstanceId, ServerLink>;

class NodePeers final : public Peers {
 public:
  NodePeers(ControllerDoor& door, ServerLinks& servers, InstanceId node)
      : controller_(door, std::move(node)), servers_(servers) {}

  ControllerService* controller(const InstanceId& /*id*/) override { return &controller_; }
  BrokerService* broker(const InstanceId& /*id*/) override { return nullptr; }
  ServerService* server(const InstanceId& id) override {
    ServerService* const forced = forced_server;
    return forced != nullptr ? forced : &servers_.at(id);
  }
  MinionService* minion(const InstanceId& /*id*/) override { return nullptr; }

  std::atomic<ServerService*> forced_server = nullptr;

 private:
  ControllerLink controller_;
  ServerLinks& servers_;
};

// What outlasts a server's process.
struct Machine {
  Machine(ControllerDoor& door, ServerLinks& servers, const InstanceId& id, LocalLog& real_log)
      : peers(door, servers, id), log(real_log) {}

  NodePeers peers;
  LineLog log;
  ManualClock clock{kStart};
  MemoryBudget memory{kMemoryBytes};
  QueryResources queries{memory, {.thread_count = 2}};
  std::unique_ptr<ClusterMember> member;
};

}  // namespace

struct ReplicaCluster::Parts {
  std::unique_ptr<ClusterMember> join(const InstanceId& id, Role role, Peers& peers) const {
    return valueOrFail(ClusterMember::join({id, role}, metadata->openSession(), peers));
  }

  FakeFileSystem files;
  std::unique_ptr<EmbeddedMetadata> metadata =
      valueOrFail(EmbeddedMetadata::open(files, "/metadata"));
  std::unique_ptr<LocalLog> log = valueOrFail(LocalLog::open(files, "/log"));
  FolderDeepStore deep_store{files, "/deep-store"};
  ManualClock clock{kStart};
  MemoryBudget memory{kMemoryBytes};
  ControllerDoor door;
  ServerLinks links;
  std::map<InstanceId, Machine> machines;
  QueryResources queries{memory, {.thread_count = 2}};

  NodePeers controller_peers{door, links, "Controller"};
  std::unique_ptr<ClusterMember> controller_member;
  NodePeers broker_peers{door, links, "Broker"};
  std::unique_ptr<ClusterMember> broker_member = join("Broker", Role::kBroker, broker_peers);
  std::unique_ptr<QueryCoordinator> coordinator;
};

ReplicaCluster::ReplicaCluster(const std::vector<InstanceId>& replicas, int64_t segment_rows,
                               std::string_view table_keys)
    : parts_(std::make_unique<Parts>()) {
  setLogLevel(LogLevel::kError);
  Parts& parts = *parts_;
  for (const char* id : {"A", "B", "C"}) {
    parts.links.try_emplace(id);
    parts.machines.try_emplace(id, parts.door, parts.links, id, *parts.log);
  }
  restartController();
  for (const InstanceId& id : replicas) start(id);
  parts.coordinator = std::make_unique<QueryCoordinator>(*parts.broker_member, parts.queries);
  createTable(replicas, segment_rows, table_keys);
}

ReplicaCluster::~ReplicaCluster() {
  parts_->coordinator.reset();
  for (const auto& [id, machine] : parts_->machines) kill(id);
  parts_->door.controller.replace(nullptr);
}

void ReplicaCluster::createTable(const std::vector<InstanceId>& replicas, int64_t segment_rows,
                                 std::string_view table_keys) {
  const HttpResponse reply =
      send("POST", "/tableConfigs",
           bundleOf(fmt::format(R"("realtime": {{
    "tableName": "t", "tableType": "REALTIME", "tenants": {{}}, {}
    "segmentsConfig": {{"timeColumnName": "ts", "replication": "{}"}},
    "tableIndexConfig": {{"streamConfigs": {{"streamType": "local",
      "realtime.segment.flush.threshold.segment.rows": "{}"}}}}}})",
                                table_keys, replicas.size(), segment_rows),
                    table_keys.empty() ? "" : R"("primaryKeyColumns": ["id"],)"));
  if (reply.status != 200) fail(ErrorCode::kInternal, "{}", reply.body);
  waitUntil("the partition", [&] { return !table().unsealed.empty(); });
  assign(replicas);
  for (const InstanceId& id : replicas) {
    if (!parts_->machines.at(id).member) continue;
    awaitState(id, 0, ReplicaState::kConsuming);
    waitUntil("a reader", [&] { return line(id).reader_count > 0; });
  }
}

void ReplicaCluster::assign(const std::vector<InstanceId>& replicas) {
  waitUntil("the assignment", [&] {
    const TableState state = table();
    std::vector<MetadataOp> ops;
    for (const auto& [name, segment] : state.unsealed) {
      SegmentRecord record = segment->record;
      record.servers = replicas;
      ops.push_back({MetadataOp::Kind::kSet, paths::segment(state.definition->id, name),
                     encodeRecord(record), segment->version});
    }
    return parts_->broker_member->store().commit(ops).ok();
  });
}

void ReplicaCluster::append(const std::string& lines) {
  const std::vector<std::string_view> messages = absl::StrSplit(lines, '\n', absl::SkipEmpty());
  failIfError(parts_->log->append(idText(table().definition->id), messages, "", messages).status());
}

void ReplicaCluster::start(const InstanceId& server) {
  Machine& machine = parts_->machines.at(server);
  machine.member = parts_->join(server, Role::kServer, machine.peers);
  parts_->links.at(server).server.replace(std::make_unique<Server>(ServerEnvironment{
      *machine.member, parts_->deep_store, parts_->files, Path("/") / server,
      Path("/keys") / server, &machine.log, machine.memory, machine.queries, machine.clock}));
}

void ReplicaCluster::kill(const InstanceId& server) {
  parts_->links.at(server).server.replace(nullptr);
  parts_->machines.at(server).member.reset();
}

void ReplicaCluster::restartController() {
  Parts& parts = *parts_;
  parts.door.controller.replace(nullptr);
  parts.controller_member.reset();
  parts.controller_member = parts.join("Controller", Role::kController, parts.controller_peers);
  parts.door.controller.replace(valueOrFail(
      Controller::start({*parts.controller_member, parts.deep_store, parts.memory, parts.clock})));
}

void ReplicaCluster::intercept(Interceptor interceptor) {
  const std::scoped_lock lock(parts_->door.mutex);
  parts_->door.interceptor = std::move(interceptor);
}

void ReplicaCluster::changeLine(const InstanceId& server,
                                const std::function<void(Line&)>& change) {
  SharedLine& shared = parts_->machines.at(server).log.shared;
  const std::scoped_lock lock(shared.mutex);
  change(shared.line);
}

void ReplicaCluster::limit(const InstanceId& server, int64_t offset) {
  changeLine(server, [&](Line& line) { line.limit = offset; });
}

Line ReplicaCluster::line(const InstanceId& server) {
  Line copy;
  changeLine(server, [&](const Line& line) { copy = line; });
  return copy;
}

ManualClock& ReplicaCluster::clock(const InstanceId& server) {
  return parts_->machines.at(server).clock;
}

MemoryBudget& ReplicaCluster::memory(const InstanceId& server) {
  return parts_->machines.at(server).memory;
}

void ReplicaCluster::endSegmentOn(const InstanceId& server) {
  const size_t count = table().segments.size();
  clock(server).advance(std::chrono::days(1));
  waitUntil("the end", [&] { return table().segments.size() > count; });
  clock(server).advance(std::chrono::days(-1));
}

HttpResponse ReplicaCluster::send(std::string method, std::string path, std::string body) {
  HttpRequest request{
      .method = std::move(method), .path = std::move(path), .body = std::move(body)};
  return valueOrFail(parts_->door.controller.call(
      [&](Controller& real) -> Result<HttpResponse> { return real.routes().route(request); }));
}

Result<Totals> ReplicaCluster::totalsFrom(const InstanceId& server, std::string_view options) {
  parts_->broker_peers.forced_server = &parts_->links.at(server);
  GAMAY_RETURN_IF_ERROR(parts_->coordinator->catchUp());
  return totalsOf(parts_->coordinator->execute({kTotalsQuery, options}));
}

void ReplicaCluster::awaitTotals(const InstanceId& server, Totals expected) {
  waitUntil(fmt::format("{} rows on {}", expected.count, server), [&] {
    const Result<Totals> totals = totalsFrom(server, "timeoutMs=1000");
    if (!totals.ok()) return false;
    if (totals->count > 0 && *totals != Totals::upTo(totals->count)) {
      fail(ErrorCode::kInternal, "{} gave {} rows of {} ids, with the sum {}", server,
           totals->count, totals->distinct_count, totals->sum);
    }
    return *totals == expected;
  });
}

TableState ReplicaCluster::table() {
  const auto state = valueOrFail(parts_->broker_member->view().sync());
  if (state->tables.empty()) fail(ErrorCode::kNotFound, "there is no table");
  return *state->tables.begin()->second;
}

SegmentState ReplicaCluster::segment(uint32_t sequence) {
  waitUntil(fmt::format("segment {}", sequence),
            [&] { return findInSequence(table(), 0, sequence) != nullptr; });
  const TableState state = table();
  return *findInSequence(state, 0, sequence);
}

std::optional<ConsumerStatus> ReplicaCluster::consumer(const InstanceId& server) {
  const Result<StreamStatus> status =
      parts_->links.at(server).describeStream(table().definition->id);
  if (!status.ok() || status->consumers.empty()) return std::nullopt;
  return status->consumers.front();
}

void ReplicaCluster::awaitOffset(const InstanceId& server, int64_t offset) {
  waitUntil(fmt::format("{} at offset {}", server, offset), [&] {
    const std::optional<ConsumerStatus> status = consumer(server);
    return status && status->offset == StreamOffset{offset};
  });
}

ReplicaRecord ReplicaCluster::awaitState(const InstanceId& server, uint32_t sequence,
                                         ReplicaState state) {
  ReplicaRecord seen;
  waitUntil(fmt::format("state {} of segment {} on {}", static_cast<int>(state), sequence, server),
            [&] {
              const SegmentState now = segment(sequence);
              if (!now.replicas.contains(server)) return false;
              seen = now.replicas.at(server);
              return seen.state == state;
            });
  return seen;
}

std::vector<InstanceId> ReplicaCluster::uploaders() {
  const std::scoped_lock lock(parts_->door.mutex);
  const auto servers = std::views::values(parts_->door.offers);
  return {servers.begin(), servers.end()};
}

size_t ReplicaCluster::storedFileCount() {
  return valueOrFail(parts_->deep_store.list(table().definition->id)).size();
}

}  // namespace gamay
