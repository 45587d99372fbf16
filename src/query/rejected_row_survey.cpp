#include "query/rejected_row_survey.h"

#include <ranges>
#include <set>

#include "cluster/stream_identity.h"
#include "common/value_text.h"

namespace gamay {
namespace {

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
                                                const RejectedRowFilter& filter) {
  const auto& [limit, topic, partition] = filter;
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

SurveyedRejection describe(const TableState& table, const SegmentRecord& segment,
                           const RejectedRow& row) {
  const std::optional<std::string_view> text = asText(row);
  std::string shown(text.value_or(""));
  if (!text) appendHex(shown, row.text);
  return {topicOf(table, *segment.stream),
          partitionInTopic(segment.stream->partition),
          segment.name,
          row,
          std::move(shown),
          !text};
}

}  // namespace

RejectedRowSurvey surveyRejectedRows(ClusterMember& member, const TableState& table,
                                     const RejectedRowFilter& filter) {
  RejectedRowSurvey survey;
  std::set<InstanceId> silent;
  for (const SegmentRecord* segment : segmentsToAsk(table, filter)) {
    if (survey.rows.size() == filter.limit) break;
    const auto rows = askReplicas(member, table.definition->id, *segment, silent);
    if (!rows.ok()) {
      if (survey.unavailable.size() < filter.limit) {
        survey.unavailable[segment->name] = rows.status().message();
      }
      continue;
    }
    const bool has_ended = segment->phase != SegmentPhase::kConsuming;
    for (const RejectedRow& row : std::views::reverse(*rows)) {
      const bool is_surplus = has_ended && row.offset >= segment->stream->end_offset;
      if (is_surplus || survey.rows.size() == filter.limit) continue;
      survey.rows.push_back(describe(table, *segment, row));
    }
  }
  return survey;
}

}  // namespace gamay
