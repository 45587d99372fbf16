// /tenants. A tenant has no record: it is the nodes whose tags begin with its name.
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "controller/node_admin.h"
#include "controller/rest.h"
#include "table/placement_config.h"

namespace gamay {
namespace {

using Ids = std::set<InstanceId>;

std::vector<std::string> tagsOf(const std::string& tenant, Role role) {
  if (role == Role::kBroker) return {tenant + "_BROKER"};
  return {tenant + "_OFFLINE", tenant + "_REALTIME"};
}

// That of a node that is free for a tenant to take.
std::string freeTag(Role role) {
  return role == Role::kBroker ? "broker_untagged" : "server_untagged";
}

Ids nodesWith(const ClusterState& state, Role role, const std::vector<std::string>& tags) {
  Ids ids;
  for (const auto& [id, node] : state.nodes) {
    const auto has = [&](const std::string& tag) { return node->record.hasTag(tag); };
    if (node->record.role == role && std::ranges::any_of(tags, has)) ids.insert(id);
  }
  return ids;
}

Role parseRole(std::string_view text, std::string_view what) {
  if (absl::EqualsIgnoreCase(text, "server")) return Role::kServer;
  if (absl::EqualsIgnoreCase(text, "broker")) return Role::kBroker;
  fail(ErrorCode::kInvalidArgument, "{} must be SERVER or BROKER, not '{}'", what, text);
}

std::vector<Role> askedRoles(const HttpRequest& request) {
  const std::string_view type = request.queryParameter("type").value_or("");
  if (type.empty()) return {Role::kServer, Role::kBroker};
  return {parseRole(type, "type")};
}

std::vector<std::string> tablesOf(const ClusterState& state, const std::string& tenant, Role role) {
  const std::vector<std::string> tags = tagsOf(tenant, role);
  const auto is_tenants = [&](const ServerSelection* selection) {
    return std::ranges::count(tags, selection->tag) > 0;
  };
  std::vector<std::string> names;
  for (const auto& [name, table] : state.tables) {
    const TableConfig& config = table->definition->config;
    if (role == Role::kBroker ? config.broker_tenant == tenant
                              : std::ranges::any_of(placementOf(config).selections(), is_tenants)) {
      names.push_back(name);
    }
  }
  return names;
}

[[noreturn]] void failOnAbsent(std::string_view tenant) {
  fail(ErrorCode::kNotFound, "tenant {} does not exist: no such node has its tag", tenant);
}

HttpResponse listTenants(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json reply = Json::object();
  for (const Role role : askedRoles(request)) {
    std::set<std::string_view> tenants;
    for (const auto& [id, node] : state->nodes) {
      if (node->record.role != role) continue;
      for (const std::string& suffix : tagsOf("", role)) {
        for (std::string_view tag : node->record.tags) {
          if (absl::ConsumeSuffix(&tag, suffix)) tenants.insert(tag);
        }
      }
    }
    reply[role == Role::kServer ? "SERVER_TENANTS" : "BROKER_TENANTS"] = tenants;
  }
  return jsonReply(reply);
}

HttpResponse getTenant(ControllerContext& context, const HttpRequest& request) {
  const std::string& tenant = request.pathParameter("tenant");
  const auto state = context.editor.read();
  Json reply = {{"tenantName", tenant}};
  bool exists = false;
  for (const Role role : askedRoles(request)) {
    const std::vector<std::string> tags = tagsOf(tenant, role);
    const Ids ids = nodesWith(*state, role, tags);
    exists |= !ids.empty();
    reply[role == Role::kServer ? "ServerInstances" : "BrokerInstances"] = ids;
    if (role != Role::kServer) continue;
    reply["OfflineServerInstances"] = nodesWith(*state, role, {tags[0]});
    reply["RealtimeServerInstances"] = nodesWith(*state, role, {tags[1]});
  }
  if (!exists) failOnAbsent(tenant);
  return jsonReply(reply);
}

HttpResponse getTenantTables(ControllerContext& context, const HttpRequest& request) {
  return jsonReply({{"tables", tablesOf(*context.editor.read(), request.pathParameter("tenant"),
                                        askedRoles(request).front())}});
}

// The body of a POST or PUT: how many nodes the tenant is to have, in all and with each tag.
struct TenantSize {
  explicit TenantSize(const Json& body)
      : name(text(body, "tenantName")),
        role(parseRole(text(body, "tenantRole"), "tenantRole")),
        node_count(count(body, "numberOfInstances")) {
    failIfError(checkObjectName(name).withContext("tenantName"));
    tag_counts = role == Role::kBroker ? std::vector{node_count}
                                       : std::vector{count(body, "offlineInstances"),
                                                     count(body, "realtimeInstances")};
    if (node_count == 0 || std::ranges::max(tag_counts) > node_count ||
        (role == Role::kServer && tag_counts[0] + tag_counts[1] < node_count)) {
      fail(ErrorCode::kInvalidArgument,
           "numberOfInstances must be at least 1 and, for servers, between the greater of "
           "offlineInstances and realtimeInstances and their sum");
    }
  }

