#include "controller/segment_rebuilds.h"

#include <future>
#include <set>

#include "cluster/segment_tier.h"
#include "controller/segment_admin.h"
#include "controller/segment_swap.h"
#include "controller/table_hosts.h"

namespace gamay {
namespace {

constexpr std::chrono::minutes kLoadWaitMax(2);

std::vector<InstanceId> serversOfFile(const SegmentState& segment) {
  std::vector<InstanceId> servers;
  for (const auto& [server, replica] : segment.replicas) {
    if (segment.record.file && replica.file == segment.record.file->name &&
        replica.state == ReplicaState::kOnline && segment.isAssignedTo(server)) {
      servers.push_back(server);
    }
  }
  return servers;
}

Status whyUnserved(const SegmentState& segment) {
  // It will be sealed with the indexes that the table then asks for.
  if (segment.record.phase == SegmentPhase::kConsuming) return {};
  if (!segment.record.file) return {ErrorCode::kUnavailable, "it is still being sealed"};
  if (const auto refusal = segment.refusal()) return {ErrorCode::kCorrupt, *refusal};
  return {ErrorCode::kUnavailable, "no running server has its file"};
}

void recordFile(ControllerContext& context, const RebuildRequest& request,
                const SegmentFile& file) {
  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    const TableState& table = requireTable(state, request.table);
    const SegmentState* segment = table.findSegment(request.segment);
    if (segment == nullptr || segment->record.file == file) return;
    if (!segment->record.file || segment->record.file->name != request.file_name) {
      fail(ErrorCode::kConflict, "its file was replaced meanwhile");
    }
    failIfError(checkNoSwapHolds(table, segment->record));
    requireStored(state, context.deep_store, request.table, file);
    SegmentRecord record = segment->record;
    record.file = file;
    transaction.putSegment(request.table, record, segment->version);
  });
}

// Waiting keeps a reload from outrunning the replicas, and lets it report what they refuse.
void awaitServed(ControllerContext& context, TableId table, const SegmentRecord& record) {
  for (const InstanceId& id : record.servers) {
    const Result<ServerService*> server = context.member.server(id);
    if (server.ok()) std::ignore = (*server)->catchUp(kLoadWaitMax);
  }
  const auto state = context.editor.read();
  const SegmentState* segment = requireTable(*state, table).findSegment(record.name);
  if (segment != nullptr && (segment->refusal() || !segment->isFileServed())) {
    failIfError(whyUnserved(*segment));
  }
}

Status rebuild(ControllerContext& context, const TableState& table, const SegmentRecord& record,
               const SegmentFile& old_file, const InstanceId& server) {
  return catchFailure([&] {
    const TableDefinition& definition = *table.definition;
    failIfError(checkNoSwapHolds(table, record));
    const RebuildRequest request{definition.id, record.name, old_file.name,
                                 indexTierOf(definition.config, record, context.clock.now())};
    const SegmentFile file =
        valueOrFail(valueOrFail(context.member.server(server))->rebuildSegment(request));
    if (file != old_file) recordFile(context, request, file);
    if (file.name != old_file.name) awaitServed(context, definition.id, record);
  });
}

}  // namespace

std::string indexTierOf(const TableConfig& config, const SegmentRecord& segment, WallTime now) {
  const Tier* tier = findTier(placementOf(config), segment, now);
  const bool has_own = tier != nullptr && config.tier_indexes.contains(tier->servers.name);
  return has_own ? tier->servers.name : "";
}

std::vector<Status> rebuildSome(ControllerContext& context, const TableState& table,
                                std::span<const SegmentState* const> segments) {
  std::set<InstanceId> busy;
  std::vector<std::future<Status>> running;
  for (const SegmentState* segment : segments) {
    const std::vector<InstanceId> servers = serversOfFile(*segment);
    const std::optional<SegmentFile>& file = segment->record.file;
    if (!file || servers.empty()) {
      running.push_back(std::async(std::launch::deferred, whyUnserved, std::cref(*segment)));
      continue;
    }
    const auto idle =
        std::ranges::find_if(servers, [&](const InstanceId& id) { return !busy.contains(id); });
    if (idle == servers.end()) break;
    busy.insert(*idle);
    running.push_back(std::async(std::launch::async, rebuild, std::ref(context), std::cref(table),
                                 std::cref(segment->record), *file, *idle));
  }
  std::vector<Status> outcomes;
  outcomes.reserve(running.size());
  for (std::future<Status>& outcome : running) outcomes.push_back(outcome.get());
  return outcomes;
}

}  // namespace gamay
