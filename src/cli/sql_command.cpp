#include "cli/sql_command.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/text_table.h"
#include "common/value_text.h"
#include "net/http_client.h"
#include "net/json_text.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

// How much of a long line is shown on each side of an error.
constexpr size_t kContextCharacters = 60;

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

std::string cellText(const Json& cell) {
  if (cell.is_null()) return "NULL";
  if (cell.is_string()) return cell.get<std::string>();
  if (!cell.is_number_float()) return cell.dump();
  std::string text;
  appendDouble(text, cell.get<double>());
  return text;
}

bool isNumeric(std::string_view type) {
  return type == "INT" || type == "LONG" || type == "FLOAT" || type == "DOUBLE" ||
         type == "BIG_DECIMAL";
}

std::string formatResult(const Json& response) {
  const Json& result = response.at("resultTable");
  const Json& names = result.at("dataSchema").at("columnNames");
  const Json& types = result.at("dataSchema").at("columnDataTypes");
  const Json& rows = result.at("rows");

  std::vector<TextColumn> columns(names.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i].heading = names.at(i).get<std::string>();
    columns[i].aligns_right = isNumeric(types.at(i).get<std::string>());
    for (const Json& row : rows) columns[i].cells.push_back(cellText(row.at(i)));
  }
  return fmt::format("{}({} {}, {} ms)\n", formatTable(std::move(columns)), rows.size(),
                     rows.size() == 1 ? "row" : "rows", response.value("timeUsedMs", int64_t{0}));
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

}  // namespace

Result<std::string> answerAsText(const SqlOptions& options) {
  if (!isValidUtf8(options.sql)) return Status(ErrorCode::kInvalidArgument, "the SQL is not UTF-8");
  GAMAY_ASSIGN_OR_RETURN(const HttpClient broker, HttpClient::forUrl(options.broker_url));
  GAMAY_ASSIGN_OR_RETURN(const std::string query_options, queryOptionsOf(options));
  const Result<HttpResponse> reply = broker.postJson(
      "/query/sql", fmt::format(R"({{"sql":{},"queryOptions":{}}})", jsonString(options.sql),
                                jsonString(query_options)));
  if (!reply.ok()) {
    return makeError(reply.status().code(),
                     "{}\nIs Gamay running there? --broker sets the address.",
                     reply.status().message());
  }

  try {
    const Json response = Json::parse(reply->body);
    const Json& exceptions = response.at("exceptions");
    if (exceptions.empty()) return formatResult(response);
    const auto message = exceptions.at(0).at("message").get<std::string>();
    return makeError(ErrorCode::kSqlValidation, "error {}: {}{}",
                     exceptions.at(0).at("errorCode").get<int>(), escapeControls(message),
                     showPosition(options.sql, message));
  } catch (const Json::exception&) {
    return makeError(ErrorCode::kUnavailable,
                     "{} did not answer as a broker does (HTTP {}, {}); check --broker",
                     broker.url(), reply->status, quoteForMessage(reply->body));
  }
}

std::string sqlCommandFor(std::string_view broker_url) {
  const bool is_default = broker_url == HttpClient("127.0.0.1", 8099).url();
  return is_default ? "gamay sql" : fmt::format("gamay sql --broker {}", broker_url);
}

Status runSql(const SqlOptions& options) {
  SqlOptions resolved = options;
  if (options.sql == "-") {
    resolved.sql.assign(std::istreambuf_iterator<char>(std::cin), {});
  }
  GAMAY_ASSIGN_OR_RETURN(const std::string text, answerAsText(resolved));
  // A reader that has seen enough, as `head` has, is no failure.
  if ((std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) && errno != EPIPE) {
    return makeError(ErrorCode::kIoError, "cannot write the result: {}",
                     std::generic_category().message(errno));
  }
  return {};
}

}  // namespace gamay
