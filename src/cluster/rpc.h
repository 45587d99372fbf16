// The calls that one role makes on another. Within a process they are direct calls on these
// objects; each also has a wire form (cluster/wire/). All are safe to call from any thread.
//
// A call that fails with kUnavailable may have taken effect.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/records.h"
#include "common/status.h"
#include "common/value.h"
#include "exec/exchange.h"
#include "exec/profile.h"
#include "segment/segment_info.h"

namespace gamay {

struct LakeRead;
struct Plan;
class StatisticsService;
class WorkerService;

// Server.

struct PartitionTail {
  int32_t partition = 0;
  StreamOffset from_offset{};
  // Of the segment that starts there. An offset alone is no place: it comes again in a recreated
  // topic, and after a resume that goes back.
  uint32_t sequence = 0;
  // The server must have all the rows of each segment before this one, or refuse. So a replica that
  // lags cannot leave out a segment that the broker knows to have ended.
  uint32_t through_sequence = 0;
};

struct PartitionExtent {
  int32_t partition = 0;
  StreamOffset earliest{};
  StreamOffset latest{};  // Just past the last message that a reader may see.
};

// What a stream held at one moment.
struct StreamExtent {
  std::string stream_id;
  std::vector<PartitionExtent> partitions;

  // nullptr if the stream had no such partition.
  const PartitionExtent* find(int32_t partition) const;
};

// A durable segment of an upsert table, and the rows of it that count.
struct LiveSegmentRows {
  std::string segment;
  uint64_t file_checksum = 0;
  uint64_t rows_checksum = 0;
  std::string rows;  // A LiveRows, in the machine's bytes. Only where it is asked for.
};

// The rows that a query asks of one server: these segments, and each partition from an offset on.
struct ScanRoute {
  TableId table{};
  std::vector<std::string> sealed_segments;
  std::vector<PartitionTail> tails;
  // Of an upsert table's tails: those that a materialized view stands for. The server leaves them
  // out, and refuses with kConflict unless they are as given.
  std::vector<LiveSegmentRows> covered;
  std::shared_ptr<const LakeRead> lake;  // For a lake table, in place of all those.
};

struct FragmentRequest {
  std::shared_ptr<const Plan> plan;
  uint32_t fragment = 0;
  std::vector<Value> parameters;
  std::shared_ptr<const ScanRoute> route;
  std::chrono::steady_clock::time_point deadline;
  bool accelerate = true;
  uint32_t threads_max = UINT32_MAX;
  // The request is refused until each tail of the route has been read up to its `latest` here.
  std::optional<StreamExtent> must_reach;
  Profiling profiling = Profiling::kOff;
  bool skips_star_trees = false;
  bool skips_upsert = false;  // Reads every stored version of a row.
  std::optional<uint64_t> operator_bytes_max;
  bool is_large = false;  // By its estimated cost.
};

// The work that scans did, as Pinot's response counts it.
struct ScanCounters {
  uint64_t total_docs = 0;
  uint64_t docs_scanned = 0;
  uint64_t entries_scanned_in_filter = 0;
  uint64_t entries_scanned_post_filter = 0;
  uint64_t segments_queried = 0;
  uint64_t segments_processed = 0;
  uint64_t segments_matched = 0;
  uint64_t segments_pruned_by_value = 0;
  uint64_t segments_pruned_by_limit = 0;
  uint64_t consuming_segments_queried = 0;
  uint64_t consuming_segments_processed = 0;
  uint64_t consuming_segments_matched = 0;
  // When the stalest consuming segment last took a message, in epoch milliseconds. 0 if none has.
  int64_t min_consuming_freshness_ms = 0;
  uint64_t operator_peak_bytes = 0;  // The most on any one node.
  uint64_t spilled_bytes = 0;
  uint64_t remote_bytes_read = 0;  // From a lake or the deep store.
  FragmentProfile profile;         // Empty unless the request asked for it.

