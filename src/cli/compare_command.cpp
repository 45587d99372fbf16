#include "cli/compare_command.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/admin_command.h"
#include "cli/printing.h"
#include "cli/query_file.h"
#include "common/value_text.h"
#include "net/http_client.h"
#include "sql/parser.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

struct Answer {
  std::string error;  // If not empty, there are no rows.
  Json names;
  Json rows;
  double millis = 0;
};

Answer ask(const HttpClient& broker, HttpRequest request, const Json& body) {
  request.method = "POST";
  request.path = "/query/sql";
  request.headers.emplace_back("Content-Type", kJsonContentType);
  request.body = body.dump();
  const auto start = std::chrono::steady_clock::now();
  const HttpResponse response = valueOrFail(broker.send(request));
  Answer answer{
      .millis = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                    .count()};
  try {
    const Json reply = Json::parse(response.body);
    if (const Json& exceptions = reply.at("exceptions"); !exceptions.empty()) {
      answer.error = fmt::format("error {}: {}", exceptions.at(0).at("errorCode").dump(),
                                 excerptOf(exceptions[0].value("message", "")));
    }
    // Pinot may leave out the table of an empty result.
    answer.names = reply.value("/resultTable/dataSchema/columnNames"_json_pointer, Json());
    answer.rows = reply.value("/resultTable/rows"_json_pointer, Json::array());
  } catch (const Json::exception&) {
    const bool is_denied = response.status == 401 || response.status == 403;
    fail(is_denied ? ErrorCode::kAccessDenied : ErrorCode::kUnavailable,
         "{} did not answer as a broker does (HTTP {}, {})", broker.url(), response.status,
         quoteForMessage(response.body));
  }
  return answer;
}

bool isAlike(const Json& a, const Json& b, double tolerance) {
  if (a.is_array() && b.is_array()) {
    return std::ranges::equal(
        a, b, [&](const Json& x, const Json& y) { return isAlike(x, y, tolerance); });
  }
  if (!a.is_number() || !b.is_number() || (a.is_number_integer() && b.is_number_integer()))
    return a == b;
  const auto x = a.get<double>();
  const auto y = b.get<double>();
  return std::abs(x - y) <= tolerance * std::max(std::abs(x), std::abs(y));
}

// Empty if there is none.
std::string differenceBetween(Answer a, Answer b, double tolerance, bool is_ordered,
                              bool& is_reordered) {
  if (!a.error.empty() && !b.error.empty())
    return fmt::format("both fail: {}; and {}", a.error, b.error);
  if (!a.error.empty() || !b.error.empty()) {
    return fmt::format("only the {} fails: {}{}", a.error.empty() ? "second" : "first", a.error,
                       b.error);
  }
  if (a.rows.size() != b.rows.size())
    return fmt::format("{} rows against {}", a.rows.size(), b.rows.size());
  if (!a.names.is_null() && !b.names.is_null() && a.names != b.names) {
    return fmt::format("the columns {} against {}", a.names.dump(), b.names.dump());
  }
  if (isAlike(a.rows, b.rows, tolerance)) return "";
  std::sort(a.rows.begin(), a.rows.end());
  std::sort(b.rows.begin(), b.rows.end());
  for (size_t i = 0; i < a.rows.size(); ++i) {
    if (isAlike(a.rows[i], b.rows[i], tolerance)) continue;
    return fmt::format("the row {} against {}", excerptOf(a.rows[i].dump()),
                       excerptOf(b.rows[i].dump()));
  }
  is_reordered = is_ordered;
  return "";
}

bool asksForOrder(std::string_view text) {
  const Result<bool> is_ordered =
      catchFailure([&] { return !sql::parseStatement(text).query.order_by.empty(); });
  return is_ordered.ok() && *is_ordered;
}

// The other broker is never sent this one's credentials.
HttpRequest requestForOther() {
  const char* header = std::getenv("GAMAY_OTHER_AUTHORIZATION");
  return {.headers = header == nullptr ? HttpFields() : HttpFields{{"Authorization", header}}};
}

}  // namespace

Result<bool> runCompare(const CompareOptions& options) {
  return catchFailure([&] {
    const HttpClient first = valueOrFail(HttpClient::forUrl(options.broker_url));
    const HttpClient second = valueOrFail(HttpClient::forUrl(options.other_url));
    const std::vector<FiledQuery> queries = valueOrFail(readQueryFile(options.file));
    printProgress(fmt::format("{:>5}  {:<9}  {:>9}  {:>9}  query", "line", "answers", "first ms",
                              "second ms"));
    size_t differing_count = 0;
    size_t timed_count = 0;
    double log_ratio_sum = 0;
    for (const FiledQuery& query : queries) {
      if (sql::kindOfStatement(query.sql) == sql::StatementKind::kChange) {
        fail(ErrorCode::kInvalidArgument, "line {}: CREATE and DROP are not replayed", query.line);
      }
      const Json body = {
          {"sql", query.sql},
          {"queryOptions", query.options.empty() ? options.query_options : query.options}};
      const Answer a = ask(first, withCredentials({}), body);
      const Answer b = ask(second, requestForOther(), body);
      bool is_reordered = false;
      const std::string difference =
          differenceBetween(a, b, options.tolerance, asksForOrder(query.sql), is_reordered);
      // Rows that tie may come in any order, so another order alone proves no fault.
      const std::string_view verdict = !difference.empty() ? "DIFFER"
                                       : is_reordered      ? "reordered"
                                                           : "agree";
      printProgress(fmt::format("{:>5}  {:<9}  {:>9.1f}  {:>9.1f}  {}", query.line, verdict,
                                a.millis, b.millis, excerptOf(query.sql)));
      if (!difference.empty()) {
        printProgress("       " + difference);
        ++differing_count;
      } else {
        log_ratio_sum += std::log(b.millis / a.millis);
        ++timed_count;
      }
    }
    printProgress(fmt::format("{} of {} queries differ.", differing_count, queries.size()));
    if (timed_count > 0) {
      printProgress(fmt::format(
          "On the others, {} took {:.2f} times as long as {}, by geometric mean.", second.url(),
          std::exp(log_ratio_sum / static_cast<double>(timed_count)), first.url()));
    }
    return differing_count == 0;
  });
}

}  // namespace gamay
