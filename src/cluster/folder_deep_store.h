// A deep store in a folder, which has a subfolder for each table.
#pragma once

#include "cluster/deep_store.h"
#include "storage/file_system.h"

namespace gamay {

class FolderDeepStore final : public DeepStore {
 public:
  // `files` must outlive it.
  FolderDeepStore(FileSystem& files, Path root) : files_(files), root_(std::move(root)) {}

  Status put(TableId table, const std::string& name, std::string_view bytes) override;
  Status fetch(TableId table, const std::string& name, WritableFile& target) override;
  Status readRange(TableId table, const std::string& name, uint64_t offset,
                   std::span<char> target) override;
  Result<uint64_t> sizeBytes(TableId table, const std::string& name) override;
  Result<std::vector<std::string>> list(TableId table) override;
  Status remove(TableId table, const std::string& name) override;
  Status removeTable(TableId table) override;

 private:
  Path folderOf(TableId table) const { return root_ / idText(table); }

  FileSystem& files_;
  const Path root_;
};

}  // namespace gamay
