// The values in the metadata store. docs/data-folder.md says where each is kept.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/ids.h"
#include "common/column_id.h"
#include "common/status.h"
#include "common/value.h"
#include "ingest/conversion_counts.h"
#include "ingest/segment_source.h"
#include "ingest/stream.h"

namespace gamay {

struct LakeSegment;

enum class Role : uint8_t { kController = 0, kBroker = 1, kServer = 2, kMinion = 3 };

// "Controller", "Broker", "Server" or "Minion".
std::string_view roleName(Role role);

// A live node. It is ephemeral: it ends with the node's session.
struct InstanceRecord {
  InstanceId id;
  Role role = Role::kServer;
  std::string host;
  uint16_t port = 0;  // 0 for a node that is reached only from within its process.
  // Its replica records may be left from its last run, so nobody believes them yet.
  bool is_starting = false;
};

// A node that has joined at some time. It stays, live or not, until an operator drops it.
struct NodeRecord {
  InstanceId id;
  Role role = Role::kServer;
  std::string host;  // With the port, where it last listened.
  uint16_t port = 0;
  std::vector<std::string> tags;         // As in "DefaultTenant_OFFLINE".
  std::map<std::string, int32_t> pools;  // By tag.
  bool is_enabled = true;                // If not, it is given no new segment, and no query.
  bool is_draining = false;              // Its segments are to move elsewhere.

  bool hasTag(std::string_view tag) const;
};

inline constexpr std::string_view kDefaultTenant = "DefaultTenant";
// A server with this tag may hold the segments of any tenant or tier.
inline constexpr std::string_view kAnyTag = "*";

struct SchemaRecord {
  std::string json;
};

enum class PauseReason : uint8_t { kAdministrative = 0, kTopicChanged = 1 };

// Whether a real-time table is to read its stream, and what last changed that.
struct PauseState {
  bool is_paused = false;
  PauseReason reason = PauseReason::kAdministrative;
  std::string comment;
  int64_t changed_ms = 0;  // 0 if it was never paused.
};

// The servers that were chosen for one kind of a table's segments.
struct ServerLayout {
  using Cell = std::vector<InstanceId>;  // Any one of them may hold the group's copy of a segment.
  using Group = std::vector<Cell>;       // By partition. It has one copy of each segment.

  std::string name;  // "OFFLINE", "CONSUMING", "COMPLETED" or a tier's.
  std::vector<Group> groups;

  friend bool operator==(const ServerLayout&, const ServerLayout&) = default;
};

struct TableRecord {
  TableId id{};
  std::string config_json;   // With its secrets.
  InstanceId stream_server;  // Of a real-time table: the server that looks for its partitions.
  int64_t created_ms = 0;
  PauseState pause;
  std::optional<int64_t> pinned_boundary_ms;  // Of a hybrid table's offline half.
  std::vector<ServerLayout> layouts;          // None where all of a tag's servers are used alike.
  bool is_disabled = false;                   // Queries of it are refused.
};

// The least and greatest values that a segment stores in a column. A null counts as the default.
struct ColumnExtremes {
  ColumnId column{};
  Value min;
  Value max;
  bool lacks_nulls = false;  // If not, it is not known.

  friend bool operator==(const ColumnExtremes&, const ColumnExtremes&) = default;
};

// The partitions of all the values that a segment stores in a column, and how they were computed.
struct SeenPartitions {
  std::string column;
  std::string function;
  int32_t partition_count = 0;
  uint64_t settings_checksum = 0;
  std::vector<int32_t> partitions;

  friend bool operator==(const SeenPartitions&, const SeenPartitions&) = default;
};

// A sealed segment's file in the deep store. It is never rewritten: new content has a new name.
struct SegmentFile {
  std::string name;
  uint64_t size_bytes = 0;
  uint64_t checksum = 0;
  uint32_t row_count = 0;
  // The time column's extremes, in milliseconds since the epoch.
  std::optional<int64_t> time_min_ms;
  std::optional<int64_t> time_max_ms;
  // For pruning. Where nothing is recorded, the segment may hold any value.
  std::optional<ColumnExtremes> time_extremes;
  std::vector<SeenPartitions> partitions;
  std::string index_tier;    // The tier whose own indexes it has. Empty for the table's.
  std::string rebuilt_from;  // The file with the same rows that a reload made it from, if any.
  std::map<std::string, std::string> marks;      // What each type of task has done to these rows.
  std::vector<ColumnExtremes> cluster_extremes;  // See cluster/cluster_extremes.h.
  // Never stored. It is set where this stands for a data file of a lake table.
  std::shared_ptr<const LakeSegment> lake;

  friend bool operator==(const SegmentFile&, const SegmentFile&) = default;
};

struct Rejection {
  StreamOffset offset{};
  std::string cause;
};

// What one partition of a stream held that did not reach the table as it was.
struct Rejections {
  static constexpr size_t kLatestMax = 10;
  static constexpr size_t kCauseBytesMax = 500;

