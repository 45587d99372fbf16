#include "access/gate.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "access/user_directory.h"
#include "common/value_text.h"

namespace gamay {
namespace {

std::string_view withoutScheme(std::string_view origin) {
  const size_t mark = origin.find("://");
  return mark == std::string_view::npos ? "" : origin.substr(mark + 3);
}

std::string_view withoutPort(std::string_view host) {
  return host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
}

bool isAddress(std::string_view host) {
  return host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string_view::npos;
}

// A page can have its own name resolve to this machine, and so pass for the same origin. It cannot
// change the Host header. Credentials make this needless, since the page has none. Beyond loopback
// other clients may use any name, so only browsers are held to it.
bool isRebound(const Gate& gate, const HttpRequest& request, std::string_view host) {
  const std::string_view name = withoutPort(host);
  if (gate.users != nullptr || isAddress(name) || isLoopback(name)) return false;
  const bool is_browser =
      request.header("Origin") || request.header("User-Agent").value_or("").starts_with("Mozilla/");
  return (gate.listens_on_loopback || is_browser) &&
         std::ranges::none_of(gate.allowed_origins, [&](const std::string& origin) {
           return absl::EqualsIgnoreCase(withoutPort(withoutScheme(origin)), name);
         });
}

// A GET, as for an image, has no Origin. A link may still lead to the console.
bool isFromAnotherSite(const HttpRequest& request, std::string_view host) {
  if (const auto origin = request.header("Origin")) {
    return !absl::EqualsIgnoreCase(withoutScheme(*origin), host);
  }
  const std::string_view site = request.header("Sec-Fetch-Site").value_or("none");
  return site != "none" && site != "same-origin" && request.path != "/";
}

HttpResponse preflightReply() {
  return {.headers = {{"Access-Control-Allow-Methods", "GET, POST, PUT, DELETE"},
                      {"Access-Control-Allow-Headers", "Authorization, *"},
                      {"Access-Control-Max-Age", "600"}}};
}

bool hasBody(const HttpRequest& request) {
  return request.header("Transfer-Encoding") ||
         request.header("Content-Length").value_or("0") != "0";
}

std::optional<HttpResponse> identify(UserDirectory& users, HttpRequest& request) {
  const std::optional<std::string_view> authorization = request.header("Authorization");
  if (!authorization) {
    // No open route takes a body, and a stranger must not make the node store one.
    if (!hasBody(request)) return std::nullopt;
    return HttpResponse::unauthenticated("this route needs a password or a token");
  }
  std::shared_ptr<const User> user = users.authenticate(*authorization);
  if (user == nullptr) return HttpResponse::unauthenticated("the user, password or token is wrong");
  request.user = std::move(user);
  return std::nullopt;
}

}  // namespace

bool isLoopback(std::string_view host) {
  return absl::EqualsIgnoreCase(host, "localhost") || host == "::1" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == host.npos);
}

std::optional<HttpResponse> Gate::operator()(HttpRequest& request,
                                             HttpFields& reply_headers) const {
  if (users != nullptr) request.user = User::anonymous();
  const std::string_view host = request.header("Host").value_or("");
  const std::string_view origin = request.header("Origin").value_or("");
  if (isRebound(*this, request, host)) {
    return HttpResponse::error(
        403, fmt::format("this node does not go by the name {}: give its URL to --allow-origin",
                         quoteForMessage(host)));
  }
  if (!origin.empty() && std::ranges::count(allowed_origins, origin) > 0) {
    reply_headers.emplace_back("Access-Control-Allow-Origin", origin);
    reply_headers.emplace_back("Access-Control-Expose-Headers", "*");
    reply_headers.emplace_back("Vary", "Origin");
    if (request.method == "OPTIONS") return preflightReply();
  } else if (isFromAnotherSite(request, host)) {
    return HttpResponse::error(
        403, "a page of another origin may not call this node, unless --allow-origin names it");
  }
  return users != nullptr ? identify(*users, request) : std::nullopt;
}

}  // namespace gamay
