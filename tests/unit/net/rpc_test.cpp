#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>
#include <latch>
#include <random>
#include <semaphore>

#include "common/log.h"
#include "net/http_client.h"
#include "net/rpc_client.h"
#include "net/rpc_server.h"
#include "net/socket.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using CallPointer = std::shared_ptr<RpcCall>;

constexpr std::chrono::minutes kPatience(1);
const ChannelOptions kPatient{.silence_max = kPatience};

// A call in progress, as its caller sees it.
class Caller {
 public:
  Caller(RpcClient& client, RpcRequest request, decltype(RpcReceiver::on_item) on_item = {}) {
    const auto reply = std::make_shared<std::promise<Result<std::string>>>();
    reply_ = reply->get_future();
    cancel =
        client.start(std::move(request), {std::move(on_item), [reply](Result<std::string> outcome) {
                                            reply->set_value(std::move(outcome));
                                          }});
  }

  Result<std::string> await() { return reply_.get(); }

  RpcCanceller cancel;

 private:
  std::future<Result<std::string>> reply_;
};

class RpcTest : public testing::Test {
 public:
  RpcTest() { setLogLevel(LogLevel::kError); }

  // "hold" hands its call to the test, and "wait" keeps its thread until it is released.
  void start(const RpcServerOptions& options = {.channel = kPatient}, std::string name = "it",
             uint16_t wanted_port = 0) {
    RpcMethods methods;
    methods["echo"] = {
        [](const std::string& body, const CallPointer& call) { call->finish(body); }};
    methods["prompt"] = {methods["echo"].handler, /*may_wait=*/false};
    methods["double"] = {
        [](const std::string& body, const CallPointer& call) { call->finish(body + body); }};
    methods["fail"] = {[](const std::string& body, const CallPointer&) {
      fail(ErrorCode::kConflict, "{}", body);
    }};
    methods["hold"] = {[this](const std::string&, const CallPointer& call) {
      held = call;
      entered.release();
    }};
    methods["wait"] = {[this](const std::string&, const CallPointer& call) {
      ++wait_count;
      entered.release();
      released.wait();
      call->finish("done");
    }};
    server = std::make_unique<RpcServer>(std::move(name), std::move(methods), options);
    HttpRouter router;
    router.add("GET", "/health", [](HttpRequest&) { return HttpResponse::text("OK"); });
    http = *HttpServer::start({.port = wanted_port, .shared_protocol = server->protocol()},
                              std::move(router));
    port = http->port();
  }

  void stop() {
    http.reset();
    server.reset();
  }

  RpcRequest request(std::string method, std::string body = "",
                     std::chrono::milliseconds timeout = kPatience) const {
    return {"localhost",
            port,
            {"it", std::move(method), std::chrono::steady_clock::now() + timeout},
            std::move(body)};
  }

  CallPointer awaitHeld() {
    entered.acquire();
    return held;
  }

  // Sends numbered items until the window is full, and returns how many.
  static size_t fillWindow(RpcCall& call, const RpcWaker& waker, size_t first = 0) {
    size_t number = first;
    while (call.send(item(number++), waker) == RpcFlow::kMore) {
    }
    return number - first;
  }
  static std::string item(size_t number) { return fmt::format("{:<100000}", number); }

  // Once this returns, both connections have carried all that was sent before it.
  void flush() {
    for (size_t i = 0; i < 2 * RpcClient::kConnectionsPerAddress; ++i) {
      ASSERT_EQ(*client.call(request("prompt", "x")), "x");
    }
  }

  std::counting_semaphore<> entered{0};
  std::latch released{1};
  std::atomic<int> wait_count = 0;
  CallPointer held;
  std::unique_ptr<RpcServer> server;
  std::unique_ptr<HttpServer> http;
  uint16_t port = 0;
  RpcClient client{kPatient};
};

