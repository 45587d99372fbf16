#include "server/segment_cache.h"

#include <charconv>
#include <set>

#include "common/log.h"

namespace gamay {
namespace {

// Tells a failure to write from a failure of whatever was being copied.
class WatchedFile final : public WritableFile {
 public:
  explicit WatchedFile(WritableFile& file) : file_(file) {}

  Status append(std::string_view bytes) override { return note(file_.append(bytes)); }
  Status sync() override { return note(file_.sync()); }
  Status close() override { return note(file_.close()); }
  bool hasFailed() const { return has_failed_; }

 private:
  Status note(Status status) {
    has_failed_ = has_failed_ || !status.ok();
    return status;
  }

  WritableFile& file_;
  bool has_failed_ = false;
};

}  // namespace

const SegmentFile* fileToServe(const SegmentState* segment, const InstanceId& server) {
  if (segment == nullptr || !segment->isAssignedTo(server)) return nullptr;
  const std::optional<SegmentFile>& file = segment->record.file;
  return file ? &*file : nullptr;
}

size_t systemMappingsMax() {
  size_t count = SIZE_MAX;  // Where the system does not say.
  const Result<std::string> text = readLocalFile("/proc/sys/vm/max_map_count");
  if (text.ok()) std::from_chars(text->data(), text->data() + text->size(), count);
  return count;
}

Status SegmentCache::checkMayMap() {
  const size_t open_count = static_cast<size_t>(mapping_token_.use_count()) - 1;
  if (open_count + kMappingsKeptFree < known_mappings_max_) return {};
  known_mappings_max_ = mappings_max_();  // It can be raised at any time.
  if (open_count + kMappingsKeptFree < known_mappings_max_) return {};
  return makeError(ErrorCode::kResourceLimit,
                   "this server has as many segments open as vm.max_map_count = {} allows: raise "
                   "it with sysctl, add servers, or use larger segments",
                   known_mappings_max_.load());
}

Result<std::shared_ptr<const SealedSegment>> SegmentCache::open(TableId table,
                                                                const SegmentFile& file) {
  GAMAY_RETURN_IF_ERROR(checkMayMap());
  GAMAY_ASSIGN_OR_RETURN(const auto mapped, files_.mapFile(folderOf(table) / file.name));
  using Owner = std::pair<std::shared_ptr<const MappedFile>, std::shared_ptr<const void>>;
  GAMAY_ASSIGN_OR_RETURN(
      auto segment,
      SealedSegment::open(mapped->bytes(), std::make_shared<const Owner>(mapped, mapping_token_)));
  if (segment->info().checksum != file.checksum) {
    return Status(ErrorCode::kCorrupt, "its checksum is not the one that was committed");
  }
  return segment;
}

Result<std::shared_ptr<const SealedSegment>> SegmentCache::fetch(
    TableId table, const SegmentFile& file, const std::function<Status(WritableFile&)>& source) {
  GAMAY_RETURN_IF_ERROR(checkMayMap());
  bool has_source_failed = false;
  const Status written = writeCopy(table, file.name, [&](WritableFile& copy) {
    WatchedFile watched(copy);
    Status status = source(watched);
    has_source_failed = !status.ok() && !watched.hasFailed();
    return status;
  });
  if (has_source_failed) {
    const bool is_busy = written.code() == ErrorCode::kResourceLimit;
    return is_busy ? Status(ErrorCode::kUnavailable, written.message()) : written;
  }
  if (!written.ok()) {
    return makeError(ErrorCode::kResourceLimit, "this server's disk does not take it: {}",
                     written.message());
  }

  Result<std::shared_ptr<const SealedSegment>> segment = open(table, file);
  if (segment.ok()) return segment;
  remove(table, file.name);
  if (segment.status().code() == ErrorCode::kResourceLimit) return segment;
  return segment.status().withContext("the file there is unusable");
}

Result<std::shared_ptr<const SealedSegment>> SegmentCache::openOrBorrow(TableId table,
                                                                        const SegmentFile& file) {
  Result<std::shared_ptr<const SealedSegment>> segment = open(table, file);
  if (segment.status().code() != ErrorCode::kNotFound) return segment;
  const SegmentFile borrowed{.name = idText(randomId()), .checksum = file.checksum};
  segment = fetch(table, borrowed,
                  [&](WritableFile& copy) { return deep_store_.fetch(table, file.name, copy); });
  if (segment.ok()) remove(table, borrowed.name);
  return segment;
}

Result<std::string> SegmentCache::read(const FileRangeRequest& request) {
  if (request.file_name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    return Status(ErrorCode::kInvalidArgument, "that is not the name of a segment file");
  }
  GAMAY_ASSIGN_OR_RETURN(const auto mapped,
                         files_.mapFile(folderOf(request.table) / request.file_name));
  const std::string_view bytes = mapped->bytes();
  return std::string(
      bytes.substr(std::min<size_t>(request.offset, bytes.size()), FileRangeRequest::kBytesMax));
}

Result<DiskSpace> SegmentCache::space() {
  GAMAY_RETURN_IF_ERROR(files_.createDirectories(root_));
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(root_, error);
  if (error) return makeError(ErrorCode::kIoError, "{}: {}", root_.string(), error.message());
  // As df counts it: blocks that are kept for others are neither used nor ours.
  return DiskSpace{space.capacity - space.free + space.available, space.available};
}

Status SegmentCache::writeCopy(TableId table, const std::string& file_name,
                               const std::function<Status(WritableFile&)>& write) {
  GAMAY_RETURN_IF_ERROR(files_.createDirectories(folderOf(table)));
  GAMAY_ASSIGN_OR_RETURN(const auto file, files_.createFile(folderOf(table) / file_name));
  Status status = write(*file);
  if (status.ok()) status = file->close();
  if (!status.ok()) remove(table, file_name);
  return status;
}

Status SegmentCache::writeAndUpload(TableId table, const std::string& file_name,
                                    const std::function<Status(WritableFile&)>& write) {
  GAMAY_RETURN_IF_ERROR(writeCopy(table, file_name, write));
  const Status uploaded = catchFailure([&] {
    const auto mapped = valueOrFail(files_.mapFile(folderOf(table) / file_name));
    // The stream lets go of these rows once the upload is committed, so it must be sound.
    failIfError(SealedSegment::open(mapped->bytes(), mapped).status());
    failIfError(deep_store_.put(table, file_name, mapped->bytes()));
  });
  if (!uploaded.ok()) remove(table, file_name);
  return uploaded;
}

void SegmentCache::withdraw(TableId table, const std::string& file_name) {
  remove(table, file_name);
  const Status removed = deep_store_.remove(table, file_name);
  if (!removed.ok()) logWarning("cannot remove an unused upload: {}", removed.message());
}

void SegmentCache::remove(TableId table, const std::string& file_name) {
  removePath(folderOf(table) / file_name);
}

void SegmentCache::removeTable(TableId table) { removePath(folderOf(table)); }

void SegmentCache::removeAllBut(const ClusterState& state, const InstanceId& server) {
  const auto list = [&](const Path& folder) {
    Result<std::vector<std::string>> names = files_.list(folder);
    return names.ok() ? *std::move(names) : std::vector<std::string>();
  };
  for (const std::string& folder : list(root_)) {
    const std::optional<TableId> id = parseTableId(folder);
    if (!id) continue;
    const TableState* table = state.findTable(*id);
    if (table == nullptr) {
      removeTable(*id);
      continue;
    }
    std::set<std::string_view> wanted;
    for (const auto& [name, segment] : table->segments) {
      if (const SegmentFile* file = fileToServe(segment.get(), server)) wanted.insert(file->name);
    }
    for (const std::string& file_name : list(folderOf(*id))) {
      if (!wanted.contains(file_name)) remove(*id, file_name);
    }
  }
}

void SegmentCache::removePath(const Path& path) {
  const Status removed = files_.remove(path);
  if (!removed.ok()) logWarning("cannot remove an unused copy: {}", removed.message());
}

}  // namespace gamay
