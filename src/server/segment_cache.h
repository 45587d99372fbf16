// A server's own copies of segment files. They are never synced: each is verified when it is
// opened, and one that is damaged or missing is fetched again.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "cluster/cluster_state.h"
#include "cluster/deep_store.h"
#include "cluster/rpc.h"
#include "segment/sealed_segment.h"
#include "storage/file_system.h"

namespace gamay {

// The file that `server` is to serve for a segment. nullptr if there is none, or no segment.
const SegmentFile* fileToServe(const SegmentState* segment, const InstanceId& server);

// How many memory mappings the system allows a process.
size_t systemMappingsMax();

// Safe to call from any thread, for different files.
class SegmentCache {
 public:
  // Each open segment is a mapping. A process that has none left cannot even allocate memory.
  static constexpr size_t kMappingsKeptFree = 5000;

  SegmentCache(FileSystem& files, Path root, DeepStore& deep_store,
               std::function<size_t()> mappings_max = systemMappingsMax)
      : files_(files),
        root_(std::move(root)),
        deep_store_(deep_store),
        mappings_max_(std::move(mappings_max)) {}

  // These two fail with kResourceLimit only if the cause is on this server, so that no other source
  // would help: its disk cannot be written, or it may map no more files.
  //
  // kNotFound if there is no copy, and kCorrupt if it is not the file that was committed.
  Result<std::shared_ptr<const SealedSegment>> open(TableId table, const SegmentFile& file);
  // Makes a copy of what `source` appends, and opens it. After a failure there is no copy.
  Result<std::shared_ptr<const SealedSegment>> fetch(
      TableId table, const SegmentFile& file, const std::function<Status(WritableFile&)>& source);

  // Opens its copy or, if it has none, one from the deep store that it does not keep.
  Result<std::shared_ptr<const SealedSegment>> openOrBorrow(TableId table, const SegmentFile& file);

  // For a peer, which verifies what it gets.
  Result<std::string> read(const FileRangeRequest& request);
  Result<DiskSpace> space();

  // Makes a file of what `write` appends, and puts it in the deep store too.
  Status writeAndUpload(TableId table, const std::string& file_name,
                        const std::function<Status(WritableFile&)>& write);

  // Undoes that, for a file that will never be committed.
  void withdraw(TableId table, const std::string& file_name);

  // These log what they cannot remove, which removeAllBut() takes at the next start.
  void remove(TableId table, const std::string& file_name);
  void removeTable(TableId table);
  // Removes each file that `server` is not to serve. Not to be called while one is being written.
  void removeAllBut(const ClusterState& state, const InstanceId& server);

 private:
  Path folderOf(TableId table) const { return root_ / idText(table); }
  Status checkMayMap();
  Status writeCopy(TableId table, const std::string& file_name,
                   const std::function<Status(WritableFile&)>& write);
  void removePath(const Path& path);

  FileSystem& files_;
  const Path root_;
  DeepStore& deep_store_;
  const std::function<size_t()> mappings_max_;
  std::atomic<size_t> known_mappings_max_ = 0;
  // Each open segment shares it, even one that only a query still holds.
  const std::shared_ptr<const void> mapping_token_ = std::make_shared<char>();
};

}  // namespace gamay
