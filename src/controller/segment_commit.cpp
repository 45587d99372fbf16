#include "controller/segment_commit.h"

#include <fmt/chrono.h>

#include "cluster/stream_identity.h"

namespace gamay {
namespace {

SegmentRecord newConsumingSegment(const TableDefinition& table, std::vector<InstanceId> servers,
                                  StreamRange range, WallTime now) {
  return {.name = fmt::format("{}{:%Y%m%dT%H%MZ}",
                              sequenceNamePrefix(table, range.partition, range.sequence), now),
          .phase = SegmentPhase::kConsuming,
          .servers = std::move(servers),
          .created_ms = now.time_since_epoch().count(),
          .stream = std::move(range)};
}

Result<const SegmentState*> findStreamSegment(const TableState& table, const std::string& name) {
  const SegmentState* segment = table.findSegment(name);
  if (segment != nullptr && segment->record.stream) return segment;
  return makeError(ErrorCode::kNotFound, "{} has no real-time segment {}", table.definition->name,
                   name);
}

Result<CommitStep<EndSegmentReply>> onEndAgain(const TableState& table, const SegmentState& segment,
                                               const EndSegmentRequest& event) {
  const StreamRange& range = *segment.record.stream;
  const SegmentState* following = findInSequence(table, range.partition, range.sequence + 1);
  if (following == nullptr) {
    return makeError(ErrorCode::kNotFound, "the segment after {} was deleted", event.segment);
  }
  CommitStep<EndSegmentReply> step{{}, {range.end_offset, following->record}};
  if (segment.record.file || event.end_offset != range.end_offset) return step;

  if (event.replaced_sealer == range.sealer && event.server != range.sealer) {
    step.writes.push_back({segment.record, segment.version});
    step.writes.back().record.stream->sealer = event.server;
  }
  // The range was read again, and the stream no longer had all of it. The counts are totals, so
  // each replica may report them.
  Rejections& recorded = step.reply.following.stream->earlier_rejections;
  if (event.rejections.lost_offset_count > recorded.lost_offset_count) {
    recorded = event.rejections;
    step.writes.push_back({step.reply.following, following->version});
  }
  return step;
}

// The consumer read under terms that no longer hold, or has read nothing and wants to pause.
std::optional<CommitStep<EndSegmentReply>> onEndEmpty(const TableState& table,
                                                      const SegmentState& segment,
                                                      const EndSegmentRequest& event) {
  const StreamRange& range = *segment.record.stream;
  CommitStep<EndSegmentReply> step{{}, {range.start_offset, segment.record}};
  if (range.is_held || event.release_count != range.release_count) return step;
  if (!event.is_pausing || event.end_offset != range.start_offset) return std::nullopt;
  if (table.definition->pause.is_paused) {
    step.reply.following.stream->is_held = true;
    step.writes.push_back({step.reply.following, segment.version});
  }
  return step;
}

SegmentWrite openPartition(const TableDefinition& table, const std::string& stream_id,
                           PartitionStart start, bool is_held, WallTime now) {
  return {newConsumingSegment(table, {table.stream_server},
                              {.stream_id = streamIdOfPartition(stream_id, start.partition),
                               .partition = start.partition,
                               .start_offset = start.offset,
                               .is_held = is_held},
                              now)};
}

SegmentWrite release(const SegmentState& segment, const std::string& stream_id, StreamOffset start,
                     WallTime now) {
  SegmentRecord record = segment.record;
  record.created_ms = now.time_since_epoch().count();  // Its age decides when it ends.
  StreamRange& range = *record.stream;
  range.stream_id = streamIdOfPartition(stream_id, range.partition);
  range.start_offset = start;
  range.end_offset = {};
  range.end_requested = false;
  range.is_held = false;
  ++range.release_count;
  return {std::move(record), segment.version};
}

// Nothing but a held segment is sure to have no rows. But consumers that are all still rebuilding
// an earlier one from a topic that has gone will never come to hold it.
Status checkMayMove(const SegmentRecord& record, const StreamStatus& stream) {
  const StreamRange& range = *record.stream;
  bool is_any_before = false;
  bool is_any_there = false;
  for (const ConsumerStatus& consumer : stream.consumers) {
    if (consumer.partition != range.partition) continue;
    (consumer.segment == record.name ? is_any_there : is_any_before) = true;
  }
  const bool is_stuck_before =
      !isSameStream(range.stream_id, stream.extent->stream_id) && is_any_before && !is_any_there;
  if (range.is_held || is_stuck_before) return {};
  return makeError(ErrorCode::kConflict,
                   "partition {} has not come to a stop yet; see consumingSegmentsInfo, and try "
                   "again",
                   range.partition);
}

StreamOffset resumeOffset(const PartitionExtent& extent, ConsumeFrom from) {
  return from == ConsumeFrom::kLargest ? extent.latest : extent.earliest;
}

void warnOfMove(const StreamRange& range, const StreamExtent& extent, StreamOffset start,
                std::vector<std::string>& warnings) {
  const auto warn = [&](StreamOffset first, StreamOffset end, std::string_view fate) {
    if (first >= end) return;
    warnings.push_back(fmt::format("partition {}: offsets {} to {} {}", range.partition, first,
                                   format_as(end) - 1, fate));
  };
  if (isSameStream(range.stream_id, extent.stream_id)) {
    warn(range.start_offset, start, "are skipped");
    warn(start, range.start_offset, "are read again, so rows that the table has are doubled");
    return;
  }
  warnings.push_back(
      fmt::format("partition {}: whatever the old topic held from offset {} on is lost",
                  range.partition, range.start_offset));
  if (const PartitionExtent* held = extent.find(range.partition)) {
    warn(held->earliest, start, "of the new topic are skipped");
  }
}

// The writes of a resume that reads on from elsewhere than where the table stopped.
Status moveStarts(const TableState& table, const ResumeEvent& event, WallTime now,
                  TableStep& step) {
  const StreamExtent& extent = *event.stream.extent;
  const auto known = table.unsealedPartitions();
  const std::string table_stream_id = streamIdOf(table);
  // One topic's change is no reason to move in the others.
  const auto keeps_its_place = [&](int32_t partition) {
    return event.from == ConsumeFrom::kLastConsumed &&
           isSameStream(streamIdOfPartition(table_stream_id, partition), extent.stream_id);
  };
  for (const auto& [partition, chain] : known) {
    if (keeps_its_place(partition)) continue;
    const SegmentState& last = *chain.back();
    GAMAY_RETURN_IF_ERROR(checkMayMove(last.record, event.stream));
    const PartitionExtent* offsets = extent.find(partition);
    if (offsets == nullptr) {
      // It is held until the topic has such a partition again.
      if (isSameStream(last.record.stream->stream_id, table_stream_id)) {
        warnOfMove(*last.record.stream, extent, last.record.stream->start_offset, step.warnings);
      }
      step.writes.push_back({last.record, last.version});
      step.writes.back().record.stream->is_held = true;
      continue;
    }
    const StreamOffset start = resumeOffset(*offsets, event.from);
    warnOfMove(*last.record.stream, extent, start, step.warnings);
    step.writes.push_back(release(last, extent.stream_id, start, now));
  }
  for (const PartitionExtent& offsets : extent.partitions) {
    if (known.contains(offsets.partition) || keeps_its_place(offsets.partition)) continue;
    const StreamOffset start = resumeOffset(offsets, event.from);
    warnOfMove({.partition = offsets.partition, .start_offset = offsets.earliest}, extent, start,
               step.warnings);
    step.writes.push_back(
        openPartition(*table.definition, extent.stream_id, {offsets.partition, start}, false, now));
  }
  return {};
}

void releaseInPlace(const TableState& table, const std::optional<StreamExtent>& extent,
                    WallTime now, TableStep& step) {
  const std::string stream_id = streamIdOf(table);
  for (const auto& [partition, chain] : table.unsealedPartitions()) {
    const StreamRange& range = *chain.back()->record.stream;
    if (!range.is_held || !isSameStream(range.stream_id, stream_id)) continue;
    if (extent && !isSameStream(streamIdOfPartition(stream_id, partition), extent->stream_id)) {
      continue;
    }
    step.writes.push_back(release(*chain.back(), range.stream_id, range.start_offset, now));
    const PartitionExtent* offsets = extent ? extent->find(partition) : nullptr;
    if (offsets != nullptr && offsets->earliest > range.start_offset) {
      warnOfMove(range, *extent, offsets->earliest, step.warnings);
      step.warnings.back() += ", since the stream has deleted them";
    }
  }
}

}  // namespace

TableStep onOpenPartitions(const TableState& table, const OpenPartitionsRequest& event,
                           WallTime now) {
  const TableDefinition& definition = *table.definition;
  const PauseState& pause = definition.pause;
  if (!isSameStream(streamIdOf(table), event.stream_id)) {
    if (pause.is_paused && pause.reason == PauseReason::kTopicChanged) return {};
    return {.pause = PauseState{true, PauseReason::kTopicChanged, std::string(kTopicChangedText),
                                now.time_since_epoch().count()}};
  }
  const auto known = table.unsealedPartitions();
  TableStep step;
  for (const PartitionStart& start : event.partitions) {
    const auto chain = known.find(start.partition);
    if (chain == known.end()) {
      step.writes.push_back(
          openPartition(definition, event.stream_id, start, pause.is_paused, now));
    } else if (const SegmentState& last = *chain->second.back();
               !isSameStream(last.record.stream->stream_id, event.stream_id)) {
      // An earlier topic had this partition, and the present one has only now got it.
      step.writes.push_back(release(last, event.stream_id, start.offset, now));
      step.writes.back().record.stream->is_held = pause.is_paused;
    }
  }
  return step;
}

TableStep onPause(const TableState& table, std::string comment, WallTime now) {
  if (table.definition->pause.is_paused) return {};
  return {.pause = PauseState{true, PauseReason::kAdministrative, std::move(comment),
                              now.time_since_epoch().count()}};
}

Result<TableStep> onResume(const TableState& table, const ResumeEvent& event, WallTime now) {
  const TableDefinition& definition = *table.definition;
  const std::optional<StreamExtent>& extent = event.stream.extent;
  if (!definition.pause.is_paused) {
    if (event.from == ConsumeFrom::kLastConsumed) return TableStep();
    return makeError(ErrorCode::kInvalidArgument,
                     "{} is not paused: pause it before resuming with consumeFrom",
                     definition.name);
  }
  const bool has_topic_changed = extent ? !isSameStream(streamIdOf(table), extent->stream_id)
                                        : definition.pause.reason == PauseReason::kTopicChanged;
  TableStep step{.pause = PauseState{false, PauseReason::kAdministrative, event.comment,
                                     now.time_since_epoch().count()}};
  if (event.from == ConsumeFrom::kLastConsumed) {
    releaseInPlace(table, extent, now, step);
    if (!has_topic_changed) return step;
  }
  if (!extent) {
    return makeError(ErrorCode::kUnavailable, "cannot find where to resume: {}",
                     event.stream.stall_reason);
  }
  GAMAY_RETURN_IF_ERROR(moveStarts(table, event, now, step));
  return step;
}

Result<CommitStep<EndSegmentReply>> onEndSegment(const TableState& table,
                                                 const EndSegmentRequest& event, WallTime now) {
  GAMAY_ASSIGN_OR_RETURN(const SegmentState* segment, findStreamSegment(table, event.segment));
  const StreamRange& range = *segment->record.stream;
  if (!segment->record.file && !event.server.empty() && !segment->isAssignedTo(event.server)) {
    return makeError(ErrorCode::kConflict, "{} is not assigned to {}", event.segment, event.server);
  }
  if (segment->record.phase != SegmentPhase::kConsuming) return onEndAgain(table, *segment, event);
  if (auto step = onEndEmpty(table, *segment, event)) return *std::move(step);
  if (event.end_offset <= range.start_offset) {
    return makeError(ErrorCode::kInvalidArgument, "{} starts at {}, so it cannot end at {}",
                     event.segment, range.start_offset, event.end_offset);
  }

  SegmentRecord ended = segment->record;
  ended.phase = SegmentPhase::kEnded;
  ended.stream->end_offset = event.end_offset;
  ended.stream->sealer = event.server;
  ended.stream->earlier_rejections.latest.clear();  // The next record carries them on.
  const bool is_held = event.is_pausing && table.definition->pause.is_paused;
  const SegmentRecord following = newConsumingSegment(*table.definition, ended.servers,
                                                      {.stream_id = range.stream_id,
                                                       .partition = range.partition,
                                                       .sequence = range.sequence + 1,
                                                       .start_offset = event.end_offset,
                                                       .earlier_rejections = event.rejections,
                                                       .is_held = is_held},
                                                      now);
  return CommitStep<EndSegmentReply>{{{std::move(ended), segment->version}, {following}},
                                     {event.end_offset, following}};
}

Result<CommitStep<SegmentFile>> onCommitSegment(const TableState& table,
                                                const CommitSegmentRequest& event) {
  GAMAY_ASSIGN_OR_RETURN(const SegmentState* segment, findStreamSegment(table, event.segment));
  if (const auto& file = segment->record.file) return CommitStep<SegmentFile>{{}, *file};
  if (segment->record.phase != SegmentPhase::kEnded) {
    return makeError(ErrorCode::kConflict, "{} has not ended", event.segment);
  }
  // A consumer resumes at the first segment that is not durable, and reads all that follow it.
  const StreamRange& range = *segment->record.stream;
  const SegmentState* previous =
      range.sequence == 0 ? nullptr : findInSequence(table, range.partition, range.sequence - 1);
  if (previous != nullptr && previous->record.phase != SegmentPhase::kDurable) {
    return makeError(ErrorCode::kConflict, "{} must be committed before {}", previous->record.name,
                     event.segment);
  }

  SegmentRecord durable = segment->record;
  durable.phase = SegmentPhase::kDurable;
  durable.file = event.file;
  return CommitStep<SegmentFile>{{{std::move(durable), segment->version}}, event.file};
}

CommitStep<std::vector<std::string>> onForceCommit(const TableState& table,
                                                   const ForceCommitEvent& event) {
  const auto has_read = [&](const StreamRange& range) {
    return std::ranges::any_of(event.consumers, [&](const ConsumerStatus& consumer) {
      return consumer.partition == range.partition && consumer.offset > range.start_offset;
    });
  };
  CommitStep<std::vector<std::string>> step;
  for (const auto& [name, segment] : table.unsealed) {
    const StreamRange& range = *segment->record.stream;
    if (!event.partitions.contains(range.partition)) continue;
    if (segment->record.phase == SegmentPhase::kConsuming) {
      if (range.is_held || !has_read(range)) continue;
      step.writes.push_back({segment->record, segment->version});
      StreamRange& requested = *step.writes.back().record.stream;
      requested.end_requested = true;
      // A replica that lags must not end it short of what another has shown to queries.
      for (const ConsumerStatus& consumer : event.consumers) {
        if (consumer.segment != name) continue;
        requested.end_offset = std::max(requested.end_offset, consumer.offset);
      }
    }
    step.reply.push_back(name);
  }
  return step;
}

Status checkMayChangeFile(const SegmentState& segment) {
  if (segment.record.file) return {};
  return makeError(ErrorCode::kConflict,
                   "segment {} is not sealed yet: seal it with forceCommit, or delete the table",
                   segment.record.name);
}

}  // namespace gamay
