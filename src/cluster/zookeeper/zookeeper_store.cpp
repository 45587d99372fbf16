#include "cluster/zookeeper/zookeeper_store.h"

#include <algorithm>
#include <mutex>

#include "cluster/background_loop.h"
#include "cluster/zookeeper/change_feed.h"
#include "cluster/zookeeper/session.h"
#include "common/bytes.h"
#include "common/log.h"
#include "table/table_name.h"

namespace gamay {
namespace {

using Kind = MetadataOp::Kind;
using State = ZooKeeperConnection::State;
using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kRenewalRetryPeriod(500);
constexpr std::chrono::milliseconds kStopCheckPeriod(100);
constexpr int kEndingAttemptsMax = 10;
constexpr size_t kRestoredPerCommit = 200;
constexpr uint8_t kSessionFileVersion = 1;
// ZooKeeper ends a session in one transaction that names each of its ephemeral nodes, and that too
// must fit in 1 MiB.
constexpr size_t kEphemeralPathBytesMax = 900'000;

std::optional<ZooKeeperTicket> loadTicket(const ZooKeeperOptions& options) {
  if (options.files == nullptr) return std::nullopt;
  const Result<ZooKeeperTicket> ticket = catchFailure([&] {
    const std::string bytes = valueOrFail(readFile(*options.files, options.session_file));
    ByteReader reader(bytes);
    if (reader.get<uint8_t>() != kSessionFileVersion) fail(ErrorCode::kUnsupported, "too new");
    ZooKeeperTicket stored{reader.get<int64_t>()};
    std::ranges::copy(reader.getRaw(stored.password.size()), stored.password.begin());
    return stored;
  });
  return ticket.ok() ? std::optional(*ticket) : std::nullopt;
}

void saveTicket(const ZooKeeperOptions& options, const ZooKeeperTicket& ticket) {
  if (options.files == nullptr) return;
  ByteWriter writer;
  writer.put(kSessionFileVersion);
  writer.put(ticket.session);
  writer.putRaw(ticket.password.data(), ticket.password.size());
  const Status saved = writeAtomically(*options.files, options.session_file, writer.take());
  if (!saved.ok()) {
    logWarning("a restart will have to wait for this session to expire: {}", saved.message());
  }
}

Status createRoots(ZooKeeperConnection& zookeeper, const ZooKeeperLayout& layout) {
  const auto create = [&](const std::vector<ZnodeOp>& ops) {
    const Status created = zookeeper.multi(ops).status;
    return created.code() == ErrorCode::kAlreadyExists ? Status() : created;
  };
  constexpr auto kCreate = ZnodeOp::Kind::kCreate;
  // Other clusters, with other logins, are made there too.
  GAMAY_RETURN_IF_ERROR(create({{.kind = kCreate,
                                 .path = std::string(ZooKeeperLayout::kTop),
                                 .sharing = ZnodeOp::Sharing::kAll}}));
  return create({{kCreate, layout.root, std::string(ZooKeeperLayout::kFormat)},
                 {kCreate, layout.tree},
                 {kCreate, layout.log},
                 {kCreate, layout.sessions}});
}

class ZooKeeperStore final : public MetadataStore {
 public:
  explicit ZooKeeperStore(const ZooKeeperOptions& options)
      : options_(options), layout_(options.cluster), feed_(layout_), ticket_(loadTicket(options)) {}

  ~ZooKeeperStore() override {
    is_stopping_ = true;
    keeper_.stop();
    publish(nullptr);
  }

  Status start() {
    GAMAY_RETURN_IF_ERROR(renewSession());
    keeper_.start(kRenewalRetryPeriod, [this] { keepSession(); });
    return {};
  }

  Result<MetadataNode> get(const std::string& path) override {
    GAMAY_ASSIGN_OR_RETURN(const auto session, connectedSession());
    const std::string full_path = layout_.inTree(path);
    GAMAY_ASSIGN_OR_RETURN(auto nodes, session->connection().getLatest({&full_path, 1}));
    std::optional<Znode>& node = nodes.front();
    if (!node) return makeError(ErrorCode::kNotFound, "{} does not exist", path);
    return MetadataNode{std::move(node->value), node->version};
  }

  Result<std::vector<std::string>> children(const std::string& path) override {
    GAMAY_ASSIGN_OR_RETURN(const auto session, connectedSession());
    GAMAY_RETURN_IF_ERROR(session->connection().sync());
    const std::string full_path = layout_.inTree(path);
    GAMAY_ASSIGN_OR_RETURN(auto lists, session->connection().children({&full_path, 1}));
    ZooKeeperConnection::Names& names = lists.front();
    if (!names) return makeError(ErrorCode::kNotFound, "{} does not exist", path);
    std::ranges::sort(*names);
    return *std::move(names);
  }

