// Servers that have a disk each, and no controller: the tests write the segments' records.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cluster/cluster_view.h"
#include "cluster/embedded_metadata.h"
#include "cluster/folder_deep_store.h"
#include "cluster/local_peers.h"
#include "cluster/metadata_paths.h"
#include "common/log.h"
#include "server/server.h"
#include "support/forwarding_deep_store.h"
#include "unit/server/test_cluster.h"

namespace gamay {
namespace {

using Kind = MetadataOp::Kind;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;

constexpr TableId kTable{7};

Path cachedPath(const std::string& file_name) {
  return Path("/cache") / idText(kTable) / file_name;
}

void damage(FileSystem& files, const Path& path) {
  std::string bytes = valueOrFail(readFile(files, path));
  bytes[bytes.size() / 2] ^= 1;
  failIfError(writeAtomically(files, path, bytes));
}

SegmentFile describe(std::string file_name, const std::string& bytes) {
  const auto segment = valueOrFail(SealedSegment::open(bytes, nullptr));
  return {std::move(file_name), bytes.size(), segment->info().checksum};
}

class FaultyDeepStore final : public ForwardingDeepStore {
 public:
  Status fetch(TableId table, const std::string& name, WritableFile& target) override {
    ++fetch_count;
    if (name.starts_with("slow")) is_held.wait(true);
    if (is_down) return {ErrorCode::kUnavailable, "connection refused"};
    return real_.fetch(table, name, target);
  }

  void damageFile(const std::string& name) {
    damage(files_, Path("/deep") / idText(kTable) / name);
  }
  void release() {
    is_held = false;
    is_held.notify_all();
  }

  std::atomic<bool> is_down = false;
  std::atomic<bool> is_held = false;  // Stops the fetching of files whose names begin with "slow".
  std::atomic<int> fetch_count = 0;

 private:
  DeepStore& real() override { return real_; }

  FakeFileSystem files_;
  FolderDeepStore real_{files_, "/deep"};
};

class SegmentLoadingTest : public testing::Test {
 protected:
  struct Machine {
    FakeFileSystem disk;
    std::unique_ptr<ClusterMember> member;
    std::unique_ptr<Server> server;
  };

  SegmentLoadingTest() {
    setLogLevel(LogLevel::kError);
    std::vector<MetadataOp> ops = {
        {Kind::kCreate, "/schemas/t", encodeRecord(SchemaRecord{R"({"schemaName": "t",
            "dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"},
                                    {"name": "ts", "dataType": "LONG"}]})"})},
        createTable(),
        {Kind::kCreate, paths::segmentsOf(kTable)}};
    for (int bucket = 0; bucket < 256; ++bucket) {
      ops.push_back({Kind::kCreate, fmt::format("{}/{:02x}", paths::segmentsOf(kTable), bucket)});
    }
    commit(ops);
  }
  ~SegmentLoadingTest() override {
    deep_store_.release();
    stop("B");  // It may be reading from A.
  }

