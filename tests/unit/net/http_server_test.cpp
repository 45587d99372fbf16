#include "net/http_server.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>
#include <latch>

#include "net/http_client.h"
#include "net/socket.h"

namespace gamay {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class HttpServerTest : public testing::Test {
 public:
  void start(const HttpServerOptions& options = {}) {
    HttpRouter router;
    router.add("POST", "/echo", [](HttpRequest& r) { return HttpResponse::text(r.body); });
    router.add("GET", "/say", [](HttpRequest& request) {
      HttpResponse response = HttpResponse::text(std::string(*request.queryParameter("text")));
      response.headers.emplace_back("X-Said", response.body);
      return response;
    });
    router.add("GET", "/slow", [this](HttpRequest&) {
      slow_entered.count_down();
      slow_released.wait();
      return HttpResponse::text("at last");
    });
    server = *HttpServer::start(options, std::move(router));
  }

  HttpClient client() const { return {"localhost", server->port()}; }
  Socket connect() const {
    return *Socket::connect("127.0.0.1", server->port(), std::chrono::minutes(1));
  }

  // Reads until the text ends with `end`, or the connection closes.
  static std::string read(Socket& socket, std::string_view end = "\x04") {
    std::string text;
    for (char c = 0; !text.ends_with(end) && *socket.read({&c, 1}) == 1;) text += c;
    return text;
  }

  std::string exchange(std::string_view request) const {
    Socket socket = connect();
    failIfError(socket.write(request));
    return read(socket);
  }

