#include "cluster/zookeeper/connection.h"

#define THREADED
#include <zookeeper/zookeeper.h>

#include <algorithm>
#include <future>

namespace gamay {
namespace {

// ZooKeeper drops the connection of a larger request, so sending it again would never end.
constexpr size_t kRequestBytesMax = 1'048'575;
// More than the headers, lengths and access list around one operation's path and value.
constexpr size_t kOpOverheadBytes = 64;
constexpr size_t kRequestsInFlightMax = 500;

template <typename Value>
struct Reply {
  int code = ZOK;
  Value value{};
};

// The client owns a call from when it is sent until its callback, which may be after the caller has
// stopped waiting. A reply's buffers last only as long as the callback, so it copies them.
template <typename Value>
struct Call {
  std::promise<Reply<Value>> promise;
  Value value{};

  static std::unique_ptr<Call> reclaim(const void* context) {
    return std::unique_ptr<Call>(static_cast<Call*>(const_cast<void*>(context)));
  }
  void finish(int code) { promise.set_value({code, std::move(value)}); }
};

template <typename Value, typename Send>
std::future<Reply<Value>> start(Send send) {
  auto call = std::make_unique<Call<Value>>();
  std::future<Reply<Value>> reply = call->promise.get_future();
  Call<Value>* const sent = call.release();
  if (const int code = send(sent); code != ZOK) Call<Value>::reclaim(sent)->finish(code);
  return reply;
}

// The client fails a silent server's calls sooner, but may forget one sent as the session expires.
template <typename Value>
Reply<Value> await(std::future<Reply<Value>> reply, std::chrono::milliseconds session_timeout) {
  if (reply.wait_for(2 * session_timeout) == std::future_status::ready) return reply.get();
  return {ZOPERATIONTIMEOUT};
}

void onNode(int code, const char* value, int size, const Stat* stat, const void* context) {
  const auto call = Call<Znode>::reclaim(context);
  if (code == ZOK) {
    call->value = {.value = size > 0 ? std::string(value, static_cast<size_t>(size)) : "",
                   .version = stat->version,
                   .created_ms = stat->ctime,
                   .modified_ms = stat->mtime,
                   .modified_zxid = stat->mzxid,
                   .owner = stat->ephemeralOwner,
                   .has_children = stat->numChildren > 0,
                   .children_zxid = stat->pzxid};
  }
  call->finish(code);
}

void onChildren(int code, const String_vector* names, const void* context) {
  const auto call = Call<std::vector<std::string>>::reclaim(context);
  if (code == ZOK) call->value.assign(names->data, names->data + names->count);
  call->finish(code);
}

void onSynced(int code, const char* /*path*/, const void* context) {
  Call<std::monostate>::reclaim(context)->finish(code);
}

std::future<Reply<std::monostate>> startSync(zhandle_t* handle) {
  return start<std::monostate>(
      [&](const void* call) { return zoo_async(handle, "/", onSynced, call); });
}

using OpResults = std::vector<zoo_op_result_t>;

void onMulti(int code, const void* context) { Call<OpResults>::reclaim(context)->finish(code); }

const ACL_vector* accessListOf(ZnodeOp::Sharing sharing) {
  static std::array entries = {*ZOO_CREATOR_ALL_ACL.data, *ZOO_READ_ACL_UNSAFE.data};
  static const ACL_vector kReadable{static_cast<int32_t>(entries.size()), entries.data()};
  if (sharing == ZnodeOp::Sharing::kReading) return &kReadable;
  return sharing == ZnodeOp::Sharing::kAll ? &ZOO_OPEN_ACL_UNSAFE : &ZOO_CREATOR_ALL_ACL;
}

zoo_op_t toClientOp(const ZnodeOp& op, bool has_login) {
  using Kind = ZnodeOp::Kind;
  zoo_op_t result{};
  const char* path = op.path.c_str();
  const auto size = static_cast<int>(op.value.size());
  const auto create = [&](int mode) {
    zoo_create_op_init(&result, path, op.value.data(), size,
                       accessListOf(has_login ? op.sharing : ZnodeOp::Sharing::kAll), mode, nullptr,
                       0);
  };
  switch (op.kind) {
    case Kind::kCreate:
      create(ZOO_PERSISTENT);
      break;
    case Kind::kCreateEphemeral:
      create(ZOO_EPHEMERAL);
      break;
    case Kind::kCreateSequential:
      create(ZOO_PERSISTENT_SEQUENTIAL);
      break;
    case Kind::kSet:
      zoo_set_op_init(&result, path, op.value.data(), size, op.version, nullptr);
      break;
    case Kind::kRemove:
      zoo_delete_op_init(&result, path, op.version);
      break;
    case Kind::kCheck:
      zoo_check_op_init(&result, path, op.version);
      break;
  }
  return result;
}

}  // namespace

Result<std::unique_ptr<ZooKeeperConnection>> ZooKeeperConnection::open(
    const std::string& hosts, std::chrono::milliseconds timeout,
    const std::optional<ZooKeeperTicket>& ticket, std::function<void()> on_event,
    const std::string& login) {
  // The client would log each attempt to connect, many times a second.
  static std::once_flag silenced;
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): 0 is the client's "no logging".
  std::call_once(silenced, [] { zoo_set_debug_level(ZooLogLevel{}); });

