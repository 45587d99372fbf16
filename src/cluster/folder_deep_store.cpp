#include "cluster/folder_deep_store.h"

namespace gamay {

Status FolderDeepStore::put(TableId table, const std::string& name, std::string_view bytes) {
  GAMAY_RETURN_IF_ERROR(files_.createDirectories(folderOf(table)));
  return writeAtomically(files_, folderOf(table) / name, bytes);
}

Status FolderDeepStore::fetch(TableId table, const std::string& name, WritableFile& target) {
  GAMAY_ASSIGN_OR_RETURN(const auto file, files_.mapFile(folderOf(table) / name));
  return target.append(file->bytes());
}

Status FolderDeepStore::readRange(TableId table, const std::string& name, uint64_t offset,
                                  std::span<char> target) {
  GAMAY_ASSIGN_OR_RETURN(const auto file, files_.mapFile(folderOf(table) / name));
  const std::string_view bytes = file->bytes();
  if (offset <= bytes.size() && bytes.copy(target.data(), target.size(), offset) == target.size())
    return {};
  return makeError(ErrorCode::kCorrupt, "{} is cut short", name);
}

Result<uint64_t> FolderDeepStore::sizeBytes(TableId table, const std::string& name) {
  GAMAY_ASSIGN_OR_RETURN(const FileInfo info, files_.stat(folderOf(table) / name));
  return info.size_bytes;
}

Result<std::vector<std::string>> FolderDeepStore::list(TableId table) {
  Result<std::vector<std::string>> names = files_.list(folderOf(table));
  if (names.status().code() == ErrorCode::kNotFound) return std::vector<std::string>();
  return names;
}

Status FolderDeepStore::remove(TableId table, const std::string& name) {
  return files_.remove(folderOf(table) / name);
}

Status FolderDeepStore::removeTable(TableId table) {
  if (!files_.exists(root_)) return {};
  GAMAY_RETURN_IF_ERROR(files_.remove(folderOf(table)));
  // The table is forgotten after this, so a folder that a power cut brought back would stay.
  return files_.syncDirectory(root_);
}

}  // namespace gamay
