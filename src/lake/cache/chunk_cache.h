// The columns of remote files, as the engine scans them: a *chunk* is a sealed segment of one
// column, for the rows of one piece. It is kept in memory, and as that very file on local disk.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>

#include "common/worker_pool.h"
#include "lake/cache/disk_cache.h"
#include "lake/cache/memory_cache.h"
#include "segment/column_encoder.h"
#include "segment/segment.h"

namespace gamay {

class MetricsWriter;

using Chunk = std::shared_ptr<const Column>;

// One for a process. Safe to call from any thread. Its functions throw as MemoryCache does.
class ChunkCache {
 public:
  // By default it takes up to a quarter of `budget`. That and `files` must outlive it.
  ChunkCache(MemoryBudget& budget, std::optional<uint64_t> memory_bytes_max, FileSystem& files,
             Path folder, std::optional<uint64_t> disk_bytes_max);
  ~ChunkCache();

  // For what else is worth keeping of a file.
  MemoryCache& memory() { return memory_; }

  // Each is nullptr if it has none. Only the second waits for the disk.
  Chunk findInMemory(const CacheKey& key) { return memory_.find<Column>(key); }
  Chunk find(const CacheKey& key);

  // Without a key, the chunk is only for its caller. With one, it reaches the disk once a core is
  // idle, or by flush().
  Chunk add(const std::optional<CacheKey>& key, EncodedColumn column, RowId row_count);
  // The same for what encodeChunk() gave, and nobody vouches for.
  Chunk addEncoded(const CacheKey& key, std::string_view bytes);

  void flush();

  void writeMetrics(MetricsWriter& out) const;

 private:
  struct Unwritten {
    std::string name;
    std::string_view bytes;
    Chunk owner;
  };

  void writeLater(Unwritten chunk);

  MemoryCache memory_;
  DiskCache disk_;
  std::atomic<uint64_t> disk_hits_ = 0;
  std::atomic<uint64_t> misses_ = 0;
  std::mutex mutex_;
  std::deque<Unwritten> unwritten_;
  size_t unwritten_bytes_ = 0;
  WorkerPool writer_{1, 1};
};

std::string encodeChunk(const Vector& rows);

// The chunks of one piece.
class ChunkSegment final : public Segment {
 public:
  explicit ChunkSegment(RowId row_count) : row_count_(row_count) {}

  void add(ColumnId id, Chunk chunk) { chunks_.emplace_back(id, std::move(chunk)); }

  RowId rowCount() const override { return row_count_; }
  const Column* findColumn(ColumnId id) const override;

 private:
  const RowId row_count_;
  std::vector<std::pair<ColumnId, Chunk>> chunks_;
};

}  // namespace gamay
