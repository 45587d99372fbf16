#include "controller/leader_forwarding.h"

#include <absl/strings/match.h>

#include <thread>

#include "cluster/cluster_view.h"
#include "net/http_client.h"

namespace gamay {
namespace {

constexpr const char* kForwardedHeader = "Gamay-Forwarded-By";
constexpr std::chrono::seconds kElectionWaitMax(30);
constexpr std::chrono::milliseconds kLookPeriod(100);
constexpr std::chrono::seconds kProbeTimeout(2);

// These describe one connection, or what the first controller has already judged or answered.
void dropHopHeaders(HttpFields& headers) {
  std::erase_if(headers, [](const auto& header) {
    return absl::StartsWithIgnoreCase(header.first, "Access-Control-") ||
           std::ranges::any_of(
               std::array{"Origin", "Sec-Fetch-Site", "X-Request-Id", "Connection",
                          "Content-Length", "Expect", "Host", "Keep-Alive", "Transfer-Encoding",
                          "Upgrade"},
               [&](const char* name) { return absl::EqualsIgnoreCase(header.first, name); });
  });
}

// A leader that is dead or frozen keeps its title until its session expires. A request sent to it
// could not be sent again, so a probe goes first.
const InstanceRecord* findAnsweringLeader(const ControllerContext& context,
                                          const ClusterState& state) {
  const auto found = state.leader ? state.instances.find(*state.leader) : state.instances.end();
  if (found == state.instances.end() || found->second.port == 0) return nullptr;
  const InstanceRecord& leader = found->second;
  return HttpClient(leader.host, leader.port, kProbeTimeout)
                 .withTls(context.tls)
                 .get("/health")
                 .ok()
             ? &leader
             : nullptr;
}

HttpResponse send(const InstanceRecord& leader, const ControllerContext& context,
                  HttpRequest& request) {
  const ClusterMember& sender = context.member;
  dropHopHeaders(request.headers);
  request.headers.emplace_back(kForwardedHeader, sender.id());
  const auto still_leads = [&] { return sender.view().state()->leader == leader.id; };
  Result<HttpResponse> reply =
      HttpClient(leader.host, leader.port).withTls(context.tls).send(request, still_leads);
  if (!reply.ok()) {
    fail(ErrorCode::kUnavailable,
         "the leader, {}, did not answer, and may or may not have acted: {}", leader.id,
         still_leads() ? reply.status().message() : "it has lost the lead");
  }
  dropHopHeaders(reply->headers);
  return *std::move(reply);
}

}  // namespace

std::optional<HttpResponse> forwardToLeader(const ControllerContext& context,
                                            HttpRequest& request) {
  const ClusterMember& member = context.member;
  // If either is out of date, the edit itself is refused.
  if (request.header(kForwardedHeader) || member.view().state()->leader == member.id()) {
    return std::nullopt;
  }
  const auto deadline = std::chrono::steady_clock::now() + kElectionWaitMax;
  while (std::chrono::steady_clock::now() < deadline) {
    const std::shared_ptr<const ClusterState> state = valueOrFail(member.view().sync());
    if (state->leader == member.id()) return std::nullopt;
    if (const InstanceRecord* leader = findAnsweringLeader(context, *state)) {
      return send(*leader, context, request);
    }
    std::this_thread::sleep_for(kLookPeriod);
  }
  fail(ErrorCode::kUnavailable, "no leading controller answers; try again");
}

}  // namespace gamay
