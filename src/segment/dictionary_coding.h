// Finds the distinct values of a column: first about how many, and then, if asked, which.
#pragma once

#include <cstdint>

#include "common/distinct_sketch.h"
#include "common/vector.h"

namespace gamay {

struct DictionaryCoding {
  Vector entries;  // Sorted and flat. It borrows its texts.
  Buffer<int64_t> ids;
};

// It takes a null for the value in its place. The results depend on the values, not their shape.
class ValueCensus {
 public:
  // `values` must outlive it, and numbers must be flat.
  explicit ValueCensus(const Vector& values);

  const DistinctSketch& sketch() const { return sketch_; }
  DictionaryCoding code() const;

 private:
  // Values that are small numbers already, or have such ids, need no hashing.
  bool listSlots();
  // Each gives every row the number of its value, and returns a row of each number.
  Buffer<uint32_t> numberBySlots(int64_t* numbers) const;
  Buffer<uint32_t> numberByHashes(int64_t* numbers) const;

  const Vector& values_;
  DistinctSketch sketch_;
  int64_t first_slot_ = 0;        // The integer that slot 0 stands for.
  Buffer<uint32_t> row_of_slot_;  // For each id, or each integer in the range: a row that has it.
  Buffer<uint64_t> hashes_;       // Of each flat text.
};

DictionaryCoding codeByDictionary(const Vector& values);

}  // namespace gamay
