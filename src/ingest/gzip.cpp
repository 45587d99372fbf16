#include "ingest/gzip.h"

#include <absl/cleanup/cleanup.h>

#define ZLIB_CONST
#include <zlib.h>

#include "common/limits.h"
#include "storage/file_system.h"

namespace gamay {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr int kGzipWindowBits = MAX_WBITS + 16;

// zlib counts in 32 bits, so input goes to it a chunk at a time.
void feed(z_stream& stream, std::string_view& input) {
  if (stream.avail_in != 0) return;
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(std::min(input.size(), kChunkBytes));
  input.remove_prefix(stream.avail_in);
}

void aimAt(z_stream& stream, std::string& chunk) {
  stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
  stream.avail_out = static_cast<uInt>(chunk.size());
}

Status outOfMemory() { return {ErrorCode::kResourceLimit, "the process is out of memory"}; }

}  // namespace

bool isGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

Status gunzip(std::string_view compressed, const Limit& limit, WritableFile& output) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) return outOfMemory();
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  uint64_t total_bytes = 0;
  std::string chunk(kChunkBytes, '\0');
  while (true) {
    feed(stream, compressed);
    aimAt(stream, chunk);
    const int outcome = inflate(&stream, Z_NO_FLUSH);
    if (outcome != Z_OK && outcome != Z_STREAM_END) {
      return makeError(ErrorCode::kCorrupt, "the gzip data is damaged ({}); fetch it again",
                       stream.msg != nullptr ? stream.msg : "it ends early");
    }
    const size_t bytes = chunk.size() - stream.avail_out;
    total_bytes += bytes;
    if (!limit.allows(total_bytes)) {
      return {ErrorCode::kResourceLimit, "once decompressed, the gzip data is " + limit.excess()};
    }
    GAMAY_RETURN_IF_ERROR(output.append({chunk.data(), bytes}));
    if (outcome == Z_STREAM_END) {
      if (stream.avail_in == 0 && compressed.empty()) return {};
      inflateReset(&stream);  // Gzip files may be joined end to end.
    }
  }
}

Status writeGzip(std::span<const std::string_view> pieces, WritableFile& output) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, MAX_MEM_LEVEL, Z_RLE) !=
      Z_OK) {
    return outOfMemory();
  }
  const absl::Cleanup end = [&] { deflateEnd(&stream); };
  std::string chunk(kChunkBytes, '\0');
  const auto drain = [&](int flush) -> Status {
    do {
      aimAt(stream, chunk);
      deflate(&stream, flush);
      GAMAY_RETURN_IF_ERROR(output.append({chunk.data(), chunk.size() - stream.avail_out}));
    } while (stream.avail_out == 0);
    return {};
  };
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      feed(stream, piece);
      GAMAY_RETURN_IF_ERROR(drain(Z_NO_FLUSH));
    }
  }
  return drain(Z_FINISH);
}

}  // namespace gamay