  void add(const ScanCounters& other);
  void noteFreshness(int64_t freshness_ms);
};

// Where a fragment's outcome goes.
struct FragmentReceiver {
  std::shared_ptr<Exchange> output;
  // Called once, on any thread, after the last batch was sent.
  std::function<void(Status, const ScanCounters&)> on_finished;
};

// Stops a running fragment by its next batch. One that is blocked stops when its output is closed.
using FragmentCanceller = std::function<void()>;

struct IngestRequest {
  TableId table{};
  std::string_view json_lines;
  std::string idempotency_key;  // May be empty.
};

struct RejectedLine {
  uint64_t line = 0;  // From 1.
  std::string cause;
};

struct IngestReply {
  static constexpr size_t kRejectedLinesMax = 10;

  uint64_t accepted_count = 0;  // Of lines, each of which may give no row or many.
  uint64_t rejected_count = 0;
  std::vector<RejectedLine> first_rejected;
  bool repeated = false;   // The key was seen before, so nothing was added.
  bool queryable = false;  // If not, the rows are stored all the same, and will be.
};

struct ConsumerStatus {
  int32_t partition = 0;
  std::string segment;
  StreamOffset offset{};  // The next to be read.
  std::optional<StreamOffset> upstream_offset;
  int64_t last_consumed_ms = 0;
  Rejections rejections;
  std::string stall_reason;  // Empty while all is well.

  std::optional<int64_t> lag() const;  // In offsets.
};

struct StreamStatus {
  std::string stall_reason;  // Why the stream's partitions cannot be listed, if so.
  std::vector<ConsumerStatus> consumers;
  std::optional<StreamExtent> extent;  // As of this call. Without it, there is a stall_reason.
};

// Part of a server's copy of a segment file.
struct FileRangeRequest {
  static constexpr uint32_t kBytesMax = 8 << 20;

  TableId table{};
  std::string file_name;
  uint64_t offset = 0;
};

struct RebuildRequest {
  TableId table{};
  std::string segment;
  std::string file_name;  // That of the segment's record.
  std::string index_tier;
};

struct RejectedRowsRequest {
  TableId table{};
  std::string segment;
};

// A message that gave no row because it was bad.
struct RejectedRow {
  StreamOffset offset{};
  std::string cause;
  std::string text;         // The message's first bytes, which may be anything.
  uint64_t size_bytes = 0;  // Of all of it.
};

struct ObsoleteRowsRequest {
  TableId table{};
  int32_t partition = 0;
  std::string listed_segment;  // The one whose rows are wanted too, if any.
};

// The rows of an upsert table's durable segment that compaction may drop.
struct ObsoleteRows {
  std::string segment;
  std::string file_name;
  uint32_t count = 0;
  bool is_removable = false;  // Neither queries nor the other segments need anything of it.
  std::string arrivals;       // As upsert/row_history.h numbers and encodes them.
};

struct LiveRowsRequest {
  TableId table{};
  int32_t partition = 0;
  std::string listed_segment;  // The one whose rows are wanted too, if any.
};

struct DiskSpace {
  uint64_t total_bytes = 0;
  uint64_t free_bytes = 0;
};

class ServerService {
 public:
  virtual ~ServerService() = default;

  // Runs a fragment over exactly the rows of the route, or finishes with kUnavailable before
  // sending any. Within a process, a small fragment has finished by the time this returns.
  virtual FragmentCanceller runFragment(FragmentRequest request, FragmentReceiver receiver) = 0;

  // Appends all the lines to a table's local stream, or none. Success means that they are synced.
  virtual Result<IngestReply> ingest(const IngestRequest& request) = 0;

