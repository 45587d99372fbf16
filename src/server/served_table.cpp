#include "server/served_table.h"

#include <mutex>

#include "segment/remote_rows.h"
#include "upsert/keyed_partition.h"

namespace gamay {
namespace {

Status stillLoading(const PartitionTail& tail) {
  return makeError(ErrorCode::kUnavailable,
                   "the rows of partition {} from offset {} are still being loaded", tail.partition,
                   tail.from_offset);
}

Status checkReaches(const LiveSegment& growing, int32_t partition,
                    const std::optional<StreamExtent>& must_reach) {
  const PartitionExtent* offsets = must_reach ? must_reach->find(partition) : nullptr;
  if (offsets == nullptr || growing.next_offset.load() >= offsets->latest) return {};
  return makeError(ErrorCode::kUnavailable, "partition {} has not reached offset {}", partition,
                   offsets->latest);
}

}  // namespace

void ServedTable::putSealed(const SegmentRecord& record,
                            std::shared_ptr<const SealedSegment> segment) {
  // What is replaced is freed after the lock is, since that can take long.
  Sealed sealed{segment};
  decltype(live_ranges_)::node_type replaced;
  const std::scoped_lock lock(mutex_);
  if (record.stream) {
    sealed.range = {record.stream->partition, record.stream->sequence};
    sealed_ranges_[*sealed.range] = {record.stream->start_offset, std::move(segment)};
    replaced = live_ranges_.extract(*sealed.range);
  }
  std::swap(sealed_[record.name], sealed);
}

void ServedTable::removeSealed(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = sealed_.find(name);
  if (found == sealed_.end()) return;
  if (const std::optional<RangeKey>& range = found->second.range) sealed_ranges_.erase(*range);
  sealed_.erase(found);
}

void ServedTable::putLive(const StreamRange& range, std::optional<RowId> final_row_count,
                          std::shared_ptr<const LiveSegment> segment) {
  const std::scoped_lock lock(mutex_);
  const RangeKey key(range.partition, range.sequence);
  if (sealed_ranges_.contains(key)) return;
  live_ranges_[key] = {range.start_offset, final_row_count, std::move(segment)};
}

void ServedTable::removeLive(int32_t partition, uint32_t from, uint32_t to) {
  const std::scoped_lock lock(mutex_);
  live_ranges_.erase(live_ranges_.lower_bound({partition, from}),
                     live_ranges_.lower_bound({partition, to}));
}

std::vector<uint32_t> ServedTable::liveSequences(int32_t partition) const {
  std::vector<uint32_t> sequences;
  const std::shared_lock lock(mutex_);
  for (auto range = live_ranges_.lower_bound({partition, 0});
       range != live_ranges_.end() && range->first.first == partition; ++range) {
    sequences.push_back(range->first.second);
  }
  return sequences;
}

bool ServedTable::holdsRange(const StreamRange& range) const {
  const RangeKey key(range.partition, range.sequence);
  const std::shared_lock lock(mutex_);
  return live_ranges_.contains(key) || sealed_ranges_.contains(key);
}

bool ServedTable::holdsSealed(const std::string& name) const {
  const std::shared_lock lock(mutex_);
  return sealed_.contains(name);
}

Result<DurableFiles> ServedTable::durableFiles(const SegmentChain& partition) const {
  DurableFiles durable;
  const std::shared_lock lock(mutex_);
  for (const SegmentState* segment : partition) {
    const SegmentRecord& record = segment->record;
    durable.next_sequence = record.stream->sequence;
    if (!record.file) break;
    const auto found = sealed_.find(record.name);
    if (found == sealed_.end() || found->second.segment->info().checksum != record.file->checksum) {
      return makeError(ErrorCode::kUnavailable, "segment {} is not loaded", record.name);
    }
    durable.files.push_back({record.stream->sequence, found->second.segment});
  }
  return durable;
}

void ServedTable::setVersions(int32_t partition, std::shared_ptr<const KeyedPartition> versions) {
  const std::scoped_lock lock(mutex_);
  versions_.erase(partition);
  if (versions) versions_.emplace(partition, std::move(versions));
}

Result<PinnedRows> ServedTable::pinSnapshots(std::span<const PartitionTail> tails,
                                             const std::optional<StreamExtent>& must_reach,
                                             bool with_every_version) const {
  PinnedRows pinned;
  std::vector<PartitionSnapshot::Part> parts;
  for (const PartitionTail& tail : tails) {
    const auto versions = versions_.find(tail.partition);
    const auto after = live_ranges_.upper_bound({tail.partition, UINT32_MAX});
    if (versions == versions_.end() || after == live_ranges_.begin()) return stillLoading(tail);
    const auto last = std::prev(after);
    if (last->first.first != tail.partition || last->second.final_row_count ||
        last->first.second < tail.through_sequence) {
      return stillLoading(tail);
    }
    const LiveSegment& growing = *last->second.segment;
    GAMAY_RETURN_IF_ERROR(checkReaches(growing, tail.partition, must_reach));
    std::optional<PartitionSnapshot> snapshot =
        versions->second->snapshot(tail.sequence, with_every_version);
    // As a segment ends, the rows past its end are undone, and may be some that were reached.
    if (!snapshot || (must_reach && snapshot->growing_sequence != last->first.second)) {
      return stillLoading(tail);
    }
    std::ranges::move(snapshot->segments, std::back_inserter(parts));
    pinned.counters.noteFreshness(growing.last_append_ms);
  }

  const auto consuming = std::ranges::stable_partition(parts, &PartitionSnapshot::Part::is_durable);
  pinned.sealed_count = parts.size() - consuming.size();
  pinned.counters.segments_queried = parts.size();
  pinned.counters.consuming_segments_queried = consuming.size();
  for (PartitionSnapshot::Part& part : parts) {
    pinned.segments.push_back(std::move(part.rows));
    pinned.names.push_back(part.name);
  }
  return pinned;
}

Result<PinnedRows> ServedTable::pin(const ScanRoute& route,
                                    const std::optional<StreamExtent>& must_reach,
                                    bool with_every_version) const {
  PinnedRows pinned;
  pinned.segments.reserve(route.sealed_segments.size() + route.tails.size());
  pinned.names.reserve(pinned.segments.capacity());
  std::vector<PinnedSegment> consuming;
  std::vector<std::string_view> consuming_names;

  const std::shared_lock lock(mutex_);
  if (!versions_.empty()) return pinSnapshots(route.tails, must_reach, with_every_version);
  for (const std::string& name : route.sealed_segments) {
    const auto found = sealed_.find(name);
    if (found == sealed_.end()) {
      return makeError(ErrorCode::kUnavailable, "segment {} is not loaded", name);
    }
    pinned.segments.push_back(PinnedSegment::whole(found->second.segment));
    pinned.names.emplace_back(found->second.segment->info().name);
  }
  for (const PartitionTail& tail : route.tails) {
    for (uint32_t sequence = tail.sequence;; ++sequence) {
      const auto starts_right = [&](StreamOffset start) {
        return sequence != tail.sequence || start == tail.from_offset;
      };
      const auto sealed = sealed_ranges_.find({tail.partition, sequence});
      if (sealed != sealed_ranges_.end() && starts_right(sealed->second.start)) {
        pinned.segments.push_back(PinnedSegment::whole(sealed->second.segment));
        pinned.names.emplace_back(sealed->second.segment->info().name);
        continue;
      }
      const auto found = live_ranges_.find({tail.partition, sequence});
      if (found == live_ranges_.end() || !starts_right(found->second.start) ||
          (!found->second.final_row_count && sequence < tail.through_sequence)) {
        return stillLoading(tail);
      }
      const LiveRange& live = found->second;
      consuming_names.emplace_back(live.segment->name);
      if (live.final_row_count) {
        consuming.push_back(pinRows(live.segment, live.final_row_count));
        continue;
      }
      GAMAY_RETURN_IF_ERROR(checkReaches(*live.segment, tail.partition, must_reach));
      consuming.push_back(pinRows(live.segment));
      pinned.counters.noteFreshness(live.segment->last_append_ms);
      break;
    }
  }

  pinned.sealed_count = pinned.segments.size();
  std::ranges::move(consuming, std::back_inserter(pinned.segments));
  pinned.names.insert(pinned.names.end(), consuming_names.begin(), consuming_names.end());
  pinned.counters.segments_queried = pinned.segments.size();
  pinned.counters.consuming_segments_queried = consuming.size();
  return pinned;
}

Result<std::vector<RejectedRow>> ServedTable::rejectedRowsOf(const std::string& segment) const {
  std::shared_lock lock(mutex_);
  if (const auto found = sealed_.find(segment); found != sealed_.end()) {
    const std::shared_ptr<const SealedSegment> sealed = found->second.segment;
    lock.unlock();
    GAMAY_ASSIGN_OR_RETURN(const std::string section, catchFailure([&] {
                             const RemoteRows* remote = sealed->remoteRows();
                             return remote != nullptr
                                        ? remote->fetchSection(SectionKind::kRejectedRows)
                                        : std::string(sealed->section(SectionKind::kRejectedRows));
                           }));
    return section.empty() ? std::vector<RejectedRow>() : decodeRejectedRows(section);
  }
  for (const auto& [key, live] : live_ranges_) {
    if (live.segment->name == segment) return live.segment->rejected.list();
  }
  return makeError(ErrorCode::kNotFound, "segment {} is not loaded", segment);
}

std::vector<SegmentInfo> ServedTable::describeSealed() const {
  std::vector<SegmentInfo> infos;
  const std::shared_lock lock(mutex_);
  infos.reserve(sealed_.size());
  for (const auto& [name, sealed] : sealed_) infos.push_back(sealed.segment->info());
  return infos;
}

}  // namespace gamay
