#include "ingest/message_decoder.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/check.h"
#include "common/value_text.h"
#include "ingest/messages/message_parser.h"
#include "ingest/row_pipeline.h"

namespace gamay {
namespace {

// A notice is this mark and the cause, and then perhaps a NUL, the size, a NUL and the text.
constexpr char kNoticeMark = '!';  // No accepted message starts with it.

RejectedMessage readNotice(const StreamMessage& notice) {
  const std::vector<std::string_view> parts =
      absl::StrSplit(notice.payload.substr(1), absl::MaxSplits('\0', 2));
  RejectedMessage message{notice.offset, std::string(parts[0])};
  if (parts.size() == 3) {
    message.text = parts[2];
    message.size_bytes = static_cast<size_t>(parseInteger(parts[1]).value_or(0));
  }
  return message;
}

RejectedMessage rejection(const StreamMessage& message, std::string cause) {
  return {message.offset, std::move(cause), message.payload, message.payload.size()};
}

size_t positionOf(std::span<const StreamMessage> messages, StreamOffset offset) {
  const auto found = std::ranges::lower_bound(messages, offset, {}, &StreamMessage::offset);
  return static_cast<size_t>(found - messages.begin());
}

TableConfig configFor(MessageDecoder::Input input, TableConfig config) {
  if (input == MessageDecoder::Input::kJudged) config.continue_on_error = true;
  return config;
}

TopicConfig topicOf(const TableConfig& config, int32_t partition) {
  TopicConfig topic;
  if (config.stream) topic = config.stream->topics.at(topicIndexOf(partition));
  if (!topic.format) topic.format = std::make_shared<const MessageFormat>();
  return topic;
}

}  // namespace

std::string rejectionNotice(const RejectedMessage& message) {
  return fmt::format("{1}{2}{0}{3}{0}{4}", '\0', kNoticeMark, message.cause, message.size_bytes,
                     message.text);
}

struct MessageDecoder::State {
  State(const Schema& schema, const TableConfig& config, const Clock& clock, Input input,
        int32_t partition)
      : is_judged(input == Input::kJudged),
        schema(schema),
        topic(topicOf(config, partition)),
        pipeline(schema, configFor(input, config), clock, RowSource::kStream),
        records(pipeline.source(), decoded.rejected, topic, partitionInTopic(partition),
                /*heeds_size_limit=*/!is_judged) {}

  void parse(std::span<const StreamMessage> messages);
  // Returns how many of the messages should have been given. Unless that is all, `decoded` is not
  // to be used.
  size_t tryToDecode(std::span<const StreamMessage> messages, size_t rows_wanted);
  void keepRowsOfAccepted(const PipelineRows& batch);

  bool is_judged;
  Schema schema;
  TopicConfig topic;
  RowPipeline pipeline;
  DecodedMessages decoded;
  MessageRecords records;
  std::unique_ptr<MessageParser> parser;  // nullptr until the format's settings can be applied.
  Buffer<uint32_t> kept_rows;
};

void MessageDecoder::State::parse(std::span<const StreamMessage> messages) {
  GAMAY_CHECK(parser != nullptr);
  const auto is_notice = [&](const StreamMessage& message) {
    return is_judged && message.payload.starts_with(kNoticeMark);
  };
  while (true) {
    const auto notice = std::ranges::find_if(messages, is_notice);
    parser->parse({messages.begin(), notice}, records);
    if (notice == messages.end()) return;
    decoded.rejected.push_back(readNotice(*notice));
    messages = {notice + 1, messages.end()};
  }
}

size_t MessageDecoder::State::tryToDecode(std::span<const StreamMessage> messages,
                                          size_t rows_wanted) {
  const ConversionCounts before = pipeline.counts();
  records.clear();
  parse(messages);
  const std::vector<StreamOffset>& parsed = records.offsets();

  const PipelineRows& batch = pipeline.run();
  for (const auto& [record, cause] : batch.faults) {
    if (!decoded.rejected.empty() && decoded.rejected.back().offset == parsed[record]) continue;
    decoded.rejected.push_back(rejection(messages[positionOf(messages, parsed[record])], cause));
  }
  if (batch.records_end < parsed.size()) {
    const size_t unfinished = positionOf(messages, parsed[batch.records_end]);
    if (messages.size() > 1) return std::max<size_t>(unfinished, 1);
    decoded.rejected = {rejection(messages[0], "it gives too many rows; send smaller messages")};
  }
  std::ranges::sort(decoded.rejected, {}, &RejectedMessage::offset);
  keepRowsOfAccepted(batch);
  decoded.counts = countsSince(before, pipeline.counts());
  if (decoded.offsets.size() <= rows_wanted) return messages.size();
  return positionOf(messages, decoded.offsets[std::max<size_t>(rows_wanted, 1) - 1]) + 1;
}

// A message may hold several records, and a fault in one rejects the others too.
void MessageDecoder::State::keepRowsOfAccepted(const PipelineRows& batch) {
  decoded.rows = batch.rows;
  decoded.offsets.clear();
  kept_rows.clear();
  std::span<const RejectedMessage> rejected = decoded.rejected;
  for (size_t i = 0; i < batch.rows.rows.size; ++i) {
    const uint32_t row = batch.rows.rows[i];
    const StreamOffset offset = records.offsets()[batch.record_of[row]];
    while (!rejected.empty() && rejected.front().offset < offset) rejected = rejected.subspan(1);
    if (!rejected.empty() && rejected.front().offset == offset) continue;
    kept_rows.push(row);
    decoded.offsets.push_back(offset);
  }
  if (kept_rows.size() < batch.rows.rows.size) decoded.rows.rows = Selection::of(kept_rows);
}

MessageDecoder::MessageDecoder(const Schema& schema, const TableConfig& config, const Clock& clock,
                               Input input, int32_t partition)
    : state_(std::make_unique<State>(schema, config, clock, input, partition)) {
  if (state_->topic.format->encoding == MessageEncoding::kJson) failIfError(prepare({}));
}

MessageDecoder::~MessageDecoder() = default;

Status MessageDecoder::prepare(std::span<const StreamMessage> messages) {
  State& state = *state_;
  const Status status = catchFailure([&] {
    if (!state.parser) {
      state.parser = makeMessageParser(*state.topic.format, state.schema, state.pipeline.source());
    }
    failIfError(state.parser->prepare(messages));
  });
  return status.ok() ? status : Status(ErrorCode::kUnavailable, status.message());
}

const DecodedMessages& MessageDecoder::decode(std::span<const StreamMessage> messages,
                                              size_t rows_wanted) {
  // Too many messages are rare, and decoding fewer again keeps every count exact.
  while (true) {
    const size_t count = state_->tryToDecode(messages, rows_wanted);
    if (count == messages.size()) break;
    messages = messages.first(count);
  }
  state_->decoded.message_count = messages.size();
  return state_->decoded;
}

}  // namespace gamay
