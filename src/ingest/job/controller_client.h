// Calls a controller's REST API from outside the cluster.
#pragma once

#include <string>
#include <string_view>

#include "net/http_client.h"

namespace gamay {

bool isHttpUrl(std::string_view text);

// Whether a call that failed so may succeed if it is made again.
bool mayPass(const Status& status);

struct UrlParts {
  std::string_view origin;  // "http://host:port".
  std::string_view target;  // The path and query, if any.
};
UrlParts splitUrl(std::string_view url);

// The text in a reply of the form {"status": "text"}, or else the whole reply.
std::string statusTextOf(std::string_view reply);

// The Authorization header for `token`, which is taken as Basic if it has no scheme. Without one,
// it is from GAMAY_TOKEN, or GAMAY_USER and GAMAY_PASSWORD, or else empty.
std::string authorizationFor(std::string_view token);

// Safe to call from any thread.
class ControllerClient {
 public:
  // `auth_token` is as authorizationFor() takes it.
  static Result<ControllerClient> forUrl(std::string_view url, std::string_view auth_token);

  // The body of a 200 reply. Any other becomes an error with the controller's message: kUnavailable
  // where trying again may succeed, as it is for a controller that cannot be reached.
  Result<std::string> send(HttpRequest request) const;
  // `target` is a path with any query.
  Result<std::string> get(std::string_view target) const;

 private:
  ControllerClient(HttpClient http, std::string authorization)
      : http_(std::move(http)), authorization_(std::move(authorization)) {}

  HttpClient http_;
  std::string authorization_;
};

}  // namespace gamay