TEST_F(RpcTest, SharesItsPortWithHttp) {
  start();
  EXPECT_EQ(*client.call(request("echo", "hello")), "hello");
  EXPECT_EQ(HttpClient("localhost", port).get("/health")->body, "OK");
}

TEST_F(RpcTest, ConcurrentCallsOfAnySizeGetTheirOwnReplies) {
  start();
  std::vector<std::string> bodies = {"", std::string(20 << 20, 'L')};
  for (size_t i = 1; i < 200; ++i) bodies.emplace_back(i * 1000, static_cast<char>(i));
  std::deque<Caller> callers;
  for (const std::string& body : bodies) callers.emplace_back(client, request("echo", body));
  for (size_t i = 0; i < bodies.size(); ++i) EXPECT_TRUE(*callers[i].await() == bodies[i]) << i;
}

TEST_F(RpcTest, ErrorsKeepTheirCodeAndMessage) {
  start();
  const Status failed = client.call(request("fail", "it is in use")).status();
  EXPECT_EQ(failed.code(), ErrorCode::kConflict);
  EXPECT_EQ(failed.message(), "it is in use");
  EXPECT_EQ(client.call(request("newer")).status().code(), ErrorCode::kUnsupported);
}

TEST_F(RpcTest, AnOversizedMessageFailsItsCallAlone) {
  const ChannelOptions small{.message_bytes_max = 100, .silence_max = kPatience};
  start({.channel = small});
  RpcClient bounded(small);
  EXPECT_EQ(bounded.call(request("echo", std::string(101, 'x'))).status().code(),
            ErrorCode::kResourceLimit);
  EXPECT_EQ(bounded.call(request("double", std::string(51, 'x'))).status().code(),
            ErrorCode::kResourceLimit);
  EXPECT_TRUE(bounded.call(request("double", std::string(50, 'x'))).ok());
}

TEST_F(RpcTest, ABlockedCallStopsItsSenderAndNoOtherCall) {
  start();
  std::vector<std::string> received;
  RpcWaker wake_receiver;
  Caller caller(client, request("hold"), [&](std::string_view bytes, const RpcWaker& waker) {
    received.emplace_back(bytes);
    if (received.size() > 1) return RpcFlow::kMore;
    wake_receiver = waker;
    return RpcFlow::kBlocked;
  });
  const CallPointer call = awaitHeld();
  std::counting_semaphore<> woken(0);
  const RpcWaker waker = [&] { woken.release(); };
  size_t sent = fillWindow(*call, waker);
  EXPECT_EQ(sent, kRpcWindowBytes / windowCost(item(0)) + 1);
  for (size_t frame = 0; frame < 2 * sent; ++frame) flush();
  EXPECT_EQ(received.size(), 1);
  EXPECT_FALSE(woken.try_acquire());

  wake_receiver();
  while (sent < 200) {
    woken.acquire();
    sent += fillWindow(*call, waker, sent);
  }
  call->finish("end");
  EXPECT_EQ(*caller.await(), "end");
  ASSERT_EQ(received.size(), sent);
  for (size_t i = 0; i < sent; ++i) EXPECT_TRUE(received[i] == item(i)) << i;
}

TEST_F(RpcTest, AReplyWaitsForTheItemsBeforeIt) {
  start();
  std::string received;
  Caller caller(client, request("hold"), [&](std::string_view bytes, const RpcWaker& waker) {
    received += bytes;
    waker();
    return RpcFlow::kBlocked;
  });
  const CallPointer call = awaitHeld();
  for (const char* text : {"a", "b", "c"}) call->send(text, [] {});
  call->finish("end");
  EXPECT_EQ(*caller.await(), "end");
  EXPECT_EQ(received, "abc");
}

