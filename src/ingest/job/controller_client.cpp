#include "ingest/job/controller_client.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <cstdlib>

#include "common/value_text.h"
#include "table/config_document.h"

namespace gamay {
namespace {

// A load's commit is answered once the servers have fetched all of it.
constexpr std::chrono::hours kSilenceMax(1);

Status errorFrom(const HttpResponse& response, std::string_view url) {
  const Result<std::string> message =
      catchFailure([&] { return ConfigDocument(response.body).root()["error"].text(); });
  const bool may_pass = response.status >= 500 || response.status == 429;
  const bool is_denied = response.status == 401 || response.status == 403;
  return makeError(may_pass    ? ErrorCode::kUnavailable
                   : is_denied ? ErrorCode::kAccessDenied
                               : ErrorCode::kInvalidArgument,
                   "the controller at {} answered {}: {}", url, response.status,
                   message.ok() ? *message : quoteForMessage(response.body));
}

}  // namespace

bool isHttpUrl(std::string_view text) {
  return text.starts_with("http://") || text.starts_with("https://");
}

bool mayPass(const Status& status) {
  return status.code() == ErrorCode::kUnavailable || status.code() == ErrorCode::kTimeout;
}

UrlParts splitUrl(std::string_view url) {
  const size_t scheme_end = url.find("://");
  const size_t host_at = scheme_end == std::string_view::npos ? 0 : scheme_end + 3;
  const size_t target_at = std::min(url.find('/', host_at), url.size());
  return {url.substr(0, target_at), url.substr(target_at)};
}

std::string statusTextOf(std::string_view reply) {
  const Result<std::string> text =
      catchFailure([&] { return ConfigDocument(reply).root()["status"].text(); });
  return text.ok() ? *text : std::string(reply);
}

std::string authorizationFor(std::string_view token) {
  if (!token.empty())
    return fmt::format("{}{}", absl::StrContains(token, ' ') ? "" : "Basic ", token);
  const auto variable = [](const char* name) {
    return absl::NullSafeStringView(std::getenv(name));
  };
  if (!variable("GAMAY_TOKEN").empty()) return fmt::format("Bearer {}", variable("GAMAY_TOKEN"));
  if (variable("GAMAY_USER").empty()) return "";
  return "Basic " + absl::Base64Escape(
                        fmt::format("{}:{}", variable("GAMAY_USER"), variable("GAMAY_PASSWORD")));
}

Result<ControllerClient> ControllerClient::forUrl(std::string_view url,
                                                  std::string_view auth_token) {
  GAMAY_ASSIGN_OR_RETURN(HttpClient http, HttpClient::forUrl(url, kSilenceMax));
  return ControllerClient(std::move(http), authorizationFor(auth_token));
}

Result<std::string> ControllerClient::send(HttpRequest request) const {
  if (!authorization_.empty()) request.headers.emplace_back("Authorization", authorization_);
  GAMAY_ASSIGN_OR_RETURN(HttpResponse response, http_.send(request));
  if (response.status != 200) return errorFrom(response, http_.url());
  return std::move(response.body);
}

Result<std::string> ControllerClient::get(std::string_view target) const {
  const size_t query_at = target.find('?');
  HttpRequest request{.path = std::string(target.substr(0, query_at))};
  if (query_at != std::string_view::npos)
    request.query = parseQueryString(target.substr(query_at + 1));
  return send(std::move(request));
}

}  // namespace gamay
