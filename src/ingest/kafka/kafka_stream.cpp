#include "ingest/kafka/kafka_stream.h"

#include "ingest/kafka/kafka_client.h"
#include "ingest/kafka/kafka_reader.h"

namespace gamay {
namespace {

constexpr int kRequestTimeoutMillis = 3000;

std::string topicIdOf(const rd_kafka_TopicDescription_t* topic) {
  const rd_kafka_Uuid_t* id = rd_kafka_TopicDescription_topic_id(topic);
  const bool is_unset =
      rd_kafka_Uuid_most_significant_bits(id) == 0 && rd_kafka_Uuid_least_significant_bits(id) == 0;
  return is_unset ? "" : rd_kafka_Uuid_base64str(id);
}

class KafkaStream final : public Stream {
 public:
  KafkaStream(TopicConfig config, std::unique_ptr<KafkaClient> client)
      : config_(std::move(config)), client_(std::move(client)) {}

  Result<TopicInfo> describe() override {
    const KafkaQueue replies(rd_kafka_queue_new(client_->handle()));
    requestDescription(replies.get());
    const KafkaPointer<rd_kafka_event_t, rd_kafka_event_destroy> reply(
        rd_kafka_queue_poll(replies.get(), 2 * kRequestTimeoutMillis));
    GAMAY_RETURN_IF_ERROR(
        check(reply ? rd_kafka_event_error(reply.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT));

    size_t count = 0;
    const rd_kafka_TopicDescription_t** topics = rd_kafka_DescribeTopics_result_topics(
        rd_kafka_event_DescribeTopics_result(reply.get()), &count);
    GAMAY_RETURN_IF_ERROR(
        check(count == 0 ? RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART
                         : rd_kafka_error_code(rd_kafka_TopicDescription_error(topics[0]))));
    rd_kafka_TopicDescription_partitions(topics[0], &count);
    return TopicInfo{.id = topicIdOf(topics[0]), .partition_count = static_cast<int32_t>(count)};
  }

  Result<OffsetRange> offsets(int32_t partition) override {
    int64_t low = 0;
    int64_t high = 0;
    GAMAY_RETURN_IF_ERROR(check(rd_kafka_query_watermark_offsets(
        client_->handle(), config_.name.c_str(), partition, &low, &high, kRequestTimeoutMillis)));
    return OffsetRange{StreamOffset{low}, StreamOffset{high}};
  }

  Result<StreamOffset> offsetAt(int32_t partition, WallTime time) override {
    // Asked first, so that a message that arrives between the two requests is not passed over.
    GAMAY_ASSIGN_OR_RETURN(const OffsetRange range, offsets(partition));
    const int64_t millis = std::max<int64_t>(time.time_since_epoch().count(), 0);
    const KafkaPartitions list = partitionAt(config_.name, partition, millis);
    GAMAY_RETURN_IF_ERROR(
        check(rd_kafka_offsets_for_times(client_->handle(), list.get(), kRequestTimeoutMillis)));
    const rd_kafka_topic_partition_t& found = list->elems[0];
    GAMAY_RETURN_IF_ERROR(check(found.err));
    return found.offset < 0 ? range.latest : StreamOffset{found.offset};
  }

  Result<std::unique_ptr<PartitionReader>> read(int32_t partition, StreamOffset from) override {
    return openKafkaReader(config_, partition, from);
  }

 private:
  void requestDescription(rd_kafka_queue_t* replies) {
    const char* name = config_.name.c_str();
    const KafkaPointer<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> topics(
        rd_kafka_TopicCollection_of_topic_names(&name, 1));
    const KafkaPointer<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
        rd_kafka_AdminOptions_new(client_->handle(), RD_KAFKA_ADMIN_OP_DESCRIBETOPICS));
    rd_kafka_AdminOptions_set_request_timeout(options.get(), kRequestTimeoutMillis, nullptr, 0);
    rd_kafka_DescribeTopics(client_->handle(), topics.get(), options.get(), replies);
  }

  Status check(rd_kafka_resp_err_t error) {
    rd_kafka_poll(client_->handle(), 0);  // Connection errors would pile up otherwise.
    switch (error) {
      case RD_KAFKA_RESP_ERR_NO_ERROR:
        return {};
      case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
      case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
        return makeError(
            ErrorCode::kNotFound,
            "Kafka at {} has no topic {}; create it, or correct stream.kafka.topic.name",
            config_.broker_list, config_.name);
      default:
        return client_->unavailable(rd_kafka_err2str(error));
    }
  }

  const TopicConfig config_;
  const std::unique_ptr<KafkaClient> client_;
};

}  // namespace

Result<std::unique_ptr<Stream>> openKafkaStream(const TopicConfig& config) {
  GAMAY_ASSIGN_OR_RETURN(auto client, KafkaClient::create(config, KafkaClient::Use::kMetadata));
  return std::make_unique<KafkaStream>(config, std::move(client));
}

}  // namespace gamay
