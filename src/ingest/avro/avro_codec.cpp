#include "ingest/avro/avro_codec.h"

#include <arrow/result.h>
#include <arrow/util/compression.h>
#include <zlib.h>

#include <algorithm>

#include "common/limits.h"
#include "common/value_text.h"

namespace gamay {
namespace {

using arrow::Compression;
using arrow::util::Codec;

constexpr size_t kFirstBufferBytes = size_t{128} << 10;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kSnappyRatioMax = 22;  // Three bytes copy at most 64.

[[noreturn]] void failAsDamaged(std::string_view cause) {
  fail(ErrorCode::kInvalidArgument, "the Avro block cannot be decompressed: {}", cause);
}

[[noreturn]] void failAsTooLarge() {
  failAsDamaged("it holds " + limits::decompressed_size.excess());
}

template <typename T>
T require(arrow::Result<T> result) {
  if (!result.ok()) failAsDamaged(result.status().message());
  return std::move(result).MoveValueUnsafe();
}

const uint8_t* bytesOf(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

// What Snappy's data starts with.
uint64_t declaredSize(std::string_view data) {
  uint64_t size = 0;
  for (size_t i = 0; i < std::min<size_t>(data.size(), 5); ++i) {
    size |= uint64_t{bytesOf(data)[i] & 0x7FU} << (7 * i);
    if (bytesOf(data)[i] < 0x80) break;
  }
  return size;
}

}  // namespace

AvroCodec::AvroCodec(std::string_view name) {
  if (name == "deflate") {
    arrow::util::GZipCodecOptions options;
    options.gzip_format = arrow::util::GZipFormat::DEFLATE;
    codec_ = require(Codec::Create(Compression::GZIP, options));
  } else if (name == "snappy") {
    codec_ = require(Codec::Create(Compression::SNAPPY));
  } else if (name == "zstandard") {
    codec_ = require(Codec::Create(Compression::ZSTD));
  } else if (name == "bzip2") {
    codec_ = require(Codec::Create(Compression::BZ2));
  } else if (name != "null") {
    fail(ErrorCode::kUnsupported,
         "the Avro codec {} is not supported; use deflate, snappy, zstandard, bzip2 or null",
         quoteForMessage(name));
  }
}

AvroCodec::~AvroCodec() = default;

std::string_view AvroCodec::decompress(std::string_view block) {
  if (!codec_) return block;
  return codec_->compression_type() == Compression::SNAPPY ? decompressSnappy(block)
                                                           : decompressStream(block);
}

// The data is followed by the big-endian CRC-32 of what it stands for.
std::string_view AvroCodec::decompressSnappy(std::string_view block) {
  if (block.size() <= kChecksumBytes) failAsDamaged("it ends early");
  const std::string_view data = block.substr(0, block.size() - kChecksumBytes);
  const uint64_t size = declaredSize(data);
  if (size > data.size() * kSnappyRatioMax) failAsDamaged("it claims more bytes than it can hold");
  if (!limits::decompressed_size.allows(size)) failAsTooLarge();
  buffer_.resize(size);
  require(codec_->Decompress(std::ssize(data), bytesOf(data), std::ssize(buffer_),
                             reinterpret_cast<uint8_t*>(buffer_.data())));
  uint32_t checksum = 0;
  for (const char byte : block.substr(data.size())) {
    checksum = checksum << 8 | static_cast<uint8_t>(byte);
  }
  if (checksum != crc32_z(0, bytesOf(buffer_), size)) failAsDamaged("its checksum is wrong");
  return buffer_;
}

// Python's writers leave some of a zlib trailer after the data, so what follows its end is let be.
std::string_view AvroCodec::decompressStream(std::string_view block) {
  const auto decompressor = require(codec_->MakeDecompressor());
  size_t size = 0;
  while (!decompressor->IsFinished()) {
    // One byte more than the limit shows that it is exceeded.
    if (size == buffer_.size())
      buffer_.resize(
          std::min(std::max(2 * size, kFirstBufferBytes), limits::decompressed_size.value + 1));
    const auto step = require(decompressor->Decompress(
        std::ssize(block), bytesOf(block), static_cast<int64_t>(buffer_.size() - size),
        reinterpret_cast<uint8_t*>(buffer_.data() + size)));
    const bool is_stuck = step.bytes_read == 0 && step.bytes_written == 0;
    if (is_stuck && !decompressor->IsFinished()) failAsDamaged("it ends early");
    block.remove_prefix(static_cast<size_t>(step.bytes_read));
    size += static_cast<size_t>(step.bytes_written);
    if (!limits::decompressed_size.allows(size)) failAsTooLarge();
  }
  return {buffer_.data(), size};
}

}  // namespace gamay
