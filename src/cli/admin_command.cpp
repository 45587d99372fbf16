#include "cli/admin_command.h"

#include <absl/strings/escaping.h>

#include <cstdio>

#include "common/value_text.h"
#include "ingest/job/controller_client.h"

namespace gamay {
namespace {

void printLine(std::FILE* stream, std::string_view text) {
  std::fputs((escapeControls(text) + '\n').c_str(), stream);
  std::fflush(stream);
}

}  // namespace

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

void printText(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void printProgress(std::string_view sentence) { printLine(stdout, sentence); }

void printWarning(std::string_view sentence) {
  printLine(stderr, fmt::format("warning: {}", sentence));
}

void printError(std::string_view message) {
  std::fputs("gamay: ", stderr);
  for (const auto line : std::views::split(message, '\n'))
    printLine(stderr, {line.begin(), line.end()});
}

void warnOfIgnoredKeys(std::string_view file, std::span<const IgnoredKey> keys) {
  for (const IgnoredKey& key : keys) {
    printWarning(fmt::format("{}: {} is ignored: {}", file, key.path, key.reason));
  }
}

}  // namespace gamay
