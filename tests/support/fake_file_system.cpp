#include "support/fake_file_system.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <mutex>
#include <set>

namespace gamay {
namespace {

constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

struct Node {
  using Entries = std::map<std::string, std::shared_ptr<Node>>;

  bool is_directory = false;
  Entries entries;
  Entries synced_entries;
  std::string content;
  size_t synced_bytes = 0;
  bool is_locked = false;
};

std::shared_ptr<Node> makeDirectory() { return std::make_shared<Node>(Node{.is_directory = true}); }

void dropUnsynced(Node& node, std::set<const Node*>& visited) {
  if (!visited.insert(&node).second) return;
  node.entries = node.synced_entries;
  node.content.resize(node.synced_bytes);
  node.is_locked = false;
  for (const auto& [name, child] : node.entries) dropUnsynced(*child, visited);
}

// A relative path starts at the root.
std::vector<std::string> namesIn(const Path& path) {
  std::vector<std::string> names;
  for (const Path& name : path.lexically_normal().relative_path()) {
    if (!name.empty() && name != ".") names.push_back(name);
  }
  return names;
}

Status absent(const Path& path) {
  return makeError(ErrorCode::kNotFound, "{}: no such file or directory", path.string());
}

Status ioError(const Path& path, std::string_view cause) {
  return makeError(ErrorCode::kIoError, "{}: {}", path.string(), cause);
}

class CopiedFile final : public MappedFile {
 public:
  explicit CopiedFile(std::string_view content)
      : lines_((content.size() / sizeof(Line)) + 1), size_(content.size()) {
    std::ranges::copy(content, reinterpret_cast<char*>(lines_.data()));
  }
  std::string_view bytes() const override {
    return {reinterpret_cast<const char*>(lines_.data()), size_};
  }

 private:
  struct alignas(64) Line {
    std::array<char, 64> bytes;
  };

  std::vector<Line> lines_;
  size_t size_;
};

// Where a path's entry is, or would be.
struct Place {
  std::shared_ptr<Node> directory;
  std::string name;

  std::shared_ptr<Node> node() const {
    const auto entry = directory->entries.find(name);
    return entry == directory->entries.end() ? nullptr : entry->second;
  }
};

}  // namespace

struct FakeFileSystem::Disk {
  std::mutex mutex;
  std::shared_ptr<Node> root = makeDirectory();
  uint64_t crash_count = 0;
  uint64_t operation_count = 0;
  uint64_t first_failure = kNever;
  uint64_t last_failure = kNever;
  uint64_t full_from = kNever;

  // For an operation that has begun.
  Status requireRoom(const Path& path) const {
    return operation_count > full_from ? ioError(path, "no space left on device") : Status();
  }

  Status beginOperation(const Path& path) {
    const uint64_t number = operation_count++;
    if (number < first_failure || number > last_failure) return {};
    return ioError(path, "the disk failed, as the test asked");
  }

  Result<std::shared_ptr<Node>> find(const Path& path) const {
    std::shared_ptr<Node> node = root;
    for (const std::string& name : namesIn(path)) {
      if (!node->is_directory) return ioError(path, "not a directory");
      node = Place{node, name}.node();
      if (!node) return absent(path);
    }
    return node;
  }

  Result<std::shared_ptr<Node>> findDirectory(const Path& path) const {
    GAMAY_ASSIGN_OR_RETURN(auto node, find(path));
    if (!node->is_directory) return ioError(path, "not a directory");
    return node;
  }

  Result<Place> place(const Path& path) const {
    const std::vector<std::string> names = namesIn(path);
    if (names.empty()) return ioError(path, "is the root");
    GAMAY_ASSIGN_OR_RETURN(auto directory, findDirectory(path / ".."));
    return Place{std::move(directory), names.back()};
  }
};

class FakeFileSystem::File final : public WritableFile {
 public:
  File(Disk& disk, std::shared_ptr<Node> node, Path path)
      : disk_(disk),
        crash_count_(disk.crash_count),
        node_(std::move(node)),
        path_(std::move(path)) {}

  Status append(std::string_view bytes) override {
    const std::scoped_lock guard(disk_.mutex);
    GAMAY_RETURN_IF_ERROR(beginOperation());
    Status room = disk_.requireRoom(path_);
    node_->content += room.ok() ? bytes : bytes.substr(0, bytes.size() / 2);
    return room;
  }

  Status sync() override {
    const std::scoped_lock guard(disk_.mutex);
    GAMAY_RETURN_IF_ERROR(beginOperation());
    node_->synced_bytes = node_->content.size();
    return {};
  }

  Status close() override {
    const std::scoped_lock guard(disk_.mutex);
    node_.reset();
    return {};
  }

 private:
  Status beginOperation() {
    if (!node_ || crash_count_ != disk_.crash_count) return ioError(path_, "no longer open");
    return disk_.beginOperation(path_);
  }

  Disk& disk_;
  uint64_t crash_count_;
  std::shared_ptr<Node> node_;
  Path path_;
};

class FakeFileSystem::Lock final : public FileLock {
 public:
  Lock(Disk& disk, std::shared_ptr<Node> node)
      : disk_(disk), crash_count_(disk.crash_count), node_(std::move(node)) {
    node_->is_locked = true;
  }
  ~Lock() override {
    const std::scoped_lock guard(disk_.mutex);
    if (crash_count_ == disk_.crash_count) node_->is_locked = false;
  }

