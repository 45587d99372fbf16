#include "storage/rocks_db.h"

#include <rocksdb/db.h>
#include <rocksdb/file_system.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>

#include "common/log.h"

namespace gamay {
namespace {

using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

IOStatus toRocksDb(const Status& status) {
  if (status.ok()) return IOStatus::OK();
  return status.code() == ErrorCode::kNotFound ? IOStatus::PathNotFound(status.message())
                                               : IOStatus::IOError(status.message());
}

// Wraps what `opened` holds in an Adapter.
template <typename Adapter, typename Opened, typename Base>
IOStatus adapt(Result<Opened> opened, std::unique_ptr<Base>* result, auto... settings) {
  if (!opened.ok()) return toRocksDb(opened.status());
  *result = std::make_unique<Adapter>(*std::move(opened), settings...);
  return IOStatus::OK();
}

std::string_view rangeOf(const MappedFile& file, uint64_t offset, size_t bytes) {
  const std::string_view all = file.bytes();
  return all.substr(std::min<uint64_t>(offset, all.size()), bytes);
}

Slice copyRange(const MappedFile& file, uint64_t offset, size_t bytes, char* scratch) {
  return {scratch, rangeOf(file, offset, bytes).copy(scratch, bytes)};
}

class SequentialFileAdapter final : public rocksdb::FSSequentialFile {
 public:
  explicit SequentialFileAdapter(std::shared_ptr<const MappedFile> file) : file_(std::move(file)) {}

  IOStatus Read(size_t bytes, const IOOptions&, Slice* result, char* scratch,
                IODebugContext*) override {
    *result = copyRange(*file_, offset_, bytes, scratch);
    return Skip(result->size());
  }
  IOStatus Skip(uint64_t bytes) override {
    offset_ += bytes;
    return IOStatus::OK();
  }

 private:
  std::shared_ptr<const MappedFile> file_;
  uint64_t offset_ = 0;
};

class RandomAccessFileAdapter final : public rocksdb::FSRandomAccessFile {
 public:
  RandomAccessFileAdapter(std::shared_ptr<const MappedFile> file, bool reads_in_place)
      : file_(std::move(file)), reads_in_place_(reads_in_place) {}

  IOStatus Read(uint64_t offset, size_t bytes, const IOOptions&, Slice* result, char* scratch,
                IODebugContext*) const override {
    *result = reads_in_place_ ? Slice(rangeOf(*file_, offset, bytes))
                              : copyRange(*file_, offset, bytes, scratch);
    return IOStatus::OK();
  }
  IOStatus GetFileSize(uint64_t* size) override {
    *size = file_->bytes().size();
    return IOStatus::OK();
  }

 private:
  std::shared_ptr<const MappedFile> file_;
  const bool reads_in_place_;
};

class WritableFileAdapter final : public rocksdb::FSWritableFile {
 public:
  explicit WritableFileAdapter(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {}

  using FSWritableFile::Append;
  IOStatus Append(const Slice& bytes, const IOOptions&, IODebugContext*) override {
    size_ += bytes.size();
    return toRocksDb(file_->append(bytes.ToStringView()));
  }
  IOStatus Flush(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  IOStatus Sync(const IOOptions&, IODebugContext*) override { return toRocksDb(file_->sync()); }
  IOStatus Close(const IOOptions&, IODebugContext*) override { return toRocksDb(file_->close()); }
  bool IsSyncThreadSafe() const override { return true; }
  uint64_t GetFileSize(const IOOptions&, IODebugContext*) override { return size_; }

 private:
  std::unique_ptr<WritableFile> file_;
  std::atomic<uint64_t> size_ = 0;
};

class DirectoryAdapter final : public rocksdb::FSDirectory {
 public:
  DirectoryAdapter(FileSystem& files, Path path) : files_(files), path_(std::move(path)) {}

  IOStatus Fsync(const IOOptions&, IODebugContext*) override {
    return toRocksDb(files_.syncDirectory(path_));
  }
  IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }

 private:
  FileSystem& files_;
  Path path_;
};

class FileSystemAdapter final : public rocksdb::FileSystem {
 public:
  // Holds the database's lock from before RocksDB touches a file until after it is closed.
  FileSystemAdapter(gamay::FileSystem& files, std::unique_ptr<FileLock> lock)
      : files_(files), lock_(std::move(lock)) {}

  const char* Name() const override { return "Gamay"; }
  void SupportedOps(int64_t& operations) override { operations = 0; }

  IOStatus NewSequentialFile(const std::string& path, const FileOptions&,
                             std::unique_ptr<rocksdb::FSSequentialFile>* result,
                             IODebugContext*) override {
    return adapt<SequentialFileAdapter>(files_.mapFile(path), result);
  }
  IOStatus NewRandomAccessFile(const std::string& path, const FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* result,
                               IODebugContext*) override {
    return adapt<RandomAccessFileAdapter>(files_.mapFile(path), result, options.use_mmap_reads);
  }
  IOStatus NewWritableFile(const std::string& path, const FileOptions&,
                           std::unique_ptr<rocksdb::FSWritableFile>* result,
                           IODebugContext*) override {
    return adapt<WritableFileAdapter>(files_.createFile(path), result);
  }
  IOStatus NewDirectory(const std::string& path, const IOOptions&,
                        std::unique_ptr<rocksdb::FSDirectory>* result, IODebugContext*) override {
    *result = std::make_unique<DirectoryAdapter>(files_, path);
    return IOStatus::OK();
  }

