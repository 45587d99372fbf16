#include "upsert/keyed_partition.h"

#include <algorithm>
#include <mutex>

#include "common/check.h"
#include "upsert/history_builder.h"
#include "upsert/key_index.h"
#include "upsert/row_judge.h"
#include "upsert/stored_rows.h"

namespace gamay {
namespace {

constexpr size_t kBatchHeadroomBytes = size_t{128} << 10;

}  // namespace

class KeyedPartition::State {
 public:
  State(FileSystem& files, Path folder, MemoryBudget& memory)
      : index_(files, std::move(folder), memory), memory_(memory, MemoryUse::kIngestion) {}

  void begin(uint32_t sequence, std::shared_ptr<ConsumingSegment> rows, std::string_view name,
             const UpsertRules& rules) {
    const bool follows = is_whole_ && sequence == (growing_ ? lastSequence() : lastSequence() + 1);
    if (!follows) abandon();
    const std::scoped_lock lock(mutex_);
    if (growing_) {
      undoFrom(0);
      segments_.erase(sequence);
      index_.dropLastLog();
    }
    segments_.try_emplace(sequence, rows, name);
    growing_.emplace(std::move(rows), rules, index_.beginLog(sequence));
  }

  Result<AppendedRows> append(const BatchView& arrived, size_t merged_bytes_max) {
    auto& [rows, rules, log, judge, merger, history] = *growing_;
    const RowId first = log.end();
    GAMAY_ASSIGN_OR_RETURN(const auto found, index_.find(judge.keysOf(arrived)));
    const Verdicts& verdicts = judge.judge(arrived, found, segments_);
    if (verdicts.rows.empty()) return AppendedRows();
    BatchView kept{arrived.columns, Selection::of(verdicts.rows)};
    if (merger.changesRows()) {
      const auto bases =
          merger.needsBases() ? std::span(verdicts.bases) : std::span<const RowRef>();
      const Batch& merged =
          merger.merge(kept, verdicts.steps, StoredRows(segments_, bases), merged_bytes_max);
      if (merged.row_count < verdicts.rows.size()) {
        log.truncate(first);
        return AppendedRows{.excess_position = verdicts.positions[merged.row_count]};
      }
      kept = merged.view();
    }
    if (!rows->hasRoomFor(kept)) {
      log.truncate(first);
      return Status(ErrorCode::kUnsupported,
                    "the segment has reached the largest size that it can have");
    }
    rows->append(kept);
    publishFrom(first);
    if (merger.needsBases()) history.noteMerges(merger.checksums());
    history.follow(log);
    return AppendedRows{verdicts.positions, merger.overflowCount()};
  }

  EndedHistory end(RowId row_count) {
    GAMAY_CHECK(is_whole_);
    const KeyLog& log = growing_->log;
    {
      const std::scoped_lock lock(mutex_);
      undoFrom(row_count);
    }
    growing_->log.truncate(row_count);
    growing_->history.follow(log);
    auto history =
        std::make_shared<RowHistory>(std::move(growing_->history).finish(timeBefore(segments_)));
    auto lineage = std::make_shared<std::atomic<Lineage>>(Lineage::kUnknown);
    unproven_[log.sequence()] = lineage;
    proveLineage();

    const std::scoped_lock lock(mutex_);
    VersionedSegment& segment = segments_.rbegin()->second;
    segment.digest = history->digest;
    segment.latest_time = history->latest_time;
    growing_.reset();
    return {[history](std::span<const RowId> new_row_of, SegmentFileWriter& writer) {
              history->addTo(writer, new_row_of);
            },
            std::move(lineage)};
  }

