#include "table/stream_config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/value_text.h"
#include "table/kafka_security.h"
#include "table/message_format.h"
#include "table/period.h"
#include "table/size_setting.h"
#include "table/stream_config_parser.h"

namespace gamay {
namespace {

using std::chrono::milliseconds;

constexpr int64_t kSegmentRowsMax = int64_t{1} << 30;
constexpr uint64_t kDefaultSegmentBytes = uint64_t{200} << 20;
constexpr size_t kTopicsMax = 100;
constexpr std::string_view kFlushPrefix = "realtime.segment.flush.";

milliseconds readAge(const ConfigNode& node) {
  static constexpr milliseconds kAgeMax = std::chrono::years(100);
  const std::string text = node.text();
  const milliseconds age = parsePeriod(text).value_or(milliseconds(parseInteger(text).value_or(0)));
  if (age.count() <= 0) {
    node.reject(fmt::format("{} is not a period; write it as 6h, 1d12h, 30s or in milliseconds",
                            quoteForMessage(text)));
  }
  return std::min(age, kAgeMax);
}

FlushThresholds readFlushThresholds(const ConfigNode& settings) {
  const auto setting = [&](std::string_view name) {
    return settings[fmt::format("{}{}", kFlushPrefix, name)];
  };
  const auto renamed = [&](std::string_view name, std::string_view old_name) {
    ConfigNode current = setting(name);
    ConfigNode old = setting(old_name);
    if (!current) return old;
    old.ignore("its newer spelling takes precedence");
    return current;
  };
  setting("autotune.initialRows").ignore("a segment's size is measured, not estimated");

  FlushThresholds flush;
  if (const ConfigNode age = setting("threshold.time")) flush.age = readAge(age);
  const ConfigNode size = renamed("threshold.segment.size", "desired.size");
  if (size) flush.size_bytes = readSize(size);

  const int64_t shared_rows = renamed("threshold.rows", "threshold.size").integer(0, INT32_MAX, -1);
  const ConfigNode segment_rows = setting("threshold.segment.rows");
  if (shared_rows > 0) {
    flush.rows = static_cast<uint64_t>(shared_rows);
    segment_rows.ignore("realtime.segment.flush.threshold.rows takes precedence");
  } else if (const int64_t rows = segment_rows.integer(0, INT32_MAX, 0); rows > 0) {
    flush.rows = static_cast<uint64_t>(rows);
    flush.rows_are_per_server = false;
  } else if (size || shared_rows == 0) {
    flush.rows = kSegmentRowsMax;
    flush.rows_are_per_server = false;
    if (!size) flush.size_bytes = kDefaultSegmentBytes;
  }
  return flush;
}

StreamStart readStart(const ConfigNode& node) {
  using Kind = StreamStart::Kind;
  const std::string text = node.text("largest");
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "smallest" || word == "earliest") return {Kind::kSmallest};
  if (word == "largest" || word == "latest") return {Kind::kLargest};
  if (const auto period = parsePeriod(text)) return {Kind::kPeriodAgo, *period};
  if (const auto millis = parseTimestamp(text)) return {Kind::kTimestamp, milliseconds(*millis)};
  node.reject(fmt::format(
      "{} is not valid; use smallest, largest, a period such as 2d, or 2024-01-31T00:00:00Z",
      quoteForMessage(text)));
}

void refuseUnbuiltKafkaFeatures(const ConfigNode& settings) {
  static const RE2 kBuiltInFactory(
      R"(org\.apache\.pinot\.plugin\.stream\.kafka\d*\.KafkaConsumerFactory)");
  const ConfigNode factory = settings["stream.kafka.consumer.factory.class.name"];
  if (factory && !RE2::FullMatch(factory.text(), kBuiltInFactory)) {
    factory.refuse(
        fmt::format("the custom class {} is not supported; remove this key", factory.text()));
  }
  if (const ConfigNode node = settings["stream.kafka.partition.ids"]; node.isSet()) {
    node.refuse("reading only some partitions is not supported; remove this key");
  }
}

TopicConfig readKafkaTopic(const ConfigNode& settings) {
  static constexpr std::array<std::string_view, 2> kIsolation = {"read_committed",
                                                                 "read_uncommitted"};
  static const RE2 kTopicName(R"([\w.-]{1,249})");
  refuseUnbuiltKafkaFeatures(settings);
  settings["stream.kafka.consumer.type"].ignore("each partition always has its own consumer");

  TopicConfig config{.format = readKafkaMessageFormat(settings),
                     .populates_metadata = settings["stream.kafka.metadata.populate"].flag(false)};
  const ConfigNode topic = settings["stream.kafka.topic.name"];
  config.name = topic.text();
  if (!RE2::FullMatch(config.name, kTopicName)) {
    topic.reject("not a Kafka topic's name; use letters, digits, '_', '-' and '.'");
  }
  const ConfigNode brokers = settings["stream.kafka.broker.list"];
  config.broker_list = brokers.text(kafkaClientSetting(settings, "bootstrap.servers").text(""));
  if (config.broker_list.empty()) brokers.reject("this key is required; set it to host:port");

  config.start = readStart(kafkaClientSetting(settings, "auto.offset.reset"));
  for (const ConfigNode& isolation : {kafkaClientSetting(settings, "isolation.level"),
                                      settings["stream.kafka.isolation.level"]}) {
    if (isolation) config.read_committed = isolation.choice(kIsolation) == 0;
  }
  config.client_properties = readKafkaSecurity(settings);
  return config;
}

TopicConfig readLocalTopic(const ConfigNode& settings) {
  requireLocalStreamOfJson(settings);
  return {.start = {StreamStart::Kind::kSmallest}};
}

StreamType readType(const ConfigNode& settings) {
  static constexpr std::array<std::pair<std::string_view, StreamType>, 2> kTypes = {
      {{"kafka", StreamType::kKafka}, {"local", StreamType::kLocal}}};
  const ConfigNode type = settings["streamType"];
  for (const std::string_view refused : {"Kinesis", "Pulsar"}) {
    if (absl::EqualsIgnoreCase(type.text(""), refused)) {
      type.refuse(fmt::format("{} is not supported; use kafka or local", refused));
    }
  }
  return type.choice(kTypes);
}

void checkFurtherTopic(const ConfigNode& settings, const TopicConfig& topic,
                       const StreamConfig& earlier) {
  for (const TopicConfig& other : earlier.topics) {
    if (other.name == topic.name && other.broker_list == topic.broker_list) {
      settings["stream.kafka.topic.name"].reject(
          "this topic is listed twice, which would double its rows; remove one");
    }
  }
  const auto is_threshold = [](std::string_view key) { return key.starts_with(kFlushPrefix); };
  const auto values = [](const FlushThresholds& flush) {
    return std::tuple(flush.age, flush.rows, flush.rows_are_per_server, flush.size_bytes);
  };
  if (std::ranges::any_of(settings.names(), is_threshold) &&
      values(readFlushThresholds(settings)) != values(earlier.flush)) {
    settings.reject(fmt::format(
        "{}* applies to the whole table; give it for the first topic alone, or alike for all",
        kFlushPrefix));
  }
}

}  // namespace

