#include "net/http_server.h"

#include <atomic>

#include "common/block_cache.h"
#include "common/log_event.h"
#include "net/http_connection.h"
#include "net/http_responder.h"
#include "net/tcp_server.h"
#include "net/tls.h"

namespace gamay {
namespace {

class ThreadedServer final : public HttpServer {
 public:
  // Throws a Failure.
  ThreadedServer(HttpServerOptions options, HttpRouter router)
      : options_(std::move(options)),
        router_(std::move(router)),
        tcp_(valueOrFail(
            TcpServer::start({.host = options_.host,
                              .port = options_.port,
                              .connections_max = options_.connections.value,
                              .idle_time_max = options_.idle_time_max,
                              .stall_time_max = options_.stall_time_max,
                              .serve = [this](Socket& socket) { return dispatch(socket); },
                              .adopt = options_.shared_protocol.adopt,
                              .refuse = [this](Socket& socket) { turnAway(socket); }}))) {}
  ~ThreadedServer() override { stop(); }

  uint16_t port() const override { return tcp_->port(); }

  void stop() override {
    stopping_ = true;
    tcp_->stop();
  }

 private:
  // Whether the connection is the shared protocol's.
  bool dispatch(Socket& socket) const {
    if (options_.tls && !startTls(socket)) return false;
    const SharedProtocol& shared = options_.shared_protocol;
    const Result<char> first = socket.peek();
    const bool is_shared = first.ok() && shared.adopt && *first == shared.first_byte;
    if (first.ok() && !is_shared) serve(socket);
    return is_shared;
  }

  bool startTls(Socket& socket) const {
    const Result<char> first = socket.peek();
    if (!first.ok()) return false;
    if (*first == kTlsFirstByte) return socket.startTls(TlsSession::accept(*options_.tls)).ok();
    refuse(socket, HttpResponse::error(400, "this port speaks TLS: use https://"));
    return false;
  }

  void serve(Socket& socket) const try {
    const BlockCache blocks;
    HttpConnection connection(
        socket, {.header_bytes_max = options_.header_bytes_max,
                 .body_bytes_max = options_.body_size.value,
                 .allows_large_body = std::bind_front(&HttpRouter::allowsLargeBodies, &router_),
                 .screen = options_.screen,
                 .body_limit = &options_.body_size});
    while (true) {
      Result<HttpConnection::Incoming> incoming = connection.readRequest();
      if (!incoming.ok()) return;
      const RequestScope scope;
      incoming->reply_headers.emplace_back("X-Request-Id", fmt::format_int(scope.id()).str());
      HttpResponder responder(socket, connection, *incoming);
      const HttpResponse response =
          incoming->refusal ? *incoming->refusal : router_.route(incoming->request);
      if (options_.on_answer) options_.on_answer(incoming->request, response.status);
      if (stopping_) incoming->keep_alive = false;
      const bool is_answered = responder.hasBegun()
                                   ? responder.hasEndedCleanly()
                                   : connection.writeResponse(response, *incoming).ok();
      if (is_answered && incoming->refusal) socket.drain();
      if (!is_answered || !incoming->keep_alive) return;
    }
  } catch (const std::bad_alloc&) {
    refuse(socket, HttpResponse::error(503, "the server has no memory for this request"));
  }

  // A handshake could keep the last thread that accepts waiting.
  void turnAway(Socket& socket) const {
    if (options_.tls) return;
    refuse(socket,
           HttpResponse::error(503, "the connections would be " + options_.connections.excess()));
  }

  static void refuse(Socket& socket, const HttpResponse& response) {
    if (HttpConnection(socket, {}).writeResponse(response, {}).ok()) socket.drain();
  }

  const HttpServerOptions options_;
  const HttpRouter router_;
  std::atomic<bool> stopping_ = false;
  const std::unique_ptr<TcpServer> tcp_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::start(const HttpServerOptions& options,
                                                      HttpRouter router) {
  return catchFailure([&]() -> std::unique_ptr<HttpServer> {
    return std::make_unique<ThreadedServer>(options, std::move(router));
  });
}

}  // namespace gamay
