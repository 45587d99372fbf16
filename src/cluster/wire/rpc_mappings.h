// cluster/rpc.h against rpc.thrift.
#pragma once

#include <rpc_types.h>

#include "cluster/rpc.h"
#include "cluster/wire/record_mappings.h"
#include "lake/lake_read.h"
#include "planner/plan_codec.h"

namespace gamay {

// Arguments and results that have no struct of their own.

struct Empty {};
struct DescribeRequest {
  TableId table{};
};
struct RejectedRowList {
  std::vector<RejectedRow> rows;
};
struct ObsoleteRowsList {
  std::vector<ObsoleteRows> segments;
};
struct LiveRowsList {
  std::vector<LiveSegmentRows> segments;
};
struct SegmentInfos {
  std::vector<SegmentInfo> segments;
};
struct ListedQueries {
  std::vector<ListedQuery> queries;
};
struct FileRange {
  std::string bytes;
};

struct CatchUpRequest {
  int64_t timeout_ms = 0;
};

template <>
struct Mapping<Empty> {
  using Wire = wire::Empty;
  static void write(Empty /*ours*/, Wire& /*wire*/) {}
  static void read(Empty& /*ours*/, const Wire& /*wire*/) {}
};

template <>
struct Mapping<Type> {
  static void write(Type type, std::string& wire) {
    ByteWriter writer;
    writer.putType(type);
    wire = writer.take();
  }
  static void read(Type& type, const std::string& wire) { type = ByteReader(wire).getType(); }
};

template <>
struct Mapping<std::vector<Value>> {
  static void write(const std::vector<Value>& values, std::string& wire) {
    wire = encodeParameters(values);
  }
  static void read(std::vector<Value>& values, const std::string& wire) {
    values = valueOrFail(decodeParameters(wire));
  }
};

template <>
struct Mapping<std::shared_ptr<const LakeRead>> {
  static void write(const std::shared_ptr<const LakeRead>& read, std::string& wire) {
    if (read) wire = read->encode();
  }
  static void read(std::shared_ptr<const LakeRead>& read, const std::string& wire) {
    if (!wire.empty()) read = std::make_shared<const LakeRead>(LakeRead::decode(wire));
  }
};

template <>
struct Mapping<std::shared_ptr<const Plan>> {
  static void write(const std::shared_ptr<const Plan>& plan, std::string& wire) {
    wire = encodePlan(*plan);
  }
  static void read(std::shared_ptr<const Plan>& plan, const std::string& wire) {
    plan = std::make_shared<const Plan>(valueOrFail(decodePlan(wire)));
  }
};

template <typename T>
struct Mapping<std::shared_ptr<const T>> {
  static void write(const std::shared_ptr<const T>& ours, Mapping<T>::Wire& wire) {
    Mapping<T>::write(*ours, wire);
  }
  static void read(std::shared_ptr<const T>& ours, const Mapping<T>::Wire& wire) {
    auto value = std::make_shared<T>();
    Mapping<T>::read(*value, wire);
    ours = std::move(value);
  }
};

template <>
struct Mapping<std::chrono::steady_clock::time_point> {
  using Steady = std::chrono::steady_clock;
  using Micros = std::chrono::microseconds;
  static constexpr Micros kLongest = std::chrono::years(1);

