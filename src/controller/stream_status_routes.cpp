#include "controller/stream_status_routes.h"

#include <nlohmann/json.hpp>

#include "query/stream_survey.h"

namespace gamay {
namespace {

// Keeps the reply small when a server of a large table is down.
constexpr size_t kDebugSegmentsMax = 1000;

Json toJson(const Rejections& rejections) {
  Json latest = Json::array();
  for (const Rejection& rejection : rejections.latest) {
    latest.push_back({{"offset", format_as(rejection.offset)}, {"cause", rejection.cause}});
  }
  return {{"count", rejections.count},
          {"lostOffsets", rejections.lost_offset_count},
          {"latest", latest}};
}

Json toJson(const ConversionCounts& counts) {
  return {{"tooLong", counts.too_long},
          {"madeNull", counts.unfit},
          {"fractionsDropped", counts.fractions_dropped},
          {"timesSupplied", counts.times_supplied},
          {"rowsFiltered", counts.rows_filtered}};
}

Json nullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json toJson(const ConsumerStatus& consumer, const InstanceId& server) {
  const auto by_partition = [&](std::optional<int64_t> number) {
    return Json::object(
        {{std::to_string(consumer.partition), number ? std::to_string(*number) : "UNKNOWN"}});
  };
  const int64_t offset = format_as(consumer.offset);
  std::optional<int64_t> upstream;
  if (consumer.upstream_offset) upstream = format_as(*consumer.upstream_offset);
  return {{"serverName", server},
          {"consumerState", consumer.stall_reason.empty() ? "CONSUMING" : "NOT_CONSUMING"},
          {"lastConsumedTimestamp", consumer.last_consumed_ms},
          {"partitionToOffsetMap", by_partition(offset)},
          {"partitionOffsetInfo",
           {{"currentOffsetsMap", by_partition(offset)},
            {"latestUpstreamOffsetMap", by_partition(upstream)},
            {"recordsLagMap", by_partition(consumer.lag())},
            {"availabilityLagMsMap", by_partition(std::nullopt)}}},
          {"stallReason", nullIfEmpty(consumer.stall_reason)},
          {"rejectedMessages", toJson(consumer.rejections)},
          {"alteredValues", toJson(consumer.rejections.altered_values)}};
}

HttpResponse getConsumingSegmentsInfo(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const StreamSurvey survey =
      surveyStream(context.member, *state, selectRealtimeTable(*state, request));
  Json segments = Json::object();
  size_t silent_count = 0;
  for (const auto& [server, status] : survey.replies) {
    if (!status.ok()) {
      ++silent_count;
      continue;
    }
    for (const ConsumerStatus& consumer : status->consumers) {
      segments[consumer.segment].push_back(toJson(consumer, server));
    }
  }
  return jsonReply({{"serversFailingToRespond", silent_count},
                    {"serversUnparsableRespond", 0},
                    {"_segmentToConsumingInfoMap", segments},
                    {"stallReason", nullIfEmpty(survey.merged().stall_reason)}});
}

// nullptr if that server has not answered, or has no consumer of the partition.
const ConsumerStatus* findConsumer(const StreamSurvey& survey, const InstanceId& server,
                                   int32_t partition) {
  const auto reply = survey.replies.find(server);
  if (reply == survey.replies.end() || !reply->second.ok()) return nullptr;
  const std::vector<ConsumerStatus>& consumers = reply->second->consumers;
  const auto found = std::ranges::find(consumers, partition, &ConsumerStatus::partition);
  return found == consumers.end() ? nullptr : &*found;
}

// Why one replica of a segment that is not durable is unhealthy. Empty if it is not.
std::string consumerProblem(const TableDefinition& table, const SegmentState& segment,
                            const InstanceId& server, const StreamSurvey& survey) {
  const Result<StreamStatus>& reply = survey.replies.at(server);
  if (!reply.ok()) return reply.status().message();
  const StreamRange& range = *segment.record.stream;
  const ConsumerStatus* consumer = findConsumer(survey, server, range.partition);
  if (consumer == nullptr) return "its consumer has not started yet";
  const bool is_meant_to_wait = table.pause.is_paused || range.is_held;
  if (!consumer->stall_reason.empty() && !is_meant_to_wait) return consumer->stall_reason;
  const auto replica = segment.replicas.find(server);
  return replica == segment.replicas.end() ? "" : replica->second.error;
}

std::string ingestionProblem(const TableState& table, const StreamSurvey& survey) {
  const TableDefinition& definition = *table.definition;
  if (!definition.config.stream) return "";
  const PauseState& pause = definition.pause;
  if (pause.is_paused && pause.reason == PauseReason::kTopicChanged) return pause.comment;
  for (const auto& [name, segment] : table.unsealed) {
    for (const InstanceId& server : segment->record.servers) {
      const std::string problem = consumerProblem(definition, *segment, server, survey);
      if (!problem.empty()) return fmt::format("{} on {}: {}", name, server, problem);
    }
  }
  if (pause.is_paused) return "";
  std::string stall_reason = survey.merged().stall_reason;
  if (stall_reason.empty() && table.unsealed.empty()) return "no partition has been opened yet";
  return stall_reason;
}

StreamSurvey surveyIfRealtime(ControllerContext& context, const ClusterState& state,
                              const TableState& table) {
  if (!table.definition->config.stream) return {};
  return surveyStream(context.member, state, table);
}

Json ingestionStatusOf(const TableState& table, const StreamSurvey& survey) {
  const std::string problem = ingestionProblem(table, survey);
  return {{"ingestionState", problem.empty() ? "HEALTHY" : "UNHEALTHY"}, {"errorMessage", problem}};
}

HttpResponse getTableStatus(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const TableState& table = *selectTables(*state, request).back();
  const StreamSurvey survey = surveyIfRealtime(context, *state, table);
  return jsonReply({{"ingestionStatus", ingestionStatusOf(table, survey)}});
}

std::string replicaProblem(const TableState& table, const SegmentState& segment,
                           const InstanceId& server, const StreamSurvey& survey) {
  if (!segment.record.file) return consumerProblem(*table.definition, segment, server, survey);
  const auto replica = segment.replicas.find(server);
  return replica == segment.replicas.end() ? "it is not loaded" : replica->second.error;
}

Json servedState(const SegmentState& segment, const InstanceId& server) {
  const auto replica = segment.replicas.find(server);
  return replica == segment.replicas.end() ? Json() : Json(replicaStateName(replica->second.state));
}

Json segmentDebugInfo(const TableState& table, const SegmentState& segment,
                      const StreamSurvey& survey) {
  const SegmentRecord& record = segment.record;
  Json servers = Json::object();
  for (const InstanceId& server : record.servers) {
    const std::string problem = replicaProblem(table, segment, server, survey);
    const ConsumerStatus* consumer =
        record.file ? nullptr : findConsumer(survey, server, record.stream->partition);
    servers[server] = {
        {"idealState", record.file ? "ONLINE" : "CONSUMING"},
        {"externalView", servedState(segment, server)},
        {"consumerInfo", consumer == nullptr ? Json() : toJson(*consumer, server)},
        {"errorInfo", problem.empty() ? Json() : Json::object({{"errorMessage", problem}})}};
  }
  return {{"segmentName", record.name}, {"serverState", servers}};
}

Json tableDebugInfo(const TableState& table, const StreamSurvey& survey, bool lists_all) {
  Json segments = Json::array();
  const auto list = [&](const SegmentState& segment) {
    const auto has_problem = [&](const InstanceId& server) {
      return !replicaProblem(table, segment, server, survey).empty();
    };
    if (segments.size() < kDebugSegmentsMax &&
        (lists_all || std::ranges::any_of(segment.record.servers, has_problem))) {
      segments.push_back(segmentDebugInfo(table, segment, survey));
    }
  };
  for (const auto& [name, segment] : table.unsealed) list(*segment);
  for (const auto& [name, segment] : table.segments) {
    if (segment->record.phase == SegmentPhase::kDurable) list(*segment);
  }
  return {{"tableName", table.definition->name},
          {"ingestionStatus", ingestionStatusOf(table, survey)},
          {"numSegments", table.segments.size()},
          {"segmentDebugInfos", segments}};
}

HttpResponse getTableDebugInfo(ControllerContext& context, const HttpRequest& request) {
  const bool lists_all = integerParameter(request, "verbosity").value_or(0) > 0;
  const auto state = context.editor.read();
  Json halves = Json::array();
  for (const TableState* table : selectTables(*state, request)) {
    halves.push_back(tableDebugInfo(*table, surveyIfRealtime(context, *state, *table), lists_all));
  }
  return jsonReply(halves);
}

}  // namespace

const TableState& selectRealtimeTable(const ClusterState& state, const HttpRequest& request) {
  const TableState& table = *selectTables(state, request).back();
  if (!table.definition->config.stream) {
    fail(ErrorCode::kInvalidArgument, "{} is not a real-time table", table.definition->name);
  }
  return table;
}

void addStreamStatusRoutes(Routes& routes) {
  routes.add("GET", "/tables/{table}/consumingSegmentsInfo", Need::kDescribe,
             getConsumingSegmentsInfo);
  routes.add("GET", "/tables/{table}/status", Need::kDescribe, getTableStatus);
  routes.add("GET", "/debug/tables/{table}", Need::kDescribe, getTableDebugInfo);
}

}  // namespace gamay
