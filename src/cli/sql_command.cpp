#include "cli/sql_command.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/response_splitter.h"
#include "cli/text_table.h"
#include "common/value_text.h"
#include "net/http_client.h"
#include "net/json_text.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

// How much of a long line is shown on each side of an error.
constexpr size_t kContextCharacters = 60;
// So much of a result's JSON is laid out together.
constexpr size_t kPartBytes = size_t{1} << 20U;
constexpr size_t kEnvelopeBytesMax = size_t{64} << 20U;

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

using TextSink = std::function<Status(std::string_view)>;

// Lays a result out a part at a time, as it arrives. Throws a Json::exception if it is not one.
class ResultPrinter {
 public:
  explicit ResultPrinter(TextSink sink) : sink_(std::move(sink)) {}

  Status add(std::string_view text) {
    response_.add(text);
    if (response_.envelope().size() > kEnvelopeBytesMax) {
      return {ErrorCode::kUnavailable, "the reply is not a broker's"};
    }
    return response_.rowBytes() >= kPartBytes ? printRows() : Status();
  }

  Status finish() {
    GAMAY_RETURN_IF_ERROR(printRows());
    return sink_(fmt::format("({} {}, {} ms)\n", row_count_, row_count_ == 1 ? "row" : "rows",
                             envelope().value("timeUsedMs", int64_t{0})));
  }

  // All but the rows, so far.
  Json envelope() const { return Json::parse(response_.envelope() + response_.closingText()); }
  const ResponseSplitter& response() const { return response_; }
  uint64_t rowCount() const { return row_count_; }

 private:
  Status printRows() {
    const bool is_first = columns_.empty();
    if (is_first) {
      const Json schema = envelope().at("resultTable").at("dataSchema");
      for (size_t i = 0; i < schema.at("columnNames").size(); ++i) {
        columns_.push_back({schema.at("columnNames").at(i).get<std::string>(),
                            isNumeric(schema.at("columnDataTypes").at(i).get<std::string>())});
      }
    }
    for (const Json& row : Json::parse(response_.takeRows())) {
      for (size_t i = 0; i < columns_.size(); ++i) columns_[i].cells.push_back(cellText(row.at(i)));
      ++row_count_;
    }
    return sink_(formatTablePart(columns_, is_first));
  }

  TextSink sink_;
  ResponseSplitter response_;
  std::vector<TextColumn> columns_;
  uint64_t row_count_ = 0;
};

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
  const Json exception = printer.envelope().at("exceptions").at(0);
  const auto message = exception.at("message").get<std::string>();
  return makeError(ErrorCode::kSqlValidation, "error {}: {}{}",
                   exception.at("errorCode").get<int>(), escapeControls(message),
                   showPosition(sql, message));
} catch (const Json::exception&) {
  return {};
}

Status printAnswer(const SqlOptions& options, TextSink sink) {
  if (!isValidUtf8(options.sql)) return {ErrorCode::kInvalidArgument, "the SQL is not UTF-8"};
  GAMAY_ASSIGN_OR_RETURN(const HttpClient broker, HttpClient::forUrl(options.broker_url));
  GAMAY_ASSIGN_OR_RETURN(const std::string query_options, queryOptionsOf(options));
  const HttpRequest request{
      .method = "POST",
      .path = "/query/sql",
      .headers = {{"Content-Type", std::string(kJsonContentType)}},
      .body = fmt::format(R"({{"sql":{},"queryOptions":{}}})", jsonString(options.sql),
                          jsonString(query_options))};
  ResultPrinter printer(std::move(sink));
  int http_status = 200;
  try {
    Status printed;
    const Result<HttpResponse> reply =
        broker.stream(request, [&](std::string_view text) { return printed = printer.add(text); });
    GAMAY_RETURN_IF_ERROR(printed);
    Status failure = exceptionIn(printer, options.sql);
    if (failure.ok()) failure = reply.status();
    if (!failure.ok() && printer.rowCount() > 0) {
      return failure.withContext(
          fmt::format("the result is incomplete after {} rows", printer.rowCount()));
    }
    if (!failure.ok() && printer.response().envelope().empty()) {
      return makeError(failure.code(), "{}\nIs Gamay running there? --broker sets the address.",
                       failure.message());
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
  GAMAY_RETURN_IF_ERROR(printAnswer(options, [&](std::string_view text) {
    answer += text;
    return Status();
  }));
  return answer;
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
  bool is_unread = false;
  const Status printed = printAnswer(resolved, [&](std::string_view text) -> Status {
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
