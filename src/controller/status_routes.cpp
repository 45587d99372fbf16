// Routes that only tell: the databases, and the size and state of tables.
#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include "controller/rest.h"
#include "query/relations.h"
#include "query/segment_survey.h"

namespace gamay {
namespace {

// An ordered_json object finds a key by searching, which is too slow for a key for each segment.
Json objectOf(std::vector<std::pair<std::string, Json>> entries) {
  return Json::object_t(std::move_iterator(entries.begin()), std::move_iterator(entries.end()));
}

HttpResponse getDatabases(ControllerContext& context, const HttpRequest& request) {
  return jsonReply(listDatabases(*context.editor.read(), *request.user));
}

// Whether a server that should have the segment has all that the record says it holds.
bool isUpToDate(const SegmentState& segment, const InstanceId& server) {
  const auto found = segment.replicas.find(server);
  if (found == segment.replicas.end()) return false;
  const ReplicaRecord& replica = found->second;
  const std::optional<SegmentFile>& file = segment.record.file;
  return file ? replica.state == ReplicaState::kOnline && replica.file == file->name
              : replica.state == ReplicaState::kConsuming;
}

struct Size {
  uint64_t reported_bytes = 0;   // Of the replicas that are served.
  uint64_t estimated_bytes = 0;  // Of those that should be.
  uint64_t one_copy_bytes = 0;

