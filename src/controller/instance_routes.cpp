// /instances: the nodes that have joined, their tags, and taking them out of service.
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "controller/node_admin.h"
#include "controller/rebalancer.h"
#include "controller/rest.h"

namespace gamay {
namespace {

template <typename ById>
HttpResponse listIds(const ById& entries) {
  std::vector<InstanceId> ids;
  ids.reserve(entries.size());
  for (const auto& [id, entry] : entries) ids.push_back(id);
  return jsonReply({{"instances", ids}});
}

HttpResponse listInstances(ControllerContext& context, const HttpRequest& /*request*/) {
  return listIds(context.editor.read()->nodes);
}

HttpResponse listLiveInstances(ControllerContext& context, const HttpRequest& /*request*/) {
  return listIds(context.editor.read()->instances);
}

HttpResponse getInstance(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const NodeRecord& node = requireNode(*state, request.pathParameter("instance")).record;
  const auto live = state->instances.find(node.id);
  const bool is_live = live != state->instances.end();
  return jsonReply({{"instanceName", node.id},
                    {"hostName", is_live ? live->second.host : node.host},
                    {"enabled", node.is_enabled},
                    {"port", std::to_string(is_live ? live->second.port : node.port)},
                    {"tags", node.tags},
                    {"pools", node.pools.empty() ? Json() : Json(node.pools)},
                    {"grpcPort", -1},
                    {"adminPort", -1},
                    {"live", is_live},
                    {"draining", node.is_draining},
                    {"segmentCounts", segmentCountsOn(*state, node.id)}});
}

template <typename Change>
void changeNode(ControllerContext& context, const InstanceId& id, Change change) {
  editNodes(context, [&](const ClusterState& state, Transaction& transaction) {
    const NodeState& current = requireNode(state, id);
    NodeRecord record = current.record;
    change(record);
    replaceNode(current, transaction, record);
  });
}

HttpResponse putTags(ControllerContext& context, const HttpRequest& request) {
  const std::string& id = request.pathParameter("instance");
  const std::vector<std::string> tags = absl::StrSplit(requiredParameter(request, "tags"), ',');
  changeNode(context, id, [&](NodeRecord& node) { node.tags = tags; });
  return statusReply(fmt::format("Updated tags: [{}] for instance: {}", fmt::join(tags, ", "), id));
}

std::vector<std::string> readTags(const Json& tags) {
  if (tags.is_null()) return {};
  if (!tags.is_array() || !std::ranges::all_of(tags, &Json::is_string)) {
    fail(ErrorCode::kInvalidArgument, "tags must be a list of strings");
  }
  return tags.get<std::vector<std::string>>();
}

std::map<std::string, int32_t> readPools(const Json& pools) {
  if (pools.is_null()) return {};
  if (!pools.is_object()) fail(ErrorCode::kInvalidArgument, "pools must map tags to numbers");
  std::map<std::string, int32_t> numbers;
  for (const auto& [tag, value] : pools.items()) {
    const std::string what = "pools." + tag;
    const int64_t number =
        parseInteger(value.is_string() ? value.get<std::string>() : value.dump(), what);
    if (number < 0 || number > INT32_MAX) {
      fail(ErrorCode::kInvalidArgument, "{} must be from 0 to {}", what, INT32_MAX);
    }
    numbers[tag] = static_cast<int32_t>(number);
  }
  return numbers;
}

// A node announces its own address, so only the tags and pools are taken.
HttpResponse putInstance(ControllerContext& context, const HttpRequest& request) {
  const std::string& id = request.pathParameter("instance");
  const Json body = parseJson(request.body, "the body");
  if (!body.contains("tags") && !body.contains("pools")) {
    fail(ErrorCode::kInvalidArgument, "the body must be an object with tags or pools");
  }
  changeNode(context, id, [&](NodeRecord& node) {
    if (body.contains("tags")) node.tags = readTags(body["tags"]);
    if (body.contains("pools")) node.pools = readPools(body["pools"]);
  });
  return statusReply("Updated instance: " + id);
}

HttpResponse dropInstance(ControllerContext& context, const HttpRequest& request) {
  editNodes(context, [&](const ClusterState& state, Transaction& transaction) {
    dropNode(state, transaction, request.pathParameter("instance"));
  });
  return statusReply("Successfully dropped instance");
}

// Pinot takes the state as a parameter of a PUT, or as the body of a POST.
HttpResponse setState(ControllerContext& context, const HttpRequest& request) {
  const std::string& id = request.pathParameter("instance");
  const std::string wanted = absl::AsciiStrToLower(
      absl::StripAsciiWhitespace(request.queryParameter("state").value_or(request.body)));
  if (wanted == "drop") return dropInstance(context, request);
  if (wanted == "enable") {
    changeNode(context, id, [](NodeRecord& node) {
      node.is_enabled = true;
      node.is_draining = false;
    });
  } else if (wanted == "disable") {
    changeNode(context, id, [](NodeRecord& node) { node.is_enabled = false; });
  } else if (wanted == "drain") {
    if (!context.is_standalone) {
      const MoveConditions conditions = context.rebalancer.conditions();
      checkMayDrain(*context.editor.read(), id, conditions);
    }
    changeNode(context, id, [](NodeRecord& node) { node.is_draining = true; });
  } else {
    fail(ErrorCode::kInvalidArgument, "state must be ENABLE, DISABLE, DRAIN or DROP");
  }
  return statusReply(fmt::format("Request to {} instance {} is successful", wanted, id));
}

}  // namespace

void addInstanceRoutes(Routes& routes) {
  routes.add("GET", "/instances", Need::kMonitor, listInstances);
  routes.add("GET", "/liveinstances", Need::kMonitor, listLiveInstances);
  routes.add("GET", "/instances/{instance}", Need::kMonitor, getInstance);
  routes.add("PUT", "/instances/{instance}", Need::kAdmin, putInstance);
  routes.add("DELETE", "/instances/{instance}", Need::kAdmin, dropInstance);
  routes.add("PUT", "/instances/{instance}/updateTags", Need::kAdmin, putTags);
  routes.add("PUT", "/instances/{instance}/state", Need::kAdmin, setState);
  routes.add("POST", "/instances/{instance}/state", Need::kAdmin, setState);
}

}  // namespace gamay
