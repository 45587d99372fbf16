#include "cluster/records.h"

#include "cluster/stream_identity.h"

namespace gamay {

std::string_view roleName(Role role) {
  constexpr std::array<std::string_view, 4> kNames = {"Controller", "Broker", "Server", "Minion"};
  return kNames.at(static_cast<size_t>(role));
}

bool NodeRecord::hasTag(std::string_view tag) const {
  return std::ranges::find(tags, tag) != tags.end();
}
namespace {

void remember(std::vector<Rejection>& latest, StreamOffset offset, std::string_view cause) {
  if (latest.size() == Rejections::kLatestMax) latest.erase(latest.begin());
  latest.push_back({offset, std::string(cause.substr(0, Rejections::kCauseBytesMax))});
}

}  // namespace

void Rejections::add(StreamOffset offset, std::string_view cause) {
  ++count;
  remember(latest, offset, cause);
}

void Rejections::addLoss(StreamOffset first, StreamOffset end) {
  lost_offset_count += format_as(end) - format_as(first);
  remember(latest, first,
           fmt::format("offsets {} to {} were deleted from the stream before they were read", first,
                       format_as(end) - 1));
}

Status StreamRange::checkIsOf(std::string_view id) const {
  if (isSameStream(stream_id, id)) return {};
  return {ErrorCode::kConflict, std::string(kTopicChangedText)};
}

}  // namespace gamay
