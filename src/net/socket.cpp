#include "net/socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <vector>

#include "net/tls.h"

namespace gamay {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using AsioError = boost::system::error_code;
using Milliseconds = std::chrono::milliseconds;
using SteadyClock = std::chrono::steady_clock;

constexpr Milliseconds kConnectTimeMax = std::chrono::seconds(10);
constexpr Milliseconds kDrainTimeMax = std::chrono::seconds(2);
constexpr Milliseconds kInterruptCheckInterval = std::chrono::seconds(2);
constexpr Milliseconds kWantedCheckInterval(100);
// How long a read waits in the kernel before it turns to poll(), which takes two more system calls.
constexpr Milliseconds kReceiveTimeMax(100);
constexpr size_t kTlsStepBytes = size_t{32} << 10U;

Status networkError(const AsioError& error) { return {ErrorCode::kUnavailable, error.message()}; }

Status lastNetworkError() { return networkError({errno, boost::system::system_category()}); }

Result<std::vector<Tcp::endpoint>> resolve(asio::io_context& context, const std::string& host,
                                           uint16_t port) {
  // Servers listen on 127.0.0.1 by default, while some machines resolve this name to ::1 alone.
  if (host == "localhost") {
    return std::vector<Tcp::endpoint>{{asio::ip::address_v4::loopback(), port},
                                      {asio::ip::address_v6::loopback(), port}};
  }
  AsioError error;
  const auto found = Tcp::resolver(context).resolve(host, std::to_string(port),
                                                    Tcp::resolver::numeric_service, error);
  if (error) return networkError(error);
  return std::vector<Tcp::endpoint>(found.begin(), found.end());
}

// A peer that sends or takes a byte now and then is as costly as a silent one, so its waits add up.
class StallMeter {
 public:
  void beginWait() { stalled_since_ = SteadyClock::now() - owed_; }
  void endWait() { owed_ = SteadyClock::now() - stalled_since_.exchange(kNotWaiting); }
  void credit(size_t bytes) {
    owed_ -= std::min<SteadyClock::duration>(owed_, Milliseconds(bytes));
  }

  // From any thread.
  SteadyClock::duration stallTime() const {
    const SteadyClock::time_point since = stalled_since_;
    return since == kNotWaiting ? SteadyClock::duration() : SteadyClock::now() - since;
  }

 private:
  static constexpr SteadyClock::time_point kNotWaiting = SteadyClock::time_point::max();

  SteadyClock::duration owed_{};
  std::atomic<SteadyClock::time_point> stalled_since_ = kNotWaiting;
};

}  // namespace

