#include "broker/response_stream.h"

#include <gtest/gtest.h>

#include <future>

#include "net/http_client.h"
#include "net/http_server.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr int64_t kRowsEach = 2000;
// Together they are more than a connection holds for a client that is not reading.
constexpr int64_t kBatchCount = 400;
constexpr int64_t kFirstValue = 1'000'000'000'000;

Batch countingBatch(int64_t index) {
  Batch batch(std::vector<Type>{TypeId::kLong});
  for (int64_t row = 0; row < kRowsEach; ++row) {
    batch.columns[0].push(kFirstValue + index * kRowsEach + row);
  }
  batch.row_count = kRowsEach;
  return batch;
}

class ResponseStreamTest : public testing::Test {
 protected:
  // Runs `query` as a handler, with a result that has its columns and has had half of its time.
  void serve(const std::function<void(ResponseStream&, QueryResult&)>& query) {
    HttpRouter router;
    router.add("GET", "/", [this, query](const HttpRequest&) {
      QueryResult result{
          .column_names = {"n"}, .column_types = {TypeId::kLong}, .deadline = SteadyClock::now()};
      ResponseStream stream(*HttpResponder::current(), &space_);
      query(stream, result);
      stream.finish({result});
      return HttpResponse();
    });
    server_ = valueOrFail(HttpServer::start({}, std::move(router)));
  }

  // The client reads on only after `pause`.
  void expectAllRowsInOrder(const std::function<void()>& pause) {
    std::string text;
    const HttpClient client("127.0.0.1", server_->port());
    failIfError(client
                    .stream({},
                            [&](std::string_view part) {
                              if (text.empty()) pause();
                              text += part;
                              return Status();
                            })
                    .status());
    std::string rows = R"("rows":[)";
    for (int64_t row = 0; row < kBatchCount * kRowsEach; ++row) {
      rows += fmt::format("[{}],", kFirstValue + row);
    }
    rows.back() = ']';
    EXPECT_EQ(text.compare(text.find(R"("rows")"), rows.size(), rows), 0);
    EXPECT_TRUE(text.ends_with('}'));
    server_->stop();
    EXPECT_EQ(space_.used_bytes, 0);
  }

  static void write(ResponseStream& stream, const QueryResult& result, int64_t index) {
    const Batch batch = countingBatch(index);
    EXPECT_TRUE(stream.writeRows(result, {&batch, 1}, [] { return Status(); }).ok());
  }

  SpillSpace space_{.folder = testing::TempDir()};
  std::unique_ptr<HttpServer> server_;
};

TEST_F(ResponseStreamTest, AQueryEndsAheadOfAClientThatHasHeldItBackForHalfItsTime) {
  std::promise<void> ended;
  serve([&](ResponseStream& stream, QueryResult& result) {
    result.deadline += 200ms;
    for (int64_t index = 0; index + 1 < kBatchCount; ++index) write(stream, result, index);
    result.batches.push_back(countingBatch(kBatchCount - 1));
    ended.set_value();
  });
  expectAllRowsInOrder([&] { ended.get_future().wait(); });
}

TEST_F(ResponseStreamTest, RowsKeepTheirOrderWhenTheDiskFillsAgainAndAgain) {
  space_.limit_bytes = 200'000;
  serve([&](ResponseStream& stream, const QueryResult& result) {
    for (int64_t index = 0; index < kBatchCount; ++index) write(stream, result, index);
  });
  expectAllRowsInOrder([] {});
}

TEST_F(ResponseStreamTest, AClientThatLeavesBetweenRowsIsNoticed) {
  std::promise<void> noticed;
  serve([&](ResponseStream& stream, QueryResult& result) {
    result.deadline += 1h;
    write(stream, result, 0);
    while (!Caller::hasLeft()) std::this_thread::sleep_for(1ms);
    noticed.set_value();
  });
  // It reads all that there is, so that its closing is no reset.
  const std::string last_row = fmt::format("[{}]", kFirstValue + kRowsEach - 1);
  const auto reply = HttpClient("127.0.0.1", server_->port()).stream({}, [&](auto part) {
    return part.ends_with(last_row) ? Status(ErrorCode::kCancelled, "seen enough") : Status();
  });
  EXPECT_EQ(reply.status().code(), ErrorCode::kCancelled);
  noticed.get_future().wait();
}

}  // namespace
}  // namespace gamay