  static std::string text(const Json& body, const char* key) {
    if (!body.contains(key)) fail(ErrorCode::kInvalidArgument, "the body needs {}", key);
    return body[key].is_string() ? body[key].get<std::string>() : body[key].dump();
  }
  static size_t count(const Json& body, const char* key) {
    const int64_t number = body.contains(key) ? parseInteger(text(body, key), key) : 0;
    if (number < 0) fail(ErrorCode::kInvalidArgument, "{} cannot be negative", key);
    return static_cast<size_t>(number);
  }

  std::string name;
  Role role;
  size_t node_count;
  std::vector<size_t> tag_counts;  // As tagsOf() orders them.
};

// The tenant's nodes, and enough free ones to make up its size.
std::vector<NodeRecord> recruit(const ClusterState& state, const TenantSize& size) {
  std::vector<NodeRecord> members;
  const Ids present = nodesWith(state, size.role, tagsOf(size.name, size.role));
  for (const InstanceId& id : present) members.push_back(requireNode(state, id).record);
  if (members.size() > size.node_count) {
    fail(ErrorCode::kConflict, "tenant {} has {} such nodes already: shrink it with updateTags",
         size.name, members.size());
  }
  for (const InstanceId& id : nodesWith(state, size.role, {freeTag(size.role)})) {
    if (members.size() == size.node_count || present.contains(id)) continue;
    members.push_back(requireNode(state, id).record);
    std::erase(members.back().tags, freeTag(size.role));
  }
  if (members.size() < size.node_count) {
    fail(ErrorCode::kConflict, "tenant {} needs {} more nodes with the tag {}", size.name,
         size.node_count - members.size(), freeTag(size.role));
  }
  return members;
}

HttpResponse putTenant(ControllerContext& context, const HttpRequest& request) {
  const TenantSize size(parseJson(request.body, "the body"));
  const std::vector<std::string> tags = tagsOf(size.name, size.role);
  editNodes(context, [&](const ClusterState& state, Transaction& transaction) {
    std::vector<NodeRecord> members = recruit(state, size);
    for (size_t i = 0; i < tags.size(); ++i) {
      // The least used come first, so that a server has both tags only if it must.
      std::ranges::stable_sort(members, {},
                               [](const NodeRecord& node) { return node.tags.size(); });
      size_t tagged_count = nodesWith(state, size.role, {tags[i]}).size();
      for (NodeRecord& node : members) {
        if (tagged_count >= size.tag_counts[i] || node.hasTag(tags[i])) continue;
        node.tags.push_back(tags[i]);
        ++tagged_count;
      }
    }
    for (const NodeRecord& node : members) {
      if (!node.tags.empty()) replaceNode(requireNode(state, node.id), transaction, node);
    }
  });
  return statusReply(request.method == "POST" ? "Successfully created tenant" : "Updated tenant");
}

HttpResponse deleteTenant(ControllerContext& context, const HttpRequest& request) {
  const std::string& tenant = request.pathParameter("tenant");
  const Role role = parseRole(requiredParameter(request, "type"), "type");
  const std::vector<std::string> tags = tagsOf(tenant, role);
  editNodes(context, [&](const ClusterState& state, Transaction& transaction) {
    if (const auto tables = tablesOf(state, tenant, role); !tables.empty()) {
      fail(ErrorCode::kConflict, "tenant {} has the table {}", tenant, tables.front());
    }
    const Ids members = nodesWith(state, role, tags);
    if (members.empty()) failOnAbsent(tenant);
    for (const InstanceId& id : members) {
      const NodeState& current = requireNode(state, id);
      NodeRecord node = current.record;
      for (const std::string& tag : tags) std::erase(node.tags, tag);
      if (node.tags.empty()) node.tags = {freeTag(role)};
      replaceNode(current, transaction, node);
    }
  });
  return statusReply("Successfully deleted tenant " + tenant);
}

}  // namespace

void addTenantRoutes(Routes& routes) {
  routes.add("GET", "/tenants", Need::kMonitor, listTenants);
  routes.add("POST", "/tenants", Need::kAdmin, putTenant);
  routes.add("PUT", "/tenants", Need::kAdmin, putTenant);
  routes.add("GET", "/tenants/{tenant}", Need::kMonitor, getTenant);
  routes.add("GET", "/tenants/{tenant}/metadata", Need::kMonitor, getTenant);
  routes.add("GET", "/tenants/{tenant}/tables", Need::kMonitor, getTenantTables);
  routes.add("DELETE", "/tenants/{tenant}", Need::kAdmin, deleteTenant);
}

}  // namespace gamay
