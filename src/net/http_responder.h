// What a handler that takes long, or has much to say, may do with its connection.
#pragma once

#include <functional>
#include <string_view>

#include "common/status.h"
#include "net/http_connection.h"

namespace gamay {

// For the thread that runs the handler.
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

  bool hasClientLeft() const { return socket_.hasPeerClosed(); }

  // Starts a response of unknown length, with the status and headers of `head`. From then on, what
  // the handler returns is ignored, and unless it calls finish() the connection is broken off.
  Status begin(const HttpResponse& head);
  // Waits for a slow client only while `may_wait` passes. After a failure, nothing more is sent.
  Status write(std::string_view part, const std::function<Status()>& may_wait);
  Status finish(const std::function<Status()>& may_wait);

  bool hasBegun() const { return has_begun_; }
  // Whether the connection can take another request.
  bool hasEndedCleanly() const { return is_finished_ && incoming_.takes_chunks; }

 private:
  Status send(std::string_view first, std::string_view second,
              const std::function<Status()>& may_wait);

  Socket& socket_;
  HttpConnection& connection_;
  const HttpConnection::Incoming& incoming_;
  bool has_begun_ = false;
  bool is_finished_ = false;
  Status failure_;
};

}  // namespace gamay
