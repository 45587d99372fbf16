#include "net/rpc_server.h"

#include "common/bytes.h"
#include "common/log.h"
#include "net/caller.h"
#include "net/socket.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr size_t kLoopCount = 2;

}  // namespace

// The calls on one connection, from their opening until they are finished or abandoned. For the
// channel's thread.
class RpcServer::Session final : public ChannelListener,
                                 public std::enable_shared_from_this<Session> {
 public:
  explicit Session(RpcServer& server) : server_(server) {}

  void sendItem(Channel& channel, uint64_t id, std::string item);
  void finish(Channel& channel, uint64_t id, Result<std::string> outcome);

  void onMessage(Channel& channel, Message message) override;
  void onTick(Channel& channel) override;
  void onClosed(const Status& cause) override;

 private:
  struct OpenCall {
    std::shared_ptr<Call> call;
    SteadyClock::time_point deadline;
    const RpcMethod* method;  // nullptr once the request has come.
  };

  Status open(Channel& channel, uint64_t id, const CallHeader& header);
  void run(Channel& channel, uint64_t id, std::string request);
  void abandon(Channel& channel, uint64_t id, const Status& cause);
  Status checkSize(std::string_view bytes) const;

  RpcServer& server_;
  std::map<uint64_t, OpenCall> calls_;
};

class RpcServer::Call final : public RpcCall {
 public:
  Call(std::shared_ptr<Session> session, std::weak_ptr<Channel> channel, uint64_t id)
      : session_(std::move(session)), channel_(std::move(channel)), id_(id) {}

  RpcFlow send(std::string item, const RpcWaker& waker) override {
    const std::scoped_lock lock(mutex_);
    if (has_enough_) return RpcFlow::kEnough;
    uncredited_bytes_ += windowCost(item);
    post([session = session_, id = id_, item = std::move(item)](Channel& channel) mutable {
      session->sendItem(channel, id, std::move(item));
    });
    if (uncredited_bytes_ < kRpcWindowBytes) return RpcFlow::kMore;
    blocked_.push_back(waker);
    return RpcFlow::kBlocked;
  }

  void finish(Result<std::string> outcome) override {
    post([session = session_, id = id_, outcome = std::move(outcome)](Channel& channel) mutable {
      session->finish(channel, id, std::move(outcome));
    });
  }

  void onAbandoned(RpcCanceller canceller) override {
    std::unique_lock lock(mutex_);
    if (state_ == State::kOpen) {
      canceller_ = std::move(canceller);
    } else if (state_ == State::kAbandoned && canceller) {
      lock.unlock();
      canceller();
    }
  }

  bool isOpen() {
    const std::scoped_lock lock(mutex_);
    return state_ == State::kOpen;
  }

  void credit(uint64_t bytes) {
    std::unique_lock lock(mutex_);
    uncredited_bytes_ -= std::min(bytes, uncredited_bytes_);
    if (uncredited_bytes_ < kRpcWindowBytes) unlockAndWake(lock);
  }

  void noteEnough() {
    std::unique_lock lock(mutex_);
    has_enough_ = true;
    unlockAndWake(lock);
  }

  // These let go of the canceller and wakers, which may well refer to this call.
  void noteFinished() { end(State::kFinished); }
  void abandon() { end(State::kAbandoned); }

 private:
  enum class State : uint8_t { kOpen, kFinished, kAbandoned };

  void post(std::function<void(Channel&)> task) const {
    if (const std::shared_ptr<Channel> channel = channel_.lock()) channel->post(std::move(task));
  }

  void end(State state) {
    std::unique_lock lock(mutex_);
    state_ = state;
    const RpcCanceller canceller = std::exchange(canceller_, nullptr);
    lock.unlock();
    if (canceller && state == State::kAbandoned) canceller();
    noteEnough();
  }

  void unlockAndWake(std::unique_lock<std::mutex>& lock) {
    const std::vector<RpcWaker> wakers = std::exchange(blocked_, {});
    lock.unlock();
    for (const RpcWaker& waker : wakers) waker();
  }

  const std::shared_ptr<Session> session_;
  const std::weak_ptr<Channel> channel_;
  const uint64_t id_;

  std::mutex mutex_;
  State state_ = State::kOpen;
  bool has_enough_ = false;
  uint64_t uncredited_bytes_ = 0;
  std::vector<RpcWaker> blocked_;
  RpcCanceller canceller_;
};

void RpcServer::Session::onMessage(Channel& channel, Message message) {
  ByteReader::require(message.kind < MessageKind::kItem, "a server's message from a caller");
  const uint64_t id = message.call;
  const auto found = calls_.find(id);
  if (message.kind == MessageKind::kOpen) {
    ByteReader::require(found == calls_.end(), "a call that is opened twice");
    const Status opened = open(channel, id, decodeCallHeader(message.bytes));
    if (!opened.ok()) channel.send({id, MessageKind::kFailure, encodeFailure(opened)});
  } else if (found == calls_.end()) {
    // The call was refused or has ended, and its caller does not know yet.
  } else if (message.kind == MessageKind::kRequest) {
    run(channel, id, std::move(message.bytes));
  } else if (message.kind == MessageKind::kCredit) {
    found->second.call->credit(ByteReader(message.bytes).get<uint64_t>());
  } else if (message.kind == MessageKind::kEnough) {
    found->second.call->noteEnough();
  } else {
    calls_.extract(found).mapped().call->abandon();
  }
}