  static void write(Steady::time_point deadline, int64_t& wire) {
    wire = std::chrono::ceil<Micros>(deadline - Steady::now()).count();
  }
  static void read(Steady::time_point& deadline, int64_t wire) {
    deadline = Steady::now() + std::clamp(Micros(wire), Micros(0), kLongest);
  }
};

template <>
struct Mapping<Profiling> : EnumMapping<Profiling, Profiling::kRun> {};

// clang-format off
GAMAY_MAP_STRUCT(PartitionTail,
    GAMAY_FIELD(partition) GAMAY_FIELD(from_offset) GAMAY_FIELD(sequence)
    GAMAY_FIELD(through_sequence));
GAMAY_MAP_STRUCT(PartitionExtent, GAMAY_FIELD(partition) GAMAY_FIELD(earliest) GAMAY_FIELD(latest));
GAMAY_MAP_STRUCT(StreamExtent, GAMAY_FIELD(stream_id) GAMAY_FIELD(partitions));
GAMAY_MAP_STRUCT(LiveSegmentRows,
    GAMAY_FIELD(segment) GAMAY_FIELD(file_checksum) GAMAY_FIELD(rows_checksum) GAMAY_FIELD(rows));
GAMAY_MAP_STRUCT(ScanRoute,
    GAMAY_FIELD(table) GAMAY_FIELD(sealed_segments) GAMAY_FIELD(tails) GAMAY_FIELD(covered)
    GAMAY_FIELD(lake));
GAMAY_MAP_STRUCT(FragmentRequest,
    GAMAY_FIELD(plan) GAMAY_FIELD(fragment) GAMAY_FIELD(parameters) GAMAY_FIELD(route)
    GAMAY_FIELD(deadline) GAMAY_FIELD(accelerate) GAMAY_FIELD(threads_max)
    GAMAY_OPTIONAL_FIELD(must_reach) GAMAY_FIELD(profiling) GAMAY_FIELD(skips_star_trees)
    GAMAY_FIELD(skips_upsert) GAMAY_OPTIONAL_FIELD(operator_bytes_max) GAMAY_FIELD(is_large));
GAMAY_MAP_STRUCT(FilterStep, GAMAY_FIELD(depth) GAMAY_FIELD(way) GAMAY_FIELD(details));
GAMAY_MAP_STRUCT(FilterProfile,
    GAMAY_FIELD(steps) GAMAY_FIELD(segment_count) GAMAY_FIELD(row_count) GAMAY_FIELD(scan));
GAMAY_MAP_STRUCT(OperatorProfile, GAMAY_FIELD(rows_out) GAMAY_FIELD(nanoseconds));
GAMAY_MAP_STRUCT(FragmentProfile, GAMAY_FIELD(filters) GAMAY_FIELD(operators));
GAMAY_MAP_STRUCT(ScanCounters,
    GAMAY_FIELD(total_docs) GAMAY_FIELD(docs_scanned) GAMAY_FIELD(entries_scanned_in_filter)
    GAMAY_FIELD(entries_scanned_post_filter) GAMAY_FIELD(segments_queried)
    GAMAY_FIELD(segments_processed) GAMAY_FIELD(segments_matched)
    GAMAY_FIELD(segments_pruned_by_value) GAMAY_FIELD(segments_pruned_by_limit)
    GAMAY_FIELD(consuming_segments_queried) GAMAY_FIELD(consuming_segments_processed)
    GAMAY_FIELD(consuming_segments_matched) GAMAY_FIELD(min_consuming_freshness_ms)
    GAMAY_FIELD(operator_peak_bytes) GAMAY_FIELD(spilled_bytes) GAMAY_FIELD(profile)
    GAMAY_FIELD(remote_bytes_read));
GAMAY_MAP_STRUCT(IngestRequest,
    GAMAY_FIELD(table) GAMAY_FIELD(json_lines) GAMAY_FIELD(idempotency_key));
GAMAY_MAP_STRUCT(RejectedLine, GAMAY_FIELD(line) GAMAY_FIELD(cause));
GAMAY_MAP_STRUCT(IngestReply,
    GAMAY_FIELD(accepted_count) GAMAY_FIELD(rejected_count) GAMAY_FIELD(first_rejected)
    GAMAY_FIELD(repeated) GAMAY_FIELD(queryable));
GAMAY_MAP_STRUCT(DescribeRequest, GAMAY_FIELD(table));
GAMAY_MAP_STRUCT(ConsumerStatus,
    GAMAY_FIELD(partition) GAMAY_FIELD(segment) GAMAY_FIELD(offset)
    GAMAY_OPTIONAL_FIELD(upstream_offset) GAMAY_FIELD(last_consumed_ms) GAMAY_FIELD(rejections)
    GAMAY_FIELD(stall_reason));
GAMAY_MAP_STRUCT(StreamStatus,
    GAMAY_FIELD(stall_reason) GAMAY_FIELD(consumers) GAMAY_OPTIONAL_FIELD(extent));
GAMAY_MAP_STRUCT(SectionSize, GAMAY_FIELD(kind) GAMAY_FIELD(bytes));
GAMAY_MAP_STRUCT(ColumnInfo,
    GAMAY_FIELD(id) GAMAY_FIELD(name) GAMAY_FIELD(type) GAMAY_FIELD(null_count)
    GAMAY_FIELD(distinct_count) GAMAY_FIELD(has_dictionary) GAMAY_FIELD(sorted)
    GAMAY_FIELD(has_inverted_index) GAMAY_FIELD(size_bytes) GAMAY_FIELD(sections));
GAMAY_MAP_STRUCT(SegmentInfo,
    GAMAY_FIELD(name) GAMAY_FIELD(row_count) GAMAY_FIELD(time_min) GAMAY_FIELD(time_max)
    GAMAY_FIELD(columns) GAMAY_FIELD(size_bytes) GAMAY_FIELD(checksum));
GAMAY_MAP_STRUCT(SegmentInfos, GAMAY_FIELD(segments));
GAMAY_MAP_STRUCT(ObsoleteRowsRequest,
    GAMAY_FIELD(table) GAMAY_FIELD(partition) GAMAY_FIELD(listed_segment));
GAMAY_MAP_STRUCT(ObsoleteRows,
    GAMAY_FIELD(segment) GAMAY_FIELD(file_name) GAMAY_FIELD(count) GAMAY_FIELD(is_removable)
    GAMAY_FIELD(arrivals));
GAMAY_MAP_STRUCT(ObsoleteRowsList, GAMAY_FIELD(segments));
GAMAY_MAP_STRUCT(LiveRowsRequest,
    GAMAY_FIELD(table) GAMAY_FIELD(partition) GAMAY_FIELD(listed_segment));
GAMAY_MAP_STRUCT(LiveRowsList, GAMAY_FIELD(segments));
GAMAY_MAP_STRUCT(RebuildRequest,
    GAMAY_FIELD(table) GAMAY_FIELD(segment) GAMAY_FIELD(file_name) GAMAY_FIELD(index_tier));
GAMAY_MAP_STRUCT(RejectedRowsRequest, GAMAY_FIELD(table) GAMAY_FIELD(segment));
GAMAY_MAP_STRUCT(RejectedRow,
    GAMAY_FIELD(offset) GAMAY_FIELD(cause) GAMAY_FIELD(text) GAMAY_FIELD(size_bytes));
GAMAY_MAP_STRUCT(RejectedRowList, GAMAY_FIELD(rows));
GAMAY_MAP_STRUCT(DiskSpace, GAMAY_FIELD(total_bytes) GAMAY_FIELD(free_bytes));
GAMAY_MAP_STRUCT(FileRangeRequest, GAMAY_FIELD(table) GAMAY_FIELD(file_name) GAMAY_FIELD(offset));
GAMAY_MAP_STRUCT(FileRange, GAMAY_FIELD(bytes));
GAMAY_MAP_STRUCT(CatchUpRequest, GAMAY_FIELD(timeout_ms));

GAMAY_MAP_STRUCT(PartitionStart, GAMAY_FIELD(partition) GAMAY_FIELD(offset));
GAMAY_MAP_STRUCT(OpenPartitionsRequest,
    GAMAY_FIELD(table) GAMAY_FIELD(stream_id) GAMAY_FIELD(partitions));
GAMAY_MAP_STRUCT(EndSegmentRequest,
    GAMAY_FIELD(table) GAMAY_FIELD(segment) GAMAY_FIELD(end_offset) GAMAY_FIELD(rejections)
    GAMAY_FIELD(release_count) GAMAY_FIELD(is_pausing) GAMAY_FIELD(server)
    GAMAY_OPTIONAL_FIELD(replaced_sealer));
GAMAY_MAP_STRUCT(EndSegmentReply, GAMAY_FIELD(end_offset) GAMAY_FIELD(following));
GAMAY_MAP_STRUCT(CommitSegmentRequest, GAMAY_FIELD(table) GAMAY_FIELD(segment) GAMAY_FIELD(file));

GAMAY_MAP_STRUCT(BuildSegmentRequest,
    GAMAY_FIELD(schema_json) GAMAY_FIELD(table_config_json) GAMAY_FIELD(batch_config)
    GAMAY_FIELD(file_name) GAMAY_FIELD(content) GAMAY_FIELD(segment_name_postfix)
    GAMAY_OPTIONAL_FIELD(table) GAMAY_FIELD(stored_input) GAMAY_FIELD(input_uri));
GAMAY_MAP_STRUCT(BuildSegmentReply, GAMAY_FIELD(bytes) GAMAY_FIELD(warnings) GAMAY_FIELD(segments));

GAMAY_MAP_STRUCT(RelayedQuery,
    GAMAY_FIELD(body) GAMAY_FIELD(http_status_for_errors) GAMAY_FIELD(user) GAMAY_FIELD(database));
GAMAY_MAP_STRUCT(RelayedReply, GAMAY_FIELD(http_status) GAMAY_FIELD(error_code) GAMAY_FIELD(body));
GAMAY_MAP_STRUCT(ListedQuery,
    GAMAY_FIELD(request_id) GAMAY_FIELD(sql) GAMAY_FIELD(user) GAMAY_FIELD(started_ms)
    GAMAY_FIELD(elapsed_micros) GAMAY_FIELD(tables) GAMAY_FIELD(row_count)
    GAMAY_FIELD(docs_scanned) GAMAY_FIELD(error) GAMAY_FIELD(options) GAMAY_FIELD(views));
GAMAY_MAP_STRUCT(ListedQueries, GAMAY_FIELD(queries));
GAMAY_MAP_STRUCT(CancelRequest, GAMAY_FIELD(id) GAMAY_FIELD(is_client_id) GAMAY_FIELD(user));
// clang-format on

}  // namespace gamay