// Asio only makes the connection: its blocking calls have no time limit, and its reactor would be
// told of every packet.
struct Socket::State {
  explicit State(Milliseconds patience_given) : patience(patience_given) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (descriptor < 0) return;
    endTls();
    ::close(descriptor);
  }

  Milliseconds patience;
  int descriptor = -1;
  std::atomic<bool> interrupted = false;
  StallMeter stalls;
  std::function<bool()> is_wanted;
  std::unique_ptr<TlsSession> tls;
  std::string unsent;           // Encrypted already.
  size_t unreported_bytes = 0;  // Of the caller's, which `unsent` stands for.

  Status adopt(Tcp::socket& socket) {
    AsioError error;
    socket.set_option(Tcp::no_delay(true), error);
    if (!error) socket.native_non_blocking(false, error);
    if (!error) descriptor = socket.release(error);
    if (error) return networkError(error);
    const timeval limit{.tv_usec = std::chrono::microseconds(kReceiveTimeMax).count()};
    const bool is_set =
        ::setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) == 0;
    return is_set ? Status() : lastNetworkError();
  }

  // 0 at the end of the input.
  Result<size_t> receive(std::span<char> buffer, int flags) {
    if (!tls) return receiveRaw(buffer, flags);
    while (!interrupted) {
      GAMAY_ASSIGN_OR_RETURN(const size_t count, tls->read(buffer, flags == MSG_PEEK));
      if (count > 0 || tls->hasPeerEnded()) return count;
      GAMAY_ASSIGN_OR_RETURN(const bool has_more, feedTls());
      if (!has_more) break;
    }
    return size_t{0};
  }

  Result<size_t> send(std::string_view first, std::string_view second) {
    if (!tls) return sendRaw(first, second);
    if (unreported_bytes == 0) {
      std::string plaintext(first.substr(0, kTlsStepBytes));
      plaintext += second.substr(0, kTlsStepBytes - plaintext.size());
      GAMAY_RETURN_IF_ERROR(tls->write(plaintext));
      unreported_bytes = plaintext.size();
    }
    GAMAY_RETURN_IF_ERROR(flushTls());
    return std::exchange(unreported_bytes, 0);
  }

  Result<bool> feedTls() {
    std::array<char, kTlsStepBytes> input;
    GAMAY_ASSIGN_OR_RETURN(const size_t count, receiveRaw(input, 0));
    tls->feed({input.data(), count});
    return count > 0;
  }

  Status flushTls() {
    unsent += tls->takeOutput();
    while (!unsent.empty()) {
      GAMAY_ASSIGN_OR_RETURN(const size_t count, sendRaw(unsent, {}));
      unsent.erase(0, count);
    }
    return {};
  }

  // Says goodbye if that takes no waiting.
  void endTls() {
    if (!tls || !tls->isEstablished() || !unsent.empty()) return;
    tls->end();
    const std::string last = tls->takeOutput();
    ::send(descriptor, last.data(), last.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    tls.reset();
  }

  Result<size_t> receiveRaw(std::span<char> buffer, int flags) {
    stalls.beginWait();
    Result<size_t> count = awaitInput(buffer, flags);
    stalls.endWait();
    if (count.ok()) stalls.credit(*count);
    return count;
  }

  Result<size_t> awaitInput(std::span<char> buffer, int flags) {
    bool blocks = !is_wanted && patience > kReceiveTimeMax;
    while (!interrupted) {
      const ssize_t count =
          ::recv(descriptor, buffer.data(), buffer.size(), blocks ? flags : flags | MSG_DONTWAIT);
      if (count >= 0) return static_cast<size_t>(count);
      if (errno == EINTR) continue;
      if (errno != EAGAIN) return lastNetworkError();
      const bool has_waited = std::exchange(blocks, false);
      GAMAY_RETURN_IF_ERROR(wait(POLLIN, has_waited ? kReceiveTimeMax : Milliseconds(0)));
    }
    return size_t{0};
  }

  Result<size_t> sendRaw(std::string_view first, std::string_view second) {
    std::array<iovec, 2> parts = {iovec{const_cast<char*>(first.data()), first.size()},
                                  iovec{const_cast<char*>(second.data()), second.size()}};
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    while (true) {
      const ssize_t count = ::sendmsg(descriptor, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count >= 0) {
        stalls.credit(count);
        return static_cast<size_t>(count);
      }
      if (errno != EAGAIN) return lastNetworkError();
      stalls.beginWait();
      const Status has_room = wait(POLLOUT);
      stalls.endWait();
      GAMAY_RETURN_IF_ERROR(has_room);
    }
  }

  // What interrupt() has done is not the peer's doing.
  bool shows(int16_t events) {
    pollfd watched{.fd = descriptor, .events = events};
    return ::poll(&watched, 1, 0) > 0 && !interrupted;
  }

  Status wait(int16_t events, Milliseconds waited = {}) {
    const auto deadline = SteadyClock::now() + patience - waited;
    pollfd watched{.fd = descriptor, .events = events};
    const Milliseconds interval = is_wanted ? kWantedCheckInterval : kInterruptCheckInterval;
    for (Milliseconds left = patience - waited; left.count() > 0;) {
      if (::poll(&watched, 1, static_cast<int>(std::min(left, interval).count())) > 0) return {};
      if (interrupted) break;
      if (is_wanted && !is_wanted()) return {ErrorCode::kUnavailable, "the wait was given up"};
      left = std::chrono::ceil<Milliseconds>(deadline - SteadyClock::now());
    }
    return makeError(ErrorCode::kTimeout, "no answer within {} ms", patience.count());
  }
};

Socket::Socket(std::unique_ptr<State> state) : state_(std::move(state)) {}
Socket::Socket(Socket&& other) noexcept = default;
Socket::~Socket() = default;

Result<Socket> Socket::connect(const std::string& host, uint16_t port, Milliseconds patience) try {
  asio::io_context context;
  GAMAY_ASSIGN_OR_RETURN(const auto endpoints, resolve(context, host, port));
  AsioError first_error;
  for (const Tcp::endpoint& endpoint : endpoints) {
    AsioError error;
    Tcp::socket socket(context);
    socket.async_connect(endpoint, [&](const AsioError& outcome) { error = outcome; });
    context.restart();
    context.run_for(std::min(patience, kConnectTimeMax));
    if (!context.stopped()) {
      socket.close();
      context.run();
      error = asio::error::timed_out;
    }
    if (!error) {
      auto state = std::make_unique<State>(patience);
      GAMAY_RETURN_IF_ERROR(state->adopt(socket));
      return Socket(std::move(state));
    }
    if (!first_error) first_error = error;
  }
  return networkError(first_error);
} catch (const boost::system::system_error& failure) {
  return networkError(failure.code());
}

