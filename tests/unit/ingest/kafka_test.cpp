// Against librdkafka's mock broker. The end-to-end tests use a real one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "ingest/kafka/kafka_client.h"
#include "ingest/stream.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr int16_t kFetchApiKey = 1;

class KafkaTest : public testing::Test {
 protected:
  KafkaTest() {
    rd_kafka_conf_t* conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "test.mock.num.brokers", "1", nullptr, 0);
    rd_kafka_conf_set(conf, "log_level", "0", nullptr, 0);
    producer.reset(rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0));
    cluster = rd_kafka_handle_mock_cluster(producer.get());
    rd_kafka_mock_topic_create(cluster, "events", 2, 1);
    stream = valueOrFail(openStream(
        StreamType::kKafka,
        {.name = "events", .broker_list = rd_kafka_mock_cluster_bootstraps(cluster)}, nullptr, ""));
  }

  void produce(std::vector<std::string> payloads) {
    const KafkaPointer<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(
        rd_kafka_topic_new(producer.get(), "events", nullptr));
    for (std::string& payload : payloads) {
      rd_kafka_produce(topic.get(), 1, RD_KAFKA_MSG_F_COPY, payload.data(), payload.size(), nullptr,
                       0, nullptr);
    }
    ASSERT_EQ(rd_kafka_flush(producer.get(), 30'000), RD_KAFKA_RESP_ERR_NO_ERROR);
  }

  // Polls through passing faults until it has `count` messages, each as offset:payload.
  static std::vector<std::string> take(PartitionReader& reader, size_t count) {
    std::vector<std::string> taken;
    for (int polls = 0; polls < 300 && taken.size() < count; ++polls) {
      const auto batch = reader.poll(count - taken.size(), 100ms);
      if (!batch.ok()) continue;
      for (const StreamMessage& message : *batch)
        taken.push_back(fmt::format("{}:{}", message.offset, message.payload));
    }
    return taken;
  }

  static Status firstError(PartitionReader& reader) {
    Status status;
    for (int polls = 0; polls < 300 && status.ok(); ++polls)
      status = reader.poll(1, 100ms).status();
    return status;
  }

  KafkaPointer<rd_kafka_t, rd_kafka_destroy> producer;
  rd_kafka_mock_cluster_t* cluster = nullptr;
  std::unique_ptr<Stream> stream;
};

TEST_F(KafkaTest, ReadsFromAnExplicitOffsetAndStopsAtAnExactCount) {
  produce({"a", "b", "c", "d"});
  EXPECT_EQ(*startOffset(*stream, 1, {}, {}), StreamOffset{4});
  const auto reader = valueOrFail(stream->read(1, StreamOffset{1}));
  EXPECT_THAT(take(*reader, 2), ElementsAre("1:b", "2:c"));
  EXPECT_EQ(reader->position(), StreamOffset{3});
  EXPECT_THAT(take(*reader, 1), ElementsAre("3:d"));
}

TEST_F(KafkaTest, ReportsAnOffsetOutOfRangeInsteadOfMoving) {
  produce({"a"});
  const auto reader = valueOrFail(stream->read(1, StreamOffset{9}));
  EXPECT_EQ(firstError(*reader).code(), ErrorCode::kNotFound);
  EXPECT_EQ(firstError(*reader).code(), ErrorCode::kNotFound);
  EXPECT_EQ(reader->position(), StreamOffset{9});
}

TEST_F(KafkaTest, SkipsNothingAcrossFaults) {
  produce({"a", "b"});
  rd_kafka_mock_push_request_errors(cluster, kFetchApiKey, 1,
                                    RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
  const auto reader = valueOrFail(stream->read(1, StreamOffset{0}));
  EXPECT_EQ(firstError(*reader).code(), ErrorCode::kUnavailable);
  EXPECT_THAT(take(*reader, 2), ElementsAre("0:a", "1:b"));

  rd_kafka_mock_broker_set_down(cluster, 1);
  EXPECT_EQ(firstError(*reader).code(), ErrorCode::kUnavailable);
  rd_kafka_mock_broker_set_up(cluster, 1);
  produce({"c"});
  EXPECT_THAT(take(*reader, 1), ElementsAre("2:c"));
}

TEST_F(KafkaTest, AWakeEndsAPoll) {
  const auto reader = valueOrFail(stream->read(0, StreamOffset{0}));
  for (int polls = 0; polls < 3; ++polls) {
    reader->wake();
    EXPECT_TRUE(reader->poll(1, 1h)->empty());
  }
}

}  // namespace
}  // namespace gamay
