// A consumer's line to one partition: a reader that is opened again after any trouble, and whose
// messages are known to be of the right topic.
#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "cluster/records.h"
#include "ingest/stream.h"
#include "server/idle_watch.h"

namespace gamay {

struct Fetched {
  std::span<const StreamMessage> messages;  // Valid until the feed's next call.
  StreamOffset reached{};
  bool is_lost = false;  // The stream has deleted the offsets before `reached`.
};

// For one thread, except wake().
class PartitionFeed {
 public:
  // Makes the next fetch() start at `position`. A reader that is there already is kept.
  Status seek(std::shared_ptr<Stream> stream, const StreamRange& range, StreamOffset position);
  // To follow a seek(). Waits briefly for messages, and gives none from `end` on.
  Result<Fetched> fetch(size_t messages_max, std::optional<StreamOffset> end);
  void close();

  // Ends the current or next wait.
  void wake();

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;

  struct TopicCheck {
    SteadyTime asked_at;
    Result<TopicInfo> topic;
  };

  static TopicCheck ask(const std::shared_ptr<Stream>& stream);

  Result<Fetched> poll(size_t messages_max, StreamOffset end);
  Result<Fetched> findLoss(StreamOffset position, StreamOffset end);
  Status keepTopicChecked(SteadyTime now);
  Status checkTopic();
  Status accept(const TopicCheck& check);
  void setReader(std::unique_ptr<PartitionReader> reader);

  std::shared_ptr<Stream> stream_;
  StreamRange range_;  // Only its stream_id and partition.
  IdleWatch idle_watch_;
  SteadyTime topic_checked_at_;
  std::future<TopicCheck> next_check_;

  std::mutex mutex_;
  std::unique_ptr<PartitionReader> reader_;  // Only replacing it, and wake(), take the mutex.
};

}  // namespace gamay
