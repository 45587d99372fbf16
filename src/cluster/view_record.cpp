#include "cluster/view_record.h"

#include <absl/strings/ascii.h>

#include "cluster/wire/record_codec.h"
#include "cluster/wire/view_mappings.h"

namespace gamay {
namespace {

template <typename State>
const State* findInAnyCase(const SharedByName<State>& states, std::string_view name) {
  const auto found = states.find(absl::AsciiStrToLower(name));
  return found == states.end() ? nullptr : found->second.get();
}

}  // namespace

GAMAY_RECORD_CODEC(ViewRecord);
GAMAY_RECORD_CODEC(LogicalTableRecord);

const ViewState* findView(const ClusterState& state, std::string_view name) {
  return findInAnyCase(state.views, name);
}

const LogicalTableState* findLogicalTable(const ClusterState& state, std::string_view name) {
  return findInAnyCase(state.logical_tables, name);
}

Status updateView(const std::string& key, const std::optional<MetadataNode>& node,
                  ClusterState& state) {
  state.views.erase(key);
  if (!node) return {};
  GAMAY_ASSIGN_OR_RETURN(auto record, decodeRecord<ViewRecord>(node->value));
  state.views[key] = std::make_shared<const ViewState>(std::move(record.view), node->version);
  return {};
}

Status updateLogicalTable(const std::string& key, const std::optional<MetadataNode>& node,
                          ClusterState& state) {
  state.logical_tables.erase(key);
  if (!node) return {};
  GAMAY_ASSIGN_OR_RETURN(const auto record, decodeRecord<LogicalTableRecord>(node->value));
  GAMAY_ASSIGN_OR_RETURN(auto config, parseLogicalTableConfig(record.config_json));
  state.logical_tables[key] =
      std::make_shared<const LogicalTableState>(std::move(config), node->version);
  return {};
}

}  // namespace gamay