  virtual Result<StreamStatus> describeStream(TableId table) = 0;
  // The sealed segments that it serves of a table.
  virtual Result<std::vector<SegmentInfo>> describeSegments(TableId table) = 0;
  // Of the disk that holds its copies of segments.
  virtual Result<DiskSpace> describeDisk() = 0;
  // kBytesMax bytes, or the rest of the file if that is less. kNotFound if it has no copy.
  virtual Result<std::string> readSegmentFile(const FileRangeRequest& request) = 0;
  // Makes a file of the same rows with the columns and indexes that the table now asks for, and
  // puts it in the deep store for the caller to record. Gives the old file if that has them.
  virtual Result<SegmentFile> rebuildSegment(const RebuildRequest& /*request*/) {
    return Status(ErrorCode::kUnsupported, "this server cannot rebuild segments");
  }

  // Those that a real-time segment keeps, by offset. kNotFound if it does not hold the segment.
  virtual Result<std::vector<RejectedRow>> listRejectedRows(
      const RejectedRowsRequest& /*request*/) {
    return Status(ErrorCode::kUnsupported, "this server keeps no rejected rows");
  }
  // For each durable segment of the partition. kUnavailable unless it serves all their files.
  virtual Result<std::vector<ObsoleteRows>> findObsoleteRows(
      const ObsoleteRowsRequest& /*request*/) {
    return Status(ErrorCode::kUnsupported, "this server has no upsert tables");
  }
  // For each durable segment of an upsert table's partition, as a query would now see it.
  virtual Result<std::vector<LiveSegmentRows>> findLiveRows(const LiveRowsRequest& /*request*/) {
    return Status(ErrorCode::kUnsupported, "this server has no upsert tables");
  }

  // Its part in plans that have workers (cluster/worker_service.h), and what it knows of its
  // tables' values (cluster/statistics_service.h). nullptr if it has none.
  virtual WorkerService* worker() { return nullptr; }
  virtual StatisticsService* statistics() { return nullptr; }

  // Returns once the server has acted on all metadata written before the call, or kTimeout.
  virtual Status catchUp(std::chrono::milliseconds timeout) = 0;

  // For a caller that a frozen server must not hold up. Each calls `on_reply` once, on any thread:
  // within a process, before it returns.
  virtual void startPing(const std::function<void(Status)>& on_reply) { on_reply({}); }
  virtual void startDescribeStream(TableId table,
                                   const std::function<void(Result<StreamStatus>)>& on_reply) {
    on_reply(describeStream(table));
  }
};

// Controller. Repeating any of these calls is harmless.

struct PartitionStart {
  int32_t partition = 0;
  StreamOffset offset{};
};

struct OpenPartitionsRequest {
  TableId table{};
  std::string stream_id;
  std::vector<PartitionStart> partitions;
};

struct EndSegmentRequest {
  TableId table{};
  std::string segment;
  StreamOffset end_offset{};
  Rejections rejections;       // All of the partition's, up to end_offset.
  uint32_t release_count = 0;  // As in the record that the server read from.
  bool is_pausing = false;     // Asks for the partition to be held at end_offset.
  InstanceId server;           // The replica that asks.
  // Of a segment that has ended: asks to seal it in place of this one, if that still is to.
  std::optional<InstanceId> replaced_sealer;
};

struct EndSegmentReply {
  StreamOffset end_offset{};  // The one agreed: the first that was proposed.
  SegmentRecord following;    // The very same segment, if it stays empty and so does not end.
};

struct CommitSegmentRequest {
  TableId table{};
  std::string segment;
  SegmentFile file;  // Already in the deep store.
};

class TaskService;
class DefinitionService;

class ControllerService {
 public:
  virtual ~ControllerService() = default;

  // Gives each of these partitions its first segment, unless it has one.
  virtual Status openPartitions(const OpenPartitionsRequest& request) = 0;
  // Fixes a consuming segment's end and opens the next, in one write.
  virtual Result<EndSegmentReply> endSegment(const EndSegmentRequest& request) = 0;
  // Makes an ended segment durable, and returns its file: the first that was offered.
  virtual Result<SegmentFile> commitSegment(const CommitSegmentRequest& request) = 0;

