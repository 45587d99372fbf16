// GET /tables/{table}/rejectedRows gathers what a real-time table's segments keep of bad messages.
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "cluster/stream_identity.h"
#include "common/value_text.h"
#include "controller/stream_status_routes.h"

namespace gamay {
namespace {

constexpr int64_t kRowsByDefault = 100;
constexpr int64_t kRowsMax = 10'000;

// The next segment's record has the partition's count up to this one's end.
bool mayHaveRejected(const TableState& table, const StreamRange& range) {
  const SegmentState* next = findInSequence(table, range.partition, range.sequence + 1);
  return next == nullptr ||
         next->record.stream->earlier_rejections.count != range.earlier_rejections.count;
}

const std::string& topicOf(const TableState& table, const StreamRange& range) {
  return table.definition->config.stream->topics.at(topicIndexOf(range.partition)).name;
}

std::vector<const SegmentRecord*> segmentsToAsk(const TableState& table,
                                                const HttpRequest& request) {
  const std::optional<std::string_view> topic = request.queryParameter("topic");
  const std::optional<int64_t> partition = integerParameter(request, "partition");
  std::vector<const SegmentRecord*> records;
  for (const auto& [name, segment] : table.segments) {
    const std::optional<StreamRange>& range = segment->record.stream;
    if (!range || range->is_held || (topic && *topic != topicOf(table, *range)) ||
        (partition && *partition != partitionInTopic(range->partition))) {
      continue;
    }
    if (mayHaveRejected(table, *range)) records.push_back(&segment->record);
  }
  std::ranges::stable_sort(records, std::greater(), [](const SegmentRecord* record) {
    return std::pair(record->created_ms, record->stream->sequence);
  });
  return records;
}

// A server that fails joins `silent`, so that the request waits for it only once.
Result<std::vector<RejectedRow>> askReplicas(ClusterMember& member, TableId table,
                                             const SegmentRecord& segment,
                                             std::set<InstanceId>& silent) {
  Status failure(ErrorCode::kUnavailable, "none of its servers answers");
  for (const InstanceId& id : segment.servers) {
    if (silent.contains(id)) continue;
    Result<std::vector<RejectedRow>> rows = catchFailure([&] {
      return valueOrFail(valueOrFail(member.server(id))->listRejectedRows({table, segment.name}));
    });
    if (rows.ok()) return rows;
    failure = rows.status();
    if (failure.code() == ErrorCode::kUnavailable || failure.code() == ErrorCode::kTimeout) {
      silent.insert(id);
    }
  }
  return failure;
}

// Empty if the message is binary. A cut may have fallen inside its last character.
std::optional<std::string_view> asText(const RejectedRow& row) {
  constexpr size_t kCharacterBytesMax = 4;
  const std::string_view text = row.text;
  size_t end = 0;
  while (end < text.size()) {
    const size_t bytes = utf8CharacterBytes(text.substr(end));
    if (bytes == 0 && text.size() < row.size_bytes && text.size() - end < kCharacterBytesMax) break;
    const auto first = static_cast<uint8_t>(text[end]);
    if (bytes == 0 || (first < ' ' && first != '\t' && first != '\n' && first != '\r')) {
      return std::nullopt;
    }
    end += bytes;
  }
  return text.substr(0, end);
}

Json toJson(const TableState& table, const SegmentRecord& segment, const RejectedRow& row) {
  const std::optional<std::string_view> text = asText(row);
  std::string shown(text.value_or(""));
  if (!text) appendHex(shown, row.text);
  const std::string& topic = topicOf(table, *segment.stream);
  return {{"topic", topic.empty() ? Json() : Json(topic)},
          {"partition", partitionInTopic(segment.stream->partition)},
          {"offset", format_as(row.offset)},
          {"segment", segment.name},
          {"cause", row.cause},
          {"text", shown},
          {"encoding", text ? "utf-8" : "hex"},
          {"sizeBytes", row.size_bytes},
          {"truncated", row.text.size() < row.size_bytes}};
}

HttpResponse getRejectedRows(ControllerContext& context, const HttpRequest& request) {
  const int64_t limit = integerParameter(request, "limit").value_or(kRowsByDefault);
  if (limit < 1 || limit > kRowsMax) {
    fail(ErrorCode::kInvalidArgument, "limit must be from 1 to {}", kRowsMax);
  }
  const auto state = context.editor.read();
  const TableState& table = selectRealtimeTable(*state, request);
  Json listed = Json::array();
  Json unavailable = Json::object();
  std::set<InstanceId> silent;
  for (const SegmentRecord* segment : segmentsToAsk(table, request)) {
    if (std::ssize(listed) == limit) break;
    const auto rows = askReplicas(context.member, table.definition->id, *segment, silent);
    if (!rows.ok()) {
      if (std::ssize(unavailable) < limit) unavailable[segment->name] = rows.status().message();
      continue;
    }
    const bool has_ended = segment->phase != SegmentPhase::kConsuming;
    for (const RejectedRow& row : std::views::reverse(*rows)) {
      const bool is_surplus = has_ended && row.offset >= segment->stream->end_offset;
      if (!is_surplus && std::ssize(listed) < limit) listed.push_back(toJson(table, *segment, row));
    }
  }
  return jsonReply({{"rejectedRows", listed}, {"unavailableSegments", unavailable}});
}

}  // namespace

void addRejectedRowRoutes(Routes& routes) {
  routes.add("GET", "/tables/{table}/rejectedRows", getRejectedRows);
}

}  // namespace gamay