  Status commit(std::span<const MetadataOp> ops) override {
    GAMAY_RETURN_IF_ERROR(checkWellFormed(ops));
    GAMAY_RETURN_IF_ERROR(connectedSession().status());  // Rather than wait for a renewal's lock.
    const std::scoped_lock lock(commit_mutex_);
    GAMAY_ASSIGN_OR_RETURN(const auto session, connectedSession());
    GAMAY_RETURN_IF_ERROR(checkRoomForEphemerals(*session, ops));
    GAMAY_RETURN_IF_ERROR(session->commit(ops));
    for (const MetadataOp& op : ops) noteCommitted(op);
    return {};
  }

  Result<MetadataChanges> readChanges() override {
    const std::scoped_lock lock(feed_mutex_);
    GAMAY_ASSIGN_OR_RETURN(const auto session, connectedSession());
    ZooKeeperConnection& zookeeper = session->connection();
    const SteadyClock::time_point since = zookeeper.connectedSince();
    const bool is_forgiving = options_.forgives_outages && since != first_connected_ &&
                              SteadyClock::now() < since + 2 * zookeeper.timeout();
    Result<MetadataChanges> changes =
        feed_.read(zookeeper, is_forgiving ? ChangeFeed::EndedSessions::kHoldBack
                                           : ChangeFeed::EndedSessions::kReport);
    if (changes.ok() && feed_.isBehind()) tellListener();
    return changes;
  }

  void setListener(Listener listener) override {
    const std::scoped_lock lock(listener_mutex_);
    listener_ = std::move(listener);
  }

 private:
  using SharedSession = std::shared_ptr<ZooKeeperSession>;

  void tellListener() {
    const std::scoped_lock lock(listener_mutex_);
    if (listener_) listener_();
  }

  SharedSession currentSession() const {
    const std::scoped_lock lock(session_mutex_);
    return session_;
  }

  // The one that it replaces is closed outside the lock.
  void publish(SharedSession session) {
    const std::scoped_lock lock(session_mutex_);
    session_.swap(session);
  }

  Status unreachable() const {
    return makeError(ErrorCode::kUnavailable, "ZooKeeper at {} cannot be reached", options_.hosts);
  }

  Result<SharedSession> connectedSession() const {
    SharedSession session = currentSession();
    if (!session || session->isOver() || session->connection().state() != State::kConnected) {
      return unreachable();
    }
    return session;
  }

  void keepSession() {
    if (const SharedSession session = currentSession(); session && !session->isOver()) return;
    const Status renewed = renewSession();
    if (renewed.ok()) {
      logInfo("the ZooKeeper session was lost, and a new one has begun");
      tellListener();
    } else if (renewed.message() != last_failure_ && !is_stopping_) {
      logWarning("cannot begin a new ZooKeeper session: {}; trying again", renewed.message());
    }
    last_failure_ = renewed.message();
  }

  Status renewSession() {
    publish(nullptr);
    const std::scoped_lock lock(commit_mutex_);
    GAMAY_RETURN_IF_ERROR(endLastSession());
    GAMAY_ASSIGN_OR_RETURN(auto connection, connect(std::nullopt));
    ticket_ = connection->ticket();
    saveTicket(options_, *ticket_);
    GAMAY_RETURN_IF_ERROR(checkRoot(*connection));
    GAMAY_ASSIGN_OR_RETURN(SharedSession session,
                           ZooKeeperSession::begin(std::move(connection), layout_));
    GAMAY_RETURN_IF_ERROR(restoreEphemerals(*session));
    publish(std::move(session));
    return {};
  }

  // Returns once it has connected, or has learned that the ticket's session expired.
  Result<std::unique_ptr<ZooKeeperConnection>> connect(
      const std::optional<ZooKeeperTicket>& ticket) {
    const auto on_event = [this, is_kept = !ticket] {
      if (!is_kept) return;
      tellListener();
      // A renewal that fails must wait for its period, and not be woken by its own connection.
      if (const std::scoped_lock lock(session_mutex_); session_) keeper_.wake();
    };
    GAMAY_ASSIGN_OR_RETURN(
        auto connection, ZooKeeperConnection::open(options_.hosts, options_.session_timeout, ticket,
                                                   on_event, options_.login));
    const SteadyClock::time_point deadline = SteadyClock::now() + options_.session_timeout;
    while (connection->awaitState(kStopCheckPeriod) == State::kConnecting) {
      if (is_stopping_ || SteadyClock::now() > deadline) return unreachable();
    }
    return connection;
  }

  // Its ephemeral nodes go with it, and no write of its own that is still on the way can land.
  Status endLastSession() {
    for (int attempt = 0; ticket_; ++attempt) {
      if (attempt == kEndingAttemptsMax) return {ErrorCode::kUnavailable, "the last will not end"};
      GAMAY_ASSIGN_OR_RETURN(const auto connection, connect(ticket_));
      if (connection->state() == State::kExpired) ticket_.reset();
    }
    return {};
  }