  void add(const Size& other) {
    reported_bytes += other.reported_bytes;
    estimated_bytes += other.estimated_bytes;
    one_copy_bytes += other.one_copy_bytes;
  }
  Json toJson(const char* one_copy_key = "reportedSizePerReplicaInBytes") const {
    return {{"reportedSizeInBytes", reported_bytes},
            {"estimatedSizeInBytes", estimated_bytes},
            {one_copy_key, one_copy_bytes}};
  }
};

Size sizeOf(const SegmentState& segment, const SegmentFile& file) {
  Size size{.one_copy_bytes = file.size_bytes};
  for (const InstanceId& server : segment.record.servers) {
    size.estimated_bytes += file.size_bytes;
    if (isUpToDate(segment, server)) size.reported_bytes += file.size_bytes;
  }
  return size;
}

Json describeSize(const SegmentState& segment, const Size& size) {
  Json servers = Json::object();
  for (const InstanceId& server : segment.record.servers) {
    servers[server] = {
        {"segmentName", segment.record.name},
        {"diskSizeInBytes", isUpToDate(segment, server) ? Json(size.one_copy_bytes) : Json(-1)}};
  }
  Json description = size.toJson("maxReportedSizePerReplicaInBytes");
  description["serverInfo"] = std::move(servers);
  return description;
}

HttpResponse getTableSize(ControllerContext& context, const HttpRequest& request) {
  const bool verbose = flagParameter(request, "verbose", true);
  const auto state = context.editor.read();
  Json reply = {{"tableName", request.pathParameter("table")},
                {"offlineSegments", nullptr},
                {"realtimeSegments", nullptr}};
  Size total;
  for (const TableState* table : selectTables(*state, request)) {
    Size table_size;
    size_t missing_count = 0;
    std::vector<std::pair<std::string, Json>> segments;
    for (const SegmentState* segment : listedSegments(*table)) {
      const std::optional<SegmentFile>& file = segment->record.file;
      if (!file) continue;
      const Size size = sizeOf(*segment, *file);
      table_size.add(size);
      if (size.reported_bytes == 0) ++missing_count;
      if (verbose) segments.emplace_back(segment->record.name, describeSize(*segment, size));
    }
    Json half = table_size.toJson();
    half["missingSegments"] = missing_count;
    half["segments"] = objectOf(std::move(segments));
    reply[table->definition->config.stream ? "realtimeSegments" : "offlineSegments"] =
        std::move(half);
    total.add(table_size);
  }
  reply.update(total.toJson());
  return jsonReply(reply);
}

// Over the segments that have each column.
struct ColumnMeans {
  std::map<std::string, double> distinct_counts;
  std::map<std::string, std::map<std::string, double>> index_bytes;
};

ColumnMeans meansOf(ControllerContext& context, const TableState& table,
                    const std::vector<std::string>& columns) {
  const auto is_asked = [&](const std::string& name) {
    return std::ranges::any_of(columns, [&](const std::string& asked) {
      return asked == "*" || absl::EqualsIgnoreCase(asked, name);
    });
  };
  ColumnMeans means;
  if (columns.empty()) return means;
  std::map<std::string, double> segment_counts;
  for (const SegmentInfo& segment : surveySegments(context.member, table)) {
    for (const ColumnInfo& column : segment.columns) {
      if (!is_asked(column.name)) continue;
      ++segment_counts[column.name];
      means.distinct_counts[column.name] += static_cast<double>(column.distinct_count);
      for (const SectionSize& section : column.sections) {
        means.index_bytes[column.name][indexNameOf(section)] += static_cast<double>(section.bytes);
      }
    }
  }
  for (const auto& [name, count] : segment_counts) {
    means.distinct_counts[name] /= count;
    for (auto& [index, bytes] : means.index_bytes[name]) bytes /= count;
  }
  return means;
}

HttpResponse getTableMetadata(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const TableState& table = *selectTables(*state, request).front();
  uint64_t bytes = 0;
  uint64_t row_count = 0;
  size_t segment_count = 0;
  for (const SegmentState* segment : listedSegments(table)) {
    const std::optional<SegmentFile>& file = segment->record.file;
    if (!file) continue;
    bytes += file->size_bytes;
    row_count += file->row_count;
    ++segment_count;
  }
  const ColumnMeans means = meansOf(context, table, request.queryParameters("columns"));
  return jsonReply({{"tableName", table.definition->name},
                    {"diskSizeInBytes", bytes},
                    {"numSegments", segment_count},
                    {"numRows", row_count},
                    {"columnCardinalityMap", means.distinct_counts},
                    {"columnIndexSizeMap", means.index_bytes}});
}

Json desiredStates(const SegmentState& segment) {
  Json states = Json::object();
  for (const InstanceId& server : segment.record.servers) {
    states[server] = segment.record.file ? "ONLINE" : "CONSUMING";
  }
  return states;
}

Json servedStates(const SegmentState& segment) {
  Json states = Json::object();
  for (const auto& [server, replica] : segment.replicas) {
    states[server] = replicaStateName(replica.state);
  }
  return states;
}

template <Json (*kStatesOf)(const SegmentState&)>
HttpResponse getStates(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json reply = {{"OFFLINE", nullptr}, {"REALTIME", nullptr}};
  for (const TableState* table : selectTables(*state, request)) {
    std::vector<std::pair<std::string, Json>> segments;
    for (const SegmentState* segment : listedSegments(*table)) {
      segments.emplace_back(segment->record.name, kStatesOf(*segment));
    }
    reply[tableTypeName(table->definition->config.type)] = objectOf(std::move(segments));
  }
  return jsonReply(reply);
}

// GOOD if each of its servers has it, BAD if one has refused it or none has it, and else UPDATING.
Json describeStatus(const ClusterState& state, const SegmentState& segment) {
  size_t ready_count = 0;
  bool is_refused = false;
  Json errors = Json::object();
  for (const InstanceId& server : segment.record.servers) {
    const auto replica = segment.replicas.find(server);
    if (isUpToDate(segment, server)) {
      ++ready_count;
    } else if (!state.instances.contains(server)) {
      errors[server] = "it is not running";
    } else if (replica != segment.replicas.end() && !replica->second.error.empty()) {
      errors[server] = replica->second.error;
      is_refused = is_refused || replica->second.state == ReplicaState::kError;
    }
  }
  const char* status = "UPDATING";
  if (ready_count == segment.record.servers.size()) status = "GOOD";
  if (is_refused || segment.replicas.empty()) status = "BAD";
  Json description = {{"segmentName", segment.record.name}, {"segmentStatus", status}};
  if (!errors.empty()) description["errors"] = std::move(errors);
  return description;
}

HttpResponse getSegmentsStatus(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json reply = Json::array();
  for (const TableState* table : selectTables(*state, request)) {
    for (const SegmentState* segment : listedSegments(*table)) {
      reply.push_back(describeStatus(*state, *segment));
    }
  }
  return jsonReply(reply);
}

}  // namespace

void addStatusRoutes(Routes& routes) {
  routes.add("GET", "/databases", Need::kLogin, getDatabases);
  routes.add("GET", "/tables/{table}/size", Need::kDescribe, getTableSize);
  routes.add("GET", "/tables/{table}/metadata", Need::kDescribe, getTableMetadata);
  routes.add("GET", "/tables/{table}/idealstate", Need::kDescribe, getStates<desiredStates>);
  routes.add("GET", "/tables/{table}/externalview", Need::kDescribe, getStates<servedStates>);
  routes.add("GET", "/tables/{table}/segmentsStatus", Need::kDescribe, getSegmentsStatus);
}

}  // namespace gamay
