// The roles of other processes, reached at the host and port of their InstanceRecord.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cluster/rpc.h"
#include "net/channel.h"

namespace gamay {

// Safe to call from any thread. An instance that has no port yet counts as absent. A call on one
// that is dead or frozen fails with kUnavailable within seconds.
class RemotePeers final : public Peers {
 public:
  // The record of a live instance, as in ClusterState::instances. It is asked anew for each call,
  // from any thread, and must not wait.
  using Directory = std::function<std::optional<InstanceRecord>(const InstanceId&)>;

  RemotePeers(std::string cluster, Directory directory, const ChannelOptions& options = {});
  ~RemotePeers() override;

  // Fails the calls in progress and all later ones with kUnavailable, so that no thread of a
  // stopping process waits for a peer.
  void stop();

  ControllerService* controller(const InstanceId& id) override;
  BrokerService* broker(const InstanceId& id) override;
  ServerService* server(const InstanceId& id) override;
  MinionService* minion(const InstanceId& id) override;
  Status warnBroker(const NodeRecord& broker) override;

 private:
  class Impl;
  const std::unique_ptr<Impl> impl_;
};

}  // namespace gamay
