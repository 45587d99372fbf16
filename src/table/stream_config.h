// Where a real-time table's rows come from, and when its consuming segments are sealed.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace gamay {

struct MessageFormat;

enum class StreamType : uint8_t { kKafka, kLocal };

// Where a new table starts in the partitions that exist when it is created.
struct StreamStart {
  enum class Kind : uint8_t { kSmallest, kLargest, kPeriodAgo, kTimestamp };
  Kind kind = Kind::kLargest;         // Always kSmallest for the local stream.
  std::chrono::milliseconds time{0};  // The period, or the time since the epoch.
};

// A consuming segment is sealed when it reaches any of these.
struct FlushThresholds {
  std::chrono::milliseconds age = std::chrono::hours(6);
  uint64_t rows = 5'000'000;
  bool rows_are_per_server = true;   // To be divided among the server's partitions of the table.
  uint64_t size_bytes = UINT64_MAX;  // Of the consuming segment's memory.

  // At least 1.
  uint64_t rowsPerSegment(size_t partitions_on_server) const;
};

// One of a table's topics. The local stream is one topic, of which only `start` applies.
struct TopicConfig {
  std::string name;
  std::string broker_list;
  StreamStart start;
  bool read_committed = true;
  // Security settings under librdkafka's names. They hold secrets.
  std::map<std::string, std::string> client_properties;

  std::shared_ptr<const MessageFormat> format;  // nullptr for JSON.
  bool populates_metadata = false;              // Headers, offsets and times become fields.
};

// As in Pinot, a table numbers a partition by its topic's position times this, plus its number in
// that topic.
inline constexpr int32_t kPartitionsPerTopicMax = 10'000;

constexpr size_t topicIndexOf(int32_t partition) { return partition / kPartitionsPerTopicMax; }
constexpr int32_t partitionInTopic(int32_t partition) { return partition % kPartitionsPerTopicMax; }
constexpr int32_t firstPartitionOf(size_t topic_index) {
  return static_cast<int32_t>(topic_index) * kPartitionsPerTopicMax;
}

struct StreamConfig {
  StreamType type = StreamType::kKafka;
  FlushThresholds flush;
  std::vector<TopicConfig> topics;  // Never empty.
};

}  // namespace gamay
