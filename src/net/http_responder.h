// What a handler that takes long, or has much to say, may do with its connection.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/status.h"
#include "net/caller.h"
#include "net/http_connection.h"

namespace gamay {

// For the thread that runs the handler. While it lives, its client is that thread's Caller.
class HttpResponder {
 public:
  // That of the request which this thread is handling. nullptr if it came from no connection.
  static HttpResponder* current();

  // The server makes one for each request. Its arguments must outlive it.
  HttpResponder(Socket& socket, HttpConnection& connection,
                const HttpConnection::Incoming& incoming);
  HttpResponder(const HttpResponder&) = delete;
  HttpResponder& operator=(const HttpResponder&) = delete;
  ~HttpResponder();

  // These three only queue. A response of unknown length starts with the status and headers of
  // `head`. From then on, what the handler returns is ignored, and the connection is broken off
  // unless the end is sent. `filler` must mean nothing between any two parts.
  void begin(const HttpResponse& head, std::string filler);
  void add(std::string_view part);
  void end();

  // Sends what is queued. False if `may_wait` gave up on a slow client first; the rest then stays
  // queued. Fails if the client is gone, or has long taken nothing.
  Result<bool> flush(const std::function<bool()>& may_wait);

  bool hasBegun() const { return has_begun_; }
  // Whether the connection can take another request.
  bool hasEndedCleanly() const { return has_ended_ && queued_.empty() && incoming_.takes_chunks; }

 private:
  bool hasClientLeft();
  void probeClient();
  bool hasBody() const { return incoming_.request.method != "HEAD"; }

  Socket& socket_;
  HttpConnection& connection_;
  const HttpConnection::Incoming& incoming_;
  const Caller caller_{[this] { return hasClientLeft(); }};
  std::string filler_;
  std::string queued_;
  bool has_begun_ = false;
  bool has_ended_ = false;
  bool is_flushing_ = false;
  bool has_probed_ = false;
  Status failure_;
};

}  // namespace gamay
