#include "storage/file_system.h"

#include <atomic>
#include <random>

namespace gamay {
namespace {

Status writeAndRename(FileSystem& files, const Path& unfinished, const Path& path,
                      const std::function<Status(WritableFile&)>& write) {
  GAMAY_ASSIGN_OR_RETURN(const auto file, files.createFile(unfinished));
  GAMAY_RETURN_IF_ERROR(catchFailure([&] { failIfError(write(*file)); }));
  GAMAY_RETURN_IF_ERROR(file->sync());
  GAMAY_RETURN_IF_ERROR(file->close());
  return files.rename(unfinished, path);
}

}  // namespace

Result<std::string> readFile(FileSystem& files, const Path& path) {
  GAMAY_ASSIGN_OR_RETURN(const auto file, files.mapFile(path));
  return std::string(file->bytes());
}

Status writeAtomically(FileSystem& files, const Path& path,
                       const std::function<Status(WritableFile&)>& write) {
  // Two writers of one path must not share a file, even from two processes.
  static std::atomic<uint64_t> write_count = std::random_device()();
  const Path unfinished = fmt::format("{}.{}{}", path.string(), ++write_count, kUnfinishedSuffix);
  if (Status status = writeAndRename(files, unfinished, path, write); !status.ok()) {
    std::ignore = files.remove(unfinished);  // The first error is the one to report.
    return status;
  }
  return files.syncDirectory(path.has_parent_path() ? path.parent_path() : ".");
}

Status writeAtomically(FileSystem& files, const Path& path, std::string_view content) {
  return writeAtomically(files, path, [&](WritableFile& file) { return file.append(content); });
}

}  // namespace gamay
