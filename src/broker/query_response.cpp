#include "broker/query_response.h"

#include <fmt/ranges.h>

#include <initializer_list>
#include <span>

#include "broker/result_rows.h"
#include "common/value_text.h"
#include "exec/query_resources.h"
#include "net/json_text.h"
#include "query/broker_tenants.h"

namespace gamay {
namespace {

constexpr size_t kUsualBytesMax = 4000;
constexpr int32_t kServerSilentCode = 427;

// `,"name":`, put together by the compiler. A small query's response is mostly these.
class Key {
 public:
  consteval Key(const char* name) {
    for (const std::string_view part : {",\"", name, "\":"}) {
      for (const char c : part) text_.at(size_++) = c;
    }
  }

  std::string_view text() const { return {text_.data(), size_}; }

 private:
  std::array<char, 47> text_{};
  uint8_t size_ = 0;
};

// Writes the members of an object, of which the first is already there.
class Members {
 public:
  explicit Members(std::string& out) : out_(out) {}

  // The caller appends the value.
  std::string& key(const Key& name) { return out_.append(name.text()); }

  void literal(const Key& name, std::string_view json) { key(name) += json; }
  void text(const Key& name, std::string_view text) { appendJsonString(key(name), text); }
  void number(const Key& name, std::integral auto number) {
    if (number == 0) {
      key(name) += '0';
    } else {
      appendInteger(key(name), static_cast<int64_t>(number));
    }
  }
  void zeros(std::initializer_list<Key> names) {
    for (const Key& name : names) number(name, 0);
  }