Status Socket::startTls(std::unique_ptr<TlsSession> session) {
  state_->tls = std::move(session);
  while (true) {
    const Result<bool> is_done = state_->tls->shakeHands();
    const Status sent = state_->flushTls();  // Even after a failure, which it tells the peer.
    GAMAY_RETURN_IF_ERROR(is_done.status());
    GAMAY_RETURN_IF_ERROR(sent);
    if (*is_done) return {};
    GAMAY_ASSIGN_OR_RETURN(const bool has_more, state_->feedTls());
    if (!has_more) return {ErrorCode::kUnavailable, "TLS: the peer left during the handshake"};
  }
}

Result<size_t> Socket::read(std::span<char> buffer) { return state_->receive(buffer, 0); }

Result<char> Socket::peek() {
  char first = 0;
  GAMAY_ASSIGN_OR_RETURN(const size_t count, state_->receive({&first, 1}, MSG_PEEK));
  if (count == 0) return networkError(asio::error::eof);
  return first;
}

Status Socket::write(std::string_view first, std::string_view second) {
  while (!first.empty() || !second.empty()) {
    GAMAY_ASSIGN_OR_RETURN(const size_t count, state_->send(first, second));
    const size_t of_first = std::min(count, first.size());
    first.remove_prefix(of_first);
    second.remove_prefix(count - of_first);
  }
  return {};
}

Result<size_t> Socket::writeSome(std::string_view bytes) { return state_->send(bytes, {}); }

bool Socket::hasPeerStoppedSending() const { return state_->shows(POLLRDHUP); }

bool Socket::isBroken() const { return state_->shows(POLLHUP); }

void Socket::drain() {
  state_->endTls();
  ::shutdown(state_->descriptor, SHUT_WR);
  state_->patience = std::min(state_->patience, kDrainTimeMax);
  const auto deadline = SteadyClock::now() + kDrainTimeMax;
  std::array<char, size_t{16} << 10U> discarded{};
  while (SteadyClock::now() < deadline) {
    const Result<size_t> count = read(discarded);
    if (!count.ok() || *count == 0) return;
  }
}

void Socket::interrupt() {
  state_->interrupted = true;
  ::shutdown(state_->descriptor, SHUT_RD);
}

std::chrono::nanoseconds Socket::stallTime() const {
  return state_->interrupted ? std::chrono::nanoseconds() : state_->stalls.stallTime();
}

void Socket::waitOnlyWhile(std::function<bool()> is_wanted) {
  state_->is_wanted = std::move(is_wanted);
}

void Socket::setPatience(Milliseconds patience) { state_->patience = patience; }

Socket::Parts Socket::release() && {
  return {std::exchange(state_->descriptor, -1), std::move(state_->tls)};
}

struct Listener::State {
  asio::io_context context;
  Tcp::acceptor acceptor{context};
  uint16_t port = 0;
};

Listener::Listener(std::unique_ptr<State> state) : state_(std::move(state)) {}
Listener::Listener(Listener&& other) noexcept = default;
Listener::~Listener() = default;

Result<Listener> Listener::open(const std::string& host, uint16_t port) try {
  auto state = std::make_unique<State>();
  GAMAY_ASSIGN_OR_RETURN(const auto endpoints, resolve(state->context, host, port));
  const Tcp::endpoint& endpoint = endpoints.at(0);
  state->acceptor.open(endpoint.protocol());
  // Lets a restarted process take its port while the old connections are still closing.
  state->acceptor.set_option(Tcp::acceptor::reuse_address(true));
  state->acceptor.bind(endpoint);
  state->acceptor.listen();
  state->port = state->acceptor.local_endpoint().port();
  return Listener(std::move(state));
} catch (const boost::system::system_error& failure) {
  return networkError(failure.code());
}

uint16_t Listener::port() const { return state_->port; }

Result<Socket> Listener::accept(Milliseconds patience) {
  Tcp::socket socket(state_->context);
  AsioError error;
  state_->acceptor.accept(socket, error);
  if (error) return networkError(error);
  auto accepted = std::make_unique<Socket::State>(patience);
  GAMAY_RETURN_IF_ERROR(accepted->adopt(socket));
  return Socket(std::move(accepted));
}

// Unlike closing the descriptor, this wakes the threads that are blocked on it.
void Listener::shutDown() { ::shutdown(state_->acceptor.native_handle(), SHUT_RDWR); }

}  // namespace gamay
