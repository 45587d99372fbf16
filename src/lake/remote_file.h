// Reads a remote file in few requests: the ranges that will be needed are fetched together.
#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "lake/fetcher.h"
#include "storage/input_file.h"

namespace gamay {

struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;

  uint64_t end() const { return offset + size; }
};

// For one thread. Its functions throw a Failure.
class RemoteFile final : public InputFile {
 public:
  using ReadRange = std::function<void(uint64_t offset, std::span<char> target)>;

  // `fetcher` and `bytes_read`, which may be null, must outlive it.
  RemoteFile(Fetcher& fetcher, uint64_t size, ReadRange read, std::atomic<uint64_t>* bytes_read)
      : fetcher_(fetcher), size_(size), read_(std::move(read)), bytes_read_(bytes_read) {}

  // Joins those that lie close, and fetches them side by side. They are held until release().
  void prefetch(std::vector<ByteRange> ranges);
  // Fetches the range if need be. It is valid until release().
  std::string_view view(ByteRange range);
  std::string_view tail(uint64_t size);
  void release() { held_.clear(); }

  uint64_t size() const override { return size_; }
  // What it has to fetch for this, it does not hold.
  Status read(uint64_t offset, std::span<char> target) const override;

 private:
  struct Held {
    ByteRange range;
    std::shared_ptr<const void> bytes;
  };

  const char* findHeld(ByteRange range) const;
  void fetch(uint64_t offset, std::span<char> target) const;

  Fetcher& fetcher_;
  const uint64_t size_;
  const ReadRange read_;
  std::atomic<uint64_t>* const bytes_read_;
  std::vector<Held> held_;
};

// One caller's way to the files of one external table or catalog. Its parts must outlive it.
struct LakeAccess {
  Fetcher& fetcher;
  LakeStore& store;
  // Another definition may have other rights, so it shares nothing in the cache.
  uint64_t source_id = 0;
  Patience patience;
  std::atomic<uint64_t>* bytes_read = nullptr;

  MemoryCache& memory() const { return fetcher.cache().memory(); }
  CacheKey keyOf(const StoredFile& file) const;
  // `file` must outlive it.
  RemoteFile open(const StoredFile& file) const;
  std::vector<StoredFile> list(const std::string& folder, bool is_recursive) const {
    return store.list(folder, is_recursive, patience);
  }
  std::string readWhole(const std::string& location) const {
    return store.readWhole(location, patience);
  }
};

}  // namespace gamay
