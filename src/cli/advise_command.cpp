#include "cli/advise_command.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "common/value_text.h"
#include "ingest/job/controller_client.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

std::string textAt(const Json& object, const char* key) {
  return escapeControls(absl::StrReplaceAll(object.at(key).get<std::string>(), {{"\n", " "}}));
}

void printProposal(const Json& proposal) {
  fmt::print(
      "{}: {}\n  about {:.1f}x faster for {} recent queries, saving {:.0f} ms; about {:.1f} MB\n",
      textAt(proposal, "table"), textAt(proposal, "summary"),
      proposal.at("estimatedSpeedup").get<double>(), proposal.at("queries").get<int64_t>(),
      proposal.at("estimatedSavedMs").get<double>(),
      proposal.at("estimatedSizeBytes").get<double>() / 1e6);
  if (const auto joins = proposal.at("recordPreservingJoins").get<std::vector<std::string>>();
      !joins.empty()) {
    fmt::print("  joins that seem record-preserving: {}\n",
               escapeControls(absl::StrJoin(joins, ", ")));
  }
  if (proposal.contains("statement")) {
    fmt::print("  run: {}\n", textAt(proposal, "statement"));
  } else {
    fmt::print("  add to {}: {}\n", textAt(proposal, "configList"),
               escapeControls(proposal.at("configItem").dump()));
  }
}

}  // namespace

Status runAdvise(const AdviseOptions& options) {
  GAMAY_ASSIGN_OR_RETURN(const ControllerClient controller,
                         ControllerClient::forUrl(options.controller_url, ""));
  GAMAY_ASSIGN_OR_RETURN(
      const std::string body,
      controller.get(options.table.empty() ? "/advice"
                                           : "/advice?tableName=" + percentEncode(options.table)));
  try {
    const Json reply = Json::parse(body);
    for (const Json& proposal : reply.at("proposals")) printProposal(proposal);
    if (reply.at("proposals").empty()) fmt::print("Nothing to propose for the recent queries.\n");
    for (const Json& applied : reply.at("applied"))
      fmt::print("{}: added automatically: {}\n", textAt(applied, "table"), textAt(applied, "id"));
    return {};
  } catch (const Json::exception&) {
    return makeError(ErrorCode::kUnavailable,
                     "{} did not answer as a controller does ({}); check --controller",
                     options.controller_url, quoteForMessage(body));
  }
}

}  // namespace gamay
