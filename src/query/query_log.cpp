#include "query/query_log.h"

#include "common/clock.h"
#include "common/log_event.h"
#include "exec/query_resources.h"

namespace gamay {
namespace {

constexpr std::array<std::string_view, 6> kOutcomes = {"ok",      "invalid",    "cancelled",
                                                       "timeout", "overloaded", "failed"};

std::string_view outcomeNameOf(const Status& status) {
  switch (status.code()) {
    case ErrorCode::kOk:
      return "ok";
    case ErrorCode::kInvalidArgument:
    case ErrorCode::kUnsupported:
    case ErrorCode::kSqlSyntax:
    case ErrorCode::kSqlValidation:
    case ErrorCode::kSqlRuntime:
    case ErrorCode::kUnknownTable:
    case ErrorCode::kUnknownColumn:
    case ErrorCode::kAccessDenied:
      return "invalid";
    case ErrorCode::kCancelled:
      return "cancelled";
    case ErrorCode::kTimeout:
      return "timeout";
    default:
      return isOverloaded(status) ? "overloaded" : "failed";
  }
}

void keepStart(std::string& kept, std::string_view text) {
  kept.assign(text.substr(0, QueryLog::kTextBytesMax));
  if (text.size() > kept.size()) kept += "...";
}

void describe(ListedQuery& query, const QueryRequest& request, const QueryResult& result,
              std::chrono::nanoseconds time) {
  query.request_id = request.request_id;
  keepStart(query.sql, request.sql);
  query.options.assign(request.multistage_route ? "useMultistageEngine=true;" : "")
      .append(request.options.substr(0, QueryLog::kTextBytesMax));
  query.user = request.user->name;
  query.elapsed_micros = std::chrono::floor<std::chrono::microseconds>(time).count();
  query.started_ms = SystemClock().nowMillis() - (query.elapsed_micros / 1000);
  query.tables.clear();
  for (const std::string& table : result.tables_queried) {
    query.tables.append(query.tables.empty() ? "" : ", ").append(table);
  }
  query.views = result.views_queried;
  query.row_count = result.status.ok() ? result.row_count : 0;
  query.docs_scanned = result.counters.docs_scanned;
  keepStart(query.error, result.status.message());
}

void logSlow(const ListedQuery& query) {
  logEvent(LogLevel::kWarning, "slow query",
           {{"elapsed_ms", query.elapsed_micros / 1000},
            {"user", query.user},
            {"tables", query.tables},
            {"result_rows", static_cast<int64_t>(query.row_count)},
            {"scanned_rows", static_cast<int64_t>(query.docs_scanned)},
            {"error", query.error},
            {"sql", query.sql}});
}

}  // namespace

void QueryLog::add(const QueryRequest& request, const QueryResult& result,
                   std::chrono::nanoseconds time) {
  if (slow_time_.count() > 0 && time >= slow_time_) {
    ListedQuery slow;
    describe(slow, request, result, time);
    logSlow(slow);
  }
  const std::scoped_lock lock(mutex_);
  describe(queries_[count_++ % kQueriesKept], request, result, time);
  ++counts_by_outcome_[outcomeNameOf(result.status)];
  for (const std::string& table : result.tables_queried) ++counts_by_table_[table];
  docs_scanned_ += result.counters.docs_scanned;
  times_.add(time);
}

std::vector<ListedQuery> QueryLog::latest() const {
  std::vector<ListedQuery> queries;
  const std::scoped_lock lock(mutex_);
  for (uint64_t i = count_ - std::min<uint64_t>(count_, kQueriesKept); i < count_; ++i) {
    queries.push_back(queries_[i % kQueriesKept]);
  }
  return queries;
}

void QueryLog::writeMetrics(MetricsWriter& out) const {
  const std::scoped_lock lock(mutex_);
  for (const std::string_view outcome : kOutcomes) {
    const auto found = counts_by_outcome_.find(outcome);
    out.add("gamay_queries_total", "Finished queries. An invalid one is its sender's fault.",
            found == counts_by_outcome_.end() ? 0 : found->second,
            {{"outcome", std::string(outcome)}});
  }
  for (const auto& [table, count] : counts_by_table_) {
    out.add("gamay_table_queries_total", "Queries that read the table.", count, {{"table", table}});
  }
  out.add("gamay_scanned_rows_total", "Rows that passed the queries' filters.", docs_scanned_);
  out.add("gamay_query_duration_seconds", "From a query's arrival to its last row.", times_);
}

}  // namespace gamay
