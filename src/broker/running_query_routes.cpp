#include "broker/running_query_routes.h"

#include <fmt/ranges.h>

#include "broker/query_call.h"
#include "net/json_text.h"

namespace gamay {

namespace {

HttpResponse listQueries(const RunningQueries& queries, const HttpRequest& request) {
  std::vector<std::string> members;
  for (const ListedQuery& query : queries.list()) {
    if (!request.user->mayMonitor() && query.user != request.user->name) continue;
    members.push_back(fmt::format(R"("{}":{})", query.request_id, jsonString(query.sql)));
  }
  return HttpResponse::json(fmt::format("{{{}}}", fmt::join(members, ",")));
}

HttpResponse cancelQuery(RunningQueries& queries, const HttpRequest& request) {
  const CancelRequest cancel{request.pathParameter("id"), readFlag(request, "client"),
                             request.user->is_admin ? "" : request.user->name};
  if (cancel.id == "sql" && !cancel.is_client_id) {
    HttpResponse refusal = HttpResponse::error(405, "/query/sql takes GET and POST");
    refusal.headers.emplace_back("Allow", "GET, POST");
    return refusal;
  }
  failIfError(queries.cancel(cancel));
  return HttpResponse::text(
      fmt::format("Cancelled {}query: {}", cancel.is_client_id ? "client " : "", cancel.id));
}

}  // namespace

void addRunningQueryRoutes(HttpRouter& router, RunningQueries& queries) {
  router.add("GET", "/queries", std::bind_front(listQueries, std::cref(queries)), Need::kLogin);
  router.add("DELETE", "/query/{id}", std::bind_front(cancelQuery, std::ref(queries)),
             Need::kLogin);
}

}  // namespace gamay
