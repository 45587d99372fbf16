// A partitioned log of messages: a Kafka topic, or a table's local stream.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/clock.h"
#include "common/status.h"
#include "table/stream_config.h"

namespace gamay {

class LocalLog;

// A place in a partition. Offsets ascend but may have gaps, so they never count rows.
enum class StreamOffset : int64_t {};

constexpr StreamOffset offsetAfter(StreamOffset offset) {
  return StreamOffset{static_cast<int64_t>(offset) + 1};
}
// NOLINTNEXTLINE(readability-identifier-naming): fmt looks for this name.
constexpr int64_t format_as(StreamOffset offset) { return static_cast<int64_t>(offset); }

struct MessageHeader {
  std::string_view name;
  std::optional<std::string_view> value;
};

struct StreamMessage {
  StreamOffset offset{};
  std::string_view payload;
  bool is_tombstone = false;  // Its payload is null, not merely empty.
  std::optional<std::string_view> key;

  // Only from a topic that `populates_metadata`.
  std::span<const MessageHeader> headers;
  std::optional<int64_t> timestamp_ms;
};

struct TopicInfo {
  // Changes when the topic is deleted and made again. Empty if the broker has no topic ids.
  std::string id;
  int32_t partition_count = 0;
};

struct OffsetRange {
  StreamOffset earliest{};  // Of the first message still kept.
  StreamOffset latest{};    // Just past the last that a reader may see.
};

// Reads one partition in order. For one thread, except wake().
class PartitionReader {
 public:
  virtual ~PartitionReader() = default;

  // Up to `messages_max` messages (and a few megabytes), valid until the next call. Returns as
  // soon as there is one, and with none after `wait` or a wake(). On an error nothing is skipped:
  //   kNotFound     position() is outside the partition's offsets. If it is below them, messages
  //                 were lost: report that and open a reader at the earliest.
  //   kUnavailable  the stream cannot be read now; polling again may succeed.
  virtual Result<std::span<const StreamMessage>> poll(size_t messages_max,
                                                      std::chrono::milliseconds wait) = 0;

  // Where a new reader would carry on: past every message returned and, once the end is reached,
  // past offsets that hold none (transaction markers, aborted messages).
  virtual StreamOffset position() const = 0;

  // Ends the current or next poll() at once. Safe to call from any thread.
  virtual void wake() = 0;
};

// Safe to call from any thread. A call blocks for a few seconds at most, then gives kUnavailable.
class Stream {
 public:
  virtual ~Stream() = default;

  // kNotFound if the topic does not exist.
  virtual Result<TopicInfo> describe() = 0;
  virtual Result<OffsetRange> offsets(int32_t partition) = 0;
  // Of the first message stamped `time` or later, or else the latest offset.
  virtual Result<StreamOffset> offsetAt(int32_t partition, WallTime time) = 0;
  // Does not wait for the network. The reader may outlive the stream.
  virtual Result<std::unique_ptr<PartitionReader>> read(int32_t partition, StreamOffset from) = 0;
};

// Opens one of a table's topics, without waiting for the network. A local stream is the topic
// `local_topic` (the table's id, so that a recreated table inherits nothing) of `local_log`, which
// must outlive it and its readers. Where there is no local log, pass nullptr: a local stream is
// then kUnsupported.
Result<std::unique_ptr<Stream>> openStream(StreamType type, const TopicConfig& topic,
                                           LocalLog* local_log, std::string_view local_topic);

// Where a new table starts in `partition`.
Result<StreamOffset> startOffset(Stream& stream, int32_t partition, const StreamStart& start,
                                 WallTime now);

}  // namespace gamay