  static MetadataOp createTable() {
    return {Kind::kCreate, "/tables/t_OFFLINE", encodeRecord(TableRecord{kTable, R"({
        "tableName": "t", "tableType": "OFFLINE", "segmentsConfig": {}, "tenants": {},
        "tableIndexConfig": {}})"})};
  }
  void commit(const std::vector<MetadataOp>& ops) { failIfError(admin_->store().commit(ops)); }

  void start(const InstanceId& id) {
    Machine& machine = machines_[id];
    machine.member = join(id, Role::kServer);
    machine.server = std::make_unique<Server>(
        ServerEnvironment{*machine.member, deep_store_, machine.disk, "/cache", "/keys", nullptr,
                          memory_, queries_, clock_});
    peers_.add(id, *machine.server);
  }
  void stop(const InstanceId& id) {
    machines_[id].server.reset();
    machines_[id].member.reset();
  }
  void catchUp(const InstanceId& id) {
    failIfError(machines_.at(id).server->catchUp(std::chrono::minutes(1)));
  }
  FakeFileSystem& disk(const InstanceId& id) { return machines_[id].disk; }

  // Its file has the segment's name, unless another is given.
  void assign(const std::string& name, std::vector<InstanceId> servers, std::string file = "") {
    if (file.empty()) file = name;
    if (!deep_store_.sizeBytes(kTable, file).ok())
      failIfError(deep_store_.put(kTable, file, bytes_));
    const SegmentRecord record{name, SegmentPhase::kDurable, std::move(servers), 0,
                               describe(file, bytes_)};
    commit({{table().findSegment(name) != nullptr ? Kind::kSet : Kind::kCreate,
             paths::segment(kTable, name), encodeRecord(record)}});
  }

  TableState table() { return *valueOrFail(admin_->view().sync())->findTable(kTable); }
  std::map<InstanceId, ReplicaRecord> replicas(const std::string& name) {
    return table().findSegment(name)->replicas;
  }
  ReplicaRecord awaitReplica(const std::string& name, const InstanceId& id, ReplicaState state) {
    std::map<InstanceId, ReplicaRecord> seen;
    waitUntil(fmt::format("{} on {}", name, id), [&] {
      seen = replicas(name);
      return seen.contains(id) && seen.at(id).state == state;
    });
    return seen.at(id);
  }
  bool isStored(const std::string& name, const InstanceId& id) {
    return admin_->store().get(paths::replica(kTable, name, id)).ok();
  }
  size_t servedCount(const InstanceId& id) {
    return valueOrFail(machines_.at(id).server->describeSegments(kTable)).size();
  }

  std::unique_ptr<ClusterMember> join(const InstanceId& id, Role role) {
    return valueOrFail(ClusterMember::join({id, role}, metadata_->openSession(), peers_));
  }

  const std::string bytes_ = segmentOf("s", 1, 100);
  FakeFileSystem metadata_disk_;
  std::unique_ptr<EmbeddedMetadata> metadata_ =
      valueOrFail(EmbeddedMetadata::open(metadata_disk_, "/metadata"));
  FaultyDeepStore deep_store_;
  LocalPeers peers_{false};
  MemoryBudget memory_{size_t{1} << 30};
  QueryResources queries_{memory_, {.thread_count = 1}};
  SystemClock clock_;
  std::unique_ptr<ClusterMember> admin_ = join("Admin", Role::kController);
  std::map<InstanceId, Machine> machines_;
};

TEST_F(SegmentLoadingTest, TakesAFileFromAPeerIfTheDeepStoreLacksItHasItDamagedOrIsDown) {
  start("A");
  start("B");
  for (const char* name : {"missing", "damaged", "unreachable"}) assign(name, {"A"});
  catchUp("A");

  SegmentRecord record = table().findSegment("missing")->record;
  record.servers.emplace_back("B");
  failIfError(deep_store_.remove(kTable, "missing"));
  commit({{Kind::kSet, paths::segment(kTable, "missing"), encodeRecord(record)}});
  deep_store_.damageFile("damaged");
  assign("damaged", {"A", "B"});
  catchUp("B");
  deep_store_.is_down = true;
  assign("unreachable", {"A", "B"});
  catchUp("B");

  for (const char* name : {"missing", "damaged", "unreachable"}) {
    EXPECT_EQ(replicas(name).at("B").state, ReplicaState::kOnline) << name;
    EXPECT_EQ(valueOrFail(readFile(disk("B"), cachedPath(name))), bytes_) << name;
  }
}

TEST_F(SegmentLoadingTest, RefusesAPeersDamagedCopyAndHealsWhenTheDeepStoreReturns) {
  start("A");
  start("B");
  assign("s", {"A"});
  catchUp("A");
  damage(disk("A"), cachedPath("s"));
  deep_store_.is_down = true;
  assign("s", {"A", "B"});
  EXPECT_THAT(awaitReplica("s", "B", ReplicaState::kError).error,
              AllOf(HasSubstr("deep store: connection refused"), HasSubstr("nor from A"),
                    HasSubstr("checksum")));
  EXPECT_EQ(servedCount("B"), 0);

  deep_store_.is_down = false;
  awaitReplica("s", "B", ReplicaState::kOnline);
  EXPECT_EQ(servedCount("B"), 1);
}

TEST_F(SegmentLoadingTest, ServesTheFormerFileUntilTheDeepStoreReturns) {
  start("A");
  assign("s", {"A"});
  catchUp("A");
  deep_store_.is_down = true;
  assign("s", {"A"}, "rewritten");
  catchUp("A");
  EXPECT_EQ(replicas("s").at("A").state, ReplicaState::kOnline);
  EXPECT_THAT(table().findSegment("s")->refusal().value_or(""), HasSubstr("connection refused"));
  EXPECT_EQ(servedCount("A"), 1);

  deep_store_.is_down = false;
  waitUntil("the new file", [&] { return replicas("s").at("A").file == "rewritten"; });
  EXPECT_EQ(replicas("s").at("A").state, ReplicaState::kOnline);
  EXPECT_FALSE(disk("A").exists(cachedPath("s")));
}

TEST_F(SegmentLoadingTest, AFullDiskPausesFetchingVisiblyAndLeavesTheRestServed) {
  start("A");
  assign("old", {"A"});
  catchUp("A");
  disk("A").failFrom(0);
  assign("new", {"A"});
  EXPECT_THAT(awaitReplica("new", "A", ReplicaState::kError).error,
              HasSubstr("this server's disk does not take it"));
  EXPECT_EQ(replicas("old").at("A").state, ReplicaState::kOnline);

  disk("A").stopFailing();
  awaitReplica("new", "A", ReplicaState::kOnline);
  EXPECT_EQ(servedCount("A"), 2);
}

TEST_F(SegmentLoadingTest, OneFailedFetchAnswersForAllThatWereWaiting) {
  constexpr int kCount = 50;
  for (int i = 0; i < kCount; ++i) assign(fmt::format("slow{}", i), {"A"});
  deep_store_.is_held = true;
  deep_store_.is_down = true;
  // Passes of a server would retry, so this drives a loader alone.
  const auto member = join("A", Role::kServer);
  SegmentCache cache(disk("A"), "/cache", deep_store_);
  SegmentLoader loader(*member, cache, deep_store_, [] {});
  const TableState assigned = table();
  for (const auto& [name, segment] : assigned.segments) {
    loader.submit({kTable, name, name, Load::Step::kFetch});
  }
  deep_store_.release();
  int refused_count = 0;
  waitUntil("every outcome", [&] {
    for (const LoadOutcome& outcome : loader.takeOutcomes()) {
      EXPECT_THAT(outcome.segment.status().message(), HasSubstr("connection refused"));
      ++refused_count;
    }
    return refused_count == kCount;
  });
  EXPECT_LE(deep_store_.fetch_count, 2);
}

TEST_F(SegmentLoadingTest, ARestartedServerIsBelievedOnlyForWhatItHasLoaded) {
  start("A");
  for (const char* name : {"kept", "slow-lost", "slow-damaged", "deleted", "moved"}) {
    assign(name, {"A"});
  }
  catchUp("A");
  stop("A");
  EXPECT_THAT(replicas("kept"), IsEmpty());
  failIfError(disk("A").remove(cachedPath("slow-lost")));
  damage(disk("A"), cachedPath("slow-damaged"));
  commit({{Kind::kRemove, paths::segment(kTable, "deleted")}});
  assign("moved", {"B"});

  std::atomic<int> false_claim_count = 0;
  admin_->view().setObserver([&](const ClusterState& state) {
    for (const auto& [name, segment] : state.findTable(kTable)->segments) {
      if (name != "kept" && !segment->replicas.empty()) ++false_claim_count;
    }
  });
  deep_store_.is_held = true;
  start("A");
  awaitReplica("kept", "A", ReplicaState::kOnline);
  admin_->view().setObserver(nullptr);
  EXPECT_EQ(false_claim_count, 0);
  EXPECT_EQ(valueOrFail(admin_->store().get(paths::replica(kTable, "kept", "A"))).version, 0);
  EXPECT_FALSE(isStored("deleted", "A") || isStored("moved", "A"));

  deep_store_.release();
  catchUp("A");
  EXPECT_THAT(replicas("slow-lost"), ElementsAre(Key("A")));
  EXPECT_THAT(valueOrFail(disk("A").list(Path("/cache") / idText(kTable))),
              ElementsAre("kept", "slow-damaged", "slow-lost"));
  EXPECT_EQ(servedCount("A"), 3);
}

TEST_F(SegmentLoadingTest, ASlowFetchHoldsUpNothingElseAndLeavesNothingIfItIsCalledOff) {
  start("A");
  assign("replaced", {"A"}, "first");
  catchUp("A");
  deep_store_.is_held = true;
  assign("replaced", {"A"}, "slow-second");
  waitUntil("the fetch", [&] { return deep_store_.fetch_count == 2; });
  assign("quick", {"A"});
  awaitReplica("quick", "A", ReplicaState::kOnline);
  EXPECT_EQ(replicas("replaced").at("A").file, "first");
  EXPECT_EQ(machines_.at("A").server->catchUp(std::chrono::milliseconds(10)).code(),
            ErrorCode::kTimeout);

  commit({{Kind::kRemove, paths::segment(kTable, "replaced")}});
  waitUntil("the record to go", [&] { return !isStored("replaced", "A"); });
  deep_store_.release();
  catchUp("A");
  EXPECT_THAT(valueOrFail(disk("A").list(Path("/cache") / idText(kTable))), ElementsAre("quick"));
  EXPECT_EQ(servedCount("A"), 1);
}

TEST_F(SegmentLoadingTest, PutsBackARecordThatAnotherRemovedAndWithdrawsThoseOfADroppedTable) {
  start("A");
  assign("s", {"A"});
  catchUp("A");
  commit({{Kind::kRemove, paths::replica(kTable, "s", "A")}});
  catchUp("A");
  EXPECT_TRUE(isStored("s", "A"));
  catchUp("A");  // It withdraws only the records that it has read back.

  commit({{Kind::kRemove, "/tables/t_OFFLINE"}});
  catchUp("A");
  EXPECT_FALSE(isStored("s", "A"));
  commit({createTable()});
  catchUp("A");
  EXPECT_THAT(replicas("s"), ElementsAre(Key("A")));
}

TEST_F(SegmentLoadingTest, AnnouncesMoreSegmentsThanOneCommitHolds) {
  constexpr size_t kCount = 4000;
  std::vector<MetadataOp> ops;
  for (size_t i = 0; i < kCount; ++i) {
    const std::string name = fmt::format("{:0150}", i);
    failIfError(deep_store_.put(kTable, name, bytes_));
    const SegmentRecord record{name, SegmentPhase::kDurable, {"A"}, 0, describe(name, bytes_)};
    ops.push_back({Kind::kCreate, paths::segment(kTable, name), encodeRecord(record)});
    if (ops.size() == 1000) commit(std::exchange(ops, {}));
  }
  start("A");
  catchUp("A");
  EXPECT_EQ(table().unserved.size(), 0);
  EXPECT_EQ(servedCount("A"), kCount);
}

TEST(SegmentCache, RefusesToUseUpTheMappingsUntilTheLimitIsRaised) {
  FakeFileSystem disk;
  FaultyDeepStore deep_store;
  size_t limit = SegmentCache::kMappingsKeptFree + 2;
  SegmentCache cache(disk, "/cache", deep_store, [&] { return limit; });
  const std::string bytes = segmentOf("s", 1, 3);
  const auto fetch = [&](const char* name) {
    return cache.fetch(kTable, describe(name, bytes),
                       [&](WritableFile& copy) { return copy.append(bytes); });
  };
  auto first = valueOrFail(fetch("a"));
  const auto second = valueOrFail(fetch("b"));
  const Status refusal = fetch("c").status();
  EXPECT_EQ(refusal.code(), ErrorCode::kResourceLimit);
  EXPECT_THAT(refusal.message(), HasSubstr("vm.max_map_count = 5002"));

  first.reset();
  const auto third = valueOrFail(fetch("c"));
  EXPECT_FALSE(fetch("d").ok());
  ++limit;
  EXPECT_TRUE(fetch("d").ok());
  EXPECT_LT(systemMappingsMax(), SIZE_MAX);
}

}  // namespace
}  // namespace gamay
