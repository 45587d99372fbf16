#include "broker/broker.h"

#include <chrono>

#include "access/user_directory.h"
#include "broker/cursor_routes.h"
#include "broker/debug_routes.h"
#include "broker/query_call.h"
#include "broker/query_response.h"
#include "broker/response_stream.h"
#include "broker/running_query_routes.h"
#include "cluster/cluster_view.h"
#include "cluster/member.h"
#include "common/clock.h"
#include "common/log_event.h"
#include "common/value_text.h"
#include "exec/query_resources.h"
#include "net/caller.h"
#include "planner/plan_cache.h"
#include "query/admission.h"
#include "query/broker_tenants.h"
#include "query/ingest_forwarding.h"
#include "query/query_log.h"

namespace gamay {
namespace {

// Cursors may hold one part in so many of the budget, which leaves queries room to run.
constexpr size_t kCursorShareDivisor = 4;
constexpr std::chrono::seconds kCursorExpiryPeriod(10);

// The other half is for running queries.
uint64_t cursorDiskBytesMax(const SpillSpace* space) {
  return space != nullptr ? space->limit_bytes / 2 : 0;
}

// Pinot's clients expect 200 for a query that fails. But one that is forbidden is refused, and so
// is one that should come back later or go elsewhere, which proxies know by its status.
bool alwaysShowsStatus(const RelayedReply& reply) {
  return reply.error_code == kOverloaded.error_code || reply.error_code == kForbidden.error_code ||
         reply.error_code == kDrainingBrokerCode;
}

// Sends a large result's rows to the connection or, for a cursor, to disk.
class Asker final : public QueryClient {
 public:
  Asker(bool may_stream, SpillSpace* spill_space, ResponseStore& cursors)
      : spill_space_(spill_space), cursors_(cursors) {
    HttpResponder* responder = HttpResponder::current();
    if (may_stream && responder != nullptr) stream.emplace(*responder, spill_space);
  }

  bool hasLeft() override { return Caller::hasLeft(); }

  bool takesRowsEarly(const QueryResult& result) override {
    return result.wants_cursor ? spill_space_ != nullptr : stream.has_value();
  }

  Status takeRows(const QueryResult& result, std::span<const Batch> rows,
                  const QueryCheck& check) override {
    if (!result.wants_cursor) return stream->writeRows(result, rows, check);
    if (!cursor_rows) cursor_rows = std::make_unique<SpilledRows>(*spill_space_);
    GAMAY_RETURN_IF_ERROR(catchFailure([&] { cursor_rows->append(rows); }));
    // A runaway must not fill the disk that others spill to, only to be refused at its end.
    return cursors_.checkDiskRoom(cursor_rows->diskBytes());
  }

  std::optional<ResponseStream> stream;
  std::unique_ptr<SpilledRows> cursor_rows;

