// An HTTP/1.1 server. Each connection has a thread, which reads a request, runs its handler and
// writes the reply.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "common/limits.h"
#include "common/status.h"
#include "net/http_router.h"

namespace gamay {

class Socket;
class TlsContext;

// A second protocol on the same port, told apart by a first byte that starts no HTTP request.
struct SharedProtocol {
  char first_byte = 0;
  std::function<void(Socket)> adopt;  // Takes such a connection, with all its input unread.
};

struct HttpServerOptions {
  std::string host = "127.0.0.1";
  uint16_t port = 0;                        // 0 takes any free port.
  uint32_t header_bytes_max = 256 << 10;    // With the URL, which may hold SQL. Past it: 431.
  Limit body_size = limits::upload_size;    // Past it: 413.
  Limit connections = limits::connections;  // Past it: 503.
  // As in TcpServerOptions.
  std::chrono::milliseconds stall_time_max = std::chrono::seconds(2);
  // A connection is closed when its client has neither sent nor taken a byte for this long.
  std::chrono::milliseconds idle_time_max = std::chrono::minutes(2);
  SharedProtocol shared_protocol;
  std::shared_ptr<const TlsContext> tls;  // If given, both protocols are spoken only inside it.
  HttpScreen screen;
  std::function<void(const HttpRequest&, int status)> on_answer;
};

class HttpServer {
 public:
  // Listens and serves at once. kUnavailable if the address is taken.
  static Result<std::unique_ptr<HttpServer>> start(const HttpServerOptions& options,
                                                   HttpRouter router);
  // Stops.
  virtual ~HttpServer() = default;

  virtual uint16_t port() const = 0;

  // Frees the port, closes idle connections, and waits until running handlers have answered. Not
  // to be called from a handler. A second call does nothing.
  virtual void stop() = 0;
};

}  // namespace gamay
