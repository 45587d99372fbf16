#include "common/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace gamay {
namespace {

constexpr size_t kInMemoryBytesMax = size_t{8} << 20U;
constexpr size_t kWriteBytes = size_t{1} << 20U;

Status spoolError(int number = errno) {
  return makeError(ErrorCode::kIoError,
                   "cannot use a temporary file: {}; set TMPDIR to a folder with room",
                   std::generic_category().message(number));
}

Result<int> createNamelessFile() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "gamay-XXXXXX";
  if (error) return spoolError(error.value());
  const int file = ::mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) return spoolError();
  ::unlink(path.c_str());
  return file;
}

}  // namespace

Spool::~Spool() {
  if (mapping_ != nullptr) ::munmap(mapping_, file_bytes_);
  if (file_ >= 0) ::close(file_);
}

Status Spool::append(std::string_view bytes) {
  if (file_ < 0 && buffer_.size() + bytes.size() > kInMemoryBytesMax) {
    GAMAY_ASSIGN_OR_RETURN(file_, createNamelessFile());
  }
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kWriteBytes))) {
    buffer_ += bytes.substr(0, kWriteBytes);
    if (file_ >= 0 && buffer_.size() >= kWriteBytes) GAMAY_RETURN_IF_ERROR(flush());
  }
  return {};
}

Status Spool::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = ::write(file_, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) return spoolError();
    if (written > 0) rest.remove_prefix(written);
  }
  file_bytes_ += buffer_.size();
  buffer_.clear();
  return {};
}

Result<std::string_view> Spool::bytes() {
  if (file_ < 0) return std::string_view(buffer_);
  if (mapping_ == nullptr) {
    GAMAY_RETURN_IF_ERROR(flush());
    buffer_.shrink_to_fit();
    void* const address = ::mmap(nullptr, file_bytes_, PROT_READ, MAP_SHARED, file_, 0);
    if (address == MAP_FAILED) return spoolError();
    mapping_ = address;
  }
  return std::string_view(static_cast<const char*>(mapping_), file_bytes_);
}

}  // namespace gamay
