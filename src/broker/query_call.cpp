#include "broker/query_call.h"

#include <simdjson.h>

#include <nlohmann/json.hpp>

#include "common/database_name.h"
#include "common/limits.h"
#include "common/value_text.h"
#include "net/route_access.h"
#include "sql/parser.h"

namespace gamay {
namespace {

// Bounds the memory that parsing takes, and leaves room to escape the longest statement.
constexpr size_t kCallBytesMax = size_t{32} << 20U;

Status malformed(std::string_view fault) {
  return makeError(ErrorCode::kInvalidArgument, R"({}; send a body like {{"sql": "SELECT 1"}})",
                   fault);
}

// Nothing if anything is amiss. Several times as quick as the parser that can tell what that is.
std::optional<QueryCall> parseSoundCall(std::string_view json) {
  // A connection's thread keeps the parser, with memory in proportion to the longest text.
  constexpr size_t kBytesMax = size_t{4} << 10U;
  thread_local simdjson::dom::parser parser(kBytesMax);
  simdjson::dom::object body;
  if (json.size() > kBytesMax ||
      parser.parse(json.data(), json.size()).get(body) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  std::optional<std::string_view> sql;
  std::string_view options;
  for (const auto [key, value] : body) {
    if (key != "sql" && key != "queryOptions") continue;
    if (value.get(key == "sql" ? sql.emplace() : options) != simdjson::SUCCESS) return std::nullopt;
  }
  if (!sql) return std::nullopt;
  return QueryCall{std::string(*sql), std::string(options)};
}

Result<QueryCall> readSqlAndOptions(const HttpRequest& request) {
  if (request.method == "POST") return parseQueryCall(request.body);
  const std::optional<std::string_view> sql = request.queryParameter("sql");
  if (!sql) return Status(ErrorCode::kInvalidArgument, "the request has no parameter ?sql=");
  // A link, or a page that embeds one, must not be able to change anything.
  if (sql::kindOfStatement(*sql) == sql::StatementKind::kChange) {
    return Status(ErrorCode::kInvalidArgument, "send CREATE and DROP with POST");
  }
  return QueryCall{std::string(*sql),
                   std::string(request.queryParameter("queryOptions").value_or(""))};
}

}  // namespace

void QueryCall::useDatabase(std::string_view database) {
  if (database.empty() || database == kDefaultDatabase) return;
  options = fmt::format("database={};{}", database, options);
}

Result<QueryCall> parseQueryCall(std::string_view json) try {
  if (json.size() > kCallBytesMax) {
    return makeError(ErrorCode::kInvalidArgument, "the query is {}", limits::sql_size.excess());
  }
  if (std::optional<QueryCall> call = parseSoundCall(json)) return *std::move(call);
  nlohmann::json body = nlohmann::json::parse(json);
  if (!body.is_object() || !body["sql"].is_string()) {
    return malformed(R"(the request has no string "sql")");
  }
  QueryCall call{.sql = std::move(body["sql"].get_ref<std::string&>())};
  if (const nlohmann::json& options = body["queryOptions"]; options.is_string()) {
    call.options = options.get<std::string>();
  } else if (!options.is_null()) {
    return Status(
        ErrorCode::kInvalidArgument,
        R"("queryOptions" must be a string like "timeoutMs=500;enableNullHandling=true")");
  }
  return call;
} catch (const nlohmann::json::parse_error& error) {
  return malformed(fmt::format("the request is not valid JSON at byte {}", error.byte));
} catch (const nlohmann::json::out_of_range&) {
  return malformed("the request holds a number that is too large");
}

Result<QueryCall> readQueryCall(const HttpRequest& request) {
  return catchFailure([&] {
    QueryCall call = valueOrFail(readSqlAndOptions(request));
    call.user = request.user;
    call.useDatabase(databaseOf(request));
    if (readFlag(request, "getCursor")) call.options += ";getCursor=true";
    if (const std::optional<uint64_t> rows = readCount(request, "numRows", 1)) {
      call.options += fmt::format(";cursorNumRows={}", *rows);
    }
    const std::string_view host = request.header("Host").value_or("");
    call.asked_host = host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
    return call;
  });
}

bool readFlag(const HttpRequest& request, std::string_view name) {
  const std::string_view text = request.queryParameter(name).value_or("false");
  const std::optional<bool> flag = parseBoolean(text);
  if (!flag) {
    fail(ErrorCode::kInvalidArgument, "{} must be true or false, not {}", name,
         quoteForMessage(text));
  }
  return *flag;
}

std::optional<uint64_t> readCount(const HttpRequest& request, std::string_view name,
                                  int64_t least) {
  const std::optional<std::string_view> text = request.queryParameter(name);
  if (!text) return std::nullopt;
  const std::optional<int64_t> count = parseInteger(*text);
  if (!count || *count < least) {
    fail(ErrorCode::kInvalidArgument, "{} must be a whole number of {} or more, not {}", name,
         least, quoteForMessage(*text));
  }
  return static_cast<uint64_t>(*count);
}

}  // namespace gamay
