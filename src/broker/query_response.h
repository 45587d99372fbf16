// Pinot's query response, written straight from the result's batches.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/status.h"
#include "query/coordinator.h"

namespace gamay {

// How a query's end is told to clients.
struct QueryOutcome {
  int32_t error_code = -1;    // Pinot's; -1 for success.
  int32_t http_status = 200;  // For clients that ask for one.
  bool is_server_fault = false;
};

inline constexpr QueryOutcome kMalformedRequest = {.error_code = 100, .http_status = 400};
inline constexpr QueryOutcome kForbidden = {.error_code = 180, .http_status = 403};
inline constexpr QueryOutcome kOverloaded = {.error_code = 429, .http_status = 429};
QueryOutcome outcomeOf(const Status& status);
QueryOutcome outcomeOf(const QueryResult& result);

// The part of a stored result that one response holds.
struct CursorPage {
  std::span<const Batch> rows;
  uint64_t offset = 0;
  uint64_t row_count = 0;
  std::string_view broker_host;
  uint16_t broker_port = 0;
  int64_t submitted_ms = 0;
  int64_t expires_ms = 0;
  uint64_t stored_bytes = 0;
  std::chrono::milliseconds fetch_time{0};
};

struct QueryResponse {
  const QueryResult& result;
  QueryOutcome outcome;
  uint64_t request_id = 0;
  std::string_view broker_id;
  std::chrono::milliseconds time_used{0};
  const CursorPage* page = nullptr;  // Without one, it holds all the rows.
};

// Has all of Pinot's fields, in its order. Those that count what Gamay does not do are zero.
// Fails only if `memory` has no room for the rows.
Result<std::string> toJson(const QueryResponse& response, MemoryReservation& memory);

// Its parts: from "resultTable" up to the array of rows, and the members that follow that table.
void appendBeforeRows(std::string& out, const QueryResult& result);
void appendAfterRows(std::string& out, const QueryResponse& response);

}  // namespace gamay
