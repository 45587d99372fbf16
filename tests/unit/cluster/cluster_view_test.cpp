#include "cluster/cluster_view.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "cluster/embedded_metadata.h"
#include "cluster/local_peers.h"
#include "cluster/member.h"
#include "cluster/metadata_paths.h"
#include "support/fake_file_system.h"

namespace gamay {
namespace {

using Kind = MetadataOp::Kind;

class ClusterViewTest : public testing::Test {
 protected:
  Result<std::unique_ptr<ClusterMember>> join(const InstanceId& id) {
    return ClusterMember::join({id}, metadata_->openSession(), peers_);
  }
  void commit(const std::vector<MetadataOp>& ops) { failIfError(member_->store().commit(ops)); }

  static MetadataOp putSchema(Kind kind, const std::string& name, int version) {
    const std::string json = fmt::format(
        R"({{"schemaName":"{}","dimensionFieldSpecs":[{{"name":"v{}","dataType":"INT"}}]}})", name,
        version);
    return {kind, paths::child(paths::kSchemas, name), encodeRecord(SchemaRecord{json})};
  }

  FakeFileSystem files_;
  std::unique_ptr<EmbeddedMetadata> metadata_ = valueOrFail(EmbeddedMetadata::open(files_, "/m"));
  LocalPeers peers_{false};
  std::unique_ptr<ClusterMember> member_ = valueOrFail(join("Server_a"));
};

TEST_F(ClusterViewTest, ListsAnInstanceForAsLongAsItLives) {
  auto other = valueOrFail(join("Server_b"));
  EXPECT_EQ(join("Server_b").status().code(), ErrorCode::kAlreadyExists);
  ASSERT_TRUE(other->announcePort(8098).ok());
  EXPECT_EQ((*member_->view().sync())->instances.at("Server_b").port, 8098);
  other.reset();
  EXPECT_THAT((*member_->view().sync())->instancesOf(Role::kServer),
              testing::ElementsAre("Server_a"));
}

TEST_F(ClusterViewTest, NeverShowsPartOfACommit) {
  constexpr int kCommits = 300;
  commit({putSchema(Kind::kCreate, "a", 0), putSchema(Kind::kCreate, "z", 0)});
  const auto reader = valueOrFail(join("Server_reader"));
  std::atomic<int> torn_count = 0;
  reader->view().setObserver([&](const ClusterState& state) {
    if (state.findSchema("a")->version != state.findSchema("z")->version) ++torn_count;
  });
  for (int version = 1; version <= kCommits; ++version) {
    commit({putSchema(Kind::kSet, "a", version), putSchema(Kind::kSet, "z", version)});
  }
  EXPECT_EQ((*reader->view().sync())->findSchema("z")->version, kCommits);
  reader->view().setObserver(nullptr);
  EXPECT_EQ(torn_count, 0);
}

TEST_F(ClusterViewTest, CallersThatSyncTogetherEachSeeTheirOwnCommit) {
  std::vector<std::thread> callers;
  for (const std::string name : {"a", "b", "c", "d"}) {
    callers.emplace_back([this, name] {
      for (int version = 0; version < 100; ++version) {
        commit({putSchema(version == 0 ? Kind::kCreate : Kind::kSet, name, version)});
        const auto state = *member_->view().sync();
        ASSERT_NE(state->findSchema(name), nullptr);
        ASSERT_EQ(state->findSchema(name)->version, version);
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST_F(ClusterViewTest, SharesWhatDidNotChange) {
  commit({putSchema(Kind::kCreate, "a", 0), putSchema(Kind::kCreate, "z", 0)});
  const auto before = *member_->view().sync();
  commit({putSchema(Kind::kSet, "z", 1)});
  const auto after = *member_->view().sync();
  EXPECT_EQ(before->findSchema("a"), after->findSchema("a"));
  EXPECT_EQ(before->findSchema("z")->schema.fields[0].name, "v0");
  EXPECT_EQ(after->findSchema("z")->schema.fields[0].name, "v1");
}

TEST_F(ClusterViewTest, ARecordFromANewerVersionKeepsANodeFromJoining) {
  commit({{Kind::kCreate, "/schemas/future", "\x7f"}});
  const Status refusal = join("Server_b").status();
  EXPECT_EQ(refusal.code(), ErrorCode::kUnsupported);
  EXPECT_THAT(refusal.message(), testing::HasSubstr("/schemas/future"));
}

}  // namespace
}  // namespace gamay
