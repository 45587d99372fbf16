#include "lake/cache/disk_cache.h"

#include "common/bytes.h"

namespace gamay {
namespace {

constexpr size_t kDiskBlockBytes = 4096;

}  // namespace

DiskCache::DiskCache(FileSystem& files, Path folder, std::optional<uint64_t> bytes_max)
    : files_(files), folder_(std::move(folder)), bytes_max_(bytes_max) {
  // Otherwise it waits for its first use, which most processes never have.
  if (files_.exists(folder_)) open();
}

void DiskCache::open() {
  if (std::exchange(is_open_, true)) return;
  std::ignore = files_.createDirectories(folder_);
  const Result<std::vector<std::string>> names = files_.list(folder_);
  for (size_t i = 0; names.ok() && i < names->size(); ++i) {
    const Result<FileInfo> info = files_.stat(folder_ / (*names)[i]);
    if (!info.ok()) continue;
    entries_.push_front({(*names)[i], roundUp(info->size_bytes, kDiskBlockBytes)});
    by_name_[entries_.front().name] = entries_.begin();
    bytes_ += entries_.front().bytes;
  }
  if (!bytes_max_) {
    std::error_code error;
    const std::filesystem::space_info space = std::filesystem::space(folder_, error);
    bytes_max_ = error ? 0 : (space.available + bytes_) / 4;
  }
  shrinkTo(*bytes_max_);
}

std::shared_ptr<const MappedFile> DiskCache::find(const std::string& name) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = by_name_.find(name);
    if (found == by_name_.end() || !found->second->is_written) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
  }
  Result<std::shared_ptr<const MappedFile>> file = files_.mapFile(folder_ / name);
  if (file.ok()) return *std::move(file);
  remove(name);
  return nullptr;
}

void DiskCache::add(const std::string& name, std::string_view bytes) {
  const uint64_t size = roundUp(bytes.size(), kDiskBlockBytes);
  std::unique_lock lock(mutex_);
  open();
  if (size > bytes_max_.value() || by_name_.contains(name) || !shrinkTo(*bytes_max_ - size)) return;
  const auto entry = entries_.insert(entries_.begin(), {name, size, /*is_written=*/false});
  by_name_[entry->name] = entry;
  bytes_ += size;
  lock.unlock();

  const Status written = catchFailure([&] {
    const std::unique_ptr<WritableFile> file = valueOrFail(files_.createFile(folder_ / name));
    failIfError(file->append(bytes));
    failIfError(file->close());
  });
  lock.lock();
  entry->is_written = true;
  if (!written.ok()) erase(entry);
}

void DiskCache::remove(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_name_.find(name);
  if (found != by_name_.end() && found->second->is_written) erase(found->second);
}

bool DiskCache::shrinkTo(uint64_t bytes) {
  for (auto after = entries_.end(); bytes_ > bytes && after != entries_.begin();) {
    if (std::prev(after)->is_written) {
      erase(std::prev(after));
    } else {
      --after;
    }
  }
  return bytes_ <= bytes;
}

void DiskCache::erase(std::list<Entry>::iterator entry) {
  std::ignore = files_.remove(folder_ / entry->name);
  bytes_ -= entry->bytes;
  by_name_.erase(entry->name);
  entries_.erase(entry);
}

uint64_t DiskCache::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

}  // namespace gamay
