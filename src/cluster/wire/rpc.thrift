// The wire form of cluster/rpc.h, which says what the fields mean. Batches travel beside these
// messages, in the form of common/batch_codec.h.
// A field's number is never changed or used again, and a reader skips those it does not know.
include "records.thrift"

namespace cpp gamay.wire

struct Empty {}

// Server.

struct PartitionTail {
  1: i32 partition
  2: i64 from_offset
  3: i32 sequence
  4: i32 through_sequence
}

struct PartitionExtent {
  1: i32 partition
  2: i64 earliest
  3: i64 latest
}

struct StreamExtent {
  1: string stream_id
  2: list<PartitionExtent> partitions
}

struct LiveSegmentRows {
  1: string segment
  2: i64 file_checksum
  3: i64 rows_checksum
  4: binary rows
}

struct ScanRoute {
  1: i64 table
  2: list<string> sealed_segments
  3: list<PartitionTail> tails
  4: list<LiveSegmentRows> covered
  5: binary lake  // As lake/lake_read.h writes it, or empty.
}

struct FragmentRequest {
  1: binary plan  // As planner/plan_codec.h writes it, and the parameters too.
  2: i32 fragment
  3: binary parameters
  4: ScanRoute route
  5: i64 deadline  // In microseconds from now, since clocks differ.
  6: bool accelerate
  7: i32 threads_max
  8: optional StreamExtent must_reach
  9: i8 profiling
  10: bool skips_star_trees
  11: bool skips_upsert
  12: optional i64 operator_bytes_max
  13: bool is_large
}

struct FilterStep {
  1: i32 depth
  2: string way
  3: binary details
}

struct FilterProfile {
  1: list<FilterStep> steps
  2: i64 segment_count
  3: i64 row_count
  4: i32 scan
}

struct OperatorProfile {
  1: i64 rows_out
  2: i64 nanoseconds
}

struct FragmentProfile {
  1: list<FilterProfile> filters
  2: list<OperatorProfile> operators
}

struct ScanCounters {
  1: i64 total_docs
  2: i64 docs_scanned
  3: i64 entries_scanned_in_filter
  4: i64 entries_scanned_post_filter
  5: i64 segments_queried
  6: i64 segments_processed
  7: i64 segments_matched
  8: i64 segments_pruned_by_value
  9: i64 segments_pruned_by_limit
  10: i64 consuming_segments_queried
  11: i64 consuming_segments_processed
  12: i64 consuming_segments_matched
  13: i64 min_consuming_freshness_ms
  14: FragmentProfile profile
  15: i64 operator_peak_bytes
  16: i64 spilled_bytes
  17: i64 remote_bytes_read
}

struct IngestRequest {
  1: i64 table
  2: binary json_lines
  3: binary idempotency_key
}

struct RejectedLine {
  1: i64 line
  2: binary cause
}

struct IngestReply {
  1: i64 accepted_count
  2: i64 rejected_count
  3: list<RejectedLine> first_rejected
  4: bool repeated
  5: bool queryable
}

struct DescribeRequest {
  1: i64 table
}

struct ConsumerStatus {
  1: i32 partition
  2: string segment
  3: i64 offset
  4: optional i64 upstream_offset
  5: i64 last_consumed_ms
  6: records.Rejections rejections
  7: binary stall_reason
}

struct StreamStatus {
  1: binary stall_reason
  2: list<ConsumerStatus> consumers
  3: optional StreamExtent extent
}

struct SectionSize {
  1: i32 kind
  2: i64 bytes
}

struct ColumnInfo {
  1: i64 id
  2: string name
  3: binary type  // As common/bytes.h writes it, and values too.
  4: i32 null_count
  5: i64 distinct_count
  6: bool has_dictionary
  7: bool sorted
  8: bool has_inverted_index
  9: i64 size_bytes
  10: list<SectionSize> sections
}

struct SegmentInfo {
  1: string name
  2: i32 row_count
  3: binary time_min
  4: binary time_max
  5: list<ColumnInfo> columns
  6: i64 size_bytes
  7: i64 checksum
}

struct SegmentInfos {
  1: list<SegmentInfo> segments
}

struct ObsoleteRowsRequest {
  1: i64 table
  2: i32 partition
  3: string listed_segment
}

struct ObsoleteRows {
  1: string segment
  2: string file_name
  3: i32 count
  4: bool is_removable
  5: binary arrivals
}

struct ObsoleteRowsList {
  1: list<ObsoleteRows> segments
}

struct LiveRowsRequest {
  1: i64 table
  2: i32 partition
  3: string listed_segment
}

struct LiveRowsList {
  1: list<LiveSegmentRows> segments
}

struct RebuildRequest {
  1: i64 table
  2: string segment
  3: string file_name
  4: string index_tier
}

struct RejectedRowsRequest {
  1: i64 table
  2: string segment
}

struct RejectedRow {
  1: i64 offset
  2: binary cause
  3: binary text
  4: i64 size_bytes
}

struct RejectedRowList {
  1: list<RejectedRow> rows
}

struct DiskSpace {
  1: i64 total_bytes
  2: i64 free_bytes
}

struct FileRangeRequest {
  1: i64 table
  2: string file_name
  3: i64 offset
}

struct FileRange {
  1: binary bytes
}

struct CatchUpRequest {
  1: i64 timeout_ms
}

// Controller.

struct PartitionStart {
  1: i32 partition
  2: i64 offset
}

struct OpenPartitionsRequest {
  1: i64 table
  2: string stream_id
  3: list<PartitionStart> partitions
}

struct EndSegmentRequest {
  1: i64 table
  2: string segment
  3: i64 end_offset
  4: records.Rejections rejections
  5: i32 release_count
  6: bool is_pausing
  7: string server
  8: optional string replaced_sealer
}

struct EndSegmentReply {
  1: i64 end_offset
  2: records.SegmentRecord following
}

struct CommitSegmentRequest {
  1: i64 table
  2: string segment
  3: records.SegmentFile file
}

// Minion.

struct BuildSegmentRequest {
  1: string schema_json
  2: string table_config_json
  3: map<string, string> batch_config
  4: binary file_name
  5: binary content
  6: string segment_name_postfix
  7: optional i64 table
  8: string stored_input
  9: binary input_uri
}

struct BuildSegmentReply {
  1: binary bytes
  2: list<binary> warnings
  3: list<records.SegmentRecord> segments
}

// Broker.

struct RelayedQuery {
  1: binary body
  2: bool http_status_for_errors
  3: binary user
  4: binary database
}

struct ListedQuery {
  1: i64 request_id
  2: binary sql
  3: binary user
  4: i64 started_ms
  5: i64 elapsed_micros
  6: binary tables
  7: i64 row_count
  8: i64 docs_scanned
  9: binary error
  10: binary options
  11: list<string> views
}

struct ListedQueries {
  1: list<ListedQuery> queries
}

struct CancelRequest {
  1: binary id
  2: bool is_client_id
  3: binary user
}

struct RelayedReply {
  1: i32 http_status
  2: i32 error_code
  3: binary body
}