  clientid_t id{};
  if (ticket) {
    id.client_id = ticket->session;
    std::ranges::copy(ticket->password, id.passwd);
  }
  const auto watcher = [](zhandle_t*, int type, int state, const char*, void* self) {
    static_cast<ZooKeeperConnection*>(self)->noteEvent(type, state);
  };
  std::unique_ptr<ZooKeeperConnection> connection(
      new ZooKeeperConnection(hosts, std::move(on_event)));
  connection->handle_ = zookeeper_init(hosts.c_str(), watcher, static_cast<int>(timeout.count()),
                                       &id, connection.get(), ZOO_NO_LOG_CLIENTENV);
  if (connection->handle_ == nullptr) {
    return makeError(
        ErrorCode::kUnavailable,
        "cannot find ZooKeeper at '{}': give HOST:PORT, or several with commas between", hosts);
  }
  connection->has_login_ = !login.empty();
  if (login.empty()) return connection;
  // The client keeps it, and sends it first on each connection.
  const int code = zoo_add_auth(connection->handle_, "digest", login.data(),
                                static_cast<int>(login.size()), nullptr, nullptr);
  if (code != ZINVALIDSTATE) GAMAY_RETURN_IF_ERROR(connection->toStatus(code, "the login"));
  return connection;
}

ZooKeeperConnection::~ZooKeeperConnection() {
  if (handle_ != nullptr) zookeeper_close(handle_);
}

void ZooKeeperConnection::noteEvent(int type, int state) {
  if (type == ZOO_SESSION_EVENT) {
    const std::scoped_lock lock(mutex_);
    if (state == ZOO_CONNECTED_STATE) {
      state_ = State::kConnected;
      connected_since_ = std::chrono::steady_clock::now();
    } else {
      const bool is_over = state == ZOO_EXPIRED_SESSION_STATE || state == ZOO_AUTH_FAILED_STATE;
      state_ = is_over ? State::kExpired : State::kConnecting;
    }
    state_changed_.notify_all();
  }
  on_event_();
}

ZooKeeperConnection::State ZooKeeperConnection::awaitState(
    std::chrono::milliseconds patience) const {
  std::unique_lock lock(mutex_);
  state_changed_.wait_for(lock, patience, [&] { return state_ != State::kConnecting; });
  return state_;
}

ZooKeeperConnection::SteadyTime ZooKeeperConnection::connectedSince() const {
  const std::scoped_lock lock(mutex_);
  return connected_since_;
}

ZooKeeperTicket ZooKeeperConnection::ticket() const {
  const clientid_t* id = zoo_client_id(handle_);
  return {id->client_id, std::to_array(id->passwd)};
}

std::chrono::milliseconds ZooKeeperConnection::timeout() const {
  return std::chrono::milliseconds(zoo_recv_timeout(handle_));
}

Status ZooKeeperConnection::toStatus(int code, std::string_view path) const {
  switch (code) {
    case ZOK:
      return {};
    case ZNONODE:
      return makeError(ErrorCode::kNotFound, "{}, or its parent, does not exist", path);
    case ZNODEEXISTS:
      return makeError(ErrorCode::kAlreadyExists, "{} exists", path);
    case ZBADVERSION:
      return makeError(ErrorCode::kConflict, "{} has another version", path);
    case ZNOTEMPTY:
      return makeError(ErrorCode::kConflict, "{} has children", path);
    case ZNOAUTH:
      return makeError(ErrorCode::kAccessDenied,
                       "ZooKeeper refuses {}: give the cluster's login with --zk-auth-file", path);
    case ZNOCHILDRENFOREPHEMERALS:
    case ZBADARGUMENTS:
    case ZINVALIDACL:
      return makeError(ErrorCode::kInvalidArgument, "ZooKeeper refuses {}: {}", path, zerror(code));
    default:
      return makeError(ErrorCode::kUnavailable, "ZooKeeper at {} cannot be reached: {}", hosts_,
                       zerror(code));
  }
}

Status ZooKeeperConnection::sync() {
  return toStatus(await(startSync(handle_), timeout()).code, "/");
}

