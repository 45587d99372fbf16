#include "lake/remote_file.h"

#include <algorithm>

#include "common/fresh_memory.h"

namespace gamay {
namespace {

// Skipping fewer bytes than this is not worth another request.
constexpr uint64_t kGapBytesMax = 32 << 10;
// One connection to S3 carries a fraction of what a machine can take.
constexpr uint64_t kRequestBytesMax = 8 << 20;

std::vector<ByteRange> joinNeighbours(std::vector<ByteRange> ranges) {
  std::ranges::sort(ranges, {}, &ByteRange::offset);
  std::vector<ByteRange> joined;
  for (const ByteRange& range : ranges) {
    if (joined.empty() || range.offset > joined.back().end() + kGapBytesMax) {
      joined.push_back(range);
    } else {
      joined.back().size = std::max(joined.back().end(), range.end()) - joined.back().offset;
    }
  }
  return joined;
}

}  // namespace

const char* RemoteFile::findHeld(ByteRange range) const {
  ByteReader::require(range.offset <= size_ && range.size <= size_ - range.offset,
                      "a reference to bytes past the file's end");
  if (range.size == 0) return "";
  for (const Held& held : held_) {
    if (held.range.offset <= range.offset && range.end() <= held.range.end())
      return static_cast<const char*>(held.bytes.get()) + (range.offset - held.range.offset);
  }
  return nullptr;
}

void RemoteFile::prefetch(std::vector<ByteRange> ranges) {
  std::erase_if(ranges, [this](ByteRange range) { return findHeld(range) != nullptr; });
  std::vector<Held> fetched;
  std::vector<std::pair<uint64_t, std::span<char>>> requests;
  for (const ByteRange& range : joinNeighbours(std::move(ranges))) {
    const auto bytes = std::make_shared<Buffer<char>>();
    const std::span target(bytes->resize(range.size), range.size);
    prefault(target.data(), target.size());
    fetched.push_back(
        {range, fetcher_.cache().memory().charge({bytes, target.data()}, range.size)});
    for (uint64_t at = 0; at < range.size; at += kRequestBytesMax) {
      requests.emplace_back(range.offset + at,
                            target.subspan(at, std::min(kRequestBytesMax, range.size - at)));
    }
  }
  fetcher_.forEach(requests.size(),
                   [&](size_t i) { fetch(requests[i].first, requests[i].second); });
  std::ranges::move(fetched, std::back_inserter(held_));
}

std::string_view RemoteFile::view(ByteRange range) {
  if (findHeld(range) == nullptr) prefetch({range});
  return {findHeld(range), range.size};
}

std::string_view RemoteFile::tail(uint64_t size) {
  size = std::min(size, size_);
  return view({size_ - size, size});
}

Status RemoteFile::read(uint64_t offset, std::span<char> target) const {
  return catchFailure([&] {
    const char* held = findHeld({offset, target.size()});
    if (held == nullptr) return fetch(offset, target);
    std::copy_n(held, target.size(), target.begin());
  });
}

void RemoteFile::fetch(uint64_t offset, std::span<char> target) const {
  read_(offset, target);
  if (bytes_read_ != nullptr) *bytes_read_ += target.size();
}

CacheKey LakeAccess::keyOf(const StoredFile& file) const {
  return CacheKey::of(file.description(), source_id + store.id());
}

RemoteFile LakeAccess::open(const StoredFile& file) const {
  const auto read = [this, &file](uint64_t offset, std::span<char> target) {
    store.read(file, offset, target, fetcher.untilStopped(patience));
  };
  return {fetcher, file.size_bytes, read, bytes_read};
}

}  // namespace gamay