  uint64_t count = 0;              // Of bad messages.
  uint64_t lost_offset_count = 0;  // Offsets that the stream deleted before they were read.
  std::vector<Rejection> latest;   // Of either, oldest first.
  ConversionCounts altered_values;

  void add(StreamOffset offset, std::string_view cause);
  void addLoss(StreamOffset first, StreamOffset end);
};

// The part of a stream that a real-time segment holds.
struct StreamRange {
  std::string stream_id;  // Tells a topic from a later one of the same name.
  int32_t partition = 0;
  uint32_t sequence = 0;
  StreamOffset start_offset{};
  // Past its last message. While it is consuming: how far it must get before a requested end.
  StreamOffset end_offset{};
  bool end_requested = false;     // By forceCommit.
  Rejections earlier_rejections;  // All those before start_offset.
  // It is consuming but empty, and nothing may be read into it. So a resume may move its start.
  bool is_held = false;
  uint32_t release_count = 0;  // How often it was let go. Tells its start from an earlier one.
  InstanceId sealer;           // Once it has ended: the one replica that is to upload it.

  // kConflict unless its offsets are those of the stream that now has `id`. An empty id is unknown.
  Status checkIsOf(std::string_view id) const;
};

// An uploaded segment is staged, then durable. One from a stream is consuming, ended, then durable.
enum class SegmentPhase : uint8_t {
  kConsuming = 0,
  kEnded = 1,    // Its range is fixed, but only the stream holds its rows durably.
  kStaged = 2,   // Its file is stored, but queries do not read it until a server has it.
  kDurable = 3,  // Its file is the truth.
};

// What should be served. Only the leading controller writes it.
struct SegmentRecord {
  std::string name;
  SegmentPhase phase = SegmentPhase::kStaged;
  // In the order of their replica groups, and then any that it is moving away from. A partition's
  // segments that are not durable all have the same ones.
  std::vector<InstanceId> servers;
  int64_t created_ms = 0;
  std::optional<SegmentFile> file;
  std::optional<StreamRange> stream;
  std::string added_by;    // The swap that is to show it, if any.
  std::string removed_by;  // The swap that is to hide it, if any.
  std::optional<SegmentSource> source;
  // A task moved its rows from the real-time half, so they stay on that side of the time boundary.
  bool is_moved = false;
};

enum class SwapState : uint8_t { kInProgress = 0, kCompleted = 1, kReverted = 2 };

// Replaces some of a table's segments by others. They name it, so that one small write flips all.
struct SwapRecord {
  std::string id;
  SwapState state = SwapState::kInProgress;
  int64_t started_ms = 0;
  int64_t changed_ms = 0;
  // Those that it is to add, uploaded yet or not. Sorted, and emptied when it completes.
  std::vector<std::string> segments_to;
  bool is_final = false;  // What it hides is being deleted, so its state may not change again.
  std::string task;       // The task that makes it, if one does.

  friend bool operator==(const SwapRecord&, const SwapRecord&) = default;
};

enum class ReplicaState : uint8_t {
  kConsuming = 0,
  kOnline = 1,
  kError = 2,
  kStalled = 3,  // It has its rows so far, but reads no more, or is still catching up.
};

// What one server does serve of one segment. Only that server writes it.
struct ReplicaRecord {
  ReplicaState state = ReplicaState::kOnline;
  std::string file;   // The name of the file that it serves, or refused.
  std::string error;  // Why it refused, or stalled.
  // With kStalled: it may lack rows that queries have seen, so it refuses them for now.
  bool is_catching_up = false;

  friend bool operator==(const ReplicaRecord&, const ReplicaRecord&) = default;
};

// A forceCommit request, kept so that its progress can be asked for.
struct CommitJobRecord {
  TableId table{};
  std::string table_name;
  int64_t submitted_ms = 0;
  std::vector<std::string> segments;
};

enum class DeletionCause : uint8_t { kRequest = 0, kRetention = 1, kReplaced = 2, kReverted = 3 };

// Keeps a deleted segment's file for a time, so that it can be brought back.
struct DeletedSegmentRecord {
  SegmentRecord segment;
  DeletionCause cause = DeletionCause::kRequest;
  int64_t deleted_ms = 0;
  int64_t expires_ms = 0;
};

// Keeps a deleted table for a time. Its segments' records stay where they were.
struct DeletedTableRecord {
  std::string name;  // With its type.
  TableRecord table;
  std::string schema_json;
  int64_t deleted_ms = 0;
  int64_t expires_ms = 0;
};

// The stored form of each type above that is named ...Record: a version, then Thrift.
template <typename Record>
std::string encodeRecord(const Record& record);
// kCorrupt if the bytes are no such record, kUnsupported if they are of a newer version.
template <typename Record>
Result<Record> decodeRecord(std::string_view bytes);

}  // namespace gamay
