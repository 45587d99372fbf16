#include "exec/spill/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "common/batch_codec.h"
#include "common/status.h"

namespace gamay {
namespace {

[[noreturn]] void failOnDisk(std::string_view action, const SpillSpace& space, int error) {
  fail(ErrorCode::kResourceLimit, "the query cannot {} its spill file in {}: {}", action,
       space.folder, std::generic_category().message(error));
}

// Calls `transfer(done)` until `size` bytes have gone through it.
void transferAll(size_t size, std::string_view action, const SpillSpace& space,
                 const auto& transfer) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = transfer(done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) failOnDisk(action, space, count == 0 ? EIO : errno);
    done += static_cast<size_t>(count);
  }
}

}  // namespace

SpillFile::~SpillFile() {
  if (descriptor_ >= 0) close(descriptor_);
  space_.used_bytes -= size_;
}

// A failure leaves -errno. It must not throw, since under TSan call_once would then hang.
void SpillFile::open() {
  std::string path = space_.folder + "/gamay-spill-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) {
    descriptor_ = -errno;
  } else {
    unlink(path.c_str());
  }
}

SpillFile::Extent SpillFile::write(const Batch& batch) {
  std::call_once(opened_, [&] { open(); });
  if (descriptor_ < 0) failOnDisk("create", space_, -descriptor_);
  const std::string bytes = encodeBatch(batch);
  if (space_.used_bytes.fetch_add(bytes.size()) + bytes.size() > space_.limit_bytes) {
    space_.used_bytes -= bytes.size();
    fail(ErrorCode::kResourceLimit,
         "the query has spilled {} bytes, and queries may have only {} on disk together; raise "
         "--spill-limit or --memory",
         size_.load(), space_.limit_bytes);
  }
  const Extent extent{size_.fetch_add(bytes.size()), bytes.size()};
  transferAll(extent.size, "write", space_, [&](size_t done) {
    return pwrite(descriptor_, bytes.data() + done, extent.size - done,
                  static_cast<off_t>(extent.offset + done));
  });
  return extent;
}

Batch SpillFile::read(Extent extent) const {
  std::string bytes(extent.size, '\0');
  transferAll(extent.size, "read", space_, [&](size_t done) {
    return pread(descriptor_, bytes.data() + done, extent.size - done,
                 static_cast<off_t>(extent.offset + done));
  });
  return valueOrFail(decodeBatch(bytes));
}

}  // namespace gamay
