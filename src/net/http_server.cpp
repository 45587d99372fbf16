#include "net/http_server.h"

#include <atomic>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <vector>

#include "common/block_cache.h"
#include "common/log.h"
#include "net/http_connection.h"
#include "net/http_responder.h"
#include "net/socket.h"

namespace gamay {
namespace {

// Gives a passing shortage, as of file descriptors, time to end.
constexpr std::chrono::milliseconds kAcceptRetryDelay(200);

// Threads without a connection wait in accept(), and one that gets a connection serves it itself.
// If it was the last one waiting, it first starts another.
class ThreadedServer final : public HttpServer {
 public:
  ThreadedServer(HttpServerOptions options, HttpRouter router, Listener listener)
      : options_(std::move(options)), router_(std::move(router)), listener_(std::move(listener)) {
    const std::scoped_lock lock(mutex_);
    threads_.emplace_back([this] { acceptConnections(); });
  }
  ~ThreadedServer() override { stop(); }

  uint16_t port() const override { return listener_.port(); }

  void stop() override {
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

 private:
  void acceptConnections() {
    while (!stopping_) {
      Result<Socket> socket = listener_.accept(options_.idle_time_max);
      if (!socket.ok()) {
        if (stopping_) return;
        logWarning("cannot accept a connection on port {}: {}", port(), socket.status().message());
        std::this_thread::sleep_for(kAcceptRetryDelay);
      } else if (admit(*socket)) {
        dispatch(*socket);
      } else {
        refuse(*socket, HttpResponse::error(503, "the server can take no more connections now"));
      }
    }
  }

  bool admit(Socket& socket) {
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

  void dispatch(Socket& socket) {
    const SharedProtocol& shared = options_.shared_protocol;
    const Result<char> first = socket.peek();
    const bool is_shared = first.ok() && shared.adopt && *first == shared.first_byte;
    if (first.ok() && !is_shared) serve(socket);
    {
      const std::scoped_lock lock(mutex_);
      connections_.erase(&socket);
    }
    if (is_shared) shared.adopt(std::move(socket));
  }

  void serve(Socket& socket) const try {
    const BlockCache blocks;
    HttpConnection connection(socket, {options_.header_bytes_max, options_.body_bytes_max,
                                       std::bind_front(&HttpRouter::allowsLargeBodies, &router_)});
    while (true) {
      Result<HttpConnection::Incoming> incoming = connection.readRequest();
      if (!incoming.ok()) return;
      if (incoming->refusal) return refuse(socket, *incoming->refusal);
      HttpResponder responder(socket, connection, *incoming);
      const HttpResponse response = router_.route(incoming->request);
      if (stopping_) incoming->keep_alive = false;
      const bool is_answered = responder.hasBegun()
                                   ? responder.hasEndedCleanly()
                                   : connection.writeResponse(response, *incoming).ok();
      if (!is_answered || !incoming->keep_alive) return;
    }
  } catch (const std::bad_alloc&) {
    refuse(socket, HttpResponse::error(503, "the server has no memory for this request"));
  }

  static void refuse(Socket& socket, const HttpResponse& response) {
    if (HttpConnection(socket, {}).writeResponse(response, {}).ok()) socket.drain();
  }

  const HttpServerOptions options_;
  const HttpRouter router_;
  Listener listener_;
  std::once_flag stop_once_;

  std::mutex mutex_;  // Guards changes to the three below. Once stopping, threads_ stays as it is.
  std::atomic<bool> stopping_ = false;
  std::set<Socket*> connections_;
  std::vector<std::thread> threads_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::start(const HttpServerOptions& options,
                                                      HttpRouter router) {
  Result<Listener> listener = Listener::open(options.host, options.port);
  if (!listener.ok()) {
    return listener.status().withContext(
        fmt::format("cannot listen on {}:{}", options.host, options.port));
  }
  return std::make_unique<ThreadedServer>(options, std::move(router), *std::move(listener));
}

}  // namespace gamay
