// One replica of a partition of an upsert or dedup table: it judges each row against its key's
// latest version, and knows which rows of its segments count.
//
// Its state is a function of the durable files and of the rows read since, and nothing else:
//  - Each file says which rows it superseded (row_history.h), and files are taken only as a whole
//    set, from one state of the metadata.
//  - The rows read since have a log, which undoes those past a segment's agreed end.
//  - If a file turns out to have other rows than were read for it, all that was read is given up.
//    Until that is known, no later segment may be sealed, since it names those rows.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/batch.h"
#include "common/memory_budget.h"
#include "segment/consuming_segment.h"
#include "segment/segment_writer.h"
#include "storage/file_system.h"
#include "upsert/durable_files.h"

namespace gamay {

struct UpsertRules;

// Whether the rows that a segment's history names are those of the files before it.
enum class Lineage : uint8_t { kUnknown, kSound, kVoid };

// What a segment that has ended needs in order to be sealed.
struct EndedHistory {
  SectionSource sections;
  std::shared_ptr<const std::atomic<Lineage>> lineage;
};

struct AppendedRows {
  std::span<const uint32_t> positions;  // In the batch's selection.
  uint64_t overflow_count = 0;          // Sums that their columns could not hold.
  // If set, no row was taken, since merging makes those up to this position too large.
  std::optional<uint32_t> excess_position;
};

struct PartitionSnapshot {
  struct Part {
    PinnedSegment rows;
    std::string_view name;  // The rows own it.
    bool is_durable = false;
  };

  std::vector<Part> segments;
  std::optional<uint32_t> growing_sequence;  // Nothing just after a segment has ended.
};

// snapshot() is for any thread, and the rest for the consumer's. After an exception, abandon() it.
class KeyedPartition {
 public:
  // `folder` is its own, for the key index. The other arguments must outlive it.
  KeyedPartition(FileSystem& files, Path folder, MemoryBudget& memory);
  ~KeyedPartition();

  // Begins a segment, in place of any that has not ended. `rows` keeps `name` alive. Unless that
  // follows the segments that it has, it abandons them.
  void begin(uint32_t sequence, std::shared_ptr<ConsumingSegment> rows, std::string_view name,
             const UpsertRules& rules);
  // Adds to that segment the rows to keep, merged. After an error nothing has changed: it is
  // kUnsupported if the segment has no room. Only after prepare() has said that it can.
  // `merged_bytes_max` is for each column, as small rows can each take on a large earlier value.
  Result<AppendedRows> append(const BatchView& rows, size_t merged_bytes_max);
  // Ends that segment, and undoes its rows from `row_count` on.
  EndedHistory end(RowId row_count);

  // Takes these files in place of its own, and of the segments that they were sealed from. If it
  // returns false, abandon() it and begin at `durable.next_sequence`.
  Result<bool> follow(const DurableFiles& durable);
  // Whether it has followed files since it was made or abandoned.
  bool isWhole() const;
  // Forgets all but the checkpoint of its keys.
  void abandon();

  // One step in the upkeep of the key index. Returns whether rows can be appended.
  Result<bool> prepare();
  // Whether a checkpoint was under way at that step, which will free memory.
  bool isSaving() const;
  // For what it holds and a batch more. kResourceLimit if the budget has no room.
  Status reserveMemory();
  // The rows whose keys it has read from files, for want of a checkpoint.
  uint64_t rebuiltRowCount() const;

  // Its segments from `first_sequence` on, at one moment. Nothing unless it is whole.
  std::optional<PartitionSnapshot> snapshot(uint32_t first_sequence, bool with_every_version) const;

 private:
  class State;
  const std::unique_ptr<State> state_;
};

}  // namespace gamay