  bool follow(const DurableFiles& durable) {
    std::optional<VersionedSegments> changed = is_whole_ ? readChanged(durable) : readAll(durable);
    if (!changed) return false;
    std::vector<VersionedSegments::node_type> dropped;  // Freeing them can take long.
    const std::scoped_lock lock(mutex_);
    for (auto entry = segments_.begin(); entry->first < durable.next_sequence;) {
      const uint32_t sequence = (entry++)->first;
      if (changed->contains(sequence) || !hasFile(durable, sequence)) {
        dropped.push_back(segments_.extract(sequence));
      }
    }
    segments_.merge(*changed);
    next_sequence_ = durable.next_sequence;
    is_whole_ = true;
    proveLineage();
    return true;
  }

  bool isWhole() const { return is_whole_; }

  void abandon() {
    for (const auto& [sequence, lineage] : std::exchange(unproven_, {})) *lineage = Lineage::kVoid;
    VersionedSegments dropped;
    {
      const std::scoped_lock lock(mutex_);
      is_whole_ = false;
      dropped.swap(segments_);
      growing_.reset();
    }
    index_.close();
    std::ignore = memory_.resize(0);
  }

  bool prepare() {
    const bool is_ready = index_.catchUp(segments_, growing_->rows->spec(), growing_->rules);
    if (const size_t bytes = bytesWanted(); bytes < memory_.bytes()) {
      std::ignore = memory_.resize(bytes);
    }
    return is_ready;
  }

  bool isSaving() const { return index_.isSaving(); }
  Status reserveMemory() { return memory_.resize(bytesWanted()); }
  uint64_t rebuiltRowCount() const { return index_.rebuiltRowCount(); }

  std::optional<PartitionSnapshot> snapshot(uint32_t first_sequence, bool every_version) const {
    const std::scoped_lock lock(mutex_);
    if (!is_whole_) return std::nullopt;
    PartitionSnapshot snapshot;
    for (auto entry = segments_.lower_bound(first_sequence); entry != segments_.end(); ++entry) {
      const VersionedSegment& segment = entry->second;
      snapshot.segments.push_back(
          {segment.pin(every_version), segment.name(), segment.isDurable()});
    }
    if (growing_) snapshot.growing_sequence = lastSequence();
    return snapshot;
  }

 private:
  // The segment that is being consumed, which is the last of `segments_`.
  struct Growing {
    Growing(std::shared_ptr<ConsumingSegment> segment, const UpsertRules& table_rules, KeyLog& keys)
        : rows(std::move(segment)),
          rules(table_rules),
          log(keys),
          judge(rules, log),
          merger(rows->spec(), rules) {}

    const std::shared_ptr<ConsumingSegment> rows;
    const UpsertRules rules;
    KeyLog& log;
    RowJudge judge;
    VersionMerger merger;
    HistoryBuilder history;
  };

  uint32_t lastSequence() const { return segments_.rbegin()->first; }

  static bool hasFile(const DurableFiles& durable, uint32_t sequence) {
    return std::ranges::binary_search(durable.files, sequence, {}, &DurableFile::sequence);
  }

  // Queries come to see the log's rows from `first` on, and lose those that they replace, at once.
  void publishFrom(RowId first) {
    const KeyLog& log = growing_->log;
    VersionedSegment& segment = segments_.rbegin()->second;
    const std::scoped_lock lock(mutex_);
    for (RowId arrival = first; arrival < log.end(); ++arrival) {
      const std::optional<KeyLog::Entry> entry = log.at(arrival);
      segment.addRow(entry && entry->is_tombstone);
      if (!entry) {
        segment.setSuperseded(arrival, true);
      } else if (const std::optional<RowRef>& replaced = entry->replaced) {
        segments_.at(replaced->sequence).setSuperseded(replaced->arrival, true);
      }
    }
  }

  // The reverse of that. Needs the mutex.
  void undoFrom(RowId first) {
    VersionedSegment& segment = segments_.rbegin()->second;
    for (RowId arrival = first; arrival < segment.arrivalCount(); ++arrival) {
      const std::optional<KeyLog::Entry> entry = growing_->log.at(arrival);
      if (!entry || !entry->replaced) continue;
      const auto owner = segments_.find(entry->replaced->sequence);
      if (owner != segments_.end()) owner->second.setSuperseded(entry->replaced->arrival, false);
    }
    segment.truncate(first);
  }

