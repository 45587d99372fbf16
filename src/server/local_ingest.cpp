#include "server/local_ingest.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <deque>

#include "ingest/message_decoder.h"
#include "server/rejected_rows.h"

namespace gamay {
namespace {

// Each message's offset is its line number.
std::vector<StreamMessage> splitLines(std::string_view body) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::vector<StreamMessage> lines;
  int64_t number = 0;
  for (const std::string_view line :
       absl::StrSplit(absl::StripPrefix(body, kByteOrderMark), '\n')) {
    ++number;
    const std::string_view text = absl::StripAsciiWhitespace(line);
    if (!text.empty()) lines.push_back({StreamOffset{number}, text});
  }
  return lines;
}

struct Verdicts {
  IngestReply reply;
  std::vector<size_t> rejected;  // As indexes into the lines.
  // Only as many as a segment keeps, since a cause can be far longer than its line.
  std::deque<std::string> last_notices;
};

Verdicts judgeLines(std::span<const StreamMessage> lines, const TableDefinition& table,
                    const Clock& clock) {
  Verdicts verdicts;
  IngestReply& reply = verdicts.reply;
  MessageDecoder decoder(table.schema, table.config, clock);
  for (size_t first = 0; first < lines.size();) {
    const DecodedMessages& decoded =
        decoder.decode(lines.subspan(first, std::min(kBatchRows, lines.size() - first)));
    first += decoded.message_count;
    reply.accepted_count += decoded.message_count - decoded.rejected.size();
    reply.rejected_count += decoded.rejected.size();
    for (RejectedMessage rejected : decoded.rejected) {
      const auto line =
          std::ranges::lower_bound(lines, rejected.offset, {}, &StreamMessage::offset);
      verdicts.rejected.push_back(static_cast<size_t>(line - lines.begin()));
      rejected.text = rejected.text.substr(0, RejectedRows::kTextBytesMax);
      verdicts.last_notices.push_back(rejectionNotice(rejected));
      if (verdicts.last_notices.size() > RejectedRows::kRowsMax) verdicts.last_notices.pop_front();
      if (reply.first_rejected.size() == IngestReply::kRejectedLinesMax) continue;
      reply.first_rejected.push_back({static_cast<uint64_t>(rejected.offset), rejected.cause});
    }
  }
  return verdicts;
}

}  // namespace

Status checkLogReaches(LocalLog& log, const TableDefinition& table, StreamOffset position) {
  GAMAY_ASSIGN_OR_RETURN(const OffsetRange offsets, log.stream(idText(table.id))->offsets(0));
  if (offsets.latest >= position) return {};
  return makeError(ErrorCode::kConflict,
                   "the local log of {} ends at offset {}, but its segments reach {}: restore the "
                   "log, or create the table again",
                   table.name, offsets.latest, position);
}

Result<AppendedLines> appendLines(LocalLog& log, const TableDefinition& table,
                                  const IngestRequest& request, const Clock& clock) {
  const std::vector<StreamMessage> lines = splitLines(request.json_lines);
  if (lines.empty()) {
    return Status(ErrorCode::kInvalidArgument,
                  "the body is empty: send a JSON object on each line");
  }
  Verdicts verdicts = judgeLines(lines, table, clock);

  std::vector<std::string_view> as_sent;
  as_sent.reserve(lines.size());
  for (const StreamMessage& line : lines) as_sent.push_back(line.payload);

  std::vector<std::string_view> messages = as_sent;
  const std::string plain_notice = rejectionNotice({.cause = "bad line"});
  const size_t plain_count = verdicts.rejected.size() - verdicts.last_notices.size();
  for (size_t i = 0; i < verdicts.rejected.size(); ++i) {
    messages[verdicts.rejected[i]] =
        i < plain_count ? plain_notice : verdicts.last_notices[i - plain_count];
  }
  GAMAY_ASSIGN_OR_RETURN(const AppendedMessages appended,
                         log.append(idText(table.id), messages, request.idempotency_key, as_sent));
  verdicts.reply.repeated = appended.is_repeat;
  return AppendedLines{std::move(verdicts.reply), appended.end};
}

}  // namespace gamay
