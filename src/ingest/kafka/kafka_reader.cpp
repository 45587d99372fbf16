#include "ingest/kafka/kafka_reader.h"

#include <array>
#include <vector>

#include "ingest/kafka/kafka_client.h"

namespace gamay {
namespace {

constexpr size_t kPollBytesMax = size_t{4} << 20;
constexpr size_t kTakenAtOnce = 128;

using KafkaMessage = KafkaPointer<rd_kafka_message_t, rd_kafka_message_destroy>;

std::optional<std::string_view> bytesAt(const void* data, size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

void readHeaders(const rd_kafka_message_t& message, std::vector<MessageHeader>& headers) {
  headers.clear();
  rd_kafka_headers_t* all = nullptr;
  if (rd_kafka_message_headers(&message, &all) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  while (rd_kafka_header_get_all(all, headers.size(), &name, &value, &size) ==
         RD_KAFKA_RESP_ERR_NO_ERROR) {
    headers.push_back({name, bytesAt(value, size)});
  }
}

// Has a client of its own, so that one partition's trouble or backlog never holds up another.
class KafkaReader final : public PartitionReader {
 public:
  KafkaReader(std::unique_ptr<KafkaClient> client, const TopicConfig& topic, int32_t partition,
              StreamOffset from)
      : client_(std::move(client)),
        topic_(topic.name),
        reads_metadata_(topic.populates_metadata),
        partition_(partition),
        position_(from) {
    rd_kafka_poll_set_consumer(client_->handle());
    queue_.reset(rd_kafka_queue_get_consumer(client_->handle()));
  }

  Result<std::span<const StreamMessage>> poll(size_t messages_max,
                                              std::chrono::milliseconds wait) override {
    held_.clear();
    messages_.clear();
    if (fault_.ok() && !is_assigned_) fault_ = assign();
    if (fault_.ok()) fetch(messages_max, wait);
    if (reads_metadata_) addMetadata();
    const bool brokers_down = client_->takeBrokersDown();
    if (!messages_.empty()) return std::span<const StreamMessage>(messages_);
    if (!fault_.ok()) return std::exchange(fault_, Status());
    if (brokers_down) return client_->unavailable("no broker can be reached");
    return std::span<const StreamMessage>();
  }

  StreamOffset position() const override { return position_; }
  void wake() override { rd_kafka_queue_yield(queue_.get()); }

 private:
  Status assign() {
    const KafkaPartitions list = partitionAt(topic_, partition_, static_cast<int64_t>(position_));
    const rd_kafka_resp_err_t error = rd_kafka_assign(client_->handle(), list.get());
    is_assigned_ = error == RD_KAFKA_RESP_ERR_NO_ERROR;
    return is_assigned_ ? Status() : client_->unavailable(rd_kafka_err2str(error));
  }

  void fetch(size_t messages_max, std::chrono::milliseconds wait) {
    auto wait_ms = static_cast<int>(std::clamp<int64_t>(wait.count(), 0, INT32_MAX));
    std::array<rd_kafka_message_t*, kTakenAtOnce> taken;
    held_bytes_ = 0;
    while (messages_.size() < messages_max && held_bytes_ < kPollBytesMax && fault_.ok()) {
      // librdkafka waits for all that it is asked for, so the first is asked for alone.
      const size_t wanted =
          wait_ms > 0 ? 1 : std::min(taken.size(), messages_max - messages_.size());
      const ssize_t count = rd_kafka_consume_batch_queue(queue_.get(), std::exchange(wait_ms, 0),
                                                         taken.data(), wanted);
      if (count <= 0) return;
      for (ssize_t i = 0; i < count; ++i) take(KafkaMessage(taken[i]));
    }
  }

  void take(KafkaMessage message) {
    if (!fault_.ok()) return;  // It is fetched again.
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) return noteEvent(*message);
    const StreamOffset offset{message->offset};
    const std::optional<std::string_view> payload = bytesAt(message->payload, message->len);
    messages_.push_back(
        {offset, payload.value_or(""), !payload, bytesAt(message->key, message->key_len)});
    position_ = offsetAfter(offset);
    held_bytes_ += message->len + message->key_len;
    held_.push_back(std::move(message));
  }

  void addMetadata() {
    if (headers_.size() < messages_.size()) headers_.resize(messages_.size());
    for (size_t i = 0; i < messages_.size(); ++i) {
      readHeaders(*held_[i], headers_[i]);
      messages_[i].headers = headers_[i];
      const int64_t millis = rd_kafka_message_timestamp(held_[i].get(), nullptr);
      if (millis >= 0) messages_[i].timestamp_ms = millis;
    }
  }

  void noteEvent(const rd_kafka_message_t& event) {
    if (event.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      position_ = std::max(position_, StreamOffset{event.offset});
      return;
    }
    // After some errors, such as a wrong checksum, librdkafka goes on past the messages that it
    // could not read. Assigning again discards what it has fetched, so nothing is skipped.
    is_assigned_ = false;
    const bool out_of_range = event.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
                              event.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE ||
                              event.err == RD_KAFKA_RESP_ERR__LOG_TRUNCATION;
    fault_ = out_of_range ? makeError(ErrorCode::kNotFound,
                                      "partition {} of the topic {} does not hold offset {}",
                                      partition_, topic_, position_)
                          : client_->unavailable(rd_kafka_message_errstr(&event));
  }

  const std::unique_ptr<KafkaClient> client_;
  KafkaQueue queue_;
  const std::string topic_;
  const bool reads_metadata_;
  const int32_t partition_;
  StreamOffset position_;
  bool is_assigned_ = false;
  Status fault_;  // Kept for the next poll if it came after some messages.
  std::vector<KafkaMessage> held_;
  size_t held_bytes_ = 0;
  std::vector<StreamMessage> messages_;
  std::vector<std::vector<MessageHeader>> headers_;  // Kept between polls, for their memory.
};

}  // namespace

Result<std::unique_ptr<PartitionReader>> openKafkaReader(const TopicConfig& config,
                                                         int32_t partition, StreamOffset from) {
  GAMAY_ASSIGN_OR_RETURN(auto client, KafkaClient::create(config, KafkaClient::Use::kReading));
  return std::make_unique<KafkaReader>(std::move(client), config, partition, from);
}

}  // namespace gamay
