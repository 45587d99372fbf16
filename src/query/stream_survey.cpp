#include "query/stream_survey.h"

#include <future>
#include <set>

#include "cluster/stream_identity.h"

namespace gamay {
namespace {

// Longer than a server waits for a stream that is down.
constexpr std::chrono::seconds kReplyWaitMax(7);

std::future<Result<StreamStatus>> ask(ClusterMember& member, const InstanceId& server,
                                      TableId table) {
  const auto reply = std::make_shared<std::promise<Result<StreamStatus>>>();
  std::future<Result<StreamStatus>> future = reply->get_future();
  const Result<ServerService*> service = member.server(server);
  if (service.ok()) {
    (*service)->startDescribeStream(
        table, [reply](Result<StreamStatus> status) { reply->set_value(std::move(status)); });
  } else {
    reply->set_value(service.status());
  }
  return future;
}

}  // namespace

StreamStatus StreamSurvey::merged() const {
  StreamStatus whole;
  for (const auto& [server, reply] : replies) {
    if (!reply.ok()) continue;
    std::ranges::copy(reply->consumers, std::back_inserter(whole.consumers));
    if (!whole.extent) whole.extent = reply->extent;
    if (whole.stall_reason.empty()) whole.stall_reason = reply->stall_reason;
  }
  if (whole.extent) {
    whole.stall_reason.clear();
  } else if (whole.stall_reason.empty()) {
    whole.stall_reason =
        replies.empty() ? "no server is running" : replies.begin()->second.status().message();
  }
  return whole;
}

StreamSurvey surveyStream(ClusterMember& member, const ClusterState& state,
                          const TableState& table) {
  const std::vector<InstanceId> live = streamServers(state, table);
  std::set<InstanceId> servers(live.begin(), live.end());
  for (const auto& [name, segment] : table.unsealed) {
    servers.insert(segment->record.servers.begin(), segment->record.servers.end());
  }

  StreamSurvey survey;
  std::map<InstanceId, std::future<Result<StreamStatus>>> awaited;
  for (const InstanceId& server : servers) {
    if (state.instances.contains(server)) {
      awaited.emplace(server, ask(member, server, table.definition->id));
    } else {
      survey.replies.emplace(server,
                             makeError(ErrorCode::kUnavailable, "{} is not running", server));
    }
  }
  const auto deadline = std::chrono::steady_clock::now() + kReplyWaitMax;
  for (auto& [server, reply] : awaited) {
    if (reply.wait_until(deadline) == std::future_status::ready) {
      survey.replies.emplace(server, reply.get());
    } else {
      survey.replies.emplace(server,
                             makeError(ErrorCode::kUnavailable, "{} does not answer", server));
    }
  }
  return survey;
}

}  // namespace gamay
