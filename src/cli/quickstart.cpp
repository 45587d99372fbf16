#include "cli/quickstart.h"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "cli/demo_data.h"
#include "cli/printing.h"
#include "cli/sql_command.h"
#include "cli/stop_signal.h"
#include "cli/trial_server.h"
#include "common/clock.h"
#include "common/log.h"
#include "net/http_client.h"
#include "net/multipart.h"

namespace gamay {
namespace {

using std::chrono::milliseconds;

constexpr int64_t kSalesCount = 100'000;
constexpr int64_t kSalesStartMs = 1'735'689'600'000;  // The year 2025.
constexpr int64_t kSalesEndMs = 1'767'225'600'000;
constexpr int64_t kRequestsPerSecond = 200;
constexpr milliseconds kFirstRequestsSpan = std::chrono::seconds(10);
constexpr milliseconds kFeedInterval(500);

constexpr std::array kTourQueries = {
    "SELECT category, COUNT(*) AS sales, SUM(amount) AS revenue FROM sales "
    "GROUP BY category ORDER BY revenue DESC",
    "SELECT country, COUNT(DISTINCT customer_id) AS customers FROM sales WHERE tags = 'gift' "
    "GROUP BY country ORDER BY customers DESC LIMIT 3",
    "SELECT service, COUNT(*) AS requests, MAX(latency_ms) AS slowest_ms, MAX(ts) AS latest "
    "FROM requests GROUP BY service ORDER BY requests DESC"};

Status statusOf(const Result<HttpResponse>& reply) {
  if (!reply.ok() || reply->status == 200) return reply.status();
  const ErrorCode code = reply->status == 409   ? ErrorCode::kAlreadyExists
                         : reply->status == 503 ? ErrorCode::kUnavailable
                                                : ErrorCode::kInvalidArgument;
  return makeError(code, "HTTP {}: {}", reply->status, reply->body);
}

// What an earlier run made, and its user may have changed, is left as it is.
Status createUnlessPresent(const HttpClient& controller, const DemoTable& table) {
  for (const auto& [path, body] :
       {std::pair("/schemas?override=false", table.schema), std::pair("/tables", table.config)}) {
    Status status = statusOf(controller.postJson(path, std::string(body)));
    if (status.code() != ErrorCode::kAlreadyExists) GAMAY_RETURN_IF_ERROR(status);
  }
  return {};
}

Status loadSales(const HttpClient& controller) {
  GAMAY_RETURN_IF_ERROR(createUnlessPresent(controller, kDemoSales));
  const Result<HttpResponse> segments = controller.get("/segments/sales_OFFLINE");
  GAMAY_RETURN_IF_ERROR(statusOf(segments));
  if (segments->body != R"([{"OFFLINE":[]}])") return {};

  HttpRequest upload{.method = "POST",
                     .path = "/ingestFromFile",
                     .query = {{"tableNameWithType", "sales_OFFLINE"},
                               {"batchConfigMapStr", R"({"inputFormat":"json"})"}}};
  const std::string rows = DemoRows(1).sales(kSalesCount, kSalesStartMs, kSalesEndMs);
  setMultipartBody(upload, {"file", "sales.json", rows});
  return statusOf(controller.send(upload));
}

// Sends the demo stream its events, until it is destroyed.
class RequestFeed {
 public:
  explicit RequestFeed(HttpClient broker) : broker_(std::move(broker)) {}

  // Returns once the first events are in.
  Status start() {
    GAMAY_RETURN_IF_ERROR(send(kFirstRequestsSpan));
    thread_ = std::jthread([this](const std::stop_token& stop) { feed(stop); });
    return {};
  }

 private:
  Status send(milliseconds span) {
    const int64_t now = SystemClock().nowMillis();
    const int64_t count = kRequestsPerSecond * span.count() / 1000;
    return statusOf(
        broker_.postJson("/ingest/requests", rows_.requests(count, now - span.count(), now)));
  }

  void feed(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (!stopped.wait_for(lock, stop, kFeedInterval, [&] { return stop.stop_requested(); })) {
      if (const Status status = send(kFeedInterval);
          !status.ok() && status.code() != ErrorCode::kUnavailable) {
        logWarning("the demo stream has ended: {}", status.message());
        return;
      }
    }
  }

  HttpClient broker_;
  DemoRows rows_{2};
  std::jthread thread_;
};

void printTour(const TrialServer& server) {
  const HttpClient broker = server.broker();
  const std::string command = sqlCommandFor(broker.url());
  std::string tour;
  for (const std::string sql : kTourQueries) {
    const Result<std::string> answer = answerAsText({.sql = sql, .broker_url = broker.url()});
    tour += fmt::format("\n$ {} \"{}\"\n{}", command, sql,
                        answer.ok() ? *answer : answer.status().message() + '\n');
  }
  tour += fmt::format("\n{}  Tables      sales (batch), requests (live, {} events a second)\n",
                      server.description(), kRequestsPerSecond);
  printText(tour);
}

}  // namespace

Status runQuickstart(const StandaloneOptions& options) {
  const StopSignal stop_signal;
  GAMAY_ASSIGN_OR_RETURN(const TrialServer server, TrialServer::start(options));
  const HttpClient controller = server.controller();
  GAMAY_RETURN_IF_ERROR(loadSales(controller).withContext("cannot load the table sales"));
  GAMAY_RETURN_IF_ERROR(createUnlessPresent(controller, kDemoRequests)
                            .withContext("cannot create the table requests"));
  RequestFeed feed(server.broker());
  GAMAY_RETURN_IF_ERROR(feed.start().withContext("cannot feed the table requests"));

  printTour(server);
  stop_signal.wait();
  return {};
}

}  // namespace gamay
