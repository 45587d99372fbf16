// A blocking HTTP/1.1 client for one server. It makes a connection for each request, never uses a
// proxy and follows no redirect. Safe to call from any thread.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/status.h"
#include "net/http.h"

namespace gamay {

struct HttpLimits;
class TlsContext;

class HttpClient {
 public:
  // How long the server may stay silent, as it does while it works on a request.
  static constexpr std::chrono::milliseconds kDefaultTimeout = std::chrono::minutes(10);

  HttpClient(std::string host, uint16_t port, std::chrono::milliseconds timeout = kDefaultTimeout);
  // From "[http[s]://]host[:port][/prefix]". The prefix goes before every request's path. For
  // https, it trusts the authorities in the file that GAMAY_CA_FILE names, or else the machine's.
  static Result<HttpClient> forUrl(std::string_view url,
                                   std::chrono::milliseconds timeout = kDefaultTimeout);

  // With nullptr, it speaks plain HTTP.
  HttpClient withTls(std::shared_ptr<const TlsContext> tls) &&;

  // "http://host:port/prefix".
  std::string url() const;

  // Any reply is a success, whatever its status. After kUnavailable (no connection, or a broken
  // one) and kTimeout, the server may or may not have acted. A wait for the server ends, with
  // kUnavailable, once `is_wanted` says no.
  Result<HttpResponse> send(const HttpRequest& request, std::function<bool()> is_wanted = {}) const;
  Result<HttpResponse> get(std::string_view path) const;
  // As send(), for a reply of any size. Read its content().
  Result<HttpResponse> download(const HttpRequest& request) const;
  // As send(), but `take_body` gets the reply's body as it arrives, and may fail to end the call.
  Result<HttpResponse> stream(const HttpRequest& request,
                              std::function<Status(std::string_view)> take_body,
                              std::function<bool()> is_wanted = {}) const;
  Result<HttpResponse> postJson(std::string_view path, std::string body) const;

 private:
  Result<HttpResponse> exchange(const HttpRequest& request, std::function<bool()> is_wanted,
                                HttpLimits limits) const;

  std::string host_;
  uint16_t port_;
  std::string path_prefix_;
  std::chrono::milliseconds timeout_;
  std::shared_ptr<const TlsContext> tls_;
};

}  // namespace gamay
