#include "broker/debug_routes.h"

#include <nlohmann/json.hpp>

#include "cluster/resource_use.h"
#include "common/value_text.h"
#include "planner/plan_cache.h"
#include "query/admission.h"
#include "query/server_picker.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

constexpr std::array kHalves = {TableType::kOffline, TableType::kRealtime};

HttpResponse reply(const Json& body) {
  return HttpResponse::json(body.dump(-1, ' ', false, Json::error_handler_t::replace));
}

// As a query with no filter would now be routed.
Json segmentsByServer(const TableRoute& table, const ServerPicker& picker) {
  const TableScan scan(table);
  const Choice choice = picker.choose(scan, scan.demands(), {});
  if (!choice.unplaced.empty()) failIfError(picker.explain(scan, choice.unplaced).status);
  Json servers = Json::object();
  for (const Share& share : choice.shares) {
    Json& names = servers[table.servers()[share.server]];
    for (const SegmentState* segment : scan.segmentsOf(share.lots)) {
      names.push_back(segment->record.name);
    }
  }
  return servers;
}

HttpResponse getRoutingTable(QueryCoordinator& coordinator, std::string_view table) {
  const std::shared_ptr<const RoutingSnapshot> routing = coordinator.routing();
  const TableName name = TableName::parse(table);
  Json halves = Json::object();
  for (const TableType type : kHalves) {
    const auto half = routing->findTable(nameWithType(name.bare, type));
    if (half == nullptr || name.type.value_or(type) != type) continue;
    const NamedRoute& named = routing->routeOf(half->name);
    failIfError(named.status);
    halves[half->name] = segmentsByServer(*named.route, {*routing, coordinator.monitor()});
  }
  if (halves.empty()) fail(ErrorCode::kNotFound, "table {} does not exist", quoteForMessage(table));
  return reply(halves);
}

// Hidden rows are counted when asked for, since only a scan can tell them in a segment that the
// boundary runs through.
HttpResponse getTimeBoundary(QueryCoordinator& coordinator, std::string_view table) {
  const auto found = coordinator.routing()->findTable(TableName::parse(table).bare);
  if (found == nullptr || found->parts) {
    fail(ErrorCode::kNotFound, "there is no physical table {}", quoteForMessage(table));
  }
  const std::string sql = fmt::format(R"(SELECT COUNT(*) FROM "{}")", found->name);
  Json body;
  for (const TableType half : kHalves) {
    const QueryResult result = coordinator.execute({.sql = sql, .hidden_half = half});
    failIfError(result.status);
    if (!result.time_boundary) {
      fail(ErrorCode::kNotFound,
           "table {} has no time boundary: that takes a real-time table, and an offline one with "
           "rows",
           found->name);
    }
    body["timeColumn"] = result.time_boundary->column;
    body["timeValue"] = result.time_boundary->value;
    body["hiddenRows"][tableTypeName(half)] = result.batches.at(0).columns.at(0).at<int64_t>(0);
  }
  return reply(body);
}

Json toJson(const StepTimes& times) {
  using std::chrono::microseconds;
  return {{"count", times.count},
          {"totalMicros", std::chrono::floor<microseconds>(times.total).count()},
          {"maxMicros", std::chrono::floor<microseconds>(times.max).count()}};
}

HttpResponse getRoutingStats(QueryCoordinator& coordinator) {
  constexpr std::array kStandings = {"ANSWERING", "DOUBTED", "SILENT", "ABSENT"};
  Json servers = Json::object();
  for (const auto& [id, report] : coordinator.monitor().reports()) {
    servers[id] = {{"state", kStandings.at(static_cast<size_t>(report.load.standing))},
                   {"callsInFlight", report.calls_in_flight},
                   {"latencyMs", report.latency_ms}};
  }
  const RoutingTimes times = coordinator.routingTimes();
  const PlanCacheCounts plans = coordinator.plans().counts();
  return reply(
      {{"updates", toJson(times.updates)},
       {"planCache", {{"hits", plans.hits}, {"misses", plans.misses}, {"bytes", plans.bytes}}},
       {"queries", toJson(times.queries)},
       {"servers", std::move(servers)}});
}

Json toJson(const AdmissionCounts& counts) {
  return {{"running", counts.running}, {"waiting", counts.waiting}, {"refused", counts.refused}};
}

HttpResponse getWorkload(const Admission& admission, const QueryResources& resources) {
  Json body = Json::parse(resourceUseAsJson(resources));
  body["smallQueries"] = toJson(admission.counts(/*is_large=*/false));
  body["largeQueries"] = toJson(admission.counts(/*is_large=*/true));
  return reply(body);
}

}  // namespace

void addDebugRoutes(HttpRouter& router, QueryCoordinator& coordinator,
                    const QueryResources& resources) {
  const auto add = [&](std::string_view pattern, HttpHandler handler) {
    router.add("GET", pattern, std::move(handler), Need::kMonitor);
  };
  add("/debug/workload", [&coordinator, &resources](const HttpRequest&) {
    return getWorkload(coordinator.admission(), resources);
  });
  add("/debug/routingTable/{table}", [&coordinator](const HttpRequest& request) {
    return getRoutingTable(coordinator, request.pathParameter("table"));
  });
  add("/debug/routingStats",
      [&coordinator](const HttpRequest&) { return getRoutingStats(coordinator); });
  add("/debug/timeBoundary/{table}", [&coordinator](const HttpRequest& request) {
    return getTimeBoundary(coordinator, request.pathParameter("table"));
  });
}

}  // namespace gamay
