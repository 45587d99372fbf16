#include "net/tcp_server.h"

#include <system_error>

#include "common/log.h"

namespace gamay {
namespace {

// Gives a passing shortage, as of file descriptors, time to end.
constexpr std::chrono::milliseconds kAcceptRetryDelay(200);
constexpr size_t kPatientRefusalsMax = 32;

}  // namespace

Result<std::unique_ptr<TcpServer>> TcpServer::start(TcpServerOptions options) {
  Result<Listener> listener = Listener::open(options.host, options.port);
  if (!listener.ok()) {
    return listener.status().withContext(
        fmt::format("cannot listen on {}:{}", options.host, options.port));
  }
  return std::unique_ptr<TcpServer>(new TcpServer(std::move(options), *std::move(listener)));
}

TcpServer::TcpServer(TcpServerOptions options, Listener listener)
    : options_(std::move(options)), listener_(std::move(listener)) {
  const std::scoped_lock lock(mutex_);
  threads_.emplace_back([this] { acceptConnections(); });
}

void TcpServer::stop() {
  std::call_once(stop_once_, [this] {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
      listener_.shutDown();
      for (Socket* socket : connections_) socket->interrupt();
    }
    for (std::thread& thread : threads_) thread.join();
  });
}

// Threads without a connection wait in accept(), and one that gets a connection serves it itself.
void TcpServer::acceptConnections() {
  while (!stopping_) {
    Result<Socket> socket = listener_.accept(options_.idle_time_max);
    if (!socket.ok()) {
      if (stopping_) return;
      logWarning("cannot accept a connection on port {}: {}", port(), socket.status().message());
      std::this_thread::sleep_for(kAcceptRetryDelay);
    } else if (admit(*socket)) {
      const Result<bool> passes_on = catchFailure([&] { return options_.serve(*socket); });
      {
        const std::scoped_lock lock(mutex_);
        connections_.erase(&*socket);
        displaced_.erase(&*socket);
      }
      if (passes_on.ok() && *passes_on) options_.adopt(*std::move(socket));
    } else {
      turnAway(*socket);
    }
  }
}

bool TcpServer::admit(Socket& socket) {
  const std::scoped_lock lock(mutex_);
  const bool is_full = connections_.size() - displaced_.size() >= options_.connections_max;
  if (stopping_ || (is_full && !displaceStalled()) || !keepAccepting()) return false;
  connections_.insert(&socket);
  return true;
}

// A refusal waits until the client has it, unless that would keep others from being accepted.
void TcpServer::turnAway(Socket& socket) {
  std::unique_lock lock(mutex_);
  const bool may_wait = !stopping_ && refusing_count_ < kPatientRefusalsMax && keepAccepting();
  ++refusing_count_;
  lock.unlock();
  if (!may_wait) socket.interrupt();
  options_.refuse(socket);
  lock.lock();
  --refusing_count_;
}

// The last thread that was waiting in accept() first starts another.
bool TcpServer::keepAccepting() try {
  if (threads_.size() <= connections_.size() + refusing_count_ + 1)
    threads_.emplace_back([this] { acceptConnections(); });
  return true;
} catch (const std::system_error& error) {
  logWarning("cannot start a thread for port {}: {}", port(), error.what());
  return false;
}

bool TcpServer::displaceStalled() {
  const auto slowest = std::ranges::max_element(connections_, {}, &Socket::stallTime);
  if (slowest == connections_.end() || (*slowest)->stallTime() <= options_.stall_time_max)
    return false;
  (*slowest)->interrupt();
  displaced_.insert(*slowest);
  return true;
}

}  // namespace gamay
