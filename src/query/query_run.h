// One attempt at running a plan: its fragments, here and on servers, and the rows they give.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "planner/planner.h"
#include "query/coordinator.h"
#include "query/query_client.h"
#include "query/server_picker.h"
#include "query/stream_wait.h"
#include "query/worker_choice.h"

namespace gamay {

class LookupSource;

struct QueryRun {
  const PlannedQuery& query;
  // For each fragment, what it scans. Empty for one that runs on the coordinator.
  std::vector<std::vector<TableScan>> scans;
  ServerPicker picker;
  std::function<bool()> is_route_outdated;
  Span& silence_max;  // As in ScatterJob. Kept over all the attempts at one query.
  Span timeout;
  Instant deadline;
  QueryResources& resources;
  QueryCheck check;
  const StreamWait& stream_wait;
  bool is_retry = false;
  bool is_large = false;
  bool counts_rows = false;       // The result then has profiles, as for an EXPLAIN ANALYZE.
  QueryClient* client = nullptr;  // If it takes rows before the query ends.
  std::shared_ptr<const LookupSource> lookups;  // For the fragments that run here.
  WorkerChoice workers;                         // Unless the plan scatters.
};

struct RunOutcome {
  Status status;
  bool is_hopeless = false;  // Though kUnavailable, another attempt would fail as well.
  Span choosing_time{};
  std::optional<InstanceId> failed_worker;  // The first that was unavailable.
};

// Gives `result` its counts of servers and, on success, its rows and counters. Fragments that were
// told to stop may still be winding down when this returns.
RunOutcome runQuery(const QueryRun& run, QueryResult& result);

}  // namespace gamay
