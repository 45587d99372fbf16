#include "server/partition_feed.h"

#include <algorithm>

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Past every real offset.
constexpr StreamOffset kEndlessOffset{INT64_MAX};
constexpr std::chrono::milliseconds kPollWait(250);
// A Kafka reader goes on into a recreated topic without a word, but only after a failed fetch and
// its back-off (kafka_client.cpp). So what it gives this soon after a check is of the same topic.
constexpr std::chrono::milliseconds kTopicCheckAgeMax(150);
constexpr std::chrono::milliseconds kTopicCheckLead(30);

}  // namespace

Status PartitionFeed::seek(std::shared_ptr<Stream> stream, const StreamRange& range,
                           StreamOffset position) {
  if (reader_ && stream == stream_ && range.stream_id == range_.stream_id &&
      reader_->position() == position) {
    return {};
  }
  close();
  stream_ = std::move(stream);
  range_ = {.stream_id = range.stream_id, .partition = range.partition};
  GAMAY_RETURN_IF_ERROR(checkTopic());
  GAMAY_ASSIGN_OR_RETURN(auto reader, stream_->read(range_.partition, position));
  setReader(std::move(reader));
  idle_watch_.noteNewReader(SteadyClock::now());
  return {};
}

Result<Fetched> PartitionFeed::fetch(size_t messages_max, std::optional<StreamOffset> end) {
  Result<Fetched> fetched = poll(messages_max, end.value_or(kEndlessOffset));
  // Opening it again checks that the topic is still the same.
  if (!fetched.ok() || fetched->is_lost) close();
  return fetched;
}

Result<Fetched> PartitionFeed::poll(size_t messages_max, StreamOffset end) {
  const StreamOffset position = reader_->position();
  const auto polled = reader_->poll(messages_max, kPollWait);
  if (polled.status().code() == ErrorCode::kNotFound) return findLoss(position, end);
  GAMAY_RETURN_IF_ERROR(polled.status());

  const StreamOffset reached = std::min(reader_->position(), end);
  const SteadyClock::time_point now = SteadyClock::now();
  if (reached == position) {
    GAMAY_RETURN_IF_ERROR(idle_watch_.check(*stream_, range_.partition, position, now));
  } else {
    idle_watch_.noteProgress(now);
    GAMAY_RETURN_IF_ERROR(keepTopicChecked(now));
  }
  const auto past_end = std::ranges::lower_bound(*polled, reached, {}, &StreamMessage::offset);
  return Fetched{{polled->begin(), past_end}, reached};
}

Result<Fetched> PartitionFeed::findLoss(StreamOffset position, StreamOffset end) {
  GAMAY_RETURN_IF_ERROR(checkTopic());
  GAMAY_ASSIGN_OR_RETURN(const OffsetRange offsets, stream_->offsets(range_.partition));
  if (position >= offsets.earliest) {
    return makeError(ErrorCode::kConflict,
                     "offset {} is not in the stream, which ends at {}: it was truncated or made "
                     "again; pause the table, and resume it with consumeFrom",
                     position, offsets.latest);
  }
  return Fetched{.reached = std::min(offsets.earliest, end), .is_lost = true};
}

// While messages flow, the next check is made on the side, so that they need not wait for it.
Status PartitionFeed::keepTopicChecked(SteadyTime now) {
  const auto is_too_old = [&] { return now > topic_checked_at_ + kTopicCheckAgeMax; };
  if (next_check_.valid() && is_too_old()) GAMAY_RETURN_IF_ERROR(accept(next_check_.get()));
  if (is_too_old()) return checkTopic();
  if (!next_check_.valid() && now > topic_checked_at_ + kTopicCheckAgeMax - kTopicCheckLead) {
    next_check_ = std::async(std::launch::async | std::launch::deferred, ask, stream_);
  }
  return {};
}

PartitionFeed::TopicCheck PartitionFeed::ask(const std::shared_ptr<Stream>& stream) {
  return {.asked_at = SteadyClock::now(), .topic = stream->describe()};
}

Status PartitionFeed::checkTopic() { return accept(ask(stream_)); }

Status PartitionFeed::accept(const TopicCheck& check) {
  GAMAY_RETURN_IF_ERROR(check.topic.status());
  GAMAY_RETURN_IF_ERROR(range_.checkIsOf(check.topic->id));
  topic_checked_at_ = check.asked_at;
  return {};
}

void PartitionFeed::close() {
  setReader(nullptr);
  next_check_ = {};
}

void PartitionFeed::setReader(std::unique_ptr<PartitionReader> reader) {
  const std::scoped_lock lock(mutex_);
  reader_.swap(reader);
}

void PartitionFeed::wake() {
  const std::scoped_lock lock(mutex_);
  if (reader_) reader_->wake();
}

}  // namespace gamay
