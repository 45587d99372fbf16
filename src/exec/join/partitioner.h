// Divides one side of a join by its keys, and writes the parts to the spill file.
#pragma once

#include <vector>

#include "exec/join/join_layout.h"
#include "exec/spill/operator_memory.h"
#include "exec/spill/spill_file.h"

namespace gamay {

struct SpilledPart {
  SpilledRun run;
  uint64_t row_count = 0;
  uint64_t bytes = 0;

  void add(const SpilledPart& other);
};

// For one thread at a time.
class Partitioner {
 public:
  // Equal keys go to the same part at the same `depth`, and a part comes apart at the next.
  Partitioner(const JoinSide& side, uint32_t part_count, uint32_t depth,
              const QueryContext& context);

  void add(const BatchView& rows);
  std::vector<SpilledPart> finish();

 private:
  void addBatch(const BatchView& rows);
  void write(size_t part);

  const JoinSide& side_;
  const uint64_t seed_;
  const QueryContext& context_;
  const size_t buffered_bytes_max_;
  std::vector<Batch> buffers_;
  std::vector<SpilledPart> parts_;
  OperatorMemory memory_;

  std::vector<const Vector*> keys_;
  Buffer<uint64_t> hashes_;
  Buffer<uint32_t> rows_by_part_;
};

}  // namespace gamay
