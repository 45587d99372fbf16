// Streams that change nothing. The others are in decompression.cpp.
#include "ingest/files/byte_stream.h"

#include <algorithm>

namespace gamay {
namespace {

constexpr size_t kHeadBytes = 1024;

class RawStream final : public ByteStream {
 public:
  explicit RawStream(const InputFile& file) : file_(file) {}

  size_t read(std::span<char> target) override {
    const size_t count = std::min<uint64_t>(target.size(), file_.size() - offset_);
    if (count > 0) failIfError(file_.read(offset_, target.first(count)));
    offset_ += count;
    return count;
  }

 private:
  const InputFile& file_;
  uint64_t offset_ = 0;
};

}  // namespace

bool ByteWindow::extend(size_t size_max) {
  if (is_last_) return false;
  const size_t kept = bytes().size();
  if (start_ > 0) std::memmove(buffer_.data(), buffer_.data() + start_, kept);
  start_ = 0;
  const size_t wanted = std::min(step_bytes_, size_max - kept);
  const size_t added = stream_->read({buffer_.resize(kept + wanted) + kept, wanted});
  buffer_.resize(kept + added);
  is_last_ = added < wanted;
  step_bytes_ = std::min(step_bytes_ * 8, kReadBytes);
  return added > 0;
}

bool ByteWindow::extendTo(size_t count) {
  while (bytes().size() < count) {
    if (!extend()) return false;
  }
  return true;
}

std::unique_ptr<ByteStream> rawStreamOf(const InputFile& file) {
  return std::make_unique<RawStream>(file);
}

std::string headOf(ByteStream& stream) {
  std::string head(kHeadBytes, '\0');
  head.resize(stream.read(head));
  return head;
}

}  // namespace gamay
