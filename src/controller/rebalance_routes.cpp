// Starting, following and cancelling a rebalance.
#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>

#include "controller/definitions.h"
#include "controller/rebalance_summary.h"
#include "controller/rebalancer.h"
#include "controller/rest.h"
#include "table/placement_config.h"

namespace gamay {
namespace {

constexpr auto kHonouredParameters = std::to_array<std::string_view>(
    {"type", "tableType", "dryRun", "reassignInstances", "includeConsuming", "downtime",
     "lowDiskMode", "minAvailableReplicas", "batchSizePerServer", "diskUtilizationThreshold",
     "externalViewStabilizationTimeoutInMs"});

std::optional<int64_t> boundedParameter(const HttpRequest& request, std::string_view name,
                                        int64_t min, int64_t max) {
  const std::optional<int64_t> value = integerParameter(request, name);
  // To Pinot, -1 asks for the default.
  if (!value || *value == -1) return std::nullopt;
  if (*value < min || *value > max) {
    fail(ErrorCode::kInvalidArgument, "{} must be from {} to {}, not {}", name, min, max, *value);
  }
  return value;
}

RebalanceOptions readOptions(const HttpRequest& request, const TableConfig& config) {
  RebalanceOptions options{.reassigns_servers = flagParameter(request, "reassignInstances", true),
                           .includes_consuming = flagParameter(request, "includeConsuming", true),
                           .drops_first = flagParameter(request, "lowDiskMode", false)};
  const int64_t copies = std::max(config.replication, placementOf(config).primary.group_count);
  if (const auto min = boundedParameter(request, "minAvailableReplicas", -INT32_MAX, copies)) {
    options.serving_replicas_min = static_cast<int32_t>(*min);
  }
  if (flagParameter(request, "downtime", false)) {
    options.drops_first = true;
    options.serving_replicas_min = 0;
  }
  if (const auto size = boundedParameter(request, "batchSizePerServer", 1, INT32_MAX)) {
    options.loading_per_server_max = static_cast<uint32_t>(*size);
  }
  options.stall_timeout_ms =
      boundedParameter(request, "externalViewStabilizationTimeoutInMs", 1, INT64_MAX)
          .value_or(options.stall_timeout_ms);
  const std::string_view text = request.queryParameter("diskUtilizationThreshold").value_or("-1");
  double share = 0;
  if (!absl::SimpleAtod(text, &share) || !(share == -1 || (share >= 0 && share <= 1))) {
    fail(ErrorCode::kInvalidArgument, "diskUtilizationThreshold must be from 0 to 1, not '{}'",
         text);
  }
  if (share >= 0) options.disk_use_max = share;
  return options;
}

std::vector<std::string> ignoredParameters(const HttpRequest& request) {
  std::vector<std::string> names;
  for (const auto& [name, value] : request.query) {
    if (value != "false" && std::ranges::count(kHonouredParameters, name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

const TableState& selectHalf(const ClusterState& state, const HttpRequest& request) {
  const std::vector<const TableState*> tables = selectTables(state, request);
  if (tables.size() > 1) {
    fail(ErrorCode::kInvalidArgument, "table {} has two halves: add type=OFFLINE or type=REALTIME",
         request.pathParameter("table"));
  }
  return *tables.front();
}

Json verdict(const std::string& id, std::string_view status, std::string_view description) {
  return {{"jobId", id}, {"status", status}, {"description", description}};
}

// Starts the rebalance, if it has anything to do.
Json launch(ControllerContext& context, const TableState& planned, const MovePlan& plan,
            const RebalanceOptions& options, bool is_dry_run) {
  const std::string id = idText(randomId());
  // In standalone there is one server, whatever the table would like.
  const bool falls_short = !plan.shortfall.empty() && !context.is_standalone;
  if (!is_dry_run) {
    context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
      const TableState& table = requireTable(state, planned.definition->id);
      checkNotRebalancing(state, table);
      if (!plan.moves.empty()) {
        startRebalance(state, table, transaction, id, options, plan.counts(), context.clock.now());
      } else if (plan.layouts != table.definition->layouts) {
        setLayouts(*table.definition, transaction, plan.layouts);
      }
    });
    context.rebalancer.wake();
  }
  if (falls_short && (is_dry_run || plan.moves.empty())) {
    return verdict(id, "FAILED", plan.shortfall);
  }
  if (plan.moves.empty()) return verdict(id, "NO_OP", "Table is already balanced");
  if (is_dry_run) return verdict(id, "DONE", "Dry-run mode");
  return verdict(id, "IN_PROGRESS", "In progress: see /rebalanceStatus/" + id);
}

HttpResponse postRebalance(ControllerContext& context, const HttpRequest& request) {
  const bool is_dry_run = flagParameter(request, "dryRun", false);
  const MoveConditions conditions = context.rebalancer.conditions();
  const auto state = context.editor.read();
  const TableState& table = selectHalf(*state, request);
  const RebalanceOptions options = readOptions(request, table.definition->config);
  const MovePlan plan = planRebalance(*state, table, options, conditions);

  Json reply = launch(context, table, plan, options, is_dry_run);
  reply["ignoredParameters"] = ignoredParameters(request);
  reply["rebalanceSummaryResult"] = summarize(*state, table, plan);
  reply["instanceAssignment"] = describeLayouts(table.definition->config.name, plan.layouts);
  reply["segmentAssignment"] = describeTarget(table, plan);
  return jsonReply(reply);
}

HttpResponse deleteRebalance(ControllerContext& context, const HttpRequest& request) {
  std::vector<std::string> ids;
  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    ids.clear();
    for (const TableState* table : selectTables(state, request)) {
      const auto id =
          cancelRebalance(state, table->definition->id, transaction, context.clock.now());
      if (id) ids.push_back(*id);
    }
  });
  return jsonReply(ids);
}

HttpResponse getRebalanceStatus(ControllerContext& context, const HttpRequest& request) {
  constexpr std::array kStateNames = {"IN_PROGRESS", "DONE", "FAILED", "CANCELLED", "ABORTED"};
  const std::string& id = request.pathParameter("job");
  const auto state = context.editor.read();
  const auto found = state->rebalances.find(id);
  if (found == state->rebalances.end()) fail(ErrorCode::kNotFound, "there is no rebalance {}", id);
  const RebalanceRecord& record = found->second->record;
  const bool is_running = record.state == RebalanceState::kInProgress;
  const int64_t until_ms = is_running ? context.clock.nowMillis() : record.changed_ms;
  const int64_t seconds = (until_ms - record.started_ms) / 1000;
  const Json overall = {{"totalSegmentsToBeAdded", record.total.additions},
                        {"totalSegmentsToBeDeleted", record.total.removals},
                        {"totalRemainingSegmentsToBeAdded", record.remaining.additions},
                        {"totalRemainingSegmentsToBeDeleted", record.remaining.removals}};
  const Json progress = {{"status", kStateNames.at(static_cast<size_t>(record.state))},
                         {"startTimeMs", record.started_ms},
                         {"timeToFinishInSeconds", is_running ? 0 : seconds},
                         {"completionStatusMsg", record.message},
                         {"rebalanceProgressStatsOverall", overall}};
  return jsonReply({{"tableName", record.table_name},
                    {"timeElapsedSinceStartInSeconds", seconds},
                    {"tableRebalanceProgressStats", progress}});
}

HttpResponse getInstancePartitions(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const std::string& name = request.pathParameter("table");
  Json reply = Json::object();
  for (const TableState* table : selectTables(*state, name, std::nullopt)) {
    reply.update(describeLayouts(table->definition->config.name, table->definition->layouts));
  }
  if (reply.empty()) fail(ErrorCode::kNotFound, "table {} uses all its tags' servers alike", name);
  return jsonReply(reply);
}

}  // namespace

void addRebalanceRoutes(Routes& routes) {
  routes.add("POST", "/tables/{table}/rebalance", Need::kAdmin, postRebalance);
  routes.add("DELETE", "/tables/{table}/rebalance", Need::kAdmin, deleteRebalance);
  routes.add("GET", "/rebalanceStatus/{job}", Need::kMonitor, getRebalanceStatus);
  routes.add("GET", "/tables/{table}/instancePartitions", Need::kDescribe, getInstancePartitions);
}

}  // namespace gamay