 private:
  std::string& out_;
};

void appendStrings(std::string& out, std::span<const std::string> texts) {
  out += '[';
  for (const std::string& text : texts) {
    if (&text != texts.data()) out += ',';
    appendJsonString(out, text);
  }
  out += ']';
}

std::vector<std::string> exceptionsOf(const QueryResponse& response) {
  const QueryResult& result = response.result;
  std::vector<std::string> exceptions;
  const auto add = [&](int32_t code, std::string_view message) {
    exceptions.push_back(
        fmt::format(R"({{"errorCode":{},"message":{}}})", code, jsonString(message)));
  };
  if (!result.status.ok()) {
    add(response.outcome.error_code, result.status.message());
    return exceptions;
  }
  for (const std::string& omission : result.omissions) add(response.outcome.error_code, omission);
  if (!result.silent_servers.empty()) {
    add(kServerSilentCode,
        fmt::format("no answer from {}", fmt::join(result.silent_servers, ", ")));
  }
  return exceptions;
}

void writeOutcome(Members& members, const QueryResponse& response) {
  const QueryResult& result = response.result;
  const std::vector<std::string> exceptions = exceptionsOf(response);
  members.literal("partialResult", exceptions.empty() ? "false" : "true");
  members.literal("exceptions",
                  exceptions.empty() ? "[]" : fmt::format("[{}]", fmt::join(exceptions, ",")));
  members.literal("numGroupsLimitReached", "false");
  members.literal("numGroupsWarningLimitReached", "false");
  members.number("timeUsedMs", response.time_used.count());
  members.text("requestId", fmt::format_int(response.request_id).c_str());
  members.literal("clientRequestId",
                  result.client_query_id.empty() ? "null" : jsonString(result.client_query_id));
  members.text("brokerId", response.broker_id);
}

void writeWork(Members& members, const QueryResult& result) {
  const ScanCounters& counters = result.counters;
  members.number("numDocsScanned", counters.docs_scanned);
  members.number("totalDocs", counters.total_docs);
  members.number("numEntriesScannedInFilter", counters.entries_scanned_in_filter);
  members.number("numEntriesScannedPostFilter", counters.entries_scanned_post_filter);
  members.number("numServersQueried", result.servers_queried);
  members.number("numServersResponded", result.servers_responded);
  members.number("numSegmentsQueried", counters.segments_queried);
  members.number("numSegmentsProcessed", counters.segments_processed);
  members.number("numSegmentsMatched", counters.segments_matched);
  members.number("numConsumingSegmentsQueried", counters.consuming_segments_queried);
  members.number("numConsumingSegmentsProcessed", counters.consuming_segments_processed);
  members.number("numConsumingSegmentsMatched", counters.consuming_segments_matched);
  members.number("minConsumingFreshnessTimeMs", counters.min_consuming_freshness_ms);
  members.number("numSegmentsPrunedByBroker", result.segments_pruned_by_broker);
  members.number("numSegmentsPrunedByServer",
                 counters.segments_pruned_by_limit + counters.segments_pruned_by_value);
  members.zeros({"numSegmentsPrunedInvalid"});
  members.number("numSegmentsPrunedByLimit", counters.segments_pruned_by_limit);
  members.number("numSegmentsPrunedByValue", counters.segments_pruned_by_value);
  members.number("brokerReduceTimeMs", result.reduce_time.count());
  members.zeros({"offlineThreadCpuTimeNs", "realtimeThreadCpuTimeNs",
                 "offlineSystemActivitiesCpuTimeNs", "realtimeSystemActivitiesCpuTimeNs",
                 "offlineResponseSerializationCpuTimeNs", "realtimeResponseSerializationCpuTimeNs",
                 "offlineTotalCpuTimeNs", "realtimeTotalCpuTimeNs",
                 "explainPlanNumEmptyFilterSegments", "explainPlanNumMatchAllFilterSegments"});
  members.literal("traceInfo", "{}");
  appendStrings(members.key("tablesQueried"), result.tables_queried);
  if (!result.shown_views.empty()) appendStrings(members.key("viewsQueried"), result.shown_views);
  members.zeros({"offlineThreadMemAllocatedBytes", "realtimeThreadMemAllocatedBytes",
                 "offlineResponseSerMemAllocatedBytes", "realtimeResponseSerMemAllocatedBytes",
                 "offlineTotalMemAllocatedBytes", "realtimeTotalMemAllocatedBytes"});
  members.literal("pools", "[]");
  members.literal("rlsFiltersApplied", "false");
  members.literal("groupsTrimmed", "false");
}

void writeCursor(Members& members, const CursorPage& page) {
  members.number("offset", page.offset);
  members.number("numRows", page.row_count);
  members.text("brokerHost", page.broker_host);
  members.number("brokerPort", page.broker_port);
  members.number("submissionTimeMs", page.submitted_ms);
  members.number("expirationTimeMs", page.expires_ms);
  members.number("bytesWritten", page.stored_bytes);
  members.zeros({"cursorResultWriteTimeMs"});
  members.number("cursorFetchTimeMs", page.fetch_time.count());
}

void writeMultistage(Members& members) {
  members.zeros({"numGroups", "maxRowsInJoin", "maxRowsInWindow", "maxRowsInOperator"});
  members.literal("maxRowsInJoinReached", "false");
  members.literal("maxRowsInWindowReached", "false");
  members.literal("stageStats", "{}");
}

}  // namespace

QueryOutcome outcomeOf(const Status& status) {
  switch (status.code()) {
    case ErrorCode::kOk:
      return {};
    case ErrorCode::kSqlSyntax:
    case ErrorCode::kUnsupported:
      return {150, 400};
    case ErrorCode::kSqlRuntime:
      return {160, 500};
    case ErrorCode::kAccessDenied:
      return kForbidden;
    case ErrorCode::kUnknownTable:
      return {190, 404};
    case ErrorCode::kNotFound:
      return {235, 404};
    case ErrorCode::kResourceLimit:
      return isOverloaded(status) ? kOverloaded : QueryOutcome{245, 503};
    case ErrorCode::kTimeout:
      return {250, 408};
    case ErrorCode::kUnavailable:
      return {305, 503};
    case ErrorCode::kCancelled:
      return {503, 503};
    case ErrorCode::kSqlValidation:
    case ErrorCode::kInvalidArgument:
      return {700, 400};
    case ErrorCode::kUnknownColumn:
      return {710, 400};
    case ErrorCode::kIoError:
    case ErrorCode::kCorrupt:
      return {200, 500, /*is_server_fault=*/true};
    case ErrorCode::kAlreadyExists:
    case ErrorCode::kConflict:
    case ErrorCode::kInternal:
      break;
  }
  return {450, 500, /*is_server_fault=*/true};
}

QueryOutcome outcomeOf(const QueryResult& result) {
  using Refusal = QueryResult::Refusal;
  if (result.refusal == Refusal::kOtherTenant) return {kWrongBrokerCode, 503};
  if (result.refusal == Refusal::kDraining) return {kDrainingBrokerCode, 503};
  if (result.refusal == Refusal::kDisabledTable) return {191, 404};
  const bool is_partial = result.status.ok() && !result.omissions.empty();
  return outcomeOf(is_partial ? Status(ErrorCode::kUnavailable, "") : result.status);
}

void appendBeforeRows(std::string& out, const QueryResult& result) {
  std::vector<std::string> type_names;
  type_names.reserve(result.column_types.size());
  for (const Type type : result.column_types) type_names.push_back(clientTypeName(type));

  out += R"("resultTable":{"dataSchema":{"columnNames":)";
  appendStrings(out, result.column_names);
  out += R"(,"columnDataTypes":)";
  appendStrings(out, type_names);
  out += R"(},"rows":)";
}

void appendAfterRows(std::string& out, const QueryResponse& response) {
  const QueryResult& result = response.result;
  appendInteger(out.append(R"("numRowsResultSet":)"), static_cast<int64_t>(result.row_count));

  Members members(out);
  writeOutcome(members, response);
  writeWork(members, result);
  if (result.multistage) writeMultistage(members);
  if (response.page != nullptr) writeCursor(members, *response.page);
  members.number("operatorPeakBytes", result.counters.operator_peak_bytes);
  members.number("spilledBytes", result.counters.spilled_bytes);
  if (const uint64_t bytes = result.counters.remote_bytes_read; bytes > 0)
    members.number("remoteBytesRead", bytes);
  if (result.calls_repeated > 0) members.number("numCallsRepeated", result.calls_repeated);
  if (const auto& boundary = result.time_boundary) {
    members.key("timeBoundary") +=
        fmt::format(R"({{"timeColumn":{},"timeValue":{}}})", jsonString(boundary->column),
                    jsonString(boundary->value));
  }
}

Result<std::string> toJson(const QueryResponse& response, MemoryReservation& memory) {
  const QueryResult& result = response.result;
  std::string out;
  out.reserve(kUsualBytesMax);
  out += '{';
  const CursorPage* page = response.page;
  if (result.status.ok() && (page == nullptr || page->row_count > 0)) {
    const std::span<const Batch> rows = page == nullptr ? std::span(result.batches) : page->rows;
    appendBeforeRows(out, result);
    GAMAY_RETURN_IF_ERROR(appendRows(out, result.column_types, rows, memory));
    out += "},";
  }
  appendAfterRows(out, response);
  out += '}';
  return out;
}

}  // namespace gamay
