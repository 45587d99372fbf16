#include "controller/abandoned_replicas.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cluster/embedded_metadata.h"
#include "cluster/folder_deep_store.h"
#include "cluster/local_peers.h"
#include "cluster/metadata_paths.h"
#include "controller/janitor.h"
#include "support/fake_file_system.h"

namespace gamay {
namespace {

constexpr TableId kTable{7};

TEST(AbandonedReplicas, AreThoseThatNoServerWillNeedOrRemove) {
  ClusterState state;
  state.instances["Starting"].is_starting = true;
  for (const char* id : {"Starting", "Dead"}) state.nodes[id] = std::make_shared<NodeState>();

  SegmentState segment;
  segment.stale_replicas = {{"Dead", {}}, {"Dropped", {}}, {"Starting", {}}};
  TableState table{std::make_shared<const TableDefinition>(TableDefinition{.id = kTable})};
  table.unrecorded.put("deleted", std::make_shared<const SegmentState>(segment));
  segment.record = {"kept", SegmentPhase::kDurable, {"Dead", "Dropped", "Starting"}};
  table.put(std::make_shared<const SegmentState>(segment));
  segment.record = {"moved", SegmentPhase::kDurable, {"Other"}};
  table.put(std::make_shared<const SegmentState>(segment));
  state.tables["t_OFFLINE"] = std::make_shared<const TableState>(table);

  EXPECT_THAT(findAbandonedReplicas(state),
              testing::UnorderedElementsAre(paths::replica(kTable, "deleted", "Dead"),
                                            paths::replica(kTable, "deleted", "Dropped"),
                                            paths::replica(kTable, "kept", "Dropped"),
                                            paths::replica(kTable, "moved", "Dead"),
                                            paths::replica(kTable, "moved", "Dropped")));
}

TEST(AbandonedReplicas, AreSweptHoweverManyThereAre) {
  FakeFileSystem files;
  const auto metadata = valueOrFail(EmbeddedMetadata::open(files, "/metadata"));
  LocalPeers peers(false);
  const auto member = valueOrFail(
      ClusterMember::join({"Controller", Role::kController}, metadata->openSession(), peers));
  ClusterEditor editor(*member);
  failIfError(editor.tryLead([](const ClusterState&, Transaction& transaction) {
    transaction.create("/schemas/t", encodeRecord(SchemaRecord{R"({"schemaName": "t",
        "dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"}]})"}));
    transaction.create("/tables/t_OFFLINE", encodeRecord(TableRecord{kTable, R"({"tableName": "t",
        "tableType": "OFFLINE", "segmentsConfig": {}, "tenants": {}, "tableIndexConfig": {}})"}));
    transaction.create(paths::segmentsOf(kTable));
    transaction.create(paths::bucketOf(kTable, "s"));
    for (int i = 0; i < 1200; ++i) {
      transaction.create(paths::replica(kTable, "s", fmt::format("Server{}", i)),
                         encodeRecord(ReplicaRecord{}));
    }
  }));
  ASSERT_EQ(editor.read()->findTable(kTable)->unrecorded.size(), 1);

  FolderDeepStore deep_store(files, "/deep-store");
  const SystemClock clock;
  const Janitor janitor(editor, member->store(), deep_store, clock, /*is_alone=*/true);
  EXPECT_THAT(valueOrFail(member->store().children(paths::segmentsOf(kTable))), testing::IsEmpty());
}

}  // namespace
}  // namespace gamay