Status RpcServer::Session::open(Channel& channel, uint64_t id, const CallHeader& header) {
  if (header.target != server_.name_) {
    return makeError(ErrorCode::kUnavailable, "the port of {} now belongs to {}", header.target,
                     server_.name_);
  }
  const auto method = server_.methods_.find(header.method);
  if (method == server_.methods_.end()) {
    return makeError(ErrorCode::kUnsupported, "{} has no method {}; it may need a newer Gamay",
                     server_.name_, header.method);
  }
  if (calls_.size() >= server_.options_.calls_per_connection_max) {
    return makeError(ErrorCode::kUnavailable, "{} is too busy; try again", server_.name_);
  }
  calls_[id] = {std::make_shared<Call>(shared_from_this(), channel.weak_from_this(), id),
                header.deadline, &method->second};
  return {};
}

void RpcServer::Session::run(Channel& channel, uint64_t id, std::string request) {
  OpenCall& opened = calls_.at(id);
  const RpcMethod* method = std::exchange(opened.method, nullptr);
  ByteReader::require(method != nullptr, "a call with two requests");
  WorkerPool& pool = method->may_wait ? server_.waiting_handlers_ : server_.prompt_handlers_;
  const bool posted =
      pool.tryPost([method, call = opened.call, request = std::move(request)]() mutable {
        if (!call->isOpen()) return;
        const Caller caller([&] { return !call->isOpen(); });
        try {
          const Status ran = catchFailure([&] { method->handler(std::move(request), call); });
          if (!ran.ok()) call->finish(ran);
        } catch (const std::exception& error) {
          logError("a call failed unexpectedly: {}", error.what());
          call->finish(Status(ErrorCode::kInternal, error.what()));
        }
      });
  if (posted) return;
  abandon(channel, id,
          makeError(ErrorCode::kUnavailable, "{} is too busy; try again", server_.name_));
}

Status RpcServer::Session::checkSize(std::string_view bytes) const {
  const size_t bytes_max = server_.options_.channel.message_bytes_max;
  if (bytes.size() <= bytes_max) return {};
  return makeError(ErrorCode::kResourceLimit, "an answer of {} exceeds {} bytes", server_.name_,
                   bytes_max);
}

void RpcServer::Session::sendItem(Channel& channel, uint64_t id, std::string item) {
  if (!calls_.contains(id)) return;
  if (const Status fits = checkSize(item); !fits.ok()) return abandon(channel, id, fits);
  channel.send({id, MessageKind::kItem, std::move(item)});
}

void RpcServer::Session::finish(Channel& channel, uint64_t id, Result<std::string> outcome) {
  if (!calls_.contains(id)) return;
  const Status status = outcome.ok() ? checkSize(*outcome) : outcome.status();
  calls_.extract(id).mapped().call->noteFinished();
  if (status.ok()) {
    channel.send({id, MessageKind::kReply, *std::move(outcome)});
  } else {
    channel.send({id, MessageKind::kFailure, encodeFailure(status)});
  }
}

void RpcServer::Session::abandon(Channel& channel, uint64_t id, const Status& cause) {
  channel.send({id, MessageKind::kFailure, encodeFailure(cause)});
  calls_.extract(id).mapped().call->abandon();
}

void RpcServer::Session::onTick(Channel& channel) {
  const SteadyClock::time_point now = SteadyClock::now();
  for (auto next = calls_.begin(); next != calls_.end();) {
    const auto& [id, opened] = *next++;
    if (now < opened.deadline) continue;
    abandon(channel, id, makeError(ErrorCode::kTimeout, "{} ran out of time", server_.name_));
  }
}

void RpcServer::Session::onClosed(const Status& cause) {
  if (cause.code() != ErrorCode::kUnavailable) {
    logWarning("{} dropped a connection: {}", server_.name_, cause.message());
  }
  for (const auto& [id, opened] : std::exchange(calls_, {})) opened.call->abandon();
}

RpcServer::RpcServer(std::string name, RpcMethods methods, const RpcServerOptions& options)
    : name_(std::move(name)),
      methods_(std::move(methods)),
      options_(options),
      waiting_handlers_(options.waiting_handlers_max, options.queued_calls_max),
      prompt_handlers_(std::max(2U, std::thread::hardware_concurrency()), options.queued_calls_max),
      loops_(kLoopCount) {
  for (auto& loop : loops_) loop = std::make_unique<ChannelLoop>(options.channel);
}

SharedProtocol RpcServer::protocol() {
  return {kPrefaceMark.front(), [this](Socket socket) {
            ChannelLoop& loop = *loops_[connection_count_++ % loops_.size()];
            loop.adopt(std::move(socket), std::make_shared<Session>(*this));
          }};
}

void RpcServer::stop() {
  for (const auto& loop : loops_) loop->stop();
  prompt_handlers_.stop();
  waiting_handlers_.stop();
}

}  // namespace gamay
