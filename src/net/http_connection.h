// HTTP/1.1 messages on a socket, for the server and the client. This is the only place that knows
// Beast. For one thread at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/buffer.h"
#include "common/limits.h"
#include "common/status.h"
#include "net/http.h"
#include "net/socket.h"

namespace gamay {

struct HttpLimits {
  uint32_t header_bytes_max = 0;
  uint64_t body_bytes_max = 0;
  // Whether the message may have a LargeBody instead, by its request's path. By default, none may.
  std::function<bool(std::string_view path)> allows_large_body;
  // If given, it takes the body as that arrives, and an error from it ends the reading.
  std::function<Status(std::string_view part)> take_body;
  HttpScreen screen;
  const Limit* body_limit = nullptr;  // Where `body_bytes_max` is from. Needed to read requests.
};

class HttpConnection {
 public:
  struct Incoming {
    HttpRequest request;
    bool keep_alive = false;
    bool takes_chunks = false;  // An HTTP/1.0 client does not.
    // Set if the request was malformed, too large or screened out: the reply, after which the
    // connection is of no more use.
    std::optional<HttpResponse> refusal;
    HttpFields reply_headers;  // For any reply.
  };

  HttpConnection(Socket& socket, HttpLimits limits) : socket_(socket), limits_(std::move(limits)) {}

  // A server's side. Reading fails if the client leaves or falls silent.
  Result<Incoming> readRequest();
  Status writeResponse(const HttpResponse& response, const Incoming& incoming);
  // Sends the bytes that every response starts with, if they fit, before the next one is known.
  void writeResponseLead();
  // What to send before a body of unknown length: chunks, or else all that comes until the
  // connection closes.
  std::string takeOpenHead(const HttpResponse& response, const Incoming& incoming);

  // A client's side, for one exchange. `target` is the request's path and query, encoded.
  Status writeRequest(const HttpRequest& request, std::string_view host, std::string_view target);
  Result<HttpResponse> readResponse(const HttpRequest& request);

 private:
  template <bool IsRequest>
  class Parser;

  // Feeds `parser` until it has the header (or the whole message), or has found a fault.
  template <bool IsRequest>
  Status feed(Parser<IsRequest>& parser, bool header_only);
  // Adds to the unparsed input. False at its end.
  Result<bool> receive();
  // Without what writeResponseLead() has sent.
  std::string beginHead(const HttpResponse& response, const Incoming& incoming);

  Socket& socket_;
  HttpLimits limits_;
  Buffer<char> input_;
  size_t parsed_bytes_ = 0;  // Of input_.
  size_t lead_bytes_sent_ = 0;
};

}  // namespace gamay
