#include <nlohmann/json.hpp>

#include "controller/loader.h"
#include "controller/rest.h"
#include "controller/segment_admin.h"
#include "storage/scratch_file.h"

namespace gamay {
namespace {

struct TableSegment {
  const TableDefinition& table;
  const SegmentState& segment;
};

TableSegment selectSegment(const ClusterState& state, const HttpRequest& request) {
  const std::string& name = request.pathParameter("segment");
  const std::vector<const TableState*> tables = selectTables(state, request);
  const TableState* table = tables.front()->findSegment(name) ? tables.front() : tables.back();
  return {*table->definition, requireSegment(*table, name)};
}

// A segment whose times are unknown passes any bound.
bool overlapsRequestedTime(const SegmentRecord& segment, const HttpRequest& request) {
  const int64_t start = integerParameter(request, "startTimestamp").value_or(INT64_MIN);
  const int64_t end = integerParameter(request, "endTimestamp").value_or(INT64_MAX);
  const std::optional<SegmentFile>& file = segment.file;
  if (!file || !file->time_min_ms || !file->time_max_ms) return true;
  if (flagParameter(request, "excludeOverlapping", false)) {
    return *file->time_min_ms >= start && *file->time_max_ms < end;
  }
  return *file->time_max_ms >= start && *file->time_min_ms < end;
}

HttpResponse listSegments(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json halves = Json::array();
  for (const TableState* table : selectTables(*state, request)) {
    std::vector<std::string> names;
    for (const SegmentState* segment : listedSegments(*table)) {
      if (overlapsRequestedTime(segment->record, request)) names.push_back(segment->record.name);
    }
    halves.emplace_back()[tableTypeName(table->definition->config.type)] = names;
  }
  return jsonReply(halves);
}

HttpResponse listServers(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json halves = Json::array();
  for (const TableState* table : selectTables(*state, request)) {
    std::map<InstanceId, std::vector<std::string>> names;
    std::map<InstanceId, size_t> counts;
    for (const SegmentState* segment : listedSegments(*table)) {
      for (const InstanceId& server : segment->record.servers) {
        names[server].push_back(segment->record.name);
        ++counts[server];
      }
    }
    halves.push_back({{"tableName", table->definition->name},
                      {"serverToSegmentsMap", names},
                      {"serverToSegmentsCountMap", counts}});
  }
  return jsonReply(halves);
}

HttpResponse downloadSegment(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const auto [table, segment] = selectSegment(*state, request);
  const auto archive = std::make_shared<ScratchFile>();
  archiveSegment(context, table.id, segment.record, *archive);
  return {.content_type = "application/octet-stream",
          .headers = {{"Content-Disposition",
                       fmt::format("attachment; filename=\"{}.tar.gz\"", segment.record.name)}},
          .large_body = {valueOrFail(archive->bytes()), archive}};
}

std::string_view realtimeStatus(SegmentPhase phase) {
  if (phase == SegmentPhase::kConsuming) return "IN_PROGRESS";
  return phase == SegmentPhase::kEnded ? "COMMITTING" : "DONE";
}

std::string partitionsJson(const SegmentFile& file) {
  Json columns;
  for (const SeenPartitions& seen : file.partitions) {
    columns[seen.column] = {{"functionName", seen.function},
                            {"numPartitions", seen.partition_count},
                            {"partitions", seen.partitions}};
  }
  return jsonReply({{"columnPartitionMap", columns}}).body;
}

// Pinot gives every value as a string.
HttpResponse getSegmentMetadata(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const auto [table, segment] = selectSegment(*state, request);
  const SegmentRecord& record = segment.record;
  Json metadata;
  const auto put = [&](const char* key, const auto& value) {
    metadata[key] = fmt::to_string(value);
  };
  put("segment.name", record.name);
  put("segment.table.name", table.name);
  put("segment.creation.time", record.created_ms);
  if (const auto& file = record.file) {
    put("segment.total.docs", file->row_count);
    put("segment.size.in.bytes", file->size_bytes);
    put("segment.crc", file->checksum);
    if (file->time_min_ms && file->time_max_ms) {
      put("segment.start.time", *file->time_min_ms);
      put("segment.end.time", *file->time_max_ms);
      metadata["segment.time.unit"] = "MILLISECONDS";
    }
    if (!file->partitions.empty()) put("segment.partition.metadata", partitionsJson(*file));
  }
  if (const auto& range = record.stream) {
    put("segment.realtime.status", realtimeStatus(record.phase));
    put("segment.realtime.startOffset", range->start_offset);
    if (record.phase != SegmentPhase::kConsuming) {
      put("segment.realtime.endOffset", range->end_offset);
    }
  }
  if (record.source) {
    put("custom.map", jsonReply({{"input.data.file.uri", record.source->uri}}).body);
  }
  if (const auto refusal = segment.refusal()) put("segment.error", *refusal);
  return jsonReply(metadata);
}

HttpResponse deleteSegment(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const auto [table, segment] = selectSegment(*state, request);
  deleteSegments(context, table.id, {segment.record.name}, retentionParameter(request));
  return statusReply("Segment deleted");
}

HttpResponse deleteManySegments(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const TableState& table = selectOneTable(*state, request);
  std::vector<std::string> names = request.queryParameters("segments");
  const bool deletes_all = names.empty();
  if (deletes_all) {
    for (const SegmentState* segment : listedSegments(table)) {
      if (segment->record.file) names.push_back(segment->record.name);
    }
  }
  const size_t count = names.size();
  deleteSegments(context, table.definition->id, std::move(names), retentionParameter(request));
  if (deletes_all) context.loader->forgetSources(table.definition->id, "");
  return statusReply(
      fmt::format("Deleted {} segments from table: {}", count, table.definition->name));
}

}  // namespace

void addSegmentRoutes(Routes& routes) {
  routes.add("GET", "/segments/{table}", Need::kDescribe, listSegments);
  routes.add("DELETE", "/segments/{table}", Need::kManage, deleteManySegments);
  routes.add("GET", "/segments/{table}/servers", Need::kDescribe, listServers);
  routes.add("GET", "/segments/{table}/{segment}", Need::kRead, downloadSegment);
  routes.add("DELETE", "/segments/{table}/{segment}", Need::kManage, deleteSegment);
  routes.add("GET", "/segments/{table}/{segment}/metadata", Need::kDescribe, getSegmentMetadata);
}

}  // namespace gamay