 private:
  Disk& disk_;
  uint64_t crash_count_;
  std::shared_ptr<Node> node_;
};

FakeFileSystem::FakeFileSystem() : disk_(std::make_unique<Disk>()) {}
FakeFileSystem::~FakeFileSystem() = default;

void FakeFileSystem::crash() {
  const std::scoped_lock guard(disk_->mutex);
  std::set<const Node*> visited;
  dropUnsynced(*disk_->root, visited);
  ++disk_->crash_count;
  disk_->first_failure = disk_->full_from = kNever;
}

uint64_t FakeFileSystem::operationCount() const {
  const std::scoped_lock guard(disk_->mutex);
  return disk_->operation_count;
}

void FakeFileSystem::failOnce(uint64_t successes) {
  const std::scoped_lock guard(disk_->mutex);
  disk_->first_failure = disk_->operation_count + successes;
  disk_->last_failure = disk_->first_failure;
}

void FakeFileSystem::failFrom(uint64_t successes) {
  const std::scoped_lock guard(disk_->mutex);
  disk_->first_failure = disk_->operation_count + successes;
  disk_->last_failure = kNever;
}

void FakeFileSystem::fillAfter(uint64_t successes) {
  const std::scoped_lock guard(disk_->mutex);
  disk_->full_from = disk_->operation_count + successes;
}

void FakeFileSystem::stopFailing() {
  const std::scoped_lock guard(disk_->mutex);
  disk_->first_failure = disk_->full_from = kNever;
}

Result<std::unique_ptr<WritableFile>> FakeFileSystem::createFile(const Path& path) {
  const std::scoped_lock guard(disk_->mutex);
  GAMAY_RETURN_IF_ERROR(disk_->beginOperation(path));
  GAMAY_ASSIGN_OR_RETURN(const Place place, disk_->place(path));
  if (place.node() && place.node()->is_directory) return ioError(path, "is a directory");
  GAMAY_RETURN_IF_ERROR(disk_->requireRoom(path));
  place.directory->entries[place.name] = std::make_shared<Node>();
  return std::make_unique<File>(*disk_, place.node(), path);
}

Result<std::shared_ptr<const MappedFile>> FakeFileSystem::mapFile(const Path& path) {
  const std::scoped_lock guard(disk_->mutex);
  GAMAY_ASSIGN_OR_RETURN(const auto node, disk_->find(path));
  if (node->is_directory) return ioError(path, "is a directory");
  return std::make_shared<CopiedFile>(node->content);
}

Result<FileInfo> FakeFileSystem::stat(const Path& path) {
  const std::scoped_lock guard(disk_->mutex);
  GAMAY_ASSIGN_OR_RETURN(const auto node, disk_->find(path));
  return FileInfo{.is_directory = node->is_directory, .size_bytes = node->content.size()};
}

Result<std::vector<std::string>> FakeFileSystem::list(const Path& directory) {
  const std::scoped_lock guard(disk_->mutex);
  GAMAY_ASSIGN_OR_RETURN(const auto node, disk_->findDirectory(directory));
  std::vector<std::string> names;
  names.reserve(node->entries.size());
  for (const auto& [name, child] : node->entries) names.push_back(name);
  return names;
}

Status FakeFileSystem::rename(const Path& from, const Path& to) {
  const std::scoped_lock guard(disk_->mutex);
  GAMAY_RETURN_IF_ERROR(disk_->beginOperation(from));
  GAMAY_ASSIGN_OR_RETURN(const Place source, disk_->place(from));
  GAMAY_ASSIGN_OR_RETURN(const Place target, disk_->place(to));
  const std::shared_ptr<Node> node = source.node();
  if (!node) return absent(from);
  if (const std::shared_ptr<Node> old = target.node();
      old && (old->is_directory != node->is_directory || !old->entries.empty())) {
    return ioError(to, "cannot be replaced");
  }
  source.directory->entries.erase(source.name);
  target.directory->entries[target.name] = node;
  return {};
}

Status FakeFileSystem::remove(const Path& path) {
  const std::scoped_lock guard(disk_->mutex);
  GAMAY_RETURN_IF_ERROR(disk_->beginOperation(path));
  if (const Result<Place> place = disk_->place(path); place.ok()) {
    place->directory->entries.erase(place->name);
  }
  return {};
}

Status FakeFileSystem::createDirectories(const Path& directory) {
  const std::scoped_lock guard(disk_->mutex);
  GAMAY_RETURN_IF_ERROR(disk_->beginOperation(directory));
  std::shared_ptr<Node> parent = disk_->root;
  for (const std::string& name : namesIn(directory)) {
    if (!parent->entries.contains(name)) GAMAY_RETURN_IF_ERROR(disk_->requireRoom(directory));
    std::shared_ptr<Node>& child = parent->entries[name];
    if (!child) child = makeDirectory();
    if (!child->is_directory) return ioError(directory, "not a directory");
    parent->synced_entries[name] = child;
    parent = child;
  }
  return {};
}

Status FakeFileSystem::syncDirectory(const Path& directory) {
  const std::scoped_lock guard(disk_->mutex);
  GAMAY_RETURN_IF_ERROR(disk_->beginOperation(directory));
  GAMAY_ASSIGN_OR_RETURN(const auto node, disk_->findDirectory(directory));
  node->synced_entries = node->entries;
  return {};
}

Result<std::unique_ptr<FileLock>> FakeFileSystem::lock(const Path& path) {
  const std::scoped_lock guard(disk_->mutex);
  GAMAY_ASSIGN_OR_RETURN(const Place place, disk_->place(path));
  std::shared_ptr<Node>& node = place.directory->entries[place.name];
  if (!node) node = std::make_shared<Node>();
  if (node->is_locked) return makeError(ErrorCode::kConflict, "{} is locked", path.string());
  return std::make_unique<Lock>(*disk_, node);
}

}  // namespace gamay
