// Sends the events of a JSON-lines file to a Kafka topic at a steady rate: for bench/streaming.py.
//
//   gamay_stream_driver BROKERS TOPIC PARTITIONS FILE FIRST COUNT PER_SECOND LINGER_MS [TIMES]
//
// An event's partition is its tenant_id modulo PARTITIONS. A rate of 0 is as fast as it can. It
// prints a line as it begins. Given TIMES, a bare consumer with the server's own settings reads the
// topic, which must be empty and have one partition. That file then gets each event's time of
// sending, and after those each one's time of delivery, as 64-bit nanoseconds of CLOCK_MONOTONIC.
#include <absl/strings/numbers.h>

#include <charconv>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <future>
#include <span>
#include <thread>

#include "ingest/kafka/kafka_client.h"
#include "storage/file_system.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;
using Times = std::vector<int64_t>;

constexpr std::chrono::milliseconds kTick(1);
constexpr int kPatienceMillis = 60'000;

int64_t nowNanos() {
  return std::chrono::nanoseconds(SteadyClock::now().time_since_epoch()).count();
}

void require(rd_kafka_resp_err_t error) {
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  fail(ErrorCode::kUnavailable, "Kafka: {}", rd_kafka_err2str(error));
}

size_t number(const char* text) {
  size_t value = 0;
  if (!absl::SimpleAtoi(text, &value)) fail(ErrorCode::kInvalidArgument, "{} is no number", text);
  return value;
}

std::vector<std::string_view> linesOf(std::string_view text, size_t first, size_t count) {
  std::vector<std::string_view> lines;
  for (size_t line = 0; line < first + count; ++line) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) fail(ErrorCode::kInvalidArgument, "too few lines");
    if (line >= first) lines.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return lines;
}

int32_t tenantOf(std::string_view event) {
  constexpr std::string_view kKey = R"("tenant_id":)";
  int32_t tenant = 0;
  std::from_chars(event.substr(event.find(kKey) + kKey.size()).begin(), event.end(), tenant);
  return tenant;
}

class Producer {
 public:
  Producer(const TopicConfig& topic, size_t partitions, const char* linger_ms)
      : partitions_(static_cast<int32_t>(partitions)) {
    rd_kafka_conf_t* conf = rd_kafka_conf_new();
    for (const auto& [name, value] : {std::pair("bootstrap.servers", topic.broker_list.c_str()),
                                      {"enable.idempotence", "true"},
                                      {"enable.metrics.push", "false"},
                                      {"socket.nagle.disable", "true"},
                                      {"linger.ms", linger_ms}}) {
      if (rd_kafka_conf_set(conf, name, value, nullptr, 0) != RD_KAFKA_CONF_OK) {
        fail(ErrorCode::kInvalidArgument, "{} cannot be {}", name, value);
      }
    }
    handle_.reset(rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0));
    topic_.reset(rd_kafka_topic_new(handle_.get(), topic.name.c_str(), nullptr));
    // So that connecting is not timed. The producer's id comes a moment after the metadata.
    int64_t low = 0;
    int64_t high = 0;
    require(rd_kafka_query_watermark_offsets(handle_.get(), topic.name.c_str(), 0, &low, &high,
                                             kPatienceMillis));
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }

  // Returns once the broker has them all.
  Times send(std::span<const std::string_view> lines, size_t per_second) {
    Times sent;
    sent.reserve(lines.size());
    const SteadyClock::time_point start = SteadyClock::now();
    for (size_t ticks = 1; sent.size() < lines.size(); ++ticks) {
      const size_t due =
          per_second == 0 ? SIZE_MAX : kTick * ticks * per_second / std::chrono::seconds(1);
      const int64_t now = nowNanos();
      while (sent.size() < std::min(due, lines.size()) && offer(lines[sent.size()])) {
        sent.push_back(now);
      }
      std::this_thread::sleep_until(start + kTick * ticks);
    }
    require(rd_kafka_flush(handle_.get(), kPatienceMillis));
    return sent;
  }

 private:
  // False if the queue is full.
  bool offer(std::string_view line) {
    if (rd_kafka_produce(topic_.get(), tenantOf(line) % partitions_, 0,
                         const_cast<char*>(line.data()), line.size(), nullptr, 0, nullptr) == 0) {
      return true;
    }
    if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) require(rd_kafka_last_error());
    return false;
  }

  const int32_t partitions_;
  KafkaPointer<rd_kafka_t, rd_kafka_destroy> handle_;
  KafkaPointer<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
};

Times consume(const TopicConfig& topic, size_t count) {
  const auto client = valueOrFail(KafkaClient::create(topic, KafkaClient::Use::kReading));
  require(rd_kafka_poll_set_consumer(client->handle()));
  require(rd_kafka_assign(client->handle(), partitionAt(topic.name, 0, 0).get()));
  Times delivered;
  delivered.reserve(count);
  while (delivered.size() < count) {
    const KafkaPointer<rd_kafka_message_t, rd_kafka_message_destroy> message(
        rd_kafka_consumer_poll(client->handle(), kPatienceMillis));
    if (message && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) continue;
    require(message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT);
    delivered.push_back(nowNanos());
  }
  return delivered;
}

void run(std::span<char*> arguments) {
  if (arguments.size() < 8) fail(ErrorCode::kInvalidArgument, "see bench/stream_driver.cpp");
  const TopicConfig topic{.name = arguments[1], .broker_list = arguments[0]};
  const auto file = valueOrFail(localFileSystem().mapFile(arguments[3]));
  const auto lines = linesOf(file->bytes(), number(arguments[4]), number(arguments[5]));
  std::future<Times> deliveries;
  if (arguments.size() > 8)
    deliveries = std::async(std::launch::async, consume, topic, lines.size());

  Producer producer(topic, number(arguments[2]), arguments[7]);
  std::puts("started");
  std::fflush(stdout);
  const Times sent = producer.send(lines, number(arguments[6]));
  if (!deliveries.valid()) return;

  std::ofstream out(arguments[8], std::ios::binary);
  for (const Times& times : {sent, deliveries.get()}) {
    out.write(reinterpret_cast<const char*>(times.data()), std::span(times).size_bytes());
  }
}

}  // namespace
}  // namespace gamay

int main(int argc, char** argv) {
  const gamay::Status status = gamay::catchFailure([&] { gamay::run({argv + 1, argv + argc}); });
  if (!status.ok()) fmt::println(stderr, "{}", status.message());
  return status.ok() ? 0 : 1;
}
