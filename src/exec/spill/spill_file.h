// Where one query's operators on one node put the rows that they have no memory for.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "common/batch.h"

namespace gamay {

// A process's disk space for spilling. It must outlive its files.
struct SpillSpace {
  std::string folder;
  uint64_t limit_bytes = UINT64_MAX;
  std::atomic<uint64_t> used_bytes = 0;
};

// It is made on first use and has no name, so it is gone when this or the process is. Safe to use
// from any thread. A full or failing disk throws a Failure.
class SpillFile {
 public:
  struct Extent {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  explicit SpillFile(SpillSpace& space) : space_(space) {}
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  Extent write(const Batch& batch);
  // The batch owns all that it holds.
  Batch read(Extent extent) const;

  uint64_t bytesWritten() const { return size_; }

 private:
  void open();

  SpillSpace& space_;
  std::once_flag opened_;
  int descriptor_ = -1;
  std::atomic<uint64_t> size_ = 0;
};

// Batches in a spill file, in the order written.
using SpilledRun = std::vector<SpillFile::Extent>;

}  // namespace gamay
