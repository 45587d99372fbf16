// One ZooKeeper session, through the C client, as blocking calls.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/status.h"

struct _zhandle;  // NOLINT(bugprone-reserved-identifier): the C client's name.

namespace gamay {

// What it takes to attach to a session.
struct ZooKeeperTicket {
  int64_t session = 0;
  std::array<char, 16> password{};
};

struct Znode {
  std::string value;
  int32_t version = 0;
  int64_t created_ms = 0;
  int64_t modified_ms = 0;
  int64_t modified_zxid = 0;
  int64_t owner = 0;  // The session, if it is ephemeral.
  bool has_children = false;
  int64_t children_zxid = 0;  // Of the last change to the list of its children.
};

struct ZnodeOp {
  enum class Kind : uint8_t { kCreate, kCreateEphemeral, kCreateSequential, kSet, kRemove, kCheck };

  Kind kind = Kind::kCheck;
  std::string path;
  std::string value;
  int32_t version = -1;
  // Where the connection has a login, a new node is that login's alone, unless this says otherwise.
  enum class Sharing : uint8_t { kNone, kReading, kAll };
  Sharing sharing = Sharing::kNone;
};

// Safe to call from any thread. It reconnects by itself until the session expires, and calls fail
// with kUnavailable meanwhile. Destroying it ends the session, if ZooKeeper can be reached.
class ZooKeeperConnection {
 public:
  using SteadyTime = std::chrono::steady_clock::time_point;
  enum class State : uint8_t { kConnecting, kConnected, kExpired };
  enum class Watch : uint8_t { kNo, kOnce };

  // Returns before it is connected. `on_event` is told of changes of state and of watches that
  // fire, on the client's one thread for callbacks, so it must not wait. `login` is
  // "user:password" for the digest scheme, or empty.
  static Result<std::unique_ptr<ZooKeeperConnection>> open(
      const std::string& hosts, std::chrono::milliseconds timeout,
      const std::optional<ZooKeeperTicket>& ticket, std::function<void()> on_event,
      const std::string& login = "");
  ZooKeeperConnection(const ZooKeeperConnection&) = delete;
  ZooKeeperConnection& operator=(const ZooKeeperConnection&) = delete;
  ~ZooKeeperConnection();

  // Waits while the state is kConnecting, but at most so long.
  State awaitState(std::chrono::milliseconds patience) const;
  State state() const { return awaitState({}); }
  // When it last connected, or reconnected.
  SteadyTime connectedSince() const;
  // These two are known once it has connected. The server has the last word on the timeout.
  ZooKeeperTicket ticket() const;
  std::chrono::milliseconds timeout() const;

  // Brings the server that it reads from up to date with the ensemble's leader.
  Status sync();
  // An entry for each path, which is empty if there is no such node. The requests overlap.
  Result<std::vector<std::optional<Znode>>> get(std::span<const std::string> paths,
                                                Watch watch = Watch::kNo);
  // As sync() and then get(), in one round trip: a session's requests are served in order.
  Result<std::vector<std::optional<Znode>>> getLatest(std::span<const std::string> paths,
                                                      Watch watch = Watch::kNo);
  using Names = std::optional<std::vector<std::string>>;
  Result<std::vector<Names>> children(std::span<const std::string> paths, Watch watch = Watch::kNo);

  struct Outcome {
    Status status;  // As for MetadataStore::commit().
    size_t failed_op = 0;
  };
  Outcome multi(std::span<const ZnodeOp> ops);

  // Makes a tree that is open to all the login's alone. The root goes last, so it can be resumed.
  Status closeToOthers(const std::string& root);

 private:
  ZooKeeperConnection(std::string hosts, std::function<void()> on_event)
      : hosts_(std::move(hosts)), on_event_(std::move(on_event)) {}

  void noteEvent(int type, int state);
  Status toStatus(int code, std::string_view path) const;
  template <typename Value, typename Send>
  Result<std::vector<std::optional<Value>>> readEach(std::span<const std::string> paths, Send send);

  const std::string hosts_;
  const std::function<void()> on_event_;
  _zhandle* handle_ = nullptr;
  bool has_login_ = false;

  mutable std::mutex mutex_;
  mutable std::condition_variable state_changed_;
  State state_ = State::kConnecting;
  SteadyTime connected_since_;
};

}  // namespace gamay
