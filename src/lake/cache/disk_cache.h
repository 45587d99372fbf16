// A folder of files that can be fetched again, within a limit. It outlasts the process. Nothing is
// synced, so whoever reads a file must verify it.
#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "storage/file_system.h"

namespace gamay {

// Safe to call from any thread. A disk that fails only makes it miss.
class DiskCache {
 public:
  // By default it takes up to a quarter of the room on its disk. `files` must outlive it.
  DiskCache(FileSystem& files, Path folder, std::optional<uint64_t> bytes_max);

  // nullptr if it has none.
  std::shared_ptr<const MappedFile> find(const std::string& name);
  void add(const std::string& name, std::string_view bytes);
  void remove(const std::string& name);

  uint64_t bytes() const;

 private:
  struct Entry {
    std::string name;
    uint64_t bytes = 0;
    bool is_written = true;
  };

  // These need the lock.
  void open();
  bool shrinkTo(uint64_t bytes);
  void erase(std::list<Entry>::iterator entry);

  FileSystem& files_;
  const Path folder_;
  mutable std::mutex mutex_;
  std::optional<uint64_t> bytes_max_;
  bool is_open_ = false;
  std::list<Entry> entries_;  // The one used last comes first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_name_;
  uint64_t bytes_ = 0;
};

}  // namespace gamay
