// cluster/records.h against records.thrift.
#pragma once

#include <records_types.h>

#include "cluster/records.h"
#include "cluster/wire/mapping.h"

namespace gamay {

template <>
struct Mapping<Role> : EnumMapping<Role, Role::kMinion> {};
template <>
struct Mapping<SegmentPhase> : EnumMapping<SegmentPhase, SegmentPhase::kDurable> {};
template <>
struct Mapping<ReplicaState> : EnumMapping<ReplicaState, ReplicaState::kStalled> {};
template <>
struct Mapping<SwapState> : EnumMapping<SwapState, SwapState::kReverted> {};
template <>
struct Mapping<DeletionCause> : EnumMapping<DeletionCause, DeletionCause::kReverted> {};
template <>
struct Mapping<PauseReason> : EnumMapping<PauseReason, PauseReason::kTopicChanged> {};

template <>
struct Mapping<Value> {
  static void write(const Value& value, std::string& wire) {
    ByteWriter writer;
    writer.putValue(value);
    wire = writer.take();
  }
  static void read(Value& value, const std::string& wire) { value = ByteReader(wire).getValue(); }
};

// clang-format off
GAMAY_MAP_STRUCT(InstanceRecord,
    GAMAY_FIELD(id) GAMAY_FIELD(role) GAMAY_FIELD(host) GAMAY_FIELD(port) GAMAY_FIELD(is_starting));
GAMAY_MAP_STRUCT(NodeRecord,
    GAMAY_FIELD(id) GAMAY_FIELD(role) GAMAY_FIELD(host) GAMAY_FIELD(port) GAMAY_FIELD(tags)
    GAMAY_FIELD(pools) GAMAY_FIELD(is_enabled) GAMAY_FIELD(is_draining));
GAMAY_MAP_STRUCT(SchemaRecord, GAMAY_FIELD(json));
GAMAY_MAP_STRUCT(PauseState,
    GAMAY_FIELD(is_paused) GAMAY_FIELD(reason) GAMAY_FIELD(comment) GAMAY_FIELD(changed_ms));
GAMAY_MAP_STRUCT(ServerLayout, GAMAY_FIELD(name) GAMAY_FIELD(groups));
GAMAY_MAP_STRUCT(TableRecord,
    GAMAY_FIELD(id) GAMAY_FIELD(config_json) GAMAY_FIELD(stream_server) GAMAY_FIELD(created_ms)
    GAMAY_FIELD(pause) GAMAY_OPTIONAL_FIELD(pinned_boundary_ms) GAMAY_FIELD(layouts)
    GAMAY_FIELD(is_disabled));
GAMAY_MAP_STRUCT(ColumnExtremes,
    GAMAY_FIELD(column) GAMAY_FIELD(min) GAMAY_FIELD(max) GAMAY_FIELD(lacks_nulls));
GAMAY_MAP_STRUCT(SeenPartitions,
    GAMAY_FIELD(column) GAMAY_FIELD(function) GAMAY_FIELD(partition_count)
    GAMAY_FIELD(settings_checksum) GAMAY_FIELD(partitions));
GAMAY_MAP_STRUCT(SegmentFile,
    GAMAY_FIELD(name) GAMAY_FIELD(size_bytes) GAMAY_FIELD(checksum) GAMAY_FIELD(row_count)
    GAMAY_OPTIONAL_FIELD(time_min_ms) GAMAY_OPTIONAL_FIELD(time_max_ms)
    GAMAY_OPTIONAL_FIELD(time_extremes) GAMAY_FIELD(partitions) GAMAY_FIELD(index_tier)
    GAMAY_FIELD(rebuilt_from) GAMAY_FIELD(marks) GAMAY_FIELD(cluster_extremes));
GAMAY_MAP_STRUCT(Rejection, GAMAY_FIELD(offset) GAMAY_FIELD(cause));
GAMAY_MAP_STRUCT(ConversionCounts,
    GAMAY_FIELD(too_long) GAMAY_FIELD(unfit) GAMAY_FIELD(fractions_dropped)
    GAMAY_FIELD(times_supplied) GAMAY_FIELD(rows_filtered));
GAMAY_MAP_STRUCT(Rejections,
    GAMAY_FIELD(count) GAMAY_FIELD(lost_offset_count) GAMAY_FIELD(latest)
    GAMAY_FIELD(altered_values));
GAMAY_MAP_STRUCT(StreamRange,
    GAMAY_FIELD(stream_id) GAMAY_FIELD(partition) GAMAY_FIELD(sequence) GAMAY_FIELD(start_offset)
    GAMAY_FIELD(end_offset) GAMAY_FIELD(end_requested) GAMAY_FIELD(earlier_rejections)
    GAMAY_FIELD(is_held) GAMAY_FIELD(release_count) GAMAY_FIELD(sealer));
GAMAY_MAP_STRUCT(SegmentSource,
    GAMAY_FIELD(uri) GAMAY_FIELD(label) GAMAY_FIELD(stamp) GAMAY_FIELD(fingerprint)
    GAMAY_FIELD(part) GAMAY_FIELD(part_count) GAMAY_FIELD(whole_name));
GAMAY_MAP_STRUCT(SegmentRecord,
    GAMAY_FIELD(name) GAMAY_FIELD(phase) GAMAY_FIELD(servers) GAMAY_FIELD(created_ms)
    GAMAY_OPTIONAL_FIELD(file) GAMAY_OPTIONAL_FIELD(stream) GAMAY_FIELD(added_by)
    GAMAY_FIELD(removed_by) GAMAY_OPTIONAL_FIELD(source) GAMAY_FIELD(is_moved));
GAMAY_MAP_STRUCT(SwapRecord,
    GAMAY_FIELD(id) GAMAY_FIELD(state) GAMAY_FIELD(started_ms) GAMAY_FIELD(changed_ms)
    GAMAY_FIELD(segments_to) GAMAY_FIELD(is_final) GAMAY_FIELD(task));
GAMAY_MAP_STRUCT(DeletedSegmentRecord,
    GAMAY_FIELD(segment) GAMAY_FIELD(cause) GAMAY_FIELD(deleted_ms) GAMAY_FIELD(expires_ms));
GAMAY_MAP_STRUCT(DeletedTableRecord,
    GAMAY_FIELD(name) GAMAY_FIELD(table) GAMAY_FIELD(schema_json) GAMAY_FIELD(deleted_ms)
    GAMAY_FIELD(expires_ms));
GAMAY_MAP_STRUCT(ReplicaRecord,
    GAMAY_FIELD(state) GAMAY_FIELD(file) GAMAY_FIELD(error) GAMAY_FIELD(is_catching_up));
GAMAY_MAP_STRUCT(CommitJobRecord,
    GAMAY_FIELD(table) GAMAY_FIELD(table_name) GAMAY_FIELD(submitted_ms) GAMAY_FIELD(segments));
// clang-format on

}  // namespace gamay
