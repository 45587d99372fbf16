#include "net/tcp_server.h"

#include <system_error>

#include "common/log.h"

namespace gamay {
namespace {

// Gives a passing shortage, as of file descriptors, time to end.
constexpr std::chrono::milliseconds kAcceptRetryDelay(200);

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
      }
      if (passes_on.ok() && *passes_on) options_.adopt(*std::move(socket));
    } else {
      options_.refuse(*socket);
    }
  }
}

// The last thread that was waiting first starts another.
bool TcpServer::admit(Socket& socket) {
  const std::scoped_lock lock(mutex_);
  if (stopping_ || connections_.size() >= options_.connections_max) return false;
  try {
    if (threads_.size() == connections_.size() + 1) {
      threads_.emplace_back([this] { acceptConnections(); });
    }
  } catch (const std::system_error& error) {
    logWarning("cannot start a thread for port {}: {}", port(), error.what());
    return false;
  }
  connections_.insert(&socket);
  return true;
}

}  // namespace gamay