  // To follow a ZooKeeper that has lost its data would be to drop every table.
  Status checkRoot(ZooKeeperConnection& zookeeper) {
    if (!root_created_ms_) GAMAY_RETURN_IF_ERROR(createRoots(zookeeper, layout_));
    GAMAY_RETURN_IF_ERROR(zookeeper.sync());
    GAMAY_ASSIGN_OR_RETURN(const auto nodes, zookeeper.get({&layout_.root, 1}));
    const std::optional<Znode>& root = nodes.front();
    if (!root || root_created_ms_.value_or(root->created_ms) != root->created_ms) {
      return makeError(ErrorCode::kConflict,
                       "ZooKeeper has lost {}: restore its data, or restart this node",
                       layout_.root);
    }
    if (root->value != ZooKeeperLayout::kFormat) {
      return makeError(ErrorCode::kUnsupported, "{} in ZooKeeper needs a newer Gamay",
                       layout_.root);
    }
    if (!options_.login.empty()) GAMAY_RETURN_IF_ERROR(zookeeper.closeToOthers(layout_.root));
    if (!root_created_ms_) first_connected_ = zookeeper.connectedSince();
    root_created_ms_ = root->created_ms;
    return {};
  }

  // Fails while another session holds one of the paths.
  Status restoreEphemerals(ZooKeeperSession& session) {
    std::vector<MetadataOp> ops;
    ops.reserve(ephemerals_.size());
    for (const auto& [path, value] : ephemerals_) {
      ops.push_back({Kind::kCreateEphemeral, path, value});
    }
    for (std::span<const MetadataOp> rest = ops; !rest.empty();) {
      const auto batch = rest.first(std::min(rest.size(), kRestoredPerCommit));
      rest = rest.subspan(batch.size());
      Status restored = session.commit(batch);
      if (restored.ok()) continue;
      if (session.isOver()) return restored;
      for (const MetadataOp& op : batch) {
        const Status alone = session.commit({&op, 1});
        if (alone.code() != ErrorCode::kNotFound) GAMAY_RETURN_IF_ERROR(alone);
        if (!alone.ok()) forget(op.path);  // Its parent was removed meanwhile.
      }
    }
    return {};
  }

  size_t pathBytes(const std::string& path) const {
    return sizeof(int32_t) + layout_.tree.size() + path.size();
  }

  void forget(const std::string& path) {
    if (ephemerals_.erase(path) > 0) ephemeral_path_bytes_ -= pathBytes(path);
  }

  void noteCommitted(const MetadataOp& op) {
    if (op.kind == Kind::kCheck) return;
    const bool is_own = op.kind == Kind::kCreateEphemeral ||
                        (op.kind == Kind::kSet && ephemerals_.contains(op.path));
    forget(op.path);
    if (!is_own) return;
    ephemerals_[op.path] = op.value;
    ephemeral_path_bytes_ += pathBytes(op.path);
  }

  Status checkRoomForEphemerals(ZooKeeperSession& session, std::span<const MetadataOp> ops) {
    size_t added_bytes = 0;
    for (const MetadataOp& op : ops) {
      if (op.kind == Kind::kCreateEphemeral) added_bytes += pathBytes(op.path);
    }
    const auto fits = [&] { return ephemeral_path_bytes_ + added_bytes <= kEphemeralPathBytesMax; };
    if (fits()) return {};

    // Other sessions may have removed some, as a controller does those of a dropped table.
    std::vector<std::string> paths;
    paths.reserve(ephemerals_.size());
    for (const auto& [path, value] : ephemerals_) paths.push_back(layout_.inTree(path));
    GAMAY_ASSIGN_OR_RETURN(const auto nodes, session.connection().get(paths));
    for (size_t i = 0; i < paths.size(); ++i) {
      if (!nodes[i]) forget(paths[i].substr(layout_.tree.size()));
    }
    if (fits()) return {};
    return makeError(ErrorCode::kResourceLimit,
                     "ZooKeeper could not end a session with more than these {} ephemeral nodes",
                     ephemerals_.size());
  }

  const ZooKeeperOptions options_;
  const ZooKeeperLayout layout_;
  std::atomic<bool> is_stopping_ = false;
  SteadyClock::time_point first_connected_;

  std::mutex listener_mutex_;
  Listener listener_;

  std::mutex feed_mutex_;
  ChangeFeed feed_;

  std::mutex commit_mutex_;
  std::map<std::string, std::string> ephemerals_;  // To be made again in a new session.
  size_t ephemeral_path_bytes_ = 0;
  std::optional<ZooKeeperTicket> ticket_;  // Of the last session, unless that is known to be over.
  std::optional<int64_t> root_created_ms_;

  mutable std::mutex session_mutex_;
  SharedSession session_;  // Empty while it is being renewed.

  std::string last_failure_;  // For the keeper's thread.
  BackgroundLoop keeper_;
};

}  // namespace

Result<std::unique_ptr<MetadataStore>> openZooKeeperStore(const ZooKeeperOptions& options) {
  GAMAY_RETURN_IF_ERROR(checkObjectName(options.cluster).withContext("the cluster's name"));
  auto store = std::make_unique<ZooKeeperStore>(options);
  GAMAY_RETURN_IF_ERROR(store->start());
  return store;
}

}  // namespace gamay
