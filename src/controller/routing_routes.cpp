// What bears on how queries find their rows: the time boundary, and the brokers to send them to.
#include <absl/strings/match.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <set>

#include "cluster/cluster_view.h"
#include "controller/definitions.h"
#include "controller/rest.h"
#include "query/broker_tenants.h"
#include "query/time_boundary.h"
#include "sql/parser.h"

namespace gamay {
namespace {

const TableState& offlineHalf(const ClusterState& state, const HttpRequest& request) {
  const std::string bare = TableName::parse(request.pathParameter("table")).bare;
  return *selectTables(state, bare, TableType::kOffline).front();
}

HttpResponse postTimeBoundary(ControllerContext& context, const HttpRequest& request) {
  int64_t boundary_ms = 0;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const TableState& offline = offlineHalf(state, request);
    const TableDefinition& table = *offline.definition;
    if (state.findTable(nameWithType(table.config.name, TableType::kRealtime)) == nullptr) {
      fail(ErrorCode::kNotFound, "table {} is not hybrid: it has no real-time half",
           table.config.name);
    }
    for (const SegmentState* segment : listedSegments(offline)) {
      if (segment->isFileServed()) continue;
      fail(ErrorCode::kUnavailable, "segment {} of {} is not being served", segment->record.name,
           table.name);
    }
    const std::optional<int64_t> latest_ms = latestTimeMs(offline);
    if (!latest_ms) {
      fail(ErrorCode::kUnavailable, "{} has no segment with times yet: load one first", table.name);
    }
    boundary_ms = *latest_ms;
    pinTimeBoundary(table, transaction, boundary_ms);
  });
  return statusReply(fmt::format("Time boundary successfully updated to: {}", boundary_ms));
}

HttpResponse deleteTimeBoundary(ControllerContext& context, const HttpRequest& request) {
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    pinTimeBoundary(*offlineHalf(state, request).definition, transaction, std::nullopt);
  });
  return statusReply("Time boundary successfully removed");
}

// A broker that gives no particular address shares the controller's machine, which the client has
// just reached by the name in its Host header.
std::string reachableHost(const InstanceRecord& broker, const HttpRequest& request) {
  std::string_view asked = request.header("Host").value_or("");
  if (asked.empty() || (broker.host != "0.0.0.0" && broker.host != "::")) return broker.host;
  if (!asked.ends_with(']')) asked = asked.substr(0, asked.rfind(':'));
  return std::string(asked);
}

enum class BrokerForm : uint8_t { kId, kAddress };

using Tenants = std::set<std::string, std::less<>>;

// Whether it takes queries for the tables of all these tenants. In standalone, tags do not count.
bool serves(const ControllerContext& context, const ClusterState& state,
            const InstanceRecord& instance, const Tenants& tenants) {
  if (instance.role != Role::kBroker) return false;
  const NodeState* node = state.findNode(instance.id);
  if (context.is_standalone || node == nullptr) return true;
  return node->record.is_enabled && std::ranges::all_of(tenants, [&](const std::string& tenant) {
           return isBrokerOf(node->record, tenant);
         });
}

// The default one, and any that a table or a broker names.
Tenants allTenants(const ClusterState& state) {
  Tenants tenants{std::string(kDefaultTenant)};
  for (const auto& [name, table] : state.tables) {
    tenants.emplace(table->definition->config.broker_tenant);
  }
  for (const auto& [id, node] : state.nodes) {
    for (const std::string& tag : node->record.tags) {
      if (node->record.role == Role::kBroker && tag.ends_with(kBrokerTagSuffix)) {
        tenants.insert(tag.substr(0, tag.size() - kBrokerTagSuffix.size()));
      }
    }
  }
  return tenants;
}

// No broker is ever OFFLINE: it is then not listed.
Json brokersOf(const ControllerContext& context, const ClusterState& state, const Tenants& tenants,
               const HttpRequest& request, BrokerForm form) {
  const std::string_view wanted = request.queryParameter("state").value_or("ONLINE");
  Json brokers = Json::array();
  if (absl::EqualsIgnoreCase(wanted, "OFFLINE")) return brokers;
  if (!absl::EqualsIgnoreCase(wanted, "ONLINE")) {
    fail(ErrorCode::kInvalidArgument, "state must be ONLINE or OFFLINE, not '{}'", wanted);
  }
  for (const auto& [id, instance] : state.instances) {
    if (instance.port == 0 || !serves(context, state, instance, tenants)) continue;
    if (form == BrokerForm::kId) {
      brokers.push_back(id);
    } else {
      brokers.push_back({{"instanceName", id},
                         {"host", reachableHost(instance, request)},
                         {"port", instance.port},
                         {"grpcPort", -1}});
    }
  }
  return brokers;
}