template <typename Value, typename Send>
Result<std::vector<std::optional<Value>>> ZooKeeperConnection::readEach(
    std::span<const std::string> paths, Send send) {
  std::vector<std::optional<Value>> values;
  std::deque<std::future<Reply<Value>>> replies;
  for (auto unsent = paths.begin(); values.size() < paths.size(); replies.pop_front()) {
    // Half a window at a time, so that this thread is not woken for each reply.
    if (replies.size() <= kRequestsInFlightMax / 2 && unsent != paths.end()) {
      for (; unsent != paths.end() && replies.size() < kRequestsInFlightMax; ++unsent) {
        replies.push_back(
            start<Value>([&](const void* call) { return send(unsent->c_str(), call); }));
      }
      replies[(replies.size() - 1) / 2].wait_for(timeout());
    }
    Reply<Value> reply = await(std::move(replies.front()), timeout());
    if (reply.code != ZNONODE) GAMAY_RETURN_IF_ERROR(toStatus(reply.code, paths[values.size()]));
    values.push_back(reply.code == ZOK ? std::optional(std::move(reply.value)) : std::nullopt);
  }
  return values;
}

// Not zoo_get, which cuts a value short to fit its buffer.
Result<std::vector<std::optional<Znode>>> ZooKeeperConnection::get(
    std::span<const std::string> paths, Watch watch) {
  return readEach<Znode>(paths, [&](const char* path, const void* call) {
    return zoo_aget(handle_, path, watch == Watch::kOnce ? 1 : 0, onNode, call);
  });
}

Result<std::vector<std::optional<Znode>>> ZooKeeperConnection::getLatest(
    std::span<const std::string> paths, Watch watch) {
  auto synced = startSync(handle_);
  GAMAY_ASSIGN_OR_RETURN(auto nodes, get(paths, watch));
  GAMAY_RETURN_IF_ERROR(toStatus(await(std::move(synced), timeout()).code, "/"));
  return nodes;
}

Result<std::vector<ZooKeeperConnection::Names>> ZooKeeperConnection::children(
    std::span<const std::string> paths, Watch watch) {
  return readEach<std::vector<std::string>>(paths, [&](const char* path, const void* call) {
    return zoo_aget_children(handle_, path, watch == Watch::kOnce ? 1 : 0, onChildren, call);
  });
}

ZooKeeperConnection::Outcome ZooKeeperConnection::multi(std::span<const ZnodeOp> ops) {
  // The client puts this before each path.
  const size_t chroot_bytes = hosts_.size() - std::min(hosts_.find('/'), hosts_.size());
  size_t bytes = 0;
  std::vector<zoo_op_t> client_ops;
  for (const ZnodeOp& op : ops) {
    bytes += kOpOverheadBytes + chroot_bytes + op.path.size() + op.value.size();
    client_ops.push_back(toClientOp(op, has_login_));
  }
  if (bytes > kRequestBytesMax) {
    return {makeError(ErrorCode::kInvalidArgument,
                      "a metadata change of {} bytes is over ZooKeeper's limit of {}", bytes,
                      kRequestBytesMax)};
  }

  auto sent = start<OpResults>([&](Call<OpResults>* call) {
    call->value.resize(ops.size());
    return zoo_amulti(handle_, static_cast<int>(ops.size()), client_ops.data(), call->value.data(),
                      onMulti, call);
  });
  const Reply<OpResults> reply = await(std::move(sent), timeout());
  const auto failed = std::ranges::find(reply.value, reply.code, &zoo_op_result_t::err);
  const size_t index = failed == reply.value.end() ? 0 : failed - reply.value.begin();
  return {toStatus(reply.code, ops[index].path), index};
}

Status ZooKeeperConnection::closeToOthers(const std::string& root) {
  ACL_vector list{};
  Stat stat{};
  GAMAY_RETURN_IF_ERROR(toStatus(zoo_get_acl(handle_, root.c_str(), &list, &stat), root));
  const bool is_open = std::any_of(list.data, list.data + list.count, [](const ACL& entry) {
    return std::string_view(entry.id.scheme) == "world";
  });
  deallocate_ACL_vector(&list);
  if (!is_open) return {};

  std::vector<std::string> paths = {root};
  for (size_t listed = 0; listed < paths.size();) {
    GAMAY_ASSIGN_OR_RETURN(const std::vector<Names> lists,
                           children(std::span(paths).subspan(listed)));
    for (const Names& names : lists) {
      const std::string parent = paths[listed++] + '/';
      if (!names) continue;
      for (const std::string& name : *names) paths.push_back(parent + name);
    }
  }
  for (const std::string& path : std::views::reverse(paths)) {
    const int code = zoo_set_acl(handle_, path.c_str(), -1, &ZOO_CREATOR_ALL_ACL);
    if (code != ZNONODE) GAMAY_RETURN_IF_ERROR(toStatus(code, path));
  }
  return {};
}

}  // namespace gamay
