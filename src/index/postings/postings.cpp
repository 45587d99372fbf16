#include "index/postings/postings.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <vector>

namespace gamay {
namespace {

constexpr size_t kEntriesPerWaypoint = 128;
// A shorter list is read from its start.
constexpr size_t kWaypointListBytesMin = 1024;

}  // namespace

std::string_view Postings::find(std::string_view term) const {
  std::string_view found;
  scan(term, [&](std::string_view first, std::string_view list) {
    if (first == term) found = list;
    return false;
  });
  return found;
}

PostingReader Postings::readFrom(std::string_view list, bool has_positions, uint32_t first) const {
  if (first == 0) return PostingReader(list);
  PostingReader reader = readNear(list, has_positions, first);
  for (PostingReader ahead = reader; ahead.next(first); reader = ahead) {
    if (has_positions) ahead.takePosition();
  }
  return reader;
}

size_t Postings::measure(std::string_view prefix,
                         const std::function<bool(std::string_view)>& accepts,
                         size_t if_many) const {
  constexpr size_t kTermsMax = 64;
  size_t terms = 0;
  size_t bytes = 0;
  scan(prefix, [&](std::string_view term, std::string_view list) {
    if (accepts(term)) bytes += list.size();
    return ++terms < kTermsMax;
  });
  return terms < kTermsMax ? bytes : std::max(bytes, if_many);
}

void writePostings(const Postings& postings, ByteWriter& out) {
  std::vector<std::string_view> pieces;
  postings.scan("", [&](std::string_view term, std::string_view list) {
    pieces.insert(pieces.end(), {term, list});
    return true;
  });
  out.put(uint64_t{pieces.size() / 2});
  uint64_t offset = 0;
  out.put(offset);
  for (const std::string_view piece : pieces) out.put(offset += piece.size());
  for (const std::string_view piece : pieces) out.putRaw(piece);
}

StoredPostings::StoredPostings(ByteReader& in) {
  const auto terms = in.get<uint64_t>();
  ByteReader::require(terms < SIZE_MAX / 2, "too many terms");
  offsets_ = in.getArray<uint64_t>((2 * terms) + 1);
  bytes_ = in.getRaw(offsets_.back());
}

std::string_view StoredPostings::piece(size_t index) const {
  const uint64_t begin = offsets_[index];
  const uint64_t end = offsets_[index + 1];
  ByteReader::require(begin <= end && end <= bytes_.size(), "a term outside its index");
  return bytes_.substr(begin, end - begin);
}

PostingReader StoredPostings::readNear(std::string_view list, bool has_positions,
                                       uint32_t first) const {
  if (list.size() < kWaypointListBytesMin || list.size() > UINT32_MAX) return PostingReader(list);
  const std::span<const Waypoint> waypoints = waypointsOf(list, has_positions);
  const auto after = std::ranges::lower_bound(waypoints, first, {}, &Waypoint::last_number);
  if (after == waypoints.begin()) return PostingReader(list);
  return PostingReader(list.substr(after[-1].offset), after[-1].last_number);
}

std::span<const StoredPostings::Waypoint> StoredPostings::waypointsOf(std::string_view list,
                                                                      bool has_positions) const {
  {
    const std::shared_lock lock(waypoints_mutex_);
    if (const auto found = waypoints_.find(list.data()); found != waypoints_.end()) {
      return found->second;
    }
  }
  std::vector<Waypoint> waypoints;
  PostingReader reader(list);
  for (size_t count = 1; reader.next(UINT32_MAX); ++count) {
    if (has_positions) reader.takePosition();
    if (count % kEntriesPerWaypoint != 0) continue;
    waypoints.push_back({reader.number(), static_cast<uint32_t>(list.size() - reader.bytesLeft())});
  }
  waypoints.shrink_to_fit();
  const std::scoped_lock lock(waypoints_mutex_);
  return waypoints_.try_emplace(list.data(), std::move(waypoints)).first->second;
}

void StoredPostings::scan(std::string_view prefix, const Visitor& visit) const {
  const auto terms = std::views::iota(size_t{0}, offsets_.size() / 2);
  const auto is_before = [&](size_t term) { return piece(2 * term) < prefix; };
  for (auto at = std::ranges::partition_point(terms, is_before); at != terms.end(); ++at) {
    const std::string_view term = piece(2 * *at);
    if (!term.starts_with(prefix) || !visit(term, piece((2 * *at) + 1))) return;
  }
}

}  // namespace gamay
