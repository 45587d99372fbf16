// Posts queries to a broker on this machine, Gamay's or Pinot's, and times the replies.
//
//   gamay_load_generator --port 8000 --bodies FILE (--requests N | --seconds S) [--rate R]
//
// FILE has one JSON body a line, and they are sent in turn. Without a rate, each connection sends
// as soon as it has a reply. With one, requests are due at fixed times and their latency counts
// from then, so a server that stalls is charged for those that it holds up.
#include <sys/prctl.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <fstream>

#include "net/http_connection.h"
#include "net/socket.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::string_view kHost = "127.0.0.1";
constexpr std::chrono::seconds kPatience(60);
constexpr uint32_t kHeaderBytesMax = 64U << 10U;
constexpr uint64_t kBodyBytesMax = uint64_t{1} << 30U;
constexpr size_t kQuotedBytesMax = 1000;

struct Options {
  uint16_t port = 0;
  std::string path = "/query/sql";
  std::string bodies;
  uint32_t connections = 2;
  uint64_t first = 0;
  uint64_t requests = UINT64_MAX;
  double seconds = std::numeric_limits<double>::infinity();
  double rate = 0;
};

// As they go on the wire.
Result<std::vector<std::string>> readRequests(const Options& options) {
  std::vector<std::string> requests;
  std::ifstream file(options.bodies);
  for (std::string body; std::getline(file, body);) {
    if (body.empty()) continue;
    requests.push_back(
        fmt::format("POST {} HTTP/1.1\r\nHost: {}:{}\r\nContent-Type: application/json\r\n"
                    "Content-Length: {}\r\n\r\n{}",
                    options.path, kHost, options.port, body.size(), body));
  }
  if (!requests.empty()) return requests;
  return makeError(ErrorCode::kInvalidArgument, "{} holds no request", options.bodies);
}

// A quote within a JSON string is escaped, so only the field itself can look like this.
Status checkReply(const HttpResponse& reply) {
  if (reply.status == 200 && reply.body.rfind(R"("exceptions":[])") != std::string::npos) return {};
  const size_t exceptions = reply.body.find(R"("exceptions":)");
  return makeError(
      ErrorCode::kSqlRuntime, "status {}: {}", reply.status,
      reply.body.substr(exceptions == std::string::npos ? 0 : exceptions, kQuotedBytesMax));
}

class Load {
 public:
  Load(const Options& options, std::vector<std::string> requests)
      : options_(options), requests_(std::move(requests)) {}

  // The report.
  Result<std::string> run() {
    std::vector<Socket> sockets;
    for (uint32_t i = 0; i < options_.connections; ++i) {
      GAMAY_ASSIGN_OR_RETURN(Socket socket,
                             Socket::connect(std::string(kHost), options_.port, kPatience));
      sockets.push_back(std::move(socket));
    }
    start_ = SteadyClock::now();
    {
      std::vector<std::jthread> threads;
      threads.reserve(sockets.size());
      for (Socket& socket : sockets) threads.emplace_back([&] { drive(socket); });
    }
    const Seconds taken = SteadyClock::now() - start_;
    GAMAY_RETURN_IF_ERROR(failure_);
    std::ranges::sort(latencies_);
    return fmt::format(
        R"({{"requests":{},"seconds":{:.6f},"p50_ms":{:.4f},"p99_ms":{:.4f},"max_ms":{:.4f}}})",
        latencies_.size(), taken.count(), latencyMillisAt(0.5), latencyMillisAt(0.99),
        latencyMillisAt(1));
  }

 private:
  void drive(Socket& socket) {
    std::vector<Seconds> latencies;
    const Status status = sendAll(socket, latencies);
    const std::scoped_lock lock(mutex_);
    if (!status.ok() && !has_failed_.exchange(true)) failure_ = status;
    latencies_.insert(latencies_.end(), latencies.begin(), latencies.end());
  }

  Status sendAll(Socket& socket, std::vector<Seconds>& latencies) {
    HttpConnection connection(socket, {kHeaderBytesMax, kBodyBytesMax});
    const HttpRequest post{.method = "POST"};
    for (uint64_t turn = next_turn_++; turn < options_.requests && !has_failed_;
         turn = next_turn_++) {
      const Seconds due = options_.rate > 0 ? Seconds(static_cast<double>(turn) / options_.rate)
                                            : Seconds(SteadyClock::now() - start_);
      if (due.count() >= options_.seconds) break;
      std::this_thread::sleep_until(start_ + due);
      const size_t line = (options_.first + turn) % requests_.size();
      GAMAY_RETURN_IF_ERROR(socket.write(requests_[line]));
      GAMAY_ASSIGN_OR_RETURN(const HttpResponse reply, connection.readResponse(post));
      latencies.push_back(SteadyClock::now() - start_ - due);
      if (const Status status = checkReply(reply); !status.ok()) {
        return status.withContext(fmt::format("request {}", line));
      }
    }
    return {};
  }

  // By the nearest rank.
  double latencyMillisAt(double quantile) const {
    if (latencies_.empty()) return 0;
    const double rank = std::ceil(quantile * static_cast<double>(latencies_.size()));
    return latencies_[static_cast<size_t>(rank) - 1].count() * 1000;
  }

  const Options& options_;
  const std::vector<std::string> requests_;
  SteadyClock::time_point start_;
  std::atomic<uint64_t> next_turn_ = 0;
  std::atomic<bool> has_failed_ = false;

  std::mutex mutex_;  // Guards the two below.
  Status failure_;
  std::vector<Seconds> latencies_;
};

Result<std::string> generateLoad(const Options& options) {
  GAMAY_ASSIGN_OR_RETURN(std::vector<std::string> requests, readRequests(options));
  return Load(options, std::move(requests)).run();
}

int runCommandLine(int argc, char** argv) {
  Options options;
  CLI::App app("Posts queries to a broker on this machine, and prints their latency as JSON");
  app.add_option("--port", options.port, "The broker's, on 127.0.0.1")->required();
  app.add_option("--path", options.path, "Where to post")->capture_default_str();
  app.add_option("--bodies", options.bodies, "A file of one JSON body a line")->required();
  app.add_option("--first", options.first, "The body to start at, from 0");
  app.add_option("--connections", options.connections, "Each has one request at a time")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--rate", options.rate, "Requests a second. Without it, as fast as replies come")
      ->check(CLI::PositiveNumber);
  CLI::App* end = app.add_option_group("When to stop")->require_option();
  end->add_option("--requests", options.requests, "After so many");
  end->add_option("--seconds", options.seconds, "After so long");
  CLI11_PARSE(app, argc, argv);

  const Result<std::string> report = generateLoad(options);
  fmt::println(report.ok() ? stdout : stderr, "{}",
               report.ok() ? *report : report.status().message());
  return report.ok() ? 0 : 1;
}

}  // namespace
}  // namespace gamay

int main(int argc, char** argv) try {
  std::signal(SIGPIPE, SIG_IGN);
  // By default a sleep may end 50 microseconds late, which would count as the server's latency.
  ::prctl(PR_SET_TIMERSLACK, 1UL);
  return gamay::runCommandLine(argc, argv);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