TEST_F(RpcTest, EnoughReachesTheSenderAndTheReplyStillComes) {
  start();
  int item_count = 0;
  Caller caller(client, request("hold"), [&](std::string_view, const RpcWaker&) {
    ++item_count;
    return RpcFlow::kEnough;
  });
  const CallPointer call = awaitHeld();
  std::counting_semaphore<> woken(0);
  RpcFlow flow = RpcFlow::kMore;
  while ((flow = call->send(item(0), [&] { woken.release(); })) != RpcFlow::kEnough) {
    if (flow == RpcFlow::kBlocked) woken.acquire();
  }
  call->finish("counters");
  EXPECT_EQ(*caller.await(), "counters");
  EXPECT_EQ(item_count, 1);
}

TEST_F(RpcTest, CancellingOrHangingUpAbandonsABlockedHandler) {
  start();
  for (const bool hangs_up : {false, true}) {
    Caller caller(client, request("hold"),
                  [](std::string_view, const RpcWaker&) { return RpcFlow::kBlocked; });
    const CallPointer call = awaitHeld();
    const auto told = std::make_shared<std::latch>(2);
    call->onAbandoned([told] { told->count_down(); });
    fillWindow(*call, [told] { told->count_down(); });
    hangs_up ? client.stop() : caller.cancel();
    told->wait();
    EXPECT_EQ(call->send("late", [] {}), RpcFlow::kEnough);
    call->finish("a short answer");
    EXPECT_EQ(caller.await().status().code(),
              hangs_up ? ErrorCode::kUnavailable : ErrorCode::kCancelled);
  }
  EXPECT_EQ(client.call(request("echo")).status().code(), ErrorCode::kUnavailable);
}

TEST_F(RpcTest, TheServerKeepsADeadlineThatItsCallerDoesNot) {
  start();
  FrameWriter writer;
  writer.add({1, MessageKind::kOpen, encodeCallHeader(request("hold", "", 50ms).header)});
  writer.add({1, MessageKind::kRequest});
  std::string bytes;
  writer.fill(bytes, SIZE_MAX);
  Socket socket = *Socket::connect("127.0.0.1", port, kPatience);
  ASSERT_TRUE(socket.write(bytes).ok());
  FrameReader reader(1000);
  Status outcome;
  for (char c = 0; outcome.ok() && *socket.read({&c, 1}) == 1;) {
    reader.read({&c, 1}, [&](const Message& message) {
      if (message.kind == MessageKind::kFailure) outcome = decodeFailure(message.bytes);
    });
  }
  EXPECT_EQ(outcome.code(), ErrorCode::kTimeout);
}

TEST_F(RpcTest, AServerThatDiesMidAnswerGivesNoShortOne) {
  start();
  std::latch got_item(1);
  Caller caller(client, request("hold"), [&](std::string_view, const RpcWaker&) {
    got_item.count_down();
    return RpcFlow::kMore;
  });
  const CallPointer call = awaitHeld();
  call->send("first", [] {});
  got_item.wait();
  stop();
  call->finish("too late");
  EXPECT_EQ(caller.await().status().code(), ErrorCode::kUnavailable);
  EXPECT_EQ(client.call(request("echo")).status().code(), ErrorCode::kUnavailable);
}

TEST_F(RpcTest, AnotherServerOnTheSamePortRefusesTheCall) {
  start();
  flush();
  stop();
  start({.channel = kPatient}, "other", port);
  Status refused;
  // The first calls may meet the old connections.
  for (size_t i = 0; i <= RpcClient::kConnectionsPerAddress; ++i) {
    refused = client.call(request("wait")).status();
  }
  EXPECT_EQ(refused.code(), ErrorCode::kUnavailable);
  EXPECT_THAT(refused.message(), HasSubstr("now belongs to other"));
  EXPECT_EQ(wait_count, 0);
}

// The kernel takes connections for a listener that never accepts, as it does for a frozen process.
TEST_F(RpcTest, AFrozenServerIsUnavailableOrLate) {
  const Listener frozen = *Listener::open("127.0.0.1", 0);
  port = frozen.port();
  EXPECT_EQ(client.call(request("echo", "", 50ms)).status().code(), ErrorCode::kTimeout);
  RpcClient hasty({.silence_max = 300ms});
  const Status silent = hasty.call(request("echo", std::string(32 << 20, 'x'))).status();
  EXPECT_EQ(silent.code(), ErrorCode::kUnavailable);
  EXPECT_THAT(silent.message(), HasSubstr("no sign of life"));
}

