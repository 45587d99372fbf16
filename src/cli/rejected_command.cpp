#include "cli/rejected_command.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "common/value_text.h"
#include "ingest/job/controller_client.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

std::string targetFor(const RejectedOptions& options) {
  std::string target =
      fmt::format("/tables/{}/rejectedRows?limit={}", percentEncode(options.table), options.limit);
  if (!options.topic.empty()) target += "&topic=" + percentEncode(options.topic);
  if (options.partition) target += fmt::format("&partition={}", *options.partition);
  return target;
}

std::string describe(const Json& row) {
  const auto text = [&](const char* key) { return escapeControls(row.at(key).get<std::string>()); };
  const auto number = [&](const char* key) { return row.at(key).get<int64_t>(); };
  const std::string topic = row.at("topic").is_null() ? "" : text("topic") + ", ";
  return fmt::format(
      "{}partition {}, offset {}: {}\n  {}{}{}\n", topic, number("partition"), number("offset"),
      text("cause"), text("encoding") == "hex" ? "hex: " : "", text("text"),
      row.at("truncated").get<bool>() ? fmt::format("... ({} bytes)", number("sizeBytes")) : "");
}

}  // namespace

Status runRejected(const RejectedOptions& options) {
  GAMAY_ASSIGN_OR_RETURN(const ControllerClient controller,
                         ControllerClient::forUrl(options.controller_url, ""));
  GAMAY_ASSIGN_OR_RETURN(const std::string body, controller.get(targetFor(options)));
  try {
    const Json reply = Json::parse(body);
    const Json& rows = reply.at("rejectedRows");
    for (const Json& row : rows) std::fputs(describe(row).c_str(), stdout);
    fmt::print("({} {})\n", rows.size(), rows.size() == 1 ? "row" : "rows");
    std::fflush(stdout);
    const Json& unavailable = reply.at("unavailableSegments");
    if (unavailable.empty()) return {};
    return makeError(ErrorCode::kUnavailable, "the list may lack rows; {}: {}",
                     unavailable.begin().key(), unavailable.begin()->get<std::string>());
  } catch (const Json::exception&) {
    return makeError(ErrorCode::kUnavailable,
                     "{} did not answer as a controller does ({}); check --controller",
                     options.controller_url, quoteForMessage(body));
  }
}

}  // namespace gamay
