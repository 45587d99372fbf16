// Reads a lake's files from folders of this machine, S3 or HDFS. It has no way to write one.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "lake/lake_config.h"
#include "lake/store/stored_file.h"
#include "storage/patience.h"
#include "storage/read_permissions.h"

namespace gamay {

class S3Reader;

// Safe to call from any thread. Its functions retry what may pass, and throw a Failure.
class LakeStore {
 public:
  // `permissions` must outlive it.
  LakeStore(StoreSettings settings, const ReadPermissions& permissions);
  ~LakeStore();

  // An absolute path, or a URI of s3, hdfs, webhdfs or swebhdfs, with no slash at its end. Nothing
  // is unescaped, since table formats write their files' names as they are.
  static std::string locationOf(std::string_view uri);

  // Tells it from a store that may have other files at the same locations.
  uint64_t id() const { return id_; }
  // For the address of a catalog, or of HDFS.
  void requireMayCall(std::string_view url) const;

  // By location. None if there is no such folder.
  std::vector<StoredFile> list(const std::string& folder, bool is_recursive,
                               const Patience& patience);
  // S3 has no folders, so there each one exists.
  bool hasFolder(const std::string& folder, const Patience& patience);
  void read(const StoredFile& file, uint64_t offset, std::span<char> target,
            const Patience& patience);
  std::string readWhole(const std::string& location, const Patience& patience);

 private:
  const S3Reader& s3For(const std::string& location);

  const StoreSettings settings_;
  const ReadPermissions& permissions_;
  const uint64_t id_;
  std::mutex mutex_;
  std::unique_ptr<S3Reader> s3_;
};

}  // namespace gamay
