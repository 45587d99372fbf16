// The stored form of cluster/records.h, which says what the fields mean.
// A field's number is never changed or used again, and a reader skips those it does not know.
namespace cpp gamay.wire

struct InstanceRecord {
  1: string id
  2: i8 role
  3: string host
  4: i32 port
  5: bool is_starting
}

struct NodeRecord {
  1: string id
  2: i8 role
  3: string host
  4: i32 port
  5: list<string> tags
  6: map<string, i32> pools
  7: bool is_enabled
  8: bool is_draining
}

struct SchemaRecord {
  1: string json
}

struct PauseState {
  1: bool is_paused
  2: i8 reason
  3: binary comment
  4: i64 changed_ms
}

struct ServerLayout {
  1: string name
  2: list<list<list<string>>> groups
}

struct TableRecord {
  1: i64 id
  2: string config_json
  3: string stream_server
  4: i64 created_ms
  5: PauseState pause
  6: optional i64 pinned_boundary_ms
  7: list<ServerLayout> layouts
  8: bool is_disabled
}

struct ColumnExtremes {
  1: i64 column
  2: binary min  // As common/bytes.h writes a value.
  3: binary max
  4: bool lacks_nulls
}

struct SeenPartitions {
  1: string column
  2: string function
  3: i32 partition_count
  4: i64 settings_checksum
  5: list<i32> partitions
}

struct SegmentFile {
  1: string name
  2: i64 size_bytes
  3: i64 checksum
  4: i32 row_count
  5: optional i64 time_min_ms
  6: optional i64 time_max_ms
  7: optional ColumnExtremes time_extremes
  8: list<SeenPartitions> partitions
  9: string index_tier
  10: string rebuilt_from
  11: map<string, string> marks
  12: list<ColumnExtremes> cluster_extremes
}

struct Rejection {
  1: i64 offset
  2: binary cause
}

struct ConversionCounts {
  1: i64 too_long
  2: i64 unfit
  3: i64 fractions_dropped
  4: i64 times_supplied
  5: i64 rows_filtered
}

struct Rejections {
  1: i64 count
  2: i64 lost_offset_count
  3: list<Rejection> latest
  4: ConversionCounts altered_values
}

struct StreamRange {
  1: string stream_id
  2: i32 partition
  3: i32 sequence
  4: i64 start_offset
  5: i64 end_offset
  6: bool end_requested
  7: Rejections earlier_rejections
  8: bool is_held
  9: i32 release_count
  10: string sealer
}

struct SegmentSource {
  1: binary uri
  2: binary label
  3: i64 stamp
  4: i64 fingerprint
  5: i32 part
  6: i32 part_count
  7: string whole_name
}

struct SegmentRecord {
  1: string name
  2: i8 phase
  3: list<string> servers
  4: i64 created_ms
  5: optional SegmentFile file
  6: optional StreamRange stream
  7: string added_by
  8: string removed_by
  9: bool is_moved
  12: optional SegmentSource source
}

struct SwapRecord {
  1: string id
  2: i8 state
  3: i64 started_ms
  4: i64 changed_ms
  5: list<string> segments_to
  6: bool is_final
  7: string task
}

struct DeletedSegmentRecord {
  1: SegmentRecord segment
  2: i8 cause
  3: i64 deleted_ms
  4: i64 expires_ms
}

struct DeletedTableRecord {
  1: string name
  2: TableRecord table
  3: string schema_json
  4: i64 deleted_ms
  5: i64 expires_ms
}

struct ReplicaRecord {
  1: i8 state
  2: string file
  3: binary error
  4: bool is_catching_up
}

struct CommitJobRecord {
  1: i64 table
  2: string table_name
  3: i64 submitted_ms
  4: list<string> segments
}
