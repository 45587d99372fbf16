// Pinot's routes for replacing segments atomically. It calls a swap a lineage entry.
#include <nlohmann/json.hpp>

#include "controller/rest.h"
#include "controller/swap_admin.h"

namespace gamay {
namespace {

TableId tableIdOf(ControllerContext& context, const HttpRequest& request) {
  return selectOneTable(*context.editor.read(), request).definition->id;
}

Json objectIn(const HttpRequest& request) {
  Json body = parseJson(request.body, "the body");
  if (!body.is_object()) fail(ErrorCode::kInvalidArgument, "the body must be a JSON object");
  return body;
}

std::set<std::string> namesIn(const Json& body, const char* key) {
  const auto list = body.find(key);
  if (list == body.end() || list->is_null()) return {};
  if (!list->is_array() ||
      !std::all_of(list->begin(), list->end(), std::mem_fn(&Json::is_string))) {
    fail(ErrorCode::kInvalidArgument, "{} must be a list of segment names", key);
  }
  return list->get<std::set<std::string>>();
}

HttpResponse startReplacing(ControllerContext& context, const HttpRequest& request) {
  const TableId table = tableIdOf(context, request);
  const Json body = objectIn(request);
  const SwapRequest swap{.id = idText(randomId()),
                         .from = namesIn(body, "segmentsFrom"),
                         .to = namesIn(body, "segmentsTo"),
                         .is_forced = flagParameter(request, "forceCleanup", false)};
  // Taking a misspelt key as an empty list would delete the inputs, or double their rows.
  for (const auto& [key, value] : body.items()) {
    if (key == "segmentsFrom" || key == "segmentsTo" || key == "customMap") continue;
    fail(ErrorCode::kInvalidArgument, "the body takes segmentsFrom and segmentsTo, not {}", key);
  }
  if (swap.from.empty() && swap.to.empty()) {
    fail(ErrorCode::kInvalidArgument, "segmentsFrom and segmentsTo cannot both be empty");
  }
  startSwap(context.editor, table, swap, context.clock.now());
  return jsonReply({{"segmentLineageEntryId", swap.id}});
}

HttpResponse endReplacing(ControllerContext& context, const HttpRequest& request) {
  const std::string id(requiredParameter(request, "segmentLineageEntryId"));
  std::optional<std::set<std::string>> outputs;
  if (!request.body.empty()) outputs = namesIn(objectIn(request), "segmentsTo");
  if (outputs && outputs->empty()) outputs.reset();
  endSwap(context, tableIdOf(context, request), id, outputs);
  return statusReply("Completed the replacement " + id);
}

HttpResponse revertReplacing(ControllerContext& context, const HttpRequest& request) {
  const std::string id(requiredParameter(request, "segmentLineageEntryId"));
  undoSwap(context, tableIdOf(context, request), id, flagParameter(request, "forceRevert", false));
  return statusReply("Reverted the replacement " + id);
}

HttpResponse listLineage(ControllerContext& context, const HttpRequest& request) {
  constexpr std::array<std::string_view, 3> kStates = {"IN_PROGRESS", "COMPLETED", "REVERTED"};
  const auto state = context.editor.read();
  const TableState& table = selectOneTable(*state, request);
  std::map<std::string, std::set<std::string>> inputs;
  std::map<std::string, std::set<std::string>> outputs;
  for (const auto& [name, segment] : table.segments) {
    const SegmentRecord& record = segment->record;
    if (table.swaps.contains(record.removed_by)) inputs[record.removed_by].insert(name);
    if (table.swaps.contains(record.added_by)) outputs[record.added_by].insert(name);
  }
  std::multimap<int64_t, const SwapRecord*> by_time;
  for (const auto& [id, swap] : table.swaps)
    by_time.emplace(swap->record.changed_ms, &swap->record);

  Json entries = Json::object();
  for (const auto& [time, swap] : by_time) {
    outputs[swap->id].insert(swap->segments_to.begin(), swap->segments_to.end());
    entries[swap->id] = {{"segmentsFrom", inputs[swap->id]},
                         {"segmentsTo", outputs[swap->id]},
                         {"state", kStates.at(static_cast<size_t>(swap->state))},
                         {"timestamp", time}};
  }
  return jsonReply({{"tableNameWithType", table.definition->name}, {"lineageEntries", entries}});
}

}  // namespace

void addSwapRoutes(Routes& routes) {
  routes.add("POST", "/segments/{table}/startReplaceSegments", Need::kWrite, startReplacing);
  routes.add("POST", "/segments/{table}/endReplaceSegments", Need::kWrite, endReplacing);
  routes.add("POST", "/segments/{table}/revertReplaceSegments", Need::kWrite, revertReplacing);
  routes.add("GET", "/segments/{table}/lineage", Need::kDescribe, listLineage);
}

}  // namespace gamay
