// The streams of byte_stream.h that undo a whole file's compression.
#include <absl/crc/crc32c.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <bit>

#include "common/value_text.h"
#include "ingest/files/byte_stream.h"

namespace gamay {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSnappyFrameMagic = "\xFF\x06\x00\x00sNaPpY"sv;
constexpr size_t kSnappyBlockBytesMax = size_t{64} << 20;

enum class Framing : uint8_t { kCodecsOwn, kSnappyFrames, kHadoopBlocks };

struct Compression {
  std::string_view name;
  arrow::Compression::type codec;
  Framing framing = Framing::kCodecsOwn;
};

const uint8_t* unsignedBytes(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

uint32_t bigEndian(std::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes) number = (number << 8U) | static_cast<uint8_t>(byte);
  return number;
}

uint32_t littleEndian(std::string_view bytes) {
  return bigEndian(std::string(bytes.rbegin(), bytes.rend()));
}

// What a Snappy block says that it holds, or 0 if it does not say.
uint64_t snappyLengthOf(std::string_view block) {
  uint64_t length = 0;
  for (size_t i = 0; i < std::min<size_t>(block.size(), 5); ++i) {
    length |= uint64_t{unsignedBytes(block)[i] & 0x7FU} << (7 * i);
    if (unsignedBytes(block)[i] < 0x80) return length;
  }
  return 0;
}

// Hadoop writes no magic number, but three lengths, which must agree.
bool looksLikeHadoopSnappy(std::string_view head) {
  if (head.size() < 10) return false;
  const uint32_t block_bytes = bigEndian(head.substr(0, 4));
  const uint64_t first_bytes = snappyLengthOf(head.substr(8));
  return block_bytes <= kSnappyBlockBytesMax && first_bytes > 0 && first_bytes <= block_bytes &&
         bigEndian(head.substr(4, 4)) <= (first_bytes * 2) + 32;
}

bool looksLikeZlib(std::string_view head) {
  // Its second byte gives the level. One of the four makes "x^", which could start a text.
  return head.starts_with("\x78\x01") || head.starts_with("\x78\x9C") ||
         head.starts_with("\x78\xDA") ||
         (head.starts_with("x^") && !isValidUtf8(head.substr(0, 64)));
}

std::optional<Compression> compressionOf(const InputFile& file) {
  using Codec = arrow::Compression;
  const std::string head = headOf(*rawStreamOf(file));
  if (head.starts_with("\x1F\x8B")) return Compression{"gzip", Codec::GZIP};
  // The parallel compressor starts with a frame that is to be skipped.
  if (head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18")) {
    return Compression{"zstd", Codec::ZSTD};
  }
  if (head.starts_with("\x04\x22\x4D\x18")) return Compression{"LZ4", Codec::LZ4_FRAME};
  if (head.starts_with("BZh") && (head.find("1AY&SY") == 4 || head.find("\x17rE8P") == 4)) {
    return Compression{"bzip2", Codec::BZ2};
  }
  if (looksLikeZlib(head)) return Compression{"deflate", Codec::GZIP};
  if (head.starts_with(kSnappyFrameMagic)) {
    return Compression{"Snappy", Codec::SNAPPY, Framing::kSnappyFrames};
  }
  if (looksLikeHadoopSnappy(head)) {
    return Compression{"Snappy", Codec::SNAPPY, Framing::kHadoopBlocks};
  }
  return std::nullopt;
}

class CompressedStream : public ByteStream {
 public:
  CompressedStream(const InputFile& file, Compression compression)
      : name_(compression.name),
        input_(rawStreamOf(file)),
        codec_(require(arrow::util::Codec::Create(compression.codec))) {}

 protected:
  [[noreturn]] void failAsDamaged(std::string_view cause) const {
    fail(ErrorCode::kInvalidArgument, "the {} data is damaged ({}); fetch it again", name_,
         escapeControls(cause));
  }

  template <typename T>
  T require(arrow::Result<T> result) const {
    if (!result.ok()) failAsDamaged(result.status().message());
    return std::move(result).MoveValueUnsafe();
  }

  ByteWindow& input() { return input_; }
  arrow::util::Codec& codec() { return *codec_; }

 private:
  std::string_view name_;
  ByteWindow input_;
  std::unique_ptr<arrow::util::Codec> codec_;
};

class CodecStream final : public CompressedStream {
 public:
  using CompressedStream::CompressedStream;