  // These two give nothing if what it has read does not follow from the files.

  std::optional<VersionedSegments> readAll(const DurableFiles& durable) const {
    if (lastSequence() != durable.next_sequence) return std::nullopt;
    return readVersions(durable.files);
  }

  std::optional<VersionedSegments> readChanged(const DurableFiles& durable) const {
    if (durable.next_sequence < next_sequence_ || durable.next_sequence > lastSequence()) {
      return std::nullopt;
    }
    for (uint32_t sequence = next_sequence_; sequence < durable.next_sequence; ++sequence) {
      if (!hasFile(durable, sequence)) return std::nullopt;  // Deleted before it was compared.
    }
    VersionedSegments changed;
    for (const DurableFile& file : durable.files) {
      const auto known = segments_.find(file.sequence);
      if (known == segments_.end()) return std::nullopt;
      if (known->second.file() == file.segment.get()) continue;
      const RowHistory history = RowHistory::of(*file.segment);
      if (history.digest != known->second.digest) return std::nullopt;
      changed.try_emplace(file.sequence, file.segment, history, known->second.superseded());
    }
    return changed;
  }

  void proveLineage() {
    std::erase_if(unproven_, [&](const auto& entry) {
      if (entry.first <= next_sequence_) *entry.second = Lineage::kSound;
      return entry.first <= next_sequence_;
    });
  }

  size_t bytesWanted() const {
    size_t bytes = index_.memoryBytes() + kBatchHeadroomBytes;
    if (growing_) bytes += growing_->history.memoryBytes();
    for (const auto& [sequence, segment] : segments_) bytes += segment.memoryBytes();
    return bytes;
  }

  UpsertKeyIndex index_;
  MemoryReservation memory_;
  uint32_t next_sequence_ = 0;  // The segments before it are durable.
  std::map<uint32_t, std::shared_ptr<std::atomic<Lineage>>> unproven_;

  // The consumer's thread changes these under the mutex, and reads them without.
  mutable std::mutex mutex_;
  bool is_whole_ = false;
  VersionedSegments segments_;
  std::optional<Growing> growing_;
};

KeyedPartition::KeyedPartition(FileSystem& files, Path folder, MemoryBudget& memory)
    : state_(std::make_unique<State>(files, std::move(folder), memory)) {}

KeyedPartition::~KeyedPartition() { abandon(); }

void KeyedPartition::begin(uint32_t sequence, std::shared_ptr<ConsumingSegment> rows,
                           std::string_view name, const UpsertRules& rules) {
  state_->begin(sequence, std::move(rows), name, rules);
}

Result<AppendedRows> KeyedPartition::append(const BatchView& rows, size_t merged_bytes_max) {
  return state_->append(rows, merged_bytes_max);
}

EndedHistory KeyedPartition::end(RowId row_count) { return state_->end(row_count); }

Result<bool> KeyedPartition::follow(const DurableFiles& durable) {
  return catchFailure([&] { return state_->follow(durable); });
}

bool KeyedPartition::isWhole() const { return state_->isWhole(); }

void KeyedPartition::abandon() { state_->abandon(); }

Result<bool> KeyedPartition::prepare() {
  return catchFailure([&] { return state_->prepare(); });
}

bool KeyedPartition::isSaving() const { return state_->isSaving(); }

Status KeyedPartition::reserveMemory() { return state_->reserveMemory(); }

uint64_t KeyedPartition::rebuiltRowCount() const { return state_->rebuiltRowCount(); }

std::optional<PartitionSnapshot> KeyedPartition::snapshot(uint32_t first_sequence,
                                                          bool with_every_version) const {
  return state_->snapshot(first_sequence, with_every_version);
}

}  // namespace gamay