TEST_F(RpcTest, AFrozenCallerIsDropped) {
  start({.channel = {.silence_max = 300ms}});
  std::string preface;
  FrameWriter().fill(preface, SIZE_MAX);
  Socket socket = *Socket::connect("127.0.0.1", port, kPatience);
  ASSERT_TRUE(socket.write(preface).ok());
  std::array<char, 256> buffer{};
  Result<size_t> count = size_t{1};
  while (count.ok() && *count > 0) count = socket.read(buffer);
  EXPECT_TRUE(count.ok()) << count.status().message();
}

TEST_F(RpcTest, PingsKeepASlowCallAlive) {
  const ChannelOptions options{.silence_max = 2s};
  start({.channel = options});
  RpcClient hasty(options);
  Caller caller(hasty, request("hold"));
  const CallPointer call = awaitHeld();
  std::this_thread::sleep_for(options.silence_max + 1s);
  call->finish("at last");
  EXPECT_EQ(*caller.await(), "at last");
}

TEST_F(RpcTest, WaitingHandlersAreBoundedAndSpareThePromptOnes) {
  start({.channel = kPatient, .waiting_handlers_max = 1, .queued_calls_max = 2});
  Caller running(client, request("wait"));
  entered.acquire();
  Caller queued(client, request("wait"));
  Caller cancelled(client, request("wait"));
  flush();
  cancelled.cancel();
  flush();
  EXPECT_THAT(client.call(request("wait")).status().message(), HasSubstr("too busy"));
  released.count_down();
  EXPECT_EQ(*running.await(), "done");
  EXPECT_EQ(*queued.await(), "done");
  EXPECT_TRUE(client.call(request("echo")).ok());
  EXPECT_EQ(wait_count, 2);
}

TEST_F(RpcTest, AConnectionsCallsAreBounded) {
  start({.channel = kPatient, .calls_per_connection_max = 1});
  std::deque<Caller> callers;
  for (size_t i = 0; i < RpcClient::kConnectionsPerAddress; ++i) {
    callers.emplace_back(client, request("hold"));
    awaitHeld();
  }
  EXPECT_THAT(client.call(request("echo")).status().message(), HasSubstr("too busy"));
}

TEST_F(RpcTest, AnHttpServerIsNoPeer) {
  http = *HttpServer::start({}, {});
  port = http->port();
  RpcClient hasty({.silence_max = 300ms});
  EXPECT_EQ(hasty.call(request("echo")).status().code(), ErrorCode::kUnavailable);
}

TEST_F(RpcTest, GarbageHarmsNoOtherConnection) {
  start();
  Caller caller(client, request("hold"));
  const CallPointer call = awaitHeld();
  std::mt19937 random(7);
  for (int round = 0; round < 300; ++round) {
    FrameWriter writer;
    writer.add({1, MessageKind::kOpen, encodeCallHeader(request("echo").header)});
    for (int i = 0; i < 4; ++i) {
      writer.add({random() % 3, static_cast<MessageKind>(random() % 9),
                  std::string(random() % 12, static_cast<char>(random()))});
    }
    std::string bytes;
    writer.fill(bytes, SIZE_MAX);
    if (round % 2 == 0) bytes[random() % bytes.size()] = static_cast<char>(random());
    Socket socket = *Socket::connect("127.0.0.1", port, kPatience);
    ASSERT_TRUE(socket.write(bytes).ok());
    socket.drain();
  }
  call->finish("unharmed");
  EXPECT_EQ(*caller.await(), "unharmed");
  flush();
}

}  // namespace
}  // namespace gamay
