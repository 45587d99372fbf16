#include "unit/controller/lifecycle_fixture.h"

#include "cluster/metadata_paths.h"
#include "common/log.h"
#include "controller/batched_edits.h"
#include "controller/definitions.h"
#include "controller/deletion.h"
#include "controller/segment_swap.h"

namespace gamay {

LifecycleTest::LifecycleTest() {
  setLogLevel(LogLevel::kError);
  const MetadataOp started{MetadataOp::Kind::kSet, paths::child(paths::kInstances, kServer),
                           encodeRecord(InstanceRecord{kServer, Role::kServer})};
  failIfError(server_->store().commit({&started, 1}));
  failIfError(editor_.tryLead(Janitor::withdrawStagedSegments));
}

std::unique_ptr<ClusterMember> LifecycleTest::join(const InstanceId& id, Role role) {
  return valueOrFail(ClusterMember::join({id, role}, metadata_->openSession(), peers_));
}

void LifecycleTest::createTable(std::string_view keys) {
  const Schema schema = valueOrFail(parseSchema(R"({"schemaName": "t", "dateTimeFieldSpecs": [
      {"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH",
       "granularity": "1:MILLISECONDS"}]})"));
  const TableConfig config =
      valueOrFail(parseTableConfig(fmt::format(R"({{"tableName": "t", "tableType": "OFFLINE",
                       "segmentsConfig": {{"timeColumnName": "ts" {}}}}})",
                                               keys)));
  editor_.edit([&](const ClusterState& state, Transaction& transaction) {
    putSchema(state, transaction, schema, false);
    addTable(state, transaction, config, schema, clock_.now());
  });
  id_ = table().definition->id;
}

void LifecycleTest::dropTable(std::optional<std::chrono::milliseconds> kept_for) {
  ASSERT_EQ(edit([&](const ClusterState& state, Transaction& transaction, const TableState& table) {
              deleteTableRecord(state, transaction, *table.definition,
                                {.now = clock_.now(), .kept_for = kept_for});
            }),
            "");
}

SegmentRecord LifecycleTest::newSegment(const std::string& name, std::chrono::milliseconds age) {
  const SegmentFile file{.name = newSegmentFileName(name),
                         .size_bytes = 1,
                         .time_max_ms = millisOf(clock_.now() - age)};
  if (stores_files_) failIfError(deep_store_.put(id_, file.name, "x"));
  return {name, SegmentPhase::kDurable, {kServer}, clock_.nowMillis(), file};
}

void LifecycleTest::add(const std::vector<SegmentRecord>& segments, bool is_served) {
  editEach(editor_, segments.size(), [&](const ClusterState&, Transaction& transaction, size_t i) {
    transaction.putSegment(id_, segments[i], std::nullopt);
  });
  if (is_served) serve(segments);
}

void LifecycleTest::upload(const Names& names, bool is_served) {
  const TableState before = table();
  std::vector<SegmentRecord> segments;
  for (const std::string& name : names) {
    segments.push_back(newSegment(name));
    segments.back().added_by = swapOfUpload(before, name);
  }
  add(segments, is_served);
}

void LifecycleTest::serve(const std::vector<SegmentRecord>& segments) {
  editEach(editor_, segments.size(), [&](const ClusterState&, Transaction& transaction, size_t i) {
    if (!segments[i].file) return;
    const std::string path = paths::replica(id_, segments[i].name, kServer);
    if (member_->store().get(path).ok()) transaction.remove(path, kAnyVersion);
    transaction.create(path,
                       encodeRecord(ReplicaRecord{ReplicaState::kOnline, segments[i].file->name}));
  });
}

void LifecycleTest::remove(const std::string& name,
                           std::optional<std::chrono::milliseconds> kept_for) {
  ASSERT_EQ(edit([&](const ClusterState& state, Transaction& transaction, const TableState& table) {
              deleteSegmentRecord(state, transaction, *table.definition, *table.findSegment(name),
                                  {.now = clock_.now(), .kept_for = kept_for});
            }),
            "");
}

std::string LifecycleTest::edit(
    const std::function<void(const ClusterState&, Transaction&, const TableState&)>& decide) {
  const auto on_table = [&](const ClusterState& state, Transaction& transaction) {
    decide(state, transaction, *state.findTable(id_));
  };
  return catchFailure([&] { editor_.edit(on_table); }).message();
}

void LifecycleTest::sweepAfter(std::chrono::milliseconds time) {
  clock_.advance(time);
  // One that is alone sweeps before its constructor returns, and gives orphans no grace.
  const Janitor janitor(editor_, member_->store(), deep_store_, clock_, true);
}

TableState LifecycleTest::table() { return *editor_.read()->findTable("t_OFFLINE"); }

Names LifecycleTest::visible() {
  const TableState now = table();
  Names names;
  for (const auto& [name, segment] : now.segments) {
    if (now.isVisible(segment->record)) names.insert(name);
  }
  return names;
}

Names LifecycleTest::recorded() {
  const TableState now = table();
  Names names;
  for (const auto& [name, segment] : now.segments) names.insert(name);
  return names;
}

Names LifecycleTest::recoverable() {
  Names names;
  for (const auto& deleted : recoverableSegments(*editor_.read(), table(), clock_.now())) {
    names.insert(deleted.segment.name);
  }
  return names;
}

// By their segments' names.
Names LifecycleTest::storedFiles() {
  Names names;
  for (const std::string& file : valueOrFail(deep_store_.list(id_))) {
    names.insert(file.substr(0, file.find('.')));
  }
  return names;
}

}  // namespace gamay
