// The right side of a join in memory. Each thread collects a part, and the parts then become one
// vector for each column. Texts are held as ids into a dictionary while few are distinct, so that
// whatever follows the join looks at each once.
#pragma once

#include <memory>
#include <vector>

#include "common/text_interner.h"
#include "exec/join/join_layout.h"
#include "exec/join/staged_work.h"
#include "exec/spill/operator_memory.h"

namespace gamay {

// For one thread at a time, except that different chunks may be taken at once.
class HeldPart {
 public:
  HeldPart(const JoinSide& side, const QueryContext& context);

  void add(const BatchView& rows);

  size_t rowCount() const { return row_count_; }
  size_t memoryBytes() const;
  // What its columns will take again as they are put together.
  size_t copyBytes() const;
  // Its owner keeps this up to date.
  OperatorMemory& memory() { return memory_; }

  size_t chunkCount() const { return chunks_.size(); }
  // The batch borrows dictionaries from this.
  Batch takeChunk(size_t chunk);

 private:
  friend class HeldRows;

  void beginChunk();
  void addTexts(size_t column, const Vector& texts, Selection rows);
  bool isNumbered(const Batch& chunk, size_t column) const {
    return chunk.columns[column].type() != side_.types[column];
  }

  const JoinSide& side_;
  std::vector<TextInterner> interners_;  // For each column, though only texts use theirs.
  // LONG in place of a text column's type for as long as it is held as the interner's numbers.
  std::vector<Type> chunk_types_;
  std::vector<Batch> chunks_;
  bool is_chunk_open_ = false;
  size_t row_count_ = 0;
  size_t closed_chunk_bytes_ = 0;
  OperatorMemory memory_;

  Vector selected_;
  Vector numbered_{TypeId::kLong};
  Buffer<uint32_t> numbers_;
};

class HeldRows {
 public:
  // The rows are whole once `work` has done the stages that this adds.
  HeldRows(const JoinSide& side, std::vector<std::unique_ptr<HeldPart>> parts, StagedWork& work);

  const Batch& batch() const { return batch_; }
  size_t memoryBytes() const;
  // Gives back what the parts had reserved.
  void releaseParts();

 private:
  struct Chunk {
    size_t part = 0;
    Batch* rows = nullptr;
    size_t first_row = 0;
  };

  void prepareColumn(size_t column);
  void uniteInterners(size_t column);
  void copyColumn(const Chunk& chunk, size_t column);

  const JoinSide& side_;
  std::vector<std::unique_ptr<HeldPart>> parts_;  // They go on owning the texts.
  std::vector<Chunk> chunks_;
  // By column and then part: the dictionary's id for each of the part's numbers.
  std::vector<std::vector<Buffer<uint32_t>>> ids_;
  std::vector<uint8_t*> nulls_;  // Those of `batch_`, since threads may not share mutableNulls().
  Batch batch_;
};

}  // namespace gamay
