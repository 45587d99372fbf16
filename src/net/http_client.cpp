#include "net/http_client.h"

#include <absl/strings/match.h>

#include <cstdlib>
#include <utility>

#include "common/value_text.h"
#include "net/http_connection.h"
#include "net/socket.h"
#include "net/tls.h"

namespace gamay {
namespace {

constexpr uint32_t kHeaderBytesMax = 256U << 10U;
constexpr uint64_t kBodyBytesMax = uint64_t{4} << 30U;
constexpr std::string_view kScheme = "http://";
constexpr std::string_view kSecureScheme = "https://";
constexpr int64_t kDefaultPort = 80;
constexpr int64_t kDefaultSecurePort = 443;

std::string authority(std::string_view host, uint16_t port) {
  return absl::StrContains(host, ':') ? fmt::format("[{}]:{}", host, port)
                                      : fmt::format("{}:{}", host, port);
}

// The URL itself is left out, since it may hold a password.
Status badUrl(std::string_view fault) {
  return makeError(ErrorCode::kInvalidArgument, "the URL {}; write it as http://host:port", fault);
}

const Result<std::shared_ptr<const TlsContext>>& clientContext() {
  static const auto kContext = [] {
    const char* file = std::getenv("GAMAY_CA_FILE");
    return TlsContext::load({.authorities = file != nullptr ? file : ""});
  }();
  return kContext;
}

}  // namespace

HttpClient::HttpClient(std::string host, uint16_t port, std::chrono::milliseconds timeout)
    : host_(std::move(host)), port_(port), timeout_(timeout) {}

Result<HttpClient> HttpClient::forUrl(std::string_view url, std::chrono::milliseconds timeout) {
  const bool is_secure = absl::StartsWithIgnoreCase(url, kSecureScheme);
  if (is_secure) url.remove_prefix(kSecureScheme.size());
  if (!is_secure && absl::StartsWithIgnoreCase(url, kScheme)) url.remove_prefix(kScheme.size());
  if (absl::StrContains(url, "://")) return badUrl("has a scheme other than http and https");
  if (url.find_first_of("@?# \t\r\n") != std::string_view::npos) {
    return badUrl("may not hold a user, a query or spaces");
  }
  while (url.ends_with('/')) url.remove_suffix(1);

  std::string_view host = url.substr(0, url.find('/'));
  const std::string_view prefix = url.substr(host.size());
  int64_t port = is_secure ? kDefaultSecurePort : kDefaultPort;
  if (const size_t colon = host.rfind(':');
      colon != std::string_view::npos && !host.ends_with(']')) {
    port = parseInteger(host.substr(colon + 1)).value_or(0);
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty()) return badUrl("names no host");
  if (port == 0 || !std::in_range<uint16_t>(port)) return badUrl("needs a port from 1 to 65535");

  HttpClient client(std::string(host), static_cast<uint16_t>(port), timeout);
  client.path_prefix_ = prefix;
  if (!is_secure) return client;
  GAMAY_RETURN_IF_ERROR(clientContext().status().withContext("GAMAY_CA_FILE"));
  return std::move(client).withTls(*clientContext());
}

HttpClient HttpClient::withTls(std::shared_ptr<const TlsContext> tls) && {
  tls_ = std::move(tls);
  return std::move(*this);
}

std::string HttpClient::url() const {
  return fmt::format("{}{}{}", tls_ ? kSecureScheme : kScheme, authority(host_, port_),
                     path_prefix_);
}

Result<HttpResponse> HttpClient::send(const HttpRequest& request,
                                      std::function<bool()> is_wanted) const {
  return exchange(request, std::move(is_wanted), {kHeaderBytesMax, kBodyBytesMax});
}

Result<HttpResponse> HttpClient::download(const HttpRequest& request) const {
  return exchange(request, {},
                  {kHeaderBytesMax, kBodyBytesMax, [](std::string_view) { return true; }});
}

Result<HttpResponse> HttpClient::stream(const HttpRequest& request,
                                        std::function<Status(std::string_view)> take_body,
                                        std::function<bool()> is_wanted) const {
  return exchange(request, std::move(is_wanted),
                  {kHeaderBytesMax, UINT64_MAX, nullptr, std::move(take_body)});
}

Result<HttpResponse> HttpClient::exchange(const HttpRequest& request,
                                          std::function<bool()> is_wanted,
                                          HttpLimits limits) const {
  std::string target = path_prefix_ + request.path;
  for (const auto& [name, value] : request.query) {
    target += absl::StrContains(target, '?') ? '&' : '?';
    target += percentEncode(name) + '=' + percentEncode(value);
  }

  Result<Socket> socket = Socket::connect(host_, port_, timeout_);
  if (!socket.ok()) return socket.status().withContext("cannot connect to " + url());
  socket->waitOnlyWhile(std::move(is_wanted));
  if (tls_) {
    GAMAY_RETURN_IF_ERROR(socket->startTls(TlsSession::connect(*tls_, host_))
                              .withContext("cannot connect to " + url()));
  }
  HttpConnection connection(*socket, std::move(limits));
  const Status written = connection.writeRequest(request, authority(host_, port_), target);
  // A server that refuses a body may hang up before it is all sent, yet still have said why.
  Result<HttpResponse> response =
      written.code() == ErrorCode::kTimeout ? written : connection.readResponse(request);
  if (!response.ok()) return response.status().withContext("the request to " + url() + " failed");
  return response;
}

Result<HttpResponse> HttpClient::get(std::string_view path) const {
  return send({.path = std::string(path)});
}

Result<HttpResponse> HttpClient::postJson(std::string_view path, std::string body) const {
  return send({.method = "POST",
               .path = std::string(path),
               .headers = {{"Content-Type", std::string(kJsonContentType)}},
               .body = std::move(body)});
}

}  // namespace gamay