 private:
  SpillSpace* const spill_space_;
  ResponseStore& cursors_;
};

}  // namespace

Broker::Broker(ClusterMember& member, QueryResources& resources, const BrokerOptions& options)
    : member_(member),
      resources_(resources),
      memory_(resources.memory()),
      users_(options.users),
      coordinator_(member, resources, /*heeds_tenants=*/!options.is_standalone,
                   options.slow_query_time, options.fetcher),
      cursors_(clock_, memory_.limitBytes() / kCursorShareDivisor,
               cursorDiskBytesMax(resources.spillSpace())) {
  cursor_expiry_.start(kCursorExpiryPeriod, [this] { cursors_.removeExpired(); });
}

HttpRouter Broker::routes() {
  HttpRouter router;
  for (const std::string_view method : {"GET", "POST"}) {
    router.add(
        method, "/query/sql",
        [this](const HttpRequest& request) { return query(request, /*multistage_route=*/false); },
        Need::kLogin);
    router.add(
        method, "/query",
        [this](const HttpRequest& request) { return query(request, /*multistage_route=*/true); },
        Need::kLogin);
  }
  router.add(
      "POST", "/ingest/{table}", [this](const HttpRequest& request) { return ingest(request); },
      Need::kWrite);
  addRunningQueryRoutes(router, coordinator_.running());
  addCursorRoutes(router, cursors_, memory_);
  addDebugRoutes(router, coordinator_, resources_);
  return router;
}

void Broker::writeMetrics(MetricsWriter& out) const {
  coordinator_.log().writeMetrics(out);
  for (const bool is_large : {false, true}) {
    const AdmissionCounts counts = coordinator_.admission().counts(is_large);
    const MetricLabels labels = {{"size", is_large ? "large" : "small"}};
    out.add("gamay_queries_running", "Queries that have been admitted.", counts.running, labels);
    out.add("gamay_queries_waiting", "Queries that wait to be admitted.", counts.waiting, labels);
  }
  const PlanCacheCounts plans = coordinator_.plans().counts();
  out.add("gamay_plan_cache_hits_total", "Queries that took a kept plan.", plans.hits);
  out.add("gamay_plan_cache_misses_total", "Queries that were planned.", plans.misses);
}

Result<RelayedReply> Broker::relayQuery(const RelayedQuery& query) {
  const RequestScope scope;
  Result<QueryCall> call = parseQueryCall(query.body);
  if (call.ok()) call->useDatabase(query.database);
  if (call.ok() && users_ != nullptr) {
    call->user = users_->find(query.user);
    if (call->user == nullptr) {
      return makeError(ErrorCode::kAccessDenied, "{} does not know the user {}", member_.id(),
                       quoteForMessage(query.user));
    }
  }
  RelayedReply reply = answer(call, /*multistage_route=*/false, /*may_stream=*/false);
  if (!query.http_status_for_errors && !alwaysShowsStatus(reply)) reply.http_status = 200;
  return reply;
}

Result<std::vector<ListedQuery>> Broker::listQueries() { return coordinator_.running().list(); }

Result<std::vector<ListedQuery>> Broker::listFinishedQueries() {
  return coordinator_.log().latest();
}

Status Broker::warnOfChange() {
  coordinator_.warnOfChange();
  return {};
}

Status Broker::cancelQuery(const CancelRequest& request) {
  return coordinator_.running().cancel(request);
}

HttpResponse Broker::query(const HttpRequest& request, bool multistage_route) {
  const Result<QueryCall> call = readQueryCall(request);
  RelayedReply reply = answer(call, multistage_route, /*may_stream=*/true);
  const bool is_overloaded = reply.http_status == kOverloaded.http_status;
  const bool shows_status =
      !call.ok() || alwaysShowsStatus(reply) ||
      parseBoolean(request.header("Pinot-Use-Http-Status-For-Errors").value_or("")).value_or(false);
  HttpResponse response =
      HttpResponse::json(std::move(reply.body), shows_status ? reply.http_status : 200);
  response.headers.emplace_back("X-Pinot-Error-Code", std::to_string(reply.error_code));
  if (is_overloaded) response.headers.emplace_back("Retry-After", "1");
  return response;
}

HttpResponse Broker::ingest(const HttpRequest& request) {
  Result<std::string> reply = forwardIngest(member_, request.pathParameter("table"), request.body,
                                            request.header("Idempotency-Key").value_or(""));
  return reply.ok() ? HttpResponse::json(*std::move(reply)) : HttpResponse::error(reply.status());
}

RelayedReply Broker::answer(const Result<QueryCall>& call, bool multistage_route, bool may_stream) {
  const auto start = std::chrono::steady_clock::now();
  const uint64_t request_id = RequestScope::current()->id();
  Asker asker(may_stream, resources_.spillSpace(), cursors_);
  QueryResult result = call.ok()
                           ? coordinator_.execute({.sql = call->sql,
                                                   .options = call->options,
                                                   .multistage_route = multistage_route,
                                                   .request_id = request_id,
                                                   .client = &asker,
                                                   .user = call->user})
                           : QueryResult{.status = call.status(), .multistage = multistage_route};
  QueryResponse response{.result = result,
                         .outcome = call.ok() ? outcomeOf(result) : kMalformedRequest,
                         .request_id = request_id,
                         .broker_id = member_.id(),
                         .time_used = std::chrono::floor<std::chrono::milliseconds>(
                             std::chrono::steady_clock::now() - start)};
  if (response.outcome.is_server_fault) {
    logError("a query failed: {}", result.status.message());
  }

  if (!result.status.ok()) result.row_count = 0;
  if (asker.stream && asker.stream->hasBegun()) {
    asker.stream->finish(response);
    return {};
  }

  MemoryReservation memory(memory_, MemoryUse::kQuery);
  const bool is_cursor = result.status.ok() && result.wants_cursor;
  Result<std::string> body = is_cursor
                                 ? openCursor(result, std::move(asker.cursor_rows), response, *call)
                                 : toJson(response, memory);
  if (!body.ok() && asker.stream && !is_cursor) {
    // Text can be many times the size of the values.
    std::ignore = memory.resize(0);
    asker.stream->finish(response);
    return {};
  }
  if (!body.ok()) {
    result.status = body.status();
    result.row_count = 0;
    response.outcome = outcomeOf(result.status);
    body = toJson(response, memory);
  }
  return {response.outcome.http_status, response.outcome.error_code, *std::move(body)};
}

Result<std::string> Broker::openCursor(QueryResult& result, std::unique_ptr<SpilledRows> first_rows,
                                       const QueryResponse& response, const QueryCall& call) {
  const uint64_t page_rows = result.cursor_rows.value_or(kDefaultPageRows);
  QueryResult remainder{.multistage = result.multistage, .client_query_id = result.client_query_id};
  StoredResponse cursor{.result = std::exchange(result, std::move(remainder)),
                        .first_rows = std::move(first_rows),
                        .request_id = response.request_id,
                        .time_used = response.time_used,
                        .broker_id = member_.id(),
                        .broker_host = call.asked_host,
                        .owner = call.user->name};
  const auto state = member_.view().state();
  if (const auto own = state->instances.find(member_.id()); own != state->instances.end()) {
    const InstanceRecord& instance = own->second;
    const bool is_any_address = instance.host == "0.0.0.0" || instance.host == "::";
    if (!is_any_address || call.asked_host.empty()) cursor.broker_host = instance.host;
    cursor.broker_port = instance.port;
  }
  GAMAY_ASSIGN_OR_RETURN(const auto stored, cursors_.put(std::move(cursor)));
  Result<std::string> page = pageToJson(*stored, 0, page_rows, memory_);
  if (!page.ok()) std::ignore = cursors_.remove(stored->request_id);
  return page;
}

}  // namespace gamay
