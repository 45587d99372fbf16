#include "cluster/remote_peers.h"

#include <map>
#include <mutex>
#include <tuple>

#include "cluster/wire/service_calls.h"

namespace gamay {

class RemotePeers::Impl {
 public:
  Impl(std::string cluster, Directory directory, const ChannelOptions& options)
      : cluster_(std::move(cluster)), directory_(std::move(directory)), client_(options) {}

  void stop() { client_.stop(); }

  template <typename Service>
  Service* find(const InstanceId& id, Role role) {
    if (!locate(id, role).ok()) return nullptr;
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Service>& stub = std::get<Stubs<Service>>(stubs_)[id];
    if (!stub) {
      stub = newStub<Service>(
          {client_, rpcName(cluster_, id), [this, id, role] { return locate(id, role); }});
    }
    return stub.get();
  }

 private:
  // None is ever removed, since callers keep plain pointers. One holds no connection.
  template <typename Service>
  using Stubs = std::map<InstanceId, std::unique_ptr<Service>>;

  Result<InstanceRecord> locate(const InstanceId& id, Role role) const {
    std::optional<InstanceRecord> record = directory_(id);
    if (record && record->role == role && record->port != 0) return *std::move(record);
    return makeError(ErrorCode::kUnavailable, "{} is not running", id);
  }

  const std::string cluster_;
  const Directory directory_;
  RpcClient client_;
  std::mutex mutex_;
  std::tuple<Stubs<ControllerService>, Stubs<BrokerService>, Stubs<ServerService>,
             Stubs<MinionService>>
      stubs_;
};

RemotePeers::RemotePeers(std::string cluster, Directory directory, const ChannelOptions& options)
    : impl_(std::make_unique<Impl>(std::move(cluster), std::move(directory), options)) {}

RemotePeers::~RemotePeers() = default;

void RemotePeers::stop() { impl_->stop(); }

ControllerService* RemotePeers::controller(const InstanceId& id) {
  return impl_->find<ControllerService>(id, Role::kController);
}
BrokerService* RemotePeers::broker(const InstanceId& id) {
  return impl_->find<BrokerService>(id, Role::kBroker);
}
ServerService* RemotePeers::server(const InstanceId& id) {
  return impl_->find<ServerService>(id, Role::kServer);
}
MinionService* RemotePeers::minion(const InstanceId& id) {
  return impl_->find<MinionService>(id, Role::kMinion);
}

}  // namespace gamay
