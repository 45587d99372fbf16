#include "cli/sql_command.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/admin_command.h"
#include "cli/result_printer.h"
#include "common/value_text.h"
#include "net/http_client.h"
#include "net/json_text.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

// How much of a long line is shown on each side of an error.
constexpr size_t kContextCharacters = 60;
constexpr int kAccessDeniedCode = 180;

// Takes `label` and the number after it off the front of `text`. 0 if they are not there.
size_t takeNumber(std::string_view& text, std::string_view label) {
  size_t number = 0;
  if (absl::ConsumePrefix(&text, label)) {
    text = {std::from_chars(text.begin(), text.end(), number).ptr, text.end()};
  }
  return number;
}

std::string_view takeCharacters(std::string_view& text, size_t count) {
  const char* const start = text.data();
  for (; count > 0 && !text.empty(); --count) {
    text.remove_prefix(std::max<size_t>(utf8CharacterBytes(text), 1));
  }
  return {start, text.data()};
}

// For a message that starts "line 1, column 8": that line of `sql`, with a caret under the place.
std::string showPosition(std::string_view sql, std::string_view message) {
  const size_t line_number = takeNumber(message, "line ");
  const size_t column = takeNumber(message, ", column ");
  const std::vector<std::string_view> lines = absl::StrSplit(sql, '\n');
  if (line_number == 0 || line_number > lines.size() || column == 0) return "";

  std::string_view line = absl::StripSuffix(lines[line_number - 1], "\r");
  const size_t shown = std::min(column - 1, kContextCharacters);
  const bool is_cut = !takeCharacters(line, column - 1 - shown).empty();
  const std::string before = (is_cut ? "..." : "") + escapeControls(takeCharacters(line, shown));
  const std::string after = escapeControls(takeCharacters(line, kContextCharacters));
  return fmt::format("\n  {}{}{}\n  {}^", before, after, line.empty() ? "" : "...",
                     std::string(displayWidth(before), ' '));
}

Result<std::string> queryOptionsOf(const SqlOptions& options) {
  std::string text = "dialect=" + options.dialect;
  for (const std::string& option : options.query_options) {
    if (!absl::StrContains(option, '=')) {
      return makeError(ErrorCode::kInvalidArgument, "--option takes KEY=VALUE, not {}",
                       quoteForMessage(option));
    }
    text += ';' + option;
  }
  return text;
}

// Success if the response names none, or was broken off before it could.
Status exceptionIn(const ResultPrinter& printer, std::string_view sql) try {
  const Json envelope = printer.envelope();
  if (const int status = envelope.value("code", 0); status == 401 || status == 403) {
    return makeError(ErrorCode::kAccessDenied,
                     "{}\nGAMAY_USER and GAMAY_PASSWORD, or GAMAY_TOKEN, say who you are.",
                     escapeControls(envelope.value("error", "")));
  }
  const Json& exception = envelope.at("exceptions").at(0);
  const auto message = exception.at("message").get<std::string>();
  const int code = exception.at("errorCode").get<int>();
  return makeError(code == kAccessDeniedCode ? ErrorCode::kAccessDenied : ErrorCode::kSqlValidation,
                   "error {}: {}{}", code, escapeControls(message), showPosition(sql, message));
} catch (const Json::exception&) {
  return {};
}

Status writeAnswer(const SqlOptions& options, TextSink sink) {
  if (!isValidUtf8(options.sql)) return {ErrorCode::kInvalidArgument, "the SQL is not UTF-8"};
  GAMAY_ASSIGN_OR_RETURN(const HttpClient broker, HttpClient::forUrl(options.broker_url));
  GAMAY_ASSIGN_OR_RETURN(const std::string query_options, queryOptionsOf(options));
  const HttpRequest request{
      .method = "POST",
      .path = options.is_relayed ? "/sql" : "/query/sql",
      .headers = {{"Content-Type", std::string(kJsonContentType)}},
      .body = fmt::format(R"({{"sql":{},"queryOptions":{}}})", jsonString(options.sql),
                          jsonString(query_options))};
  ResultPrinter printer(options.format, std::move(sink));
  int http_status = 200;
  try {
    Status printed;
    const Result<HttpResponse> reply = broker.stream(
        withCredentials(request),
        [&](std::string_view text) { return printed = printer.add(text); }, options.is_wanted);
    GAMAY_RETURN_IF_ERROR(printed);
    Status failure = exceptionIn(printer, options.sql);
    if (failure.ok()) failure = reply.status();
    if (!failure.ok() && printer.rowCount() > 0) {
      return failure.withContext(
          fmt::format("the result is incomplete after {} rows", printer.rowCount()));
    }
    if (!failure.ok() && printer.response().envelope().empty()) {
      return makeError(failure.code(), "{}\nIs Gamay running there? --{} sets the address.",
                       failure.message(), options.is_relayed ? "controller" : "broker");
    }
    GAMAY_RETURN_IF_ERROR(failure);
    http_status = reply->status;
    // A proxy may have ended a broken response as though it were whole.
    if (!printer.response().closingText().empty()) {
      return {ErrorCode::kUnavailable, "the result is incomplete: the response was cut short"};
    }
    return printer.finish();
  } catch (const Json::exception&) {
    return makeError(ErrorCode::kUnavailable,
                     "{} did not answer as a broker does (HTTP {}, {}); check --broker",
                     broker.url(), http_status, quoteForMessage(printer.response().envelope()));
  }
}

}  // namespace

Result<std::string> answerAsText(const SqlOptions& options) {
  std::string answer;
  GAMAY_RETURN_IF_ERROR(writeAnswer(options, [&](std::string_view text) {
    answer += text;
    return Status();
  }));
  return answer;
}

std::string sqlCommandFor(std::string_view broker_url) {
  const bool is_default = broker_url == HttpClient("127.0.0.1", 8099).url();
  return is_default ? "gamay sql" : fmt::format("gamay sql --broker {}", broker_url);
}

Status printAnswer(const SqlOptions& options) {
  bool is_unread = false;
  const Status printed = writeAnswer(options, [&](std::string_view text) -> Status {
    if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() &&
        std::fflush(stdout) == 0) {
      return {};
    }
    is_unread = errno == EPIPE;
    return makeError(ErrorCode::kIoError, "cannot write the result: {}",
                     std::generic_category().message(errno));
  });
  // A reader that has seen enough, as `head` has, is no failure.
  return is_unread ? Status() : printed;
}

}  // namespace gamay