  size_t read(std::span<char> target) override {
    size_t filled = 0;
    while (filled < target.size()) {
      const bool has_input = input().extendTo(1);
      if (!member_ || member_->IsFinished()) {
        if (!has_input) break;
        member_ = require(codec().MakeDecompressor());  // Files may be joined end to end.
      }
      const std::string_view bytes = input().bytes();
      const auto step = require(member_->Decompress(
          std::ssize(bytes), unsignedBytes(bytes), static_cast<int64_t>(target.size() - filled),
          reinterpret_cast<uint8_t*>(target.data() + filled)));
      if (step.bytes_read == 0 && step.bytes_written == 0 && !member_->IsFinished()) {
        failAsDamaged("it ends early");
      }
      input().consume(step.bytes_read);
      filled += step.bytes_written;
    }
    return filled;
  }

 private:
  std::shared_ptr<arrow::util::Decompressor> member_;
};

// Snappy compresses single blocks, and leaves their framing to others.
class SnappyStream final : public CompressedStream {
 public:
  SnappyStream(const InputFile& file, Compression compression)
      : CompressedStream(file, compression), framing_(compression.framing) {}

  size_t read(std::span<char> target) override {
    size_t filled = 0;
    while (filled < target.size()) {
      if (unread_.empty()) {
        if (hadoop_bytes_due_ == 0 && !input().extendTo(1)) break;
        unread_ = framing_ == Framing::kSnappyFrames ? readFrame() : readHadoopChunk();
      }
      const size_t count = unread_.copy(target.data() + filled, target.size() - filled);
      unread_.remove_prefix(count);
      filled += count;
    }
    return filled;
  }

 private:
  // Valid until the next call.
  std::string_view take(size_t count) {
    if (count > kSnappyBlockBytesMax) failAsDamaged("a block is too long");
    if (!input().extendTo(count)) failAsDamaged("it ends early");
    const std::string_view bytes = input().bytes().substr(0, count);
    input().consume(count);
    return bytes;
  }

  std::string_view decompress(std::string_view block) {
    const uint64_t length = snappyLengthOf(block);
    if (length > kSnappyBlockBytesMax) failAsDamaged("a block is too long");
    char* const out = block_.resize(length + 1);
    const int64_t written =
        require(codec().Decompress(std::ssize(block), unsignedBytes(block),
                                   static_cast<int64_t>(length), reinterpret_cast<uint8_t*>(out)));
    return {out, static_cast<size_t>(written)};
  }

  std::string_view readFrame() {
    constexpr uint32_t kCompressed = 0;
    constexpr uint32_t kStored = 1;
    constexpr uint32_t kFirstSkippable = 0x80;
    constexpr uint32_t kChecksumMask = 0xA282EAD8;
    const uint32_t header = littleEndian(take(4));
    const uint32_t kind = header & 0xFFU;
    const std::string_view frame = take(header >> 8U);
    if (kind >= kFirstSkippable) return {};
    if (kind > kStored || frame.size() < 4) failAsDamaged("a frame is of no known kind");
    const std::string_view bytes =
        kind == kCompressed ? decompress(frame.substr(4)) : frame.substr(4);
    const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
    if (std::rotr(checksum, 15) + kChecksumMask != littleEndian(frame.substr(0, 4))) {
      failAsDamaged("a checksum is wrong");
    }
    return bytes;
  }

  // A block is its whole length, and then chunks that each have their compressed length.
  std::string_view readHadoopChunk() {
    if (hadoop_bytes_due_ == 0) hadoop_bytes_due_ = bigEndian(take(4));
    if (hadoop_bytes_due_ == 0) return {};
    const std::string_view bytes = decompress(take(bigEndian(take(4))));
    if (bytes.size() > hadoop_bytes_due_) failAsDamaged("a block is longer than it says");
    hadoop_bytes_due_ -= bytes.size();
    return bytes;
  }

  Framing framing_;
  Buffer<char> block_;
  std::string_view unread_;
  size_t hadoop_bytes_due_ = 0;
};

}  // namespace

bool isCompressed(const InputFile& file) { return compressionOf(file).has_value(); }

std::unique_ptr<ByteStream> contentOf(const InputFile& file) {
  const std::optional<Compression> compression = compressionOf(file);
  if (!compression) return rawStreamOf(file);
  if (compression->framing == Framing::kCodecsOwn) {
    return std::make_unique<CodecStream>(file, *compression);
  }
  return std::make_unique<SnappyStream>(file, *compression);
}

}  // namespace gamay
