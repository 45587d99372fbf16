#include "upsert/history_builder.h"

#include <algorithm>

#include "common/checksum.h"

namespace gamay {
namespace {

// Stored digests depend on it.
constexpr size_t kDigestPieceBytes = size_t{64} << 10;

}  // namespace

void HistoryBuilder::follow(const KeyLog& log) {
  if (log.end() < history_.arrival_count) {
    history_ = {};
    digested_ = {};
  }
  for (RowId& arrival = history_.arrival_count; arrival < log.end(); ++arrival) {
    add({log.sequence(), arrival}, log.at(arrival));
  }
}

void HistoryBuilder::noteMerges(std::span<const uint32_t> checksums) {
  merges_.insert(merges_.end(), checksums.begin(), checksums.end());
}

void HistoryBuilder::add(RowRef row, const std::optional<KeyLog::Entry>& entry) {
  if (digested_.bytes().size() >= kDigestPieceBytes) {
    const uint64_t so_far = checksumOf(std::exchange(digested_, {}).bytes());
    digested_.put(so_far);
  }
  digested_.put(entry.has_value());
  if (!entry) {
    history_.superseded[row.sequence].add(row.arrival);
    return;
  }
  const RowRef replaced = entry->replaced.value_or(row);
  digested_.putText(entry->key);
  digested_.putText(entry->order);
  digested_.put(entry->is_tombstone);
  digested_.put(replaced.sequence);
  digested_.put(replaced.arrival);
  if (row.arrival < merges_.size()) digested_.put(merges_[row.arrival]);
  if (entry->replaced) history_.superseded[replaced.sequence].add(replaced.arrival);
  if (entry->is_tombstone) history_.tombstones.add(row.arrival);
  history_.latest_time = std::max(history_.latest_time, timeOf(entry->order));
}

RowHistory HistoryBuilder::finish(double time_before) && {
  history_.digest = checksumOf(digested_.bytes());
  history_.latest_time = std::max(history_.latest_time, time_before);
  return std::move(history_);
}

}  // namespace gamay
