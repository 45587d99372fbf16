// The queries that the brokers are running: listing them, and cancelling them.
#include <nlohmann/json.hpp>

#include "cluster/cluster_view.h"
#include "common/value_text.h"
#include "controller/rest.h"

namespace gamay {
namespace {

std::map<InstanceId, BrokerService*> liveBrokers(ControllerContext& context) {
  std::map<InstanceId, BrokerService*> brokers;
  const auto state = context.member.view().state();
  for (const auto& [id, instance] : state->instances) {
    if (instance.role != Role::kBroker) continue;
    if (BrokerService* broker = context.member.peers().broker(id)) brokers.emplace(id, broker);
  }
  return brokers;
}

// A broker that does not answer fails the request: leaving it out would say that it is idle.
HttpResponse getQueries(ControllerContext& context, const HttpRequest& request) {
  Json reply = Json::object();
  for (const auto& [id, broker] : liveBrokers(context)) {
    const Result<std::vector<ListedQuery>> queries = broker->listQueries();
    failIfError(queries.status().withContext(id));
    Json& listed = reply[id] = Json::object();
    for (const ListedQuery& query : *queries) {
      if (request.user->mayMonitor() || query.user == request.user->name)
        listed[std::to_string(query.request_id)] = query.sql;
    }
  }
  return jsonReply(reply);
}

std::string ownerFor(const HttpRequest& request) {
  return request.user->is_admin ? "" : request.user->name;
}

HttpResponse cancelled(const CancelRequest& cancel) {
  return HttpResponse::text(
      fmt::format("Cancelled {}query: {}", cancel.is_client_id ? "client " : "", cancel.id));
}

template <bool kIsClientId>
HttpResponse cancelOnBroker(ControllerContext& context, const HttpRequest& request) {
  const std::string& id = request.pathParameter("broker");
  const auto brokers = liveBrokers(context);
  if (!brokers.contains(id)) {
    fail(ErrorCode::kNotFound, "no broker {} is running", quoteForMessage(id));
  }
  const CancelRequest cancel{request.pathParameter("id"), kIsClientId, ownerFor(request)};
  failIfError(brokers.at(id)->cancelQuery(cancel));
  return cancelled(cancel);
}

HttpResponse cancelEverywhere(ControllerContext& context, const HttpRequest& request) {
  const CancelRequest cancel{request.pathParameter("id"), /*is_client_id=*/true, ownerFor(request)};
  Status failure = makeError(ErrorCode::kNotFound, "no running query has the clientQueryId {}",
                             quoteForMessage(cancel.id));
  bool is_found = false;
  for (const auto& [id, broker] : liveBrokers(context)) {
    const Status status = broker->cancelQuery(cancel);
    is_found |= status.ok();
    if (!status.ok() && status.code() != ErrorCode::kNotFound) failure = status.withContext(id);
  }
  if (!is_found) throw Failure(failure);
  return cancelled(cancel);
}

}  // namespace

void addQueryRoutes(Routes& routes) {
  routes.add("GET", "/queries", Need::kLogin, getQueries);
  routes.add("DELETE", "/query/{broker}/{id}", Need::kLogin, cancelOnBroker</*kIsClientId=*/false>);
  routes.add("DELETE", "/clientQuery/{broker}/{id}", Need::kLogin,
             cancelOnBroker</*kIsClientId=*/true>);
  routes.add("DELETE", "/clientQuery/{id}", Need::kLogin, cancelEverywhere);
}

}  // namespace gamay
