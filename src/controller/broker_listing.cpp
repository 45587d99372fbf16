#include "controller/broker_listing.h"

#include <nlohmann/json.hpp>

#include "cluster/cluster_view.h"
#include "common/log.h"
#include "query/broker_tenants.h"

namespace gamay {
namespace {

using State = ZooKeeperConnection::State;

constexpr std::chrono::milliseconds kPeriod(500);
constexpr const char* kResource = "brokerResource";
constexpr const char* kWriterKey = "writtenBy";

// As Helix stores a record. Clients take a broker's address from its name.
std::string listingOf(const ClusterState& state) {
  nlohmann::json tables = nlohmann::json::object();
  for (const auto& [name, table] : state.tables) {
    nlohmann::json& brokers = tables[name] = nlohmann::json::object();
    for (const auto& [id, instance] : state.instances) {
      const NodeState* node = state.findNode(id);
      if (instance.role == Role::kBroker && instance.port != 0 && node != nullptr &&
          node->record.is_enabled &&
          isBrokerOf(node->record, table->definition->config.broker_tenant)) {
        brokers[fmt::format("Broker_{}_{}", instance.host, instance.port)] = "ONLINE";
      }
    }
  }
  return nlohmann::json{{"id", kResource},
                        {"simpleFields", {{kWriterKey, "gamay"}}},
                        {"listFields", nlohmann::json::object()},
                        {"mapFields", std::move(tables)}}
      .dump();
}

}  // namespace

BrokerListing::BrokerListing(const ClusterMember& member, ZooKeeperOptions zookeeper,
                             const std::string& name)
    : member_(member),
      zookeeper_(std::move(zookeeper)),
      paths_{'/' + name, fmt::format("/{}/EXTERNALVIEW", name),
             fmt::format("/{}/EXTERNALVIEW/{}", name, kResource)} {
  loop_.start(kPeriod, [this] {
    const Status published = publish();
    if (!published.ok() && published.message() != last_failure_) {
      logWarning("cannot publish the brokers: {}", published.message());
    }
    last_failure_ = published.message();
  });
}

Status BrokerListing::publish() {
  const std::shared_ptr<const ClusterState> state = member_.view().state();
  if (state->leader != member_.id()) return {};
  if (!connection_ || connection_->state() == State::kExpired) {
    GAMAY_ASSIGN_OR_RETURN(connection_, ZooKeeperConnection::open(
                                            zookeeper_.hosts, zookeeper_.session_timeout, {}, [] {},
                                            zookeeper_.login));
  }
  if (connection_->awaitState(kPeriod) != State::kConnected) return {};

  GAMAY_ASSIGN_OR_RETURN(const auto nodes, connection_->get(paths_));
  const std::string listing = listingOf(*state);
  const std::optional<Znode>& current = nodes.back();
  if (current && current->value == listing) return {};
  if (current && current->value.find(kWriterKey) == std::string::npos) {
    return makeError(ErrorCode::kConflict, "{} is a Pinot cluster's: choose another name",
                     paths_.back());
  }
  std::vector<ZnodeOp> ops;
  for (size_t i = 0; i < paths_.size(); ++i) {
    if (nodes[i]) continue;
    ops.push_back(
        {.kind = ZnodeOp::Kind::kCreate, .path = paths_[i], .sharing = ZnodeOp::Sharing::kReading});
  }
  ops.push_back({ZnodeOp::Kind::kSet, paths_.back(), listing, current ? current->version : 0});
  return connection_->multi(ops).status;
}

}  // namespace gamay
