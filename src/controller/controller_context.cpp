#include "controller/controller_context.h"

#include "common/log.h"

namespace gamay {
namespace {

constexpr std::chrono::minutes kServerWaitMax(2);

void logDelay(const Status& status) {
  if (!status.ok()) logWarning("a change is stored but not yet in effect: {}", status.message());
}

}  // namespace

void awaitServers(ControllerContext& context) {
  for (const InstanceId& id : context.editor.read()->instancesOf(Role::kServer)) {
    ServerService* server = context.member.peers().server(id);
    if (server != nullptr) logDelay(server->catchUp(kServerWaitMax));
  }
}

void awaitBrokers(ControllerContext& context) {
  const std::shared_ptr<const ClusterState> state = context.editor.read();
  Peers& peers = context.member.peers();
  for (const auto& [id, node] : state->nodes) {
    if (node->record.role != Role::kBroker) continue;
    if (BrokerService* broker = peers.broker(id)) {
      const Status caught_up = broker->catchUp();
      if (caught_up.ok()) continue;
      logDelay(caught_up);
      // This fails if the store is down for all. The broker must then go on answering, so the
      // change cannot be acknowledged.
      context.editor.read();
    }
    // Most often it fails because the broker is not running.
    std::ignore = peers.warnBroker(node->record);
  }
}

void editAndAwait(ControllerContext& context, const ClusterEditor::Decide& decide) {
  context.editor.edit(decide);
  awaitServers(context);
  awaitBrokers(context);
}

const TableState& requireTable(const ClusterState& state, TableId id) {
  const TableState* table = state.findTable(id);
  if (table == nullptr) fail(ErrorCode::kNotFound, "the table has been deleted");
  return *table;
}

}  // namespace gamay