uint64_t FlushThresholds::rowsPerSegment(size_t partitions_on_server) const {
  const uint64_t share =
      rows_are_per_server ? rows / std::max<size_t>(partitions_on_server, 1) : rows;
  return std::clamp<uint64_t>(share, 1, kSegmentRowsMax);
}

StreamConfig readStreamConfig(std::span<const ConfigNode> maps) {
  StreamConfig config{.type = readType(maps.front()), .flush = readFlushThresholds(maps.front())};
  if (maps.size() > kTopicsMax) {
    maps[kTopicsMax].reject(fmt::format("a table may read at most {} topics", kTopicsMax));
  }
  for (const ConfigNode& settings : maps) {
    if (maps.size() > 1 && readType(settings) != StreamType::kKafka) {
      settings["streamType"].reject("a table with several streams can read only Kafka topics");
    }
    const TopicConfig topic =
        config.type == StreamType::kKafka ? readKafkaTopic(settings) : readLocalTopic(settings);
    if (!config.topics.empty()) checkFurtherTopic(settings, topic, config);
    config.topics.push_back(topic);
  }
  return config;
}

// Offsets belong to a topic, and partition numbers to its place in the list.
void checkStreamUpdate(const StreamConfig& current, const StreamConfig& next) {
  const auto same_name = [](const TopicConfig& a, const TopicConfig& b) {
    return a.name == b.name;
  };
  if (next.type != current.type ||
      std::ranges::mismatch(current.topics, next.topics, same_name).in1 != current.topics.end()) {
    fail(ErrorCode::kInvalidArgument,
         "an update cannot change streamType or stream.kafka.topic.name, nor remove or reorder "
         "topics, since the table's offsets belong to them; add a topic at the end of the list, or "
         "create a new table");
  }
}

}  // namespace gamay
