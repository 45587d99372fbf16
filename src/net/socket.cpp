#include "net/socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <vector>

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

Status networkError(const AsioError& error) { return {ErrorCode::kUnavailable, error.message()}; }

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

}  // namespace

struct Socket::State {
  std::shared_ptr<asio::io_context> context;
  Milliseconds patience;
  Tcp::socket socket{*context};
  std::atomic<bool> interrupted = false;
  std::function<bool()> is_wanted;

  // Asio's own blocking calls have no time limit, so the socket never blocks and wait() does.
  Status configure() {
    AsioError error;
    socket.set_option(Tcp::no_delay(true), error);
    if (!error) socket.non_blocking(true, error);
    return error ? networkError(error) : Status();
  }

  // What interrupt() has done is not the peer's doing.
  bool shows(int16_t events) {
    pollfd watched{.fd = socket.native_handle(), .events = events};
    return ::poll(&watched, 1, 0) > 0 && !interrupted;
  }

  Status wait(int16_t events) {
    const auto deadline = SteadyClock::now() + patience;
    pollfd watched{.fd = socket.native_handle(), .events = events};
    const Milliseconds interval = is_wanted ? kWantedCheckInterval : kInterruptCheckInterval;
    for (Milliseconds left = patience; left.count() > 0;) {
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
  auto state = std::make_unique<State>(std::make_shared<asio::io_context>(), patience);
  GAMAY_ASSIGN_OR_RETURN(const auto endpoints, resolve(*state->context, host, port));
  AsioError first_error;
  for (const Tcp::endpoint& endpoint : endpoints) {
    AsioError error;
    state->socket.async_connect(endpoint, [&](const AsioError& outcome) { error = outcome; });
    state->context->restart();
    state->context->run_for(std::min(patience, kConnectTimeMax));
    if (!state->context->stopped()) {
      state->socket.close();
      state->context->run();
      error = asio::error::timed_out;
    }
    if (!error) {
      GAMAY_RETURN_IF_ERROR(state->configure());
      return Socket(std::move(state));
    }
    if (!first_error) first_error = error;
    state->socket.close();
  }
  return networkError(first_error);
} catch (const boost::system::system_error& failure) {
  return networkError(failure.code());
}

Result<size_t> Socket::read(std::span<char> buffer) {
  while (!state_->interrupted) {
    AsioError error;
    const size_t count =
        state_->socket.read_some(asio::buffer(buffer.data(), buffer.size()), error);
    if (!error || error == asio::error::eof) return count;
    if (error != asio::error::would_block) return networkError(error);
    GAMAY_RETURN_IF_ERROR(state_->wait(POLLIN));
  }
  return size_t{0};
}

Result<char> Socket::peek() {
  while (true) {
    AsioError error;
    char first = 0;
    state_->socket.receive(asio::buffer(&first, 1), Tcp::socket::message_peek, error);
    if (!error) return first;
    if (error != asio::error::would_block) return networkError(error);
    GAMAY_RETURN_IF_ERROR(state_->wait(POLLIN));
  }
}

Status Socket::write(std::string_view first, std::string_view second) {
  std::array<asio::const_buffer, 2> parts = {asio::buffer(first), asio::buffer(second)};
  while (asio::buffer_size(parts) > 0) {
    AsioError error;
    const size_t count = state_->socket.write_some(parts, error);
    if (error == asio::error::would_block) {
      GAMAY_RETURN_IF_ERROR(state_->wait(POLLOUT));
    } else if (error) {
      return networkError(error);
    }
    parts[1] += count - std::min(count, parts[0].size());
    parts[0] += count;
  }
  return {};
}

Result<size_t> Socket::writeSome(std::string_view bytes) {
  while (true) {
    AsioError error;
    const size_t count = state_->socket.write_some(asio::buffer(bytes), error);
    if (!error) return count;
    if (error != asio::error::would_block) return networkError(error);
    GAMAY_RETURN_IF_ERROR(state_->wait(POLLOUT));
  }
}

bool Socket::hasPeerStoppedSending() const { return state_->shows(POLLRDHUP); }

bool Socket::isBroken() const { return state_->shows(POLLHUP); }

void Socket::drain() {
  ::shutdown(state_->socket.native_handle(), SHUT_WR);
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
  ::shutdown(state_->socket.native_handle(), SHUT_RD);
}

void Socket::waitOnlyWhile(std::function<bool()> is_wanted) {
  state_->is_wanted = std::move(is_wanted);
}

Result<int> Socket::release() && {
  AsioError error;
  const int descriptor = state_->socket.release(error);
  if (error) return networkError(error);
  return descriptor;
}

struct Listener::State {
  std::shared_ptr<asio::io_context> context = std::make_shared<asio::io_context>();
  Tcp::acceptor acceptor{*context};
  uint16_t port = 0;
};

Listener::Listener(std::unique_ptr<State> state) : state_(std::move(state)) {}
Listener::Listener(Listener&& other) noexcept = default;
Listener::~Listener() = default;

Result<Listener> Listener::open(const std::string& host, uint16_t port) try {
  auto state = std::make_unique<State>();
  GAMAY_ASSIGN_OR_RETURN(const auto endpoints, resolve(*state->context, host, port));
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
  auto accepted = std::make_unique<Socket::State>(state_->context, patience);
  AsioError error;
  state_->acceptor.accept(accepted->socket, error);
  if (error) return networkError(error);
  GAMAY_RETURN_IF_ERROR(accepted->configure());
  return Socket(std::move(accepted));
}

// Unlike closing the descriptor, this wakes the threads that are blocked on it.
void Listener::shutDown() { ::shutdown(state_->acceptor.native_handle(), SHUT_RDWR); }

}  // namespace gamay
