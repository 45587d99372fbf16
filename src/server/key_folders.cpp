#include "server/key_folders.h"

#include <set>

#include "common/log.h"
#include "upsert/keyed_partition.h"

namespace gamay {

Path KeyFolders::folderOf(TableId table, std::optional<int32_t> partition) const {
  const Path folder = root_ / idText(table);
  return partition ? folder / std::to_string(*partition) : folder;
}

std::shared_ptr<KeyedPartition> KeyFolders::open(TableId table, int32_t partition) {
  return std::make_shared<KeyedPartition>(files_, folderOf(table, partition), memory_);
}

void KeyFolders::remove(TableId table, std::optional<int32_t> partition) {
  removePath(folderOf(table, partition));
}

void KeyFolders::removeAllBut(const ClusterState& state, const InstanceId& server) {
  std::set<Path> kept;
  for (const auto& [name, table] : state.tables) {
    for (const auto& [partition, chain] : table->unsealedPartitions()) {
      if (!chain.back()->isAssignedTo(server)) continue;
      kept.insert(folderOf(table->definition->id, std::nullopt));
      kept.insert(folderOf(table->definition->id, partition));
    }
  }
  const auto sweep = [&](const Path& folder) {
    std::vector<Path> left;
    const Result<std::vector<std::string>> names = files_.list(folder);
    if (!names.ok()) return left;
    for (const std::string& name : *names) {
      if (kept.contains(folder / name)) {
        left.push_back(folder / name);
      } else {
        removePath(folder / name);
      }
    }
    return left;
  };
  for (const Path& table_folder : sweep(root_)) sweep(table_folder);
}

void KeyFolders::removePath(const Path& path) {
  if (!files_.exists(path)) return;
  const Status removed = files_.remove(path);
  if (!removed.ok()) logWarning("cannot remove an unused key index: {}", removed.message());
}

}  // namespace gamay
