#include "storage/scratch_file.h"

namespace gamay {
namespace {

constexpr size_t kInMemoryBytesMax = size_t{4} << 20U;
constexpr uint64_t kCopyBytes = uint64_t{8} << 20U;
constexpr std::string_view kFileName = "bytes";

}  // namespace

Status ScratchFile::append(std::string_view bytes) {
  if (!file_ && small_.size() + bytes.size() <= kInMemoryBytesMax) {
    small_ += bytes;
    return {};
  }
  if (!file_) {
    GAMAY_ASSIGN_OR_RETURN(folder_, TemporaryDirectory::create());
    GAMAY_ASSIGN_OR_RETURN(file_, localFileSystem().createFile(folder_->path() / kFileName));
    GAMAY_RETURN_IF_ERROR(file_->append(std::exchange(small_, {})));
  }
  return file_->append(bytes);
}

Result<std::string_view> ScratchFile::bytes() {
  if (folder_) {
    GAMAY_RETURN_IF_ERROR(file_->close());
    GAMAY_ASSIGN_OR_RETURN(mapped_, localFileSystem().mapFile(folder_->path() / kFileName));
    folder_.reset();  // The mapping lasts, and a crash now leaves nothing behind.
  }
  return mapped_ ? mapped_->bytes() : std::string_view(small_);
}

Status copyFile(const InputFile& input, WritableFile& output) {
  std::string piece;
  for (uint64_t offset = 0; offset < input.size(); offset += piece.size()) {
    piece.resize(std::min(kCopyBytes, input.size() - offset));
    GAMAY_RETURN_IF_ERROR(input.read(offset, piece));
    GAMAY_RETURN_IF_ERROR(output.append(piece));
  }
  return {};
}

}  // namespace gamay
