#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "storage/file_system.h"
#include "storage/input_file.h"

namespace gamay {
namespace {

constexpr mode_t kFileMode = 0666;  // Less the umask.
constexpr mode_t kDirectoryMode = 0777;

Status fileError(std::string_view action, const Path& path, int number = errno) {
  return makeError(number == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIoError,
                   "cannot {} {}: {}", action, path.string(),
                   std::generic_category().message(number));
}

class Descriptor {
 public:
  static Result<Descriptor> open(const Path& path, int flags, std::string_view action) {
    const int number = ::open(path.c_str(), flags | O_CLOEXEC, kFileMode);
    if (number < 0) return fileError(action, path);
    return Descriptor(number);
  }

  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() { close(); }

  int number() const { return number_; }
  bool close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

 private:
  explicit Descriptor(int number) : number_(number) {}

  int number_;
};

class LocalWritableFile final : public WritableFile {
 public:
  LocalWritableFile(Descriptor file, Path path) : file_(std::move(file)), path_(std::move(path)) {}

  Status append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = ::write(file_.number(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return fileError("write", path_);
      if (written > 0) bytes.remove_prefix(written);
    }
    return {};
  }
  Status sync() override {
    return ::fdatasync(file_.number()) == 0 ? Status() : fileError("sync", path_);
  }
  Status close() override { return file_.close() ? Status() : fileError("close", path_); }

 private:
  Descriptor file_;
  Path path_;
};

class LocalMappedFile final : public MappedFile {
 public:
  LocalMappedFile(void* address, size_t size) : address_(address), size_(size) {}
  LocalMappedFile(const LocalMappedFile&) = delete;
  ~LocalMappedFile() override {
    if (size_ > 0) ::munmap(address_, size_);
  }

  std::string_view bytes() const override { return {static_cast<const char*>(address_), size_}; }

 private:
  void* address_;
  size_t size_;
};

class LocalInputFile final : public InputFile {
 public:
  LocalInputFile(Descriptor file, Path path, uint64_t size)
      : file_(std::move(file)), path_(std::move(path)), size_(size) {}

  uint64_t size() const override { return size_; }
  Status read(uint64_t offset, std::span<char> target) const override {
    while (!target.empty()) {
      const ssize_t count =
          ::pread(file_.number(), target.data(), target.size(), static_cast<off_t>(offset));
      if (count < 0 && errno != EINTR) return fileError("read", path_);
      if (count == 0) {
        return makeError(ErrorCode::kIoError, "{} shrank while it was read", path_.string());
      }
      if (count < 0) continue;
      target = target.subspan(count);
      offset += count;
    }
    return {};
  }

 private:
  Descriptor file_;
  Path path_;
  uint64_t size_;
};

class LocalFileLock final : public FileLock {
 public:
  explicit LocalFileLock(Descriptor file) : file_(std::move(file)) {}

 private:
  Descriptor file_;
};

class LocalFileSystem final : public FileSystem {
 public:
  Result<std::unique_ptr<WritableFile>> createFile(const Path& path) override {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) return fileError("create", path);
    GAMAY_ASSIGN_OR_RETURN(auto file,
                           Descriptor::open(path, O_WRONLY | O_CREAT | O_EXCL, "create"));
    return std::make_unique<LocalWritableFile>(std::move(file), path);
  }

  Result<std::shared_ptr<const MappedFile>> mapFile(const Path& path) override {
    GAMAY_ASSIGN_OR_RETURN(const auto file, Descriptor::open(path, O_RDONLY, "open"));
    struct stat facts{};
    if (::fstat(file.number(), &facts) != 0) return fileError("examine", path);
    if (!S_ISREG(facts.st_mode)) {
      return fileError("map", path, S_ISDIR(facts.st_mode) ? EISDIR : ENOTSUP);
    }
    const auto size = static_cast<size_t>(facts.st_size);
    void* address =
        size == 0 ? nullptr : ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.number(), 0);
    if (address == MAP_FAILED) return fileError("map", path);
    return std::make_shared<LocalMappedFile>(address, size);
  }

