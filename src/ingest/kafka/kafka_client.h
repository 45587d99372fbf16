// Owns a librdkafka client, set up so that it never moves an offset by itself.
#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>
#include <mutex>
#include <string>

#include "common/status.h"
#include "table/stream_config.h"

namespace gamay {

template <auto Destroy>
struct KafkaDeleter {
  template <typename T>
  void operator()(T* object) const {
    Destroy(object);
  }
};

template <typename T, auto Destroy>
using KafkaPointer = std::unique_ptr<T, KafkaDeleter<Destroy>>;
using KafkaQueue = KafkaPointer<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using KafkaPartitions =
    KafkaPointer<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

// A list of one partition, with `offset`.
KafkaPartitions partitionAt(const std::string& topic, int32_t partition, int64_t offset);

class KafkaClient {
 public:
  enum class Use : uint8_t { kMetadata, kReading };

  // Does not wait for the network. kInvalidArgument if librdkafka rejects a setting.
  static Result<std::unique_ptr<KafkaClient>> create(const TopicConfig& config, Use use);
  // Whatever was made from handle() must be destroyed first.
  ~KafkaClient();

  rd_kafka_t* handle() const { return handle_; }

  // Whether every broker has been found down since the last call. Errors are noticed only while
  // the client's main queue is polled.
  bool takeBrokersDown();
  // A kUnavailable that names the brokers, `cause`, and the last error that a connection had.
  Status unavailable(std::string_view cause);

 private:
  explicit KafkaClient(std::string broker_list) : broker_list_(std::move(broker_list)) {}
  static void onError(rd_kafka_t* handle, int code, const char* reason, void* client);

  rd_kafka_t* handle_ = nullptr;
  const std::string broker_list_;
  std::mutex mutex_;
  bool brokers_down_ = false;
  std::string last_error_;
};

}  // namespace gamay
