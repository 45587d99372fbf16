#include "cluster/member.h"

#include "cluster/cluster_view.h"
#include "cluster/metadata_paths.h"

namespace gamay {
namespace {

Status commitOne(MetadataStore& store, const MetadataOp& op) { return store.commit({&op, 1}); }

Status createIfAbsent(MetadataStore& store, const std::string& path, std::string value = "") {
  Status found = store.get(path).status();
  if (found.code() != ErrorCode::kNotFound) return found;
  const Status created = commitOne(store, {MetadataOp::Kind::kCreate, path, std::move(value)});
  return created.code() == ErrorCode::kAlreadyExists ? Status() : created;
}

// One by one, since a store that an earlier version laid out has only some of them.
Status createRoots(MetadataStore& store) {
  for (const char* path :
       {paths::kController, paths::kEpoch, paths::kDeleted, paths::kInstances, paths::kJobs,
        paths::kNodes, paths::kRebalances, paths::kReloads, paths::kSchemas, paths::kSegments,
        paths::kTables, paths::kTasks, paths::kLogicalTables, paths::kViews, paths::kLake}) {
    GAMAY_RETURN_IF_ERROR(createIfAbsent(store, path));
  }
  return {};
}

// So that a node that is down is listed where it last was.
Status keepAddress(MetadataStore& store, const InstanceRecord& instance) {
  const std::string path = paths::child(paths::kNodes, instance.id);
  GAMAY_ASSIGN_OR_RETURN(const MetadataNode stored, store.get(path));
  GAMAY_ASSIGN_OR_RETURN(NodeRecord node, decodeRecord<NodeRecord>(stored.value));
  if (node.host == instance.host && node.port == instance.port) return {};
  node.host = instance.host;
  node.port = instance.port;
  const Status set =
      commitOne(store, {MetadataOp::Kind::kSet, path, encodeRecord(node), stored.version});
  // An operator's change came first, and matters more.
  return set.code() == ErrorCode::kConflict ? Status() : set;
}

std::vector<std::string> defaultTags(Role role) {
  const std::string tenant(kDefaultTenant);
  if (role == Role::kServer) return {tenant + "_OFFLINE", tenant + "_REALTIME"};
  if (role == Role::kBroker) return {tenant + "_BROKER"};
  return {role == Role::kController ? "controller" : "minion_untagged"};
}

}  // namespace

Status enrol(MetadataStore& session, const InstanceRecord& instance,
             std::vector<std::string> tags) {
  GAMAY_RETURN_IF_ERROR(createRoots(session));
  const NodeRecord node{instance.id, instance.role, instance.host, instance.port,
                        tags.empty() ? defaultTags(instance.role) : std::move(tags)};
  GAMAY_RETURN_IF_ERROR(
      createIfAbsent(session, paths::child(paths::kNodes, node.id), encodeRecord(node)));
  return commitOne(session, {MetadataOp::Kind::kCreateEphemeral,
                             paths::child(paths::kInstances, instance.id), encodeRecord(instance)});
}

ClusterMember::ClusterMember(InstanceRecord instance, std::unique_ptr<MetadataStore> session,
                             Peers& peers)
    : id_(instance.id),
      instance_(std::move(instance)),
      session_(std::move(session)),
      peers_(peers) {}

ClusterMember::~ClusterMember() {
  // Others wait for the session to end, as for a leader's lock, and a large state is slow to free.
  const std::shared_ptr<const ClusterState> freed_last = view_ ? view_->state() : nullptr;
  view_.reset();
  session_.reset();
}

Result<std::unique_ptr<ClusterMember>> ClusterMember::join(InstanceRecord instance,
                                                           std::unique_ptr<MetadataStore> session,
                                                           Peers& peers,
                                                           std::vector<std::string> tags) {
  instance.is_starting = instance.role == Role::kServer;
  GAMAY_RETURN_IF_ERROR(enrol(*session, instance, std::move(tags)));
  std::unique_ptr<ClusterMember> member(
      new ClusterMember(std::move(instance), std::move(session), peers));
  // After its instance is listed, so that a restore that begins now sees this node and stops.
  if (member->store().get(paths::kRestore).ok()) {
    return Status(ErrorCode::kConflict,
                  "a restore of the metadata has not finished: wait for it, or run it again");
  }
  const bool is_controller = member->instance_.role == Role::kController;
  GAMAY_ASSIGN_OR_RETURN(member->view_, ClusterView::open(*member->session_, is_controller));
  return member;
}

Status ClusterMember::announcePort(uint16_t port) {
  const std::scoped_lock lock(announce_mutex_);
  instance_.port = port;
  GAMAY_RETURN_IF_ERROR(keepAddress(*session_, instance_));
  return announce(instance_);
}

Status ClusterMember::announceStarted() {
  const std::scoped_lock lock(announce_mutex_);
  instance_.is_starting = false;
  return announce(instance_);
}

Status ClusterMember::announce(const InstanceRecord& instance) {
  return commitOne(*session_, {MetadataOp::Kind::kSet, paths::child(paths::kInstances, id_),
                               encodeRecord(instance)});
}

Result<ControllerService*> ClusterMember::leader() const {
  GAMAY_ASSIGN_OR_RETURN(const auto state, view_->sync());
  ControllerService* service = state->leader ? peers_.controller(*state->leader) : nullptr;
  if (service == nullptr) return Status(ErrorCode::kUnavailable, "no controller is leading");
  return service;
}

Result<ServerService*> ClusterMember::server(const InstanceId& id) const {
  ServerService* service = peers_.server(id);
  if (service == nullptr) return makeError(ErrorCode::kUnavailable, "{} is not running", id);
  return service;
}

}  // namespace gamay