template <BrokerForm kForm>
HttpResponse getBrokersByTable(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  std::map<std::string, Tenants> tables;  // A hybrid table's bare name needs both halves' tenants.
  for (const auto& [name, table] : state->tables) {
    const TableConfig& config = table->definition->config;
    if (request.user->may(Action::kDescribe, name))
      tables[config.name].emplace(config.broker_tenant);
  }
  Json reply = Json::object();
  for (const auto& [name, tenants] : tables) {
    reply[name] = brokersOf(context, *state, tenants, request, kForm);
  }
  return jsonReply(reply);
}

template <BrokerForm kForm>
HttpResponse getBrokersOfTable(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Tenants tenants;
  for (const TableState* table : selectTables(*state, request)) {
    tenants.emplace(table->definition->config.broker_tenant);
  }
  return jsonReply(brokersOf(context, *state, tenants, request, kForm));
}

template <BrokerForm kForm>
HttpResponse getBrokersByTenant(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json reply = Json::object();
  for (const std::string& tenant : allTenants(*state)) {
    reply[tenant] = brokersOf(context, *state, {tenant}, request, kForm);
  }
  return jsonReply(reply);
}

template <BrokerForm kForm>
HttpResponse getBrokersOfTenant(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const std::string& tenant = request.pathParameter("tenant");
  if (const Tenants known = allTenants(*state); !known.contains(tenant)) {
    fail(ErrorCode::kNotFound, "broker tenant {} does not exist; there are: {}", tenant,
         fmt::to_string(fmt::join(known, ", ")));
  }
  return jsonReply(brokersOf(context, *state, {tenant}, request, kForm));
}

template <BrokerForm kForm>
void addBrokerRoutes(Routes& routes, const std::string& root) {
  routes.add("GET", root + "/tables", Need::kLogin, getBrokersByTable<kForm>);
  routes.add("GET", root + "/tables/{table}", Need::kDescribe, getBrokersOfTable<kForm>);
  routes.add("GET", root + "/tenants", Need::kLogin, getBrokersByTenant<kForm>);
  routes.add("GET", root + "/tenants/{tenant}", Need::kLogin, getBrokersOfTenant<kForm>);
}

std::string queryBodyOf(const HttpRequest& request) {
  if (!request.body.empty()) return request.body;
  const std::string_view text = request.queryParameter("sql").value_or("");
  if (request.method != "POST" && sql::kindOfStatement(text) == sql::StatementKind::kChange) {
    fail(ErrorCode::kInvalidArgument, "send CREATE and DROP with POST");
  }
  Json body = Json::object();
  for (const char* key : {"sql", "trace", "queryOptions"}) {
    if (const auto value = request.queryParameter(key)) body[key] = *value;
  }
  return jsonReply(body).body;
}

// Only a broker parses the query, so each is tried until one serves its table. One that a dying
// broker may have run can be sent again: at worst, a table or view is then found made or dropped
// already.
HttpResponse relayQuery(ControllerContext& context, const HttpRequest& request) {
  const RelayedQuery query{
      queryBodyOf(request),
      absl::EqualsIgnoreCase(request.header("Pinot-Use-Http-Status-For-Errors").value_or(""),
                             "true"),
      request.user->name, std::string(databaseOf(request))};
  const auto state = context.member.view().state();
  std::optional<RelayedReply> reply;
  Status failure(ErrorCode::kUnavailable, "no broker is running");
  for (const auto& [id, instance] : state->instances) {
    if (!serves(context, *state, instance, {})) continue;
    BrokerService* broker = context.member.peers().broker(id);
    if (broker == nullptr) continue;
    Result<RelayedReply> relayed = broker->relayQuery(query);
    if (!relayed.ok()) {
      failure = relayed.status();
      if (failure.code() == ErrorCode::kUnavailable) continue;
      failIfError(failure);
    }
    reply = *std::move(relayed);
    if (reply->error_code != kWrongBrokerCode && reply->error_code != kDrainingBrokerCode) break;
  }
  if (!reply) throw Failure(failure);
  HttpResponse response = HttpResponse::json(std::move(reply->body), reply->http_status);
  response.headers.emplace_back("X-Pinot-Error-Code", std::to_string(reply->error_code));
  if (response.status == 429) response.headers.emplace_back("Retry-After", "1");
  return response;
}

}  // namespace

void addRoutingRoutes(Routes& routes) {
  routes.add("POST", "/tables/{table}/timeBoundary", Need::kManage, postTimeBoundary);
  routes.add("DELETE", "/tables/{table}/timeBoundary", Need::kManage, deleteTimeBoundary);

  routes.add("GET", "/tables/livebrokers", Need::kLogin, getBrokersByTable<BrokerForm::kAddress>);
  addBrokerRoutes<BrokerForm::kAddress>(routes, "/v2/brokers");
  addBrokerRoutes<BrokerForm::kId>(routes, "/brokers");

  routes.add("GET", "/sql", Need::kLogin, relayQuery);
  routes.add("POST", "/sql", Need::kLogin, relayQuery);
}

}  // namespace gamay
