#include "upsert/key_index.h"

#include <algorithm>
#include <ranges>

#include "common/log.h"
#include "upsert/stored_rows.h"

namespace gamay {
namespace {

// A rebuild saves the keys that it has read once they take this much.
constexpr size_t kBudgetPerRebuild = 32;
constexpr size_t kRebuildBytesMax = size_t{32} << 20;
constexpr size_t kPrefetchDistance = 8;

// Whether the keys are those of these very segments. After a restore, they may be of others.
bool isOf(const Checkpoint& checkpoint, const VersionedSegments& segments) {
  if (segments.empty() || segments.rbegin()->first < checkpoint.next_sequence) return false;
  return std::ranges::all_of(segments, [&](const auto& entry) {
    const auto& [sequence, segment] = entry;
    if (sequence >= checkpoint.next_sequence) return true;
    const auto named = checkpoint.digests.find(sequence);
    return segment.isDurable() && named != checkpoint.digests.end() &&
           named->second == segment.digest;
  });
}

Checkpoint checkpointBefore(uint32_t next_sequence, const VersionedSegments& segments) {
  Checkpoint checkpoint{next_sequence};
  for (const auto& [sequence, segment] : segments) {
    if (sequence < next_sequence) checkpoint.digests[sequence] = *segment.digest;
  }
  return checkpoint;
}

KeyStore::Horizon horizonAfter(uint32_t sequence, const VersionedSegments& segments,
                               const UpsertRules& rules) {
  return {segments.begin()->first, Expiry(rules.lifetimes, segments.at(sequence).latest_time)};
}

// Adds the next batch of a durable segment's rows, but for those that it superseded itself. What
// later segments did is left to their keys, since some of that may yet be undone.
void readKeys(const VersionedSegments& segments, const Arrivals& superseded,
              const SegmentSpec& spec, const UpsertRules& rules, KeyLog& log) {
  const VersionedSegment& segment = segments.at(log.sequence());
  const RowId end = std::min<RowId>(log.end() + kBatchRows, segment.arrivalCount());
  std::vector<RowRef> latest;
  for (RowId arrival = log.end(); arrival < end; ++arrival) {
    if (segment.places().has(arrival) && !superseded.contains(arrival)) {
      latest.push_back({log.sequence(), arrival});
    }
  }

  const StoredRows stored(segments, latest);
  Batch rows(spec.types());
  for (const auto* columns : {&rules.key_columns, &rules.comparison_columns}) {
    for (const size_t column : *columns) {
      rows.columns[column].clear();
      stored.read(spec.columns[column], rows.columns[column]);
    }
  }
  BatchView in_order = rows.view();
  in_order.rows = Selection::of(stored.positions());
  EncodedRows keys;
  EncodedRows orders;
  keys.encodeKeys(in_order, rules.key_columns);
  orders.encodeOrders(in_order, rules.comparison_columns);

  for (size_t i = 0; i < latest.size(); ++i) {
    while (log.end() < latest[i].arrival) log.skip();
    log.add({keys[i], orders[i], segment.isTombstone(latest[i].arrival)});
  }
  while (log.end() < end) log.skip();
}

}  // namespace

KeyLog& UpsertKeyIndex::beginLog(uint32_t sequence) {
  return *logs_.emplace_back(std::make_unique<KeyLog>(sequence));
}

void UpsertKeyIndex::close() {
  saving_ = {};  // Waits for it.
  store_.reset();
  logs_.clear();
}

void UpsertKeyIndex::check(const Status& outcome) {
  if (outcome.ok()) return;
  is_damaged_ = outcome.code() == ErrorCode::kCorrupt;
  saving_ = {};
  store_.reset();
  failIfError(outcome.withContext("cannot use the key index"));
}

void UpsertKeyIndex::openStore(const VersionedSegments& segments) {
  next_sequence_ = 0;
  next_arrival_ = 0;
  if (!is_damaged_ && files_.exists(folder_)) {
    const Status reused = catchFailure([&] {
      std::unique_ptr<KeyStore> store = valueOrFail(KeyStore::open(files_, folder_));
      const Checkpoint checkpoint = valueOrFail(store->readCheckpoint());
      if (!isOf(checkpoint, segments)) fail(ErrorCode::kNotFound, "it is of other segments");
      store_ = std::move(store);
      next_sequence_ = checkpoint.next_sequence;
    });
    if (reused.ok()) return;
    if (reused.code() == ErrorCode::kConflict) check(reused);
    logWarning("the key index in {} is built anew: {}", folder_.string(),
               reused.code() == ErrorCode::kCorrupt ? "it is damaged" : reused.message());
  }
  failIfError(files_.remove(folder_));
  store_ = valueOrFail(KeyStore::open(files_, folder_));
  is_damaged_ = false;
}

bool UpsertKeyIndex::finishSaving() {
  if (!saving_.valid()) return true;
  if (saving_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  check(saving_.get());
  next_sequence_ = logs_.front()->sequence() + 1;
  return true;
}

bool UpsertKeyIndex::catchUp(const VersionedSegments& segments, const SegmentSpec& spec,
                             const UpsertRules& rules) {
  if (!store_) openStore(segments);
  if (!finishSaving()) return true;
  // The last of `segments` is being consumed, and has the last log.
  const uint32_t sequence = segments.lower_bound(next_sequence_)->first;
  while (logs_.front()->sequence() < sequence) logs_.pop_front();
  if (!segments.at(sequence).isDurable()) return true;
  if (logs_.front()->sequence() != sequence) {
    rebuildSome(segments, sequence, spec, rules);
    return false;
  }
  saving_ =
      std::async(std::launch::async, &KeyStore::save, store_.get(), std::cref(*logs_.front()),
                 checkpointBefore(sequence + 1, segments), horizonAfter(sequence, segments, rules));
  return true;
}

// The store may come to have a part of the segment's keys, which is harmless: they are durable, and
// its checkpoint has the whole segment read again.
void UpsertKeyIndex::rebuildSome(const VersionedSegments& segments, uint32_t sequence,
                                 const SegmentSpec& spec, const UpsertRules& rules) {
  const size_t bytes_max = std::min(memory_.limitBytes() / kBudgetPerRebuild, kRebuildBytesMax);
  MemoryReservation memory(memory_, MemoryUse::kIngestion);
  failIfError(memory.resize(bytes_max));

  const VersionedSegment& segment = segments.at(sequence);
  const RowId first = sequence == next_sequence_ ? next_arrival_ : 0;
  if (first == 0) logInfo("reading the keys of {}", segment.name());
  const Arrivals superseded = RowHistory::of(*segment.file()).superseded[sequence];
  KeyLog log(sequence, first);
  do {
    readKeys(segments, superseded, spec, rules, log);
  } while (log.end() < segment.arrivalCount() && log.memoryBytes() < bytes_max);

  const bool is_whole = log.end() == segment.arrivalCount();
  const uint32_t next_sequence = is_whole ? sequence + 1 : sequence;
  check(store_->save(log, checkpointBefore(next_sequence, segments),
                     horizonAfter(sequence, segments, rules)));
  rebuilt_row_count_ += log.end() - first;
  next_sequence_ = next_sequence;
  next_arrival_ = is_whole ? 0 : log.end();
}

Result<std::span<const std::optional<KeyVersion>>> UpsertKeyIndex::find(const EncodedRows& keys) {
  found_.assign(keys.size(), std::nullopt);
  found_orders_.clear();
  for (const std::unique_ptr<KeyLog>& log : std::views::reverse(logs_)) {
    for (size_t row = 0; row < keys.size(); ++row) {
      if (row + kPrefetchDistance < keys.size()) log->prefetch(keys[row + kPrefetchDistance]);
      if (!found_[row]) found_[row] = log->find(keys[row]);
    }
  }
  if (next_sequence_ == 0) return found_;
  GAMAY_RETURN_IF_ERROR(catchFailure([&] { check(store_->find(keys, found_, found_orders_)); }));
  return found_;
}

size_t UpsertKeyIndex::memoryBytes() const {
  size_t bytes = 0;
  for (const std::unique_ptr<KeyLog>& log : logs_) bytes += log->memoryBytes();
  return bytes;
}

}  // namespace gamay