  std::latch slow_entered{1};
  std::latch slow_released{1};
  std::unique_ptr<HttpServer> server;
};

TEST_F(HttpServerTest, CarriesLargeBodiesAndEncodedParameters) {
  start();
  std::string body;
  for (int i = 0; body.size() < 12'000'000; ++i) body.append(1000, 'x').append(std::to_string(i));
  EXPECT_TRUE(client().postJson("/echo", body)->body == body);

  const auto reply = client().send({.path = "/say", .query = {{"text", "a&b=+é\r\nEvil: 1"}}});
  EXPECT_EQ(reply->body, "a&b=+é\r\nEvil: 1");
  EXPECT_EQ(reply->content_type, "text/plain; charset=utf-8");
  EXPECT_EQ(reply->header("x-said"), "a&b=+é  Evil: 1");
  EXPECT_EQ(reply->header("Evil"), std::nullopt);
}

TEST_F(HttpServerTest, AnswersPipelinedRequestsOnOneConnection) {
  start();
  const std::string replies = exchange(
      "GET /say?text=one HTTP/1.1\r\n\r\n"
      "HEAD /say?text=two HTTP/1.1\r\n\r\n"
      "GET /say?text=three HTTP/1.0\r\n\r\n");
  EXPECT_THAT(replies, HasSubstr("\r\n\r\noneHTTP/1.1 200 OK"));
  EXPECT_THAT(replies, HasSubstr("two\r\nContent-Length: 3\r\nConnection: keep-alive\r\n\r\nHTTP"));
  EXPECT_THAT(replies, EndsWith("Connection: close\r\n\r\nthree"));
}

TEST_F(HttpServerTest, InvitesAndReadsAChunkedBodySentAByteAtATime) {
  start();
  Socket socket = connect();
  const auto trickle = [&](std::string_view text) {
    for (const char c : text) failIfError(socket.write({&c, 1}));
  };
  trickle("POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n");
  EXPECT_EQ(read(socket, "\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  trickle("3\r\nabc\r\n2;x=y\r\nde\r\n0\r\n\r\n");
  EXPECT_THAT(read(socket, "abcde"), HasSubstr("Content-Length: 5\r\n"));
}

TEST_F(HttpServerTest, RefusesMalformedAndOversizedRequests) {
  start({.header_bytes_max = 1000, .body_size = {.value = 10}});
  const std::string chunked = "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  EXPECT_THAT(exchange("hello there\r\n\r\n"), StartsWith("HTTP/1.1 400 "));
  EXPECT_THAT(exchange("POST /echo HTTP/1.1\r\nContent-Length: -1\r\n\r\n"),
              StartsWith("HTTP/1.1 400 "));
  EXPECT_THAT(exchange(chunked + "zz\r\n"), StartsWith("HTTP/1.1 400 "));
  EXPECT_THAT(exchange(chunked + "b\r\n"), StartsWith("HTTP/1.1 413 "));
  EXPECT_THAT(exchange(chunked + std::string(2000, '0')), StartsWith("HTTP/1.1 431 "));
  EXPECT_EQ(client().get("/" + std::string(2000, 'x'))->status, 431);
  EXPECT_EQ(client().postJson("/echo", std::string(5'000'000, 'x'))->status, 413);
  EXPECT_EQ(client().postJson("/echo", "0123456789")->status, 200);
}

TEST_F(HttpServerTest, ClosesIdleConnections) {
  start({.idle_time_max = std::chrono::milliseconds(20)});
  EXPECT_EQ(exchange("GET /say HT"), "");
}

TEST_F(HttpServerTest, BoundsItsConnections) {
  start({.connections = {.value = 1}, .stall_time_max = std::chrono::hours(1)});
  Socket first = connect();
  ASSERT_TRUE(first.write("GET /say?text=in HTTP/1.1\r\n\r\n").ok());
  read(first, "\r\n\r\nin");
  EXPECT_EQ(client().get("/say?text=out")->status, 503);
}

TEST_F(HttpServerTest, ASlowHandlerDelaysNobodyAndIsAnsweredBeforeTheStop) {
  start();
  auto slow = std::async(std::launch::async, [&] { return client().get("/slow"); });
  slow_entered.wait();
  Socket idle = connect();
  ASSERT_TRUE(idle.write("GET /say?text=hi HTTP/1.1\r\n\r\n").ok());
  EXPECT_THAT(read(idle, "\r\n\r\nhi"), StartsWith("HTTP/1.1 200 "));

  const std::jthread stopper([&] { server->stop(); });
  EXPECT_EQ(read(idle), "");
  slow_released.count_down();
  EXPECT_EQ(slow.get()->body, "at last");
}

TEST_F(HttpServerTest, TheClientGivesUpOnASilentServer) {
  start();
  const HttpClient hasty("127.0.0.1", server->port(), std::chrono::milliseconds(200));
  EXPECT_EQ(hasty.get("/slow").status().code(), ErrorCode::kTimeout);
  slow_released.count_down();
}

TEST_F(HttpServerTest, HoldsItsPortUntilItStops) {
  start();
  const uint16_t port = server->port();
  const Status taken = HttpServer::start({.port = port}, {}).status();
  EXPECT_EQ(taken.code(), ErrorCode::kUnavailable);
  EXPECT_THAT(taken.message(), HasSubstr(fmt::format("127.0.0.1:{}", port)));

  EXPECT_EQ(client().get("/nothing")->status, 404);
  server.reset();
  EXPECT_EQ(HttpClient("127.0.0.1", port).get("/").status().code(), ErrorCode::kUnavailable);
  EXPECT_TRUE(HttpServer::start({.port = port}, {}).ok());
}

TEST(HttpClientTest, ReadsUrls) {
  EXPECT_EQ(HttpClient::forUrl("localhost:8099/")->url(), "http://localhost:8099");
  EXPECT_EQ(HttpClient::forUrl("HTTP://[::1]/pinot/")->url(), "http://[::1]:80/pinot");
  EXPECT_EQ(HttpClient::forUrl("https://a")->url(), "https://a:443");
  for (const char* url : {"", "ftp://a", "a:0", "a:70000", "a:b", "http://me:secret@a"}) {
    const Status status = HttpClient::forUrl(url).status();
    EXPECT_EQ(status.code(), ErrorCode::kInvalidArgument) << url;
    EXPECT_THAT(status.message(), testing::Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace gamay