  // The calls that minions make (cluster/task_service.h). nullptr if it keeps no queue.
  virtual TaskService* tasks() { return nullptr; }
  // The calls behind CREATE and DROP (cluster/definition_service.h). nullptr if it has none.
  virtual DefinitionService* definitions() { return nullptr; }
};

// Minion.

struct BuildSegmentRequest {
  std::string schema_json;
  std::string table_config_json;
  // The request's batchConfigMapStr: inputFormat, recordReader.prop.<key> and so on.
  std::map<std::string, std::string> batch_config;
  std::string file_name;  // As the user called it. For messages only: it is no path.
  std::string_view content;
  std::string segment_name_postfix;  // Makes the name unique, so that repeating an upload appends.
  // With this, the file may become several segments, whose files go to the deep store.
  std::optional<TableId> table;
  // Either stands for `content`: one of the table's files in the deep store, or a file elsewhere.
  std::string stored_input;
  std::string input_uri;
};

struct BuildSegmentReply {
  std::string bytes;                    // Of one sealed segment, with all of the file's rows.
  std::vector<std::string> warnings;    // What the user should know, such as the columns it lacks.
  std::vector<SegmentRecord> segments;  // In place of `bytes`. Each has only a name and a file.
};

class MinionService {
 public:
  virtual ~MinionService() = default;

  // kInvalidArgument, naming the line and column, if any row is bad.
  virtual Result<BuildSegmentReply> buildSegment(const BuildSegmentRequest& request) = 0;
};

// Broker.

// A query that was sent to a controller's /sql.
struct RelayedQuery {
  std::string body;                     // As for POST /query/sql.
  bool http_status_for_errors = false;  // The header Pinot-Use-Http-Status-For-Errors.
  std::string user;  // Whom the controller has authenticated. Empty if it has no users.
  std::string database;
};

struct RelayedReply {
  int32_t http_status = 200;
  int32_t error_code = -1;  // For the header X-Pinot-Error-Code.
  std::string body;
};

struct ListedQuery {
  uint64_t request_id = 0;
  std::string sql;  // Cut short if it is long.
  std::string user;
  int64_t started_ms = 0;
  int64_t elapsed_micros = 0;
  // Once it has finished.
  std::string tables;  // With commas between.
  uint64_t row_count = 0;
  uint64_t docs_scanned = 0;
  std::string error;
  std::string options;             // Those of the request, and its route's dialect.
  std::vector<std::string> views;  // The materialized ones that it read.
};

struct CancelRequest {
  std::string id;
  bool is_client_id = false;  // `id` is a clientQueryId, which several queries may share.
  std::string user;           // If not empty, only this user's queries count.
};

class BrokerService {
 public:
  virtual ~BrokerService() = default;

  virtual Result<RelayedReply> relayQuery(const RelayedQuery& query) = 0;
  virtual Result<std::vector<ListedQuery>> listQueries() = 0;
  // The latest, oldest first.
  virtual Result<std::vector<ListedQuery>> listFinishedQueries() {
    return Status(ErrorCode::kUnsupported, "this broker keeps no log of queries");
  }
  // Does not wait for the query to end. kNotFound if none with that id is running.
  virtual Status cancelQuery(const CancelRequest& request) = 0;
  // Returns once the broker routes by all metadata written before the call.
  virtual Status catchUp() = 0;
  // Returns at once. The broker answers no query until it routes by all metadata written so far.
  virtual Status warnOfChange() { return catchUp(); }
};

// Finds the service of a live instance, or returns nullptr. Services outlive their callers.
class Peers {
 public:
  virtual ~Peers() = default;

  virtual ControllerService* controller(const InstanceId& id) = 0;
  virtual BrokerService* broker(const InstanceId& id) = 0;
  virtual ServerService* server(const InstanceId& id) = 0;
  virtual MinionService* minion(const InstanceId& id) = 0;

  // BrokerService::warnOfChange(), at the broker's last address: one that has lost its session may
  // still be taking queries there. A broker of this process cannot be cut off.
  virtual Status warnBroker(const NodeRecord& /*broker*/) { return {}; }
};

}  // namespace gamay
