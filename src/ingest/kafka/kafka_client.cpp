#include "ingest/kafka/kafka_client.h"

#include <re2/re2.h>

#include <array>
#include <map>

namespace gamay {
namespace {

using Properties = std::map<std::string, std::string>;

Properties propertiesFor(const TopicConfig& config, KafkaClient::Use use) {
  Properties properties = config.client_properties;
  properties.insert({
      {"bootstrap.servers", config.broker_list},
      {"client.id", "gamay"},
      {"isolation.level", config.read_committed ? "read_committed" : "read_uncommitted"},
      {"allow.auto.create.topics", "false"},
      {"enable.metrics.push", "false"},
      {"reconnect.backoff.max.ms", "2000"},
      {"socket.keepalive.enable", "true"},
      {"socket.nagle.disable", "true"},
  });
  if (use == KafkaClient::Use::kMetadata) return properties;
  properties.insert({
      // Assigning needs a group's name, but the group is never joined and nothing is committed.
      {"group.id", "gamay"},
      {"enable.auto.commit", "false"},
      {"enable.auto.offset.store", "false"},
      {"auto.offset.reset", "error"},
      // The end of a partition tells the position past transaction markers.
      {"enable.partition.eof", "true"},
      {"check.crcs", "true"},
      // Prefetch, for each partition. A full queue would otherwise stall fetching for a second.
      {"queued.max.messages.kbytes", "4096"},
      {"queued.min.messages", "20000"},
      {"fetch.queue.backoff.ms", "2"},
      // Longer than the consumer trusts a check of the topic's id (partition_consumer.cpp).
      {"fetch.error.backoff.ms", "250"},
  });
  return properties;
}

void discardLog(const rd_kafka_t* /*handle*/, int /*level*/, const char* /*facility*/,
                const char* /*text*/) {}

}  // namespace

KafkaPartitions partitionAt(const std::string& topic, int32_t partition, int64_t offset) {
  KafkaPartitions list(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = offset;
  return list;
}

Result<std::unique_ptr<KafkaClient>> KafkaClient::create(const TopicConfig& config, Use use) {
  KafkaPointer<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  std::array<char, 512> error{};
  for (const auto& [name, value] : propertiesFor(config, use)) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), error.data(), error.size()) !=
        RD_KAFKA_CONF_OK) {
      // librdkafka's message may quote the value, which may be a secret.
      return makeError(ErrorCode::kInvalidArgument, "the Kafka setting {} is not valid", name);
    }
  }
  std::unique_ptr<KafkaClient> client(new KafkaClient(config.broker_list));
  rd_kafka_conf_set_opaque(conf.get(), client.get());
  rd_kafka_conf_set_error_cb(conf.get(), onError);
  rd_kafka_conf_set_log_cb(conf.get(), discardLog);  // Its errors reach onError() too.

  client->handle_ = rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), error.data(), error.size());
  if (client->handle_ == nullptr) {
    return makeError(ErrorCode::kInvalidArgument, "the Kafka settings are not valid: {}",
                     error.data());
  }
  std::ignore = conf.release();  // The handle owns it now.
  return client;
}

KafkaClient::~KafkaClient() {
  // There is no group to leave and no offset to commit, so nothing waits for a broker.
  if (handle_ != nullptr) rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

bool KafkaClient::takeBrokersDown() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(brokers_down_, false);
}

Status KafkaClient::unavailable(std::string_view cause) {
  const std::scoped_lock lock(mutex_);
  return makeError(
      ErrorCode::kUnavailable, "Kafka at {}: {}{}", broker_list_, cause,
      last_error_.empty() ? "" : fmt::format(" (last connection error: {})", last_error_));
}

void KafkaClient::onError(rd_kafka_t* /*handle*/, int code, const char* reason, void* client) {
  // Without its timings, a lasting fault has one text, so callers can report it once.
  static const RE2 kTimings(R"( \(after \d+ms.*)");
  auto& self = *static_cast<KafkaClient*>(client);
  const std::scoped_lock lock(self.mutex_);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    self.brokers_down_ = true;
  } else {
    self.last_error_ = reason;
    RE2::Replace(&self.last_error_, kTimings, "");
  }
}

}  // namespace gamay
