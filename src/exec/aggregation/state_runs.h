// Rows of states in memory, divided into parts by the hash of their keys.
//
// Writing each row to its own part would touch hundreds of places in memory at once. So rows are
// collected while they fit in the cache, and then written in one sweep, ordered by part: a run. A
// part is a slice of each run. Every column is held in lanes; a text is copied once, as it comes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/text_interner.h"
#include "exec/aggregation/group_states.h"
#include "exec/aggregation/lanes.h"

namespace gamay {

struct PartRange {
  uint32_t begin = 0;
  uint32_t end = 0;
};

// A batch of states on its way to a table.
struct StateRows {
  Batch batch;
  std::vector<const uint32_t*> text_hashes;  // As TextHashes.
};

// For one thread at a time until it is sealed, and then for any number to read. Its owner reserves
// memoryBytes(). The arguments must outlive it.
class StateRuns {
 public:
  // Rows that one division put together must come apart in the next, so each takes its own `seed`.
  StateRuns(const AggregateShape& shape, uint32_t part_bits, uint32_t seed,
            const MemoryBudget& budget);

  // Returns the hashes of the rows' keys, which last until the next call.
  std::span<const uint32_t> add(const BatchView& states);
  // Makes all rows readable, and frees the room for more.
  void seal();

  size_t rowCount() const { return row_count_; }
  size_t memoryBytes() const;

  class Reader;

 private:
  // A column's lanes, counting from its first. An array's word is its place among the run's.
  enum LaneKind : uint8_t { kNull, kWord, kTextSize, kTextHash };

  struct StoredColumn {
    uint32_t first_lane = 0;
    // A text key is held as numbers for as long as it has few values.
    std::unique_ptr<TextInterner> interner;
    Buffer<uint32_t> hash_of_number;
    Buffer<uint32_t> numbers;  // Of the batch.
    Dictionary dictionary;
    size_t numbered_runs_end = 0;
    Vector arrays;  // Of the next run.
  };

  struct Run {
    Buffer<uint32_t> starts;  // Of each part, and the end of the last.
    std::vector<Lane> lanes;
    std::vector<Vector> arrays;        // By column.
    size_t outside_bytes_per_row = 0;  // Of texts and arrays.
  };

  bool isNumbered(size_t column, size_t run) const {
    return run < columns_[column].numbered_runs_end;
  }
  void numberTexts(const Vector& texts, size_t rows, StoredColumn& column);
  void addColumn(size_t position, const Vector& values, size_t rows);
  void addTexts(size_t position, const Vector& texts, size_t rows);
  template <typename WordOf>
  void addLane(uint32_t lane, size_t rows, WordOf word_of);
  template <typename WordOf>
  const uint64_t* makeWords(size_t rows, WordOf word_of);
  void hashKey(const Vector& key, const uint64_t* words);
  void endRun();

  const AggregateShape& shape_;
  const uint32_t part_bits_;
  const uint32_t seed_;
  std::vector<StoredColumn> columns_;
  std::vector<Run> runs_;
  Buffer<uint8_t> lane_varies_;  // If not, it is one word throughout.
  BlockArena arena_;
  size_t row_count_ = 0;
  size_t run_bytes_ = 0;  // Apart from the arena's.

  // The next run.
  std::vector<LaneDraft> drafts_;
  Buffer<uint16_t> parts_;
  size_t outside_bytes_ = 0;

  std::vector<Vector> selected_;
  Vector flat_;
  Buffer<uint64_t> words_;
  Buffer<uint32_t> hashes_;
  Buffer<uint32_t> order_;
};

class StateRuns::Reader {
 public:
  // `runs` must outlive the reader, and the texts that it gives.
  Reader(const StateRuns& runs, PartRange parts) : source_(runs), parts_(parts) {}

  // Refills `out`, whose batch has the states' types, until the next call. False at the end.
  bool read(StateRows& out);

 private:
  struct Slice {
    const Run* run;
    uint32_t first;
    uint32_t count;
  };

  size_t takeSlices();
  void readLane(uint32_t lane, uint64_t* words) const;
  void readColumn(size_t position, bool is_numbered, StateRows& out);

  const StateRuns& source_;
  const PartRange parts_;
  size_t next_run_ = 0;
  uint32_t rows_taken_ = 0;  // From that run.

  Buffer<Slice> slices_;
  size_t row_count_ = 0;  // Of those.
  Buffer<uint64_t> words_;
  Buffer<uint64_t> sizes_;
  Buffer<uint32_t> places_;
  Buffer<uint32_t> text_hashes_;  // For each key, a batch's worth.
};

}  // namespace gamay