  IOStatus FileExists(const std::string& path, const IOOptions&, IODebugContext*) override {
    return lookUpStatus(files_.stat(path).status());
  }
  IOStatus GetChildren(const std::string& path, const IOOptions&, std::vector<std::string>* names,
                       IODebugContext*) override {
    Result<std::vector<std::string>> listed = files_.list(path);
    if (!listed.ok()) return lookUpStatus(listed.status());
    *names = *std::move(listed);
    return IOStatus::OK();
  }
  IOStatus GetFileSize(const std::string& path, const IOOptions&, uint64_t* size,
                       IODebugContext*) override {
    const Result<FileInfo> info = files_.stat(path);
    *size = info.ok() ? info->size_bytes : 0;
    return toRocksDb(info.status());
  }
  IOStatus IsDirectory(const std::string& path, const IOOptions&, bool* is_directory,
                       IODebugContext*) override {
    const Result<FileInfo> info = files_.stat(path);
    if (is_directory != nullptr) *is_directory = info.ok() && info->is_directory;
    return toRocksDb(info.status());
  }
  IOStatus GetAbsolutePath(const std::string& path, const IOOptions&, std::string* absolute,
                           IODebugContext*) override {
    *absolute = path;  // RocksDB uses it only to name its own log, which ErrorLogger replaces.
    return IOStatus::OK();
  }
  IOStatus GetFileModificationTime(const std::string&, const IOOptions&, uint64_t*,
                                   IODebugContext*) override {
    return IOStatus::NotSupported();
  }
  IOStatus GetTestDirectory(const IOOptions&, std::string*, IODebugContext*) override {
    return IOStatus::NotSupported();
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions&,
                      IODebugContext*) override {
    return toRocksDb(files_.rename(from, to));
  }
  IOStatus DeleteFile(const std::string& path, const IOOptions&, IODebugContext*) override {
    return toRocksDb(files_.remove(path));
  }
  IOStatus DeleteDir(const std::string& path, const IOOptions&, IODebugContext*) override {
    const Result<std::vector<std::string>> names = files_.list(path);
    if (names.ok() && !names->empty()) return IOStatus::IOError(path, "is not empty");
    return toRocksDb(files_.remove(path));
  }
  IOStatus CreateDir(const std::string& path, const IOOptions&, IODebugContext*) override {
    return toRocksDb(files_.createDirectories(path));
  }
  IOStatus CreateDirIfMissing(const std::string& path, const IOOptions&, IODebugContext*) override {
    return toRocksDb(files_.createDirectories(path));
  }

  IOStatus LockFile(const std::string&, const IOOptions&, rocksdb::FileLock** lock,
                    IODebugContext*) override {
    *lock = &lock_token_;
    return IOStatus::OK();
  }
  IOStatus UnlockFile(rocksdb::FileLock*, const IOOptions&, IODebugContext*) override {
    return IOStatus::OK();
  }

 private:
  // Where RocksDB asks whether something exists, it expects NotFound rather than PathNotFound.
  static IOStatus lookUpStatus(const Status& status) {
    return status.code() == ErrorCode::kNotFound ? IOStatus::NotFound() : toRocksDb(status);
  }

  gamay::FileSystem& files_;
  std::unique_ptr<FileLock> lock_;
  rocksdb::FileLock lock_token_;
};

// Passes RocksDB's errors to the process's log, in place of a LOG file.
class ErrorLogger final : public rocksdb::Logger {
 public:
  explicit ErrorLogger(Path directory)
      : Logger(rocksdb::ERROR_LEVEL), directory_(std::move(directory)) {}

  void LogHeader(const char*, va_list) override {}
  void Logv(const char* format, va_list arguments) override {
    std::array<char, 1024> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    logError("RocksDB in {}: {}", directory_.string(), line.data());
  }
  void Logv(rocksdb::InfoLogLevel level, const char* format, va_list arguments) override {
    if (level == rocksdb::ERROR_LEVEL || level == rocksdb::FATAL_LEVEL) Logv(format, arguments);
  }

 private:
  Path directory_;
};

}  // namespace

RocksDb::RocksDb() = default;
RocksDb::~RocksDb() = default;

Result<std::unique_ptr<RocksDb>> RocksDb::open(FileSystem& files, const Path& directory,
                                               const rocksdb::Options& options) {
  GAMAY_RETURN_IF_ERROR(files.createDirectories(directory));
  GAMAY_ASSIGN_OR_RETURN(auto lock, files.lock(directory / "LOCK"));

  std::unique_ptr<RocksDb> database(new RocksDb());
  database->env_ =
      rocksdb::NewCompositeEnv(std::make_shared<FileSystemAdapter>(files, std::move(lock)));
  rocksdb::Options adapted = options;
  adapted.env = database->env_.get();
  adapted.info_log = std::make_shared<ErrorLogger>(directory);
  adapted.create_if_missing = true;
  // By default, recovery silently drops every write after a damaged one.
  adapted.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  const Status opened = fromRocksDb(rocksdb::DB::Open(adapted, directory, &database->db_));
  if (opened.code() == ErrorCode::kCorrupt) {
    return makeError(ErrorCode::kCorrupt,
                     "the database in {} is damaged ({}); restore the data folder from a backup",
                     directory.string(), opened.message());
  }
  GAMAY_RETURN_IF_ERROR(opened.withContext("cannot open the database in " + directory.string()));
  return database;
}

Status fromRocksDb(const rocksdb::Status& status) {
  if (status.ok()) return {};
  if (status.IsNotFound()) return {ErrorCode::kNotFound, status.ToString()};
  return {status.IsCorruption() ? ErrorCode::kCorrupt : ErrorCode::kIoError, status.ToString()};
}

}  // namespace gamay
