#include "lake/cache/chunk_cache.h"

#include "common/fresh_memory.h"
#include "common/metrics.h"
#include "common/thread_priority.h"
#include "segment/sealed_segment.h"
#include "storage/string_file.h"

namespace gamay {
namespace {

// Raise it whenever the same file would give another chunk, so that older ones are not found.
constexpr int kChunkVersion = 1;
constexpr size_t kFramingBytesMax = 2048;
constexpr size_t kUnwrittenBytesMax = 256 << 20;
constexpr int kWriterNiceness = 19;
constexpr std::chrono::milliseconds kWriterSlice(10);

std::string nameOf(const CacheKey& key) {
  return fmt::format("{:016x}{:016x}.{}", key.high, key.low, kChunkVersion);
}

// Aligned as a mapped file is, so that no packed line lies across two of the processor's.
class ChunkBytes final : public WritableFile {
 public:
  explicit ChunkBytes(size_t capacity)
      : capacity_(capacity),
        storage_(std::make_unique_for_overwrite<char[]>(capacity + kSectionAlignment)) {
    const auto address = reinterpret_cast<uintptr_t>(storage_.get());
    start_ = storage_.get() + (roundUp(address, kSectionAlignment) - address);
    prefault(start_, capacity);
  }

  Status append(std::string_view bytes) override {
    if (bytes.size() > capacity_ - size_) return {ErrorCode::kInternal, "a chunk outgrew its room"};
    size_ += bytes.copy(start_ + size_, bytes.size());
    return {};
  }
  Status sync() override { return {}; }
  Status close() override { return {}; }

  std::string_view bytes() const { return {start_, size_}; }

 private:
  const size_t capacity_;
  const std::unique_ptr<char[]> storage_;  // NOLINT(modernize-avoid-c-arrays): it is not zeroed.
  char* start_ = nullptr;
  size_t size_ = 0;
};

void writeChunk(EncodedColumn column, RowId row_count, std::string name, WritableFile& file) {
  column.info.id = {};
  column.info.name.clear();
  SegmentFileWriter writer(file);
  std::move(column).addTo(writer);
  writer.finish({.name = std::move(name), .row_count = row_count});
}

// With a `name`, the chunk must have been made under it.
Chunk openChunk(const std::shared_ptr<const ChunkBytes>& bytes, std::string_view name = "") {
  const auto segment = valueOrFail(SealedSegment::open(bytes->bytes(), bytes));
  const Column* column = segment->findColumn({});
  ByteReader::require(column != nullptr && (name.empty() || segment->info().name == name),
                      "another chunk");
  return {segment, column};
}

std::shared_ptr<const ChunkBytes> copyOf(std::string_view bytes) {
  const auto copy = std::make_shared<ChunkBytes>(bytes.size());
  failIfError(copy->append(bytes));
  return copy;
}

}  // namespace

ChunkCache::ChunkCache(MemoryBudget& budget, std::optional<uint64_t> memory_bytes_max,
                       FileSystem& files, Path folder, std::optional<uint64_t> disk_bytes_max)
    : memory_(budget, std::min(memory_bytes_max.value_or(budget.limitBytes() / 4),
                               budget.limitBytes() / 2)),
      disk_(files, std::move(folder), disk_bytes_max) {}

ChunkCache::~ChunkCache() {
  writer_.stop();
  flush();
}

Chunk ChunkCache::find(const CacheKey& key) {
  if (Chunk chunk = findInMemory(key)) return chunk;
  const std::string name = nameOf(key);
  const std::shared_ptr<const MappedFile> file = disk_.find(name);
  if (!file) return nullptr;
  // A copy, since a mapping would keep the file on the disk after it has been evicted.
  const Result<Chunk> chunk = catchFailure([&] { return openChunk(copyOf(file->bytes()), name); });
  if (!chunk.ok()) {
    disk_.remove(name);
    return nullptr;
  }
  ++disk_hits_;
  return memory_.keep(key, *chunk, file->bytes().size());
}

Chunk ChunkCache::add(const std::optional<CacheKey>& key, EncodedColumn column, RowId row_count) {
  ++misses_;
  size_t size = kFramingBytesMax;
  for (const auto& [kind, section] : column.sections)
    size += section.size() + (2 * kSectionAlignment);
  const auto bytes = std::make_shared<ChunkBytes>(size);
  writeChunk(std::move(column), row_count, key ? nameOf(*key) : "", *bytes);
  const Chunk chunk = openChunk(bytes);
  if (!key) return std::static_pointer_cast<const Column>(memory_.charge(chunk, size));
  Chunk kept = memory_.keep(*key, chunk, size);
  writeLater({nameOf(*key), bytes->bytes(), kept});
  return kept;
}

void ChunkCache::writeLater(Unwritten chunk) {
  std::unique_lock lock(mutex_);
  // What waits cannot be evicted.
  if (unwritten_bytes_ + chunk.bytes.size() >
      std::min(memory_.bytesMax() / 2, kUnwrittenBytesMax)) {
    lock.unlock();
    return disk_.add(chunk.name, chunk.bytes);
  }
  unwritten_bytes_ += chunk.bytes.size();
  unwritten_.push_back(std::move(chunk));
  writer_.tryPost([this] {
    tuneThisThread(kWriterNiceness, kWriterSlice);
    flush();
  });
}

void ChunkCache::flush() {
  for (std::unique_lock lock(mutex_); !unwritten_.empty(); lock.lock()) {
    const Unwritten chunk = std::move(unwritten_.front());
    unwritten_.pop_front();
    unwritten_bytes_ -= chunk.bytes.size();
    lock.unlock();
    disk_.add(chunk.name, chunk.bytes);
  }
}

Chunk ChunkCache::addEncoded(const CacheKey& key, std::string_view bytes) {
  return memory_.keep(key, openChunk(copyOf(bytes)), bytes.size());
}

void ChunkCache::writeMetrics(MetricsWriter& out) const {
  out.add("gamay_chunk_cache_memory_bytes", "What is kept in memory of remote files.",
          memory_.bytes());
  out.add("gamay_chunk_cache_disk_bytes", "What is kept of them on local disk.", disk_.bytes());
  out.add("gamay_chunk_cache_disk_hits_total", "Column chunks read back from there.", disk_hits_);
  out.add("gamay_chunk_cache_misses_total", "Column chunks fetched from remote files.", misses_);
}

std::string encodeChunk(const Vector& rows) {
  StringFile file;
  writeChunk(encodeColumnQuickly(rows), static_cast<RowId>(rows.size()), "", file);
  return file.take();
}

const Column* ChunkSegment::findColumn(ColumnId id) const {
  const auto found = std::ranges::find(chunks_, id, [](const auto& entry) { return entry.first; });
  return found == chunks_.end() ? nullptr : found->second.get();
}

}  // namespace gamay
