// Answers SQL: plans it, asks the servers that hold the table, and merges what they send.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/rpc.h"
#include "common/batch.h"
#include "common/memory_budget.h"
#include "common/status.h"
#include "common/user.h"
#include "table/table_name.h"

namespace gamay {

class Admission;
class ClusterMember;
class Fetcher;
class PlanCache;
class QueryClient;
class QueryLog;
class QueryResources;
class RoutingSnapshot;
class RunningQueries;
class ServerMonitor;
struct CatalogTable;
struct SystemContext;

// Makes a table of a client's protocol, such as pg_catalog.pg_class. nullptr if there is none.
using ExtraTables = std::function<std::shared_ptr<const CatalogTable>(const std::string& name,
                                                                      const SystemContext&)>;

struct QueryRequest {
  std::string_view sql;
  std::string_view options;       // Pinot's queryOptions: "a=b;c=d". The SQL's own settings win.
  bool multistage_route = false;  // It came to /query, where useMultistageEngine defaults to true.
  // Reads, in place of a hybrid table's rows, those of this half that its time boundary hides.
  std::optional<TableType> hidden_half;
  uint64_t request_id = 0;        // Under which it is listed while it runs.
  QueryClient* client = nullptr;  // Without one, the result holds all its rows.
  std::shared_ptr<const User> user = User::unrestricted();
  ExtraTables extra_tables;
  bool only_describes = false;  // The result then has its columns, and nothing runs.
};

struct AppliedBoundary {
  std::string column;
  std::string value;  // In the column's format.
};

// A Result would not do: a failed query's response still tells what is known of it.
struct QueryResult {
  // kUnavailable if some of the table's rows are not being served. On any error it holds no rows.
  Status status;
  // The errors that Pinot's clients know by codes of their own.
  enum class Refusal : uint8_t { kNone, kOtherTenant, kDisabledTable, kDraining };
  Refusal refusal = Refusal::kNone;
  // With skipUnavailableServers: the rows that were left out and why, and who kept silent.
  std::vector<std::string> omissions;
  std::set<InstanceId> silent_servers;

  std::vector<std::string> column_names;
  std::vector<Type> column_types;
  std::vector<Batch> batches;  // In the result's order. They own all that they hold.
  bool has_sent_rows = false;  // The client has taken rows, which come before `batches`.
  uint64_t row_count = 0;      // With those.
  std::shared_ptr<MemoryReservation> memory;  // Charges the batches to the budget.

  bool multistage = false;  // Whether the response takes the multi-stage engine's fields.
  std::string client_query_id;
  std::chrono::steady_clock::time_point deadline;
  bool may_omit_rows = false;  // skipUnavailableServers.
  bool wants_cursor = false;
  std::optional<uint64_t> cursor_rows;
  std::vector<std::string> tables_queried;  // Without _OFFLINE or _REALTIME.
  std::vector<std::string>
      views_queried;                     // The materialized ones that stood for some of their rows.
  std::vector<std::string> shown_views;  // The same, as the user may know them.
  uint32_t servers_queried = 0;
  uint32_t servers_responded = 0;
  uint32_t calls_repeated = 0;  // On other replicas, in the last attempt.
  uint64_t segments_pruned_by_broker = 0;
  std::optional<AppliedBoundary> time_boundary;  // Where it cut a hybrid table.
  ScanCounters counters;
  std::vector<FragmentProfile> profiles;  // For an EXPLAIN, by fragment.
  std::chrono::milliseconds reduce_time{0};
};

// How long some step has taken, over the broker's life.
struct StepTimes {
  uint64_t count = 0;
  std::chrono::nanoseconds total{0};
  std::chrono::nanoseconds max{0};
};

struct RoutingTimes {
  StepTimes updates;  // Working out the routes of a new state.
  StepTimes queries;  // Pruning, choosing servers and listing their segments, for one attempt.
};

// Safe to call from any thread. Its arguments must outlive it.
class QueryCoordinator {
 public:
  // With `heeds_tenants`, it answers only for the tables of the tenants in its member's tags.
  // Without `fetcher`, it can read no lake table.
  QueryCoordinator(ClusterMember& member, QueryResources& resources, bool heeds_tenants = false,
                   std::chrono::milliseconds slow_query_time = {},
                   const std::shared_ptr<Fetcher>& fetcher = {});
  QueryCoordinator(const QueryCoordinator&) = delete;
  QueryCoordinator& operator=(const QueryCoordinator&) = delete;
  ~QueryCoordinator();

  // Blocks until the query ends, fails or times out. A small one runs wholly on this thread.
  QueryResult execute(const QueryRequest& request);

  // What a query would now be routed by.
  std::shared_ptr<const RoutingSnapshot> routing() const;
  ServerMonitor& monitor() const;
  RunningQueries& running() const;
  const QueryLog& log() const;
  const Admission& admission() const;
  const PlanCache& plans() const;
  RoutingTimes routingTimes() const;

  // For /health: false until the servers have first loaded, or refused, all that they should serve.
  bool isReady() const;

  // As in BrokerService.
  Status catchUp();
  void warnOfChange();
  // It has been warned of a change that it has not read yet, and so answers no query.
  bool isBehind() const;

  // Refuses new queries from now on.
  void beginDraining();
  // Ends running queries, and all later ones, with kCancelled.
  void shutDown();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gamay
