#include "cluster/live_rows_survey.h"

#include "cluster/member.h"

namespace gamay {

Result<std::vector<LiveSegmentRows>> askForLiveRows(const ClusterMember& member,
                                                    const TableState& table,
                                                    const SegmentRecord& segment, bool lists_rows) {
  const LiveRowsRequest request{table.definition->id,
                                segment.stream ? segment.stream->partition : 0,
                                lists_rows ? segment.name : ""};
  Status failure(ErrorCode::kUnavailable, "it has no server");
  for (const InstanceId& id : segment.servers) {
    const Result<ServerService*> server = member.server(id);
    Result<std::vector<LiveSegmentRows>> found =
        server.ok() ? (*server)->findLiveRows(request) : server.status();
    if (found.ok()) return found;
    failure = found.status();
  }
  return failure.withContext(fmt::format("cannot learn which rows of {} count", segment.name));
}

std::map<std::string, uint64_t> surveyLiveRows(const ClusterMember& member,
                                               const TableState& table) {
  std::map<std::string, uint64_t> checksums;
  for (const auto& [partition, chain] : table.unsealedPartitions()) {
    const auto found = askForLiveRows(member, table, chain.back()->record, /*lists_rows=*/false);
    if (!found.ok()) continue;
    for (const LiveSegmentRows& rows : *found) checksums[rows.segment] = rows.rows_checksum;
  }
  return checksums;
}

}  // namespace gamay
