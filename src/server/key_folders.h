// Where a server keeps the key indexes of its upsert and dedup partitions. Any of them can be built
// anew from the partition's segments.
#pragma once

#include <memory>
#include <optional>

#include "cluster/cluster_state.h"
#include "common/memory_budget.h"
#include "storage/file_system.h"

namespace gamay {

class KeyedPartition;

// Safe to call from any thread, for different partitions. It must outlive what it opens.
class KeyFolders {
 public:
  KeyFolders(FileSystem& files, Path root, MemoryBudget& memory)
      : files_(files), root_(std::move(root)), memory_(memory) {}

  std::shared_ptr<KeyedPartition> open(TableId table, int32_t partition);

  // These are for indexes that are not in use. They log what they cannot remove.
  void remove(TableId table, std::optional<int32_t> partition = std::nullopt);
  void removeAllBut(const ClusterState& state, const InstanceId& server);

 private:
  Path folderOf(TableId table, std::optional<int32_t> partition) const;
  void removePath(const Path& path);

  FileSystem& files_;
  const Path root_;
  MemoryBudget& memory_;
};

}  // namespace gamay
