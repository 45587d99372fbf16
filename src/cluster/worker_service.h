// A server's part in a plan that has workers. The coordinator asks each to run all its fragments.
// Whichever node receives a fragment's rows then pulls them from each node that runs it, so a
// stream is a call's items, with their flow control, and its end mark is that call's reply.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cluster/rpc.h"

namespace gamay {

// Drawn at random for each attempt at a query.
enum class QueryId : uint64_t {};

// A place in WorkerRequest::workers, or else the coordinator.
using NodeNumber = uint32_t;
inline constexpr NodeNumber kCoordinatorNode = UINT32_MAX;

// What one scan reads on one worker.
struct TableRead {
  uint32_t scan = 0;  // ScanNode::id
  std::shared_ptr<const ScanRoute> route;
  std::optional<StreamExtent> must_reach;  // As in FragmentRequest.

  // What the plan relies on, if anything. The worker refuses with kConflict unless it is so.
  std::vector<uint64_t> checksums;  // Of the file of each of the route's sealed segments.
  std::optional<ColumnId> column_without_nulls;
};

struct WorkerRequest {
  QueryId query{};
  std::shared_ptr<const Plan> plan;
  std::vector<Value> parameters;
  std::vector<InstanceId> workers;
  NodeNumber position = 0;       // Of the worker that is asked.
  std::vector<TableRead> reads;  // A scan that has none reads nothing here.

  // As in FragmentRequest.
  std::chrono::steady_clock::time_point deadline;
  bool accelerate = true;
  uint32_t threads_max = UINT32_MAX;
  Profiling profiling = Profiling::kOff;
  bool skips_star_trees = false;
  bool skips_upsert = false;
  std::optional<uint64_t> operator_bytes_max;
  bool is_large = false;
};

struct WorkerReport {
  ScanCounters counters;
  std::vector<FragmentProfile> profiles;  // By fragment. Empty unless the request asked for them.
};

struct StreamRequest {
  // In place of a fragment: the worker's parts of key filters, as rows of one BYTES message.
  static constexpr uint32_t kKeyFilters = UINT32_MAX;

  QueryId query{};
  uint32_t fragment = 0;
  NodeNumber receiver = 0;
  std::chrono::steady_clock::time_point deadline;
};

struct StreamReceiver {
  std::shared_ptr<Exchange> output;
  // Called once, on any thread. Only success means that `output` has had all that it wanted.
  std::function<void(const Status&)> on_end;
};

// Safe to call from any thread. No call waits for another node.
class WorkerService {
 public:
  using OnReport = std::function<void(Result<WorkerReport>)>;

  virtual ~WorkerService() = default;

  // Reads exactly the rows asked for, or refuses with kUnavailable. Calls `on_report` once, on any
  // thread, when its fragments have ended and freed their memory. The canceller stops them, blocked
  // or not.
  virtual FragmentCanceller run(WorkerRequest request, OnReport on_report) = 0;

  // May come before the query does. Each of a query's streams must be pulled, once.
  virtual FragmentCanceller pull(const StreamRequest& request, StreamReceiver receiver) = 0;

  // The result is complete, so the query may stop and report. Does nothing unless it is running.
  virtual void conclude(QueryId query) = 0;
};

}  // namespace gamay
