#include "cli/admin_command.h"

#include <absl/strings/escaping.h>

#include "cli/printing.h"
#include "ingest/job/controller_client.h"

namespace gamay {

std::string Credentials::token() const {
  if (!auth_token.empty() || user.empty()) return auth_token;
  return absl::Base64Escape(fmt::format("{}:{}", user, password));
}

Status sendToController(const ControllerOptions& controller, HttpRequest request) {
  const std::string url =
      fmt::format("{}://{}:{}", controller.protocol, controller.host, controller.port);
  if (!controller.execute) {
    printWarning(
        fmt::format("nothing was sent; add -exec to {} {}{}", request.method, url, request.path));
    return {};
  }
  GAMAY_ASSIGN_OR_RETURN(const ControllerClient client,
                         ControllerClient::forUrl(url, controller.credentials.token()));
  request.headers.emplace_back("Content-Type", kJsonContentType);
  if (!controller.database.empty()) request.headers.emplace_back("database", controller.database);
  GAMAY_ASSIGN_OR_RETURN(const std::string reply, client.send(std::move(request)));
  printProgress(statusTextOf(reply));
  return {};
}

HttpRequest withCredentials(HttpRequest request) {
  if (std::string header = authorizationFor(""); !header.empty())
    request.headers.emplace_back("Authorization", std::move(header));
  return request;
}

}  // namespace gamay