  Result<FileInfo> stat(const Path& path) override {
    struct stat facts{};
    if (::stat(path.c_str(), &facts) != 0) return fileError("examine", path);
    if (S_ISDIR(facts.st_mode)) return FileInfo{.is_directory = true};
    return FileInfo{.size_bytes = static_cast<uint64_t>(facts.st_size)};
  }

  Result<std::vector<std::string>> list(const Path& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error);
         !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) return fileError("list", directory, error.value());
    std::ranges::sort(names);
    return names;
  }

  Status rename(const Path& from, const Path& to) override {
    if (::rename(from.c_str(), to.c_str()) == 0) return {};
    const int number = errno;
    return fileError(fmt::format("rename {} to", from.string()), to, number);
  }

  Status remove(const Path& path) override {
    std::error_code error;
    std::filesystem::remove_all(path, error);
    return error ? fileError("remove", path, error.value()) : Status();
  }

  Status createDirectories(const Path& directory) override {
    const Path parent = directory.has_parent_path() ? directory.parent_path() : ".";
    if (isDirectory(directory)) {
      // Whoever made it may not have synced it yet. One that we may not sync is not of our making.
      std::ignore = syncDirectory(parent);
      return {};
    }
    if (parent != directory && !exists(parent)) GAMAY_RETURN_IF_ERROR(createDirectories(parent));
    if (::mkdir(directory.c_str(), kDirectoryMode) != 0) {
      const int number = errno;
      if (!isDirectory(directory)) return fileError("create the directory", directory, number);
    }
    return syncDirectory(parent);
  }

  Status syncDirectory(const Path& directory) override {
    GAMAY_ASSIGN_OR_RETURN(const auto file,
                           Descriptor::open(directory, O_RDONLY | O_DIRECTORY, "sync"));
    return ::fsync(file.number()) == 0 ? Status() : fileError("sync", directory);
  }

  Result<std::unique_ptr<FileLock>> lock(const Path& path) override {
    GAMAY_ASSIGN_OR_RETURN(auto file, Descriptor::open(path, O_RDWR | O_CREAT, "lock"));
    // Unlike a POSIX record lock, flock also excludes other holders in this process.
    if (::flock(file.number(), LOCK_EX | LOCK_NB) == 0) {
      return std::make_unique<LocalFileLock>(std::move(file));
    }
    if (errno != EWOULDBLOCK) return fileError("lock", path);
    return makeError(ErrorCode::kConflict, "{} is locked: another process is using its directory",
                     path.string());
  }

 private:
  bool isDirectory(const Path& path) {
    const Result<FileInfo> info = stat(path);
    return info.ok() && info->is_directory;
  }
};

}  // namespace

FileSystem& localFileSystem() {
  static LocalFileSystem files;
  return files;
}

Result<std::string> readLocalFile(const Path& path) {
  GAMAY_ASSIGN_OR_RETURN(const auto file, Descriptor::open(path, O_RDONLY, "open"));
  std::string content;
  std::array<char, size_t{64} << 10U> buffer{};
  while (const ssize_t count = ::read(file.number(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) return fileError("read", path);
    if (count > 0) content.append(buffer.data(), count);
  }
  return content;
}

Result<std::unique_ptr<InputFile>> openLocalInput(const Path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  GAMAY_ASSIGN_OR_RETURN(Descriptor file, Descriptor::open(path, O_RDONLY | O_NONBLOCK, "open"));
  struct stat status{};
  if (::fstat(file.number(), &status) != 0) return fileError("examine", path);
  if (!S_ISREG(status.st_mode)) {
    return makeError(ErrorCode::kInvalidArgument, "{} is not a regular file", path.string());
  }
  return std::make_unique<LocalInputFile>(std::move(file), path, status.st_size);
}

}  // namespace gamay
