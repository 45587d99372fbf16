// A FileSystem in memory that can lose power and fail. It starts with the directory "/" alone.
#pragma once

#include <cstdint>
#include <memory>

#include "storage/file_system.h"

namespace gamay {

class FakeFileSystem final : public FileSystem {
 public:
  FakeFileSystem();
  ~FakeFileSystem() override;

  // Cuts the power: drops unsynced bytes and directory changes, frees the locks and ends the faults
  // set below. Files that were open fail from now on.
  //
  // So that nothing is flushed on the way out: failFrom(0), destroy the code under test, crash().
  void crash();

  // An operation is a call that changes something: any but mapFile, stat, list, lock and close.
  // One that fails changes nothing, and returns kIoError.
  uint64_t operationCount() const;
  // Fails the one operation that follows `successes` more.
  void failOnce(uint64_t successes);
  // Fails every operation that follows `successes` more.
  void failFrom(uint64_t successes);
  // After `successes` more, no file or folder can be made, and an append stores only half of its
  // bytes. All else works.
  void fillAfter(uint64_t successes);
  void stopFailing();

  Result<std::unique_ptr<WritableFile>> createFile(const Path& path) override;
  Result<std::shared_ptr<const MappedFile>> mapFile(const Path& path) override;
  Result<FileInfo> stat(const Path& path) override;
  Result<std::vector<std::string>> list(const Path& directory) override;
  Status rename(const Path& from, const Path& to) override;
  Status remove(const Path& path) override;
  Status createDirectories(const Path& directory) override;
  Status syncDirectory(const Path& directory) override;
  Result<std::unique_ptr<FileLock>> lock(const Path& path) override;

 private:
  struct Disk;
  class File;
  class Lock;

  std::unique_ptr<Disk> disk_;
};

}  // namespace gamay
