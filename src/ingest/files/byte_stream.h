// A data file's content, from start to end, less any compression of the whole file.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/buffer.h"
#include "storage/input_file.h"

namespace gamay {

// Large enough that the latency of an object store's request does not count.
inline constexpr size_t kReadBytes = size_t{8} << 20;

// Throws a Failure if the file cannot be read, or its compression is damaged or cut short.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Fills all of `target`, unless the content ends first. Returns the number of bytes.
  virtual size_t read(std::span<char> target) = 0;
};

// The bytes of a stream that its reader has yet to deal with.
class ByteWindow {
 public:
  explicit ByteWindow(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

  // Valid until the window is extended.
  std::string_view bytes() const { return {buffer_.data() + start_, buffer_.size() - start_}; }
  // Whether they run to the end of the stream.
  bool isLast() const { return is_last_; }

  void consume(size_t count) { start_ += count; }
  // Reads on, in steps that grow to kReadBytes. False if there was no more. It stops at
  // `size_max` bytes, which must be more than it has.
  bool extend(size_t size_max = SIZE_MAX);
  // Reads on until there are `count` bytes. False if the stream ends first.
  bool extendTo(size_t count);

 private:
  std::unique_ptr<ByteStream> stream_;
  Buffer<char> buffer_;
  size_t start_ = 0;
  size_t step_bytes_ = size_t{256} << 10;
  bool is_last_ = false;
};

// `file` must outlive the stream.
std::unique_ptr<ByteStream> rawStreamOf(const InputFile& file);

// These go by the first bytes, and know gzip, zlib, zstd, LZ4, bzip2 and Snappy, both in its own
// frames and in Hadoop's.
bool isCompressed(const InputFile& file);
std::unique_ptr<ByteStream> contentOf(const InputFile& file);

// Enough of the start of a stream to tell its kind.
std::string headOf(ByteStream& stream);

}  // namespace gamay
