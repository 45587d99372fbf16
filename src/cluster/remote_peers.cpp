#include "cluster/remote_peers.h"

#include <map>
#include <mutex>
#include <tuple>

#include "cluster/wire/service_calls.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// So that a broker whose machine is gone does not slow every change.
constexpr std::chrono::minutes kSilentBrokerRest(1);

}  // namespace

class RemotePeers::Impl {
 public:
  Impl(std::string cluster, Directory directory, const ChannelOptions& options)
      : cluster_(std::move(cluster)), directory_(std::move(directory)), client_(options) {}

  void stop() { client_.stop(); }

  template <typename Service>
  Service* find(const InstanceId& id, Role role) {
    if (!locate(id, role).ok()) return nullptr;
    const std::scoped_lock lock(mutex_);
    if (role == Role::kBroker) silent_until_.erase(id);
    std::unique_ptr<Service>& stub = std::get<Stubs<Service>>(stubs_)[id];
    if (!stub) {
      stub = newStub<Service>(
          {client_, rpcName(cluster_, id), [this, id, role] { return locate(id, role); }});
    }
    return stub.get();
  }

  Status warnBroker(const NodeRecord& broker) {
    if (broker.port == 0 || isSilent(broker.id)) return {};
    const auto last_address = [&]() -> Result<InstanceRecord> {
      return InstanceRecord{broker.id, broker.role, broker.host, broker.port};
    };
    Status warned = newStub<BrokerService>({client_, rpcName(cluster_, broker.id), last_address})
                        ->warnOfChange();
    if (warned.code() == ErrorCode::kTimeout) {
      const std::scoped_lock lock(mutex_);
      silent_until_[broker.id] = SteadyClock::now() + kSilentBrokerRest;
    }
    return warned;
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

  bool isSilent(const InstanceId& broker) {
    const std::scoped_lock lock(mutex_);
    const auto found = silent_until_.find(broker);
    return found != silent_until_.end() && SteadyClock::now() < found->second;
  }

  const std::string cluster_;
  const Directory directory_;
  RpcClient client_;
  std::mutex mutex_;
  std::tuple<Stubs<ControllerService>, Stubs<BrokerService>, Stubs<ServerService>,
             Stubs<MinionService>>
      stubs_;
  std::map<InstanceId, SteadyClock::time_point> silent_until_;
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

Status RemotePeers::warnBroker(const NodeRecord& broker) { return impl_->warnBroker(broker); }

}  // namespace gamay
