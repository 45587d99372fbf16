#include "net/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "net/greeting.h"
#include "net/socket.h"
#include "net/tls.h"

namespace gamay {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using AsioError = boost::system::error_code;

constexpr size_t kReadBytes = size_t{64} << 10U;
constexpr size_t kWriteBytes = size_t{256} << 10U;
constexpr size_t kWaitingCallsMax = size_t{1} << 16U;
constexpr int64_t kPingsPerSilence = 5;

}  // namespace

// Channels share it, since whoever holds one may outlive the loop.
struct ChannelLoop::State {
  explicit State(const ChannelOptions& channel_options) : options(channel_options) {}

  bool post(std::function<void()> task) {
    const std::scoped_lock lock(mutex);
    if (!stopping) asio::post(context, std::move(task));
    return !stopping;
  }

  void awaitTick();
  void closeAll();

  const ChannelOptions options;
  asio::io_context context{1};
  std::mutex mutex;
  bool stopping = false;
  std::once_flag stop_once;
  std::thread thread;

  // For the loop's thread. The context runs for as long as the timer does.
  asio::steady_timer timer{context};
  bool ticking = true;
  std::set<std::shared_ptr<TcpChannel>> channels;
};

class ChannelLoop::TcpChannel final : public Channel {
 public:
  TcpChannel(std::shared_ptr<State> loop, std::shared_ptr<ChannelListener> listener)
      : loop_(std::move(loop)), listener_(std::move(listener)) {}

  bool post(std::function<void(Channel&)> task) override {
    return loop_->post([self = self(), task = std::move(task)] {
      self->closeIfError(catchFailure([&] { task(*self); }));
    });
  }

  void send(Message message) override {
    if (!listener_) return;
    writer_.add(std::move(message));
    writeSoon();
  }

  void connect(const std::string& host, uint16_t port) {
    if (!enlist()) return;
    is_caller_ = true;
    if (loop_->options.tls) tls_ = TlsSession::connect(*loop_->options.tls, host);
    // Servers listen on 127.0.0.1 by default, while some machines resolve this name to ::1 alone.
    if (host == "localhost") {
      return connectTo(
          {{asio::ip::address_v4::loopback(), port}, {asio::ip::address_v6::loopback(), port}});
    }
    // An address need not queue behind other peers' name lookups.
    AsioError is_name;
    const asio::ip::address address = asio::ip::make_address(host, is_name);
    if (!is_name) return connectTo({{address, port}});
    resolver_.async_resolve(
        host, std::to_string(port), Tcp::resolver::numeric_service,
        [self = self()](const AsioError& error, const Tcp::resolver::results_type& found) {
          if (self->survives(error)) self->connectTo({found.begin(), found.end()});
        });
  }

  void adopt(const Socket::Parts& parts) {
    const int descriptor = parts.descriptor;
    tls_ = parts.tls;
    sockaddr_storage local{};
    socklen_t size = sizeof(local);
    ::getsockname(descriptor, reinterpret_cast<sockaddr*>(&local), &size);
    AsioError error;
    socket_.assign(local.ss_family == AF_INET6 ? Tcp::v6() : Tcp::v4(), descriptor, error);
    if (error) ::close(descriptor);
    if (survives(error) && enlist()) start();
  }

  // Silence is counted in ticks rather than by the clock, so that a node which was itself stalled
  // does not blame its peers.
  void tick() {
    if (!listener_) return;
    const std::chrono::milliseconds silence_max = loop_->options.silence_max;
    const int64_t ticks_max = silence_max / ChannelListener::kTickPeriod;
    ++ticks_since_read_;
    ++ticks_since_write_;
    if (ticks_since_read_ > ticks_max || (!output_.empty() && ticks_since_write_ > ticks_max) ||
        writer_.waitingCallCount() > kWaitingCallsMax) {
      return close(
          makeError(ErrorCode::kUnavailable, "no sign of life for {} ms", silence_max.count()));
    }
    if (is_connected_ && !is_writing_ && ticks_since_write_ >= ticks_max / kPingsPerSilence) {
      send({});
    }
    closeIfError(catchFailure([&] { listener_->onTick(*this); }));
  }

  void close(const Status& cause) {
    if (!listener_) return;
    AsioError ignored;
    socket_.close(ignored);
    resolver_.cancel();
    writer_ = {};
    reader_.reset();
    loop_->channels.erase(self());
    std::exchange(listener_, nullptr)->onClosed(cause);
  }

 private:
  std::shared_ptr<TcpChannel> self() {
    return std::static_pointer_cast<TcpChannel>(shared_from_this());
  }

  void closeIfError(const Status& status) {
    if (!status.ok()) close(status);
  }

  // Whether the channel is still open after an operation that ended so.
  bool survives(const AsioError& error) {
    if (error) {
      const bool is_refused = greeting_ && !greeting_->isDone();
      close(makeError(ErrorCode::kUnavailable, "{}{}",
                      error == asio::error::eof ? "the connection was closed" : error.message(),
                      is_refused ? "; does the peer have the same cluster secret?" : ""));
    }
    return listener_ != nullptr;
  }

  bool enlist() {
    loop_->channels.insert(self());
    if (loop_->channels.size() > kChannelsMax) {
      close({ErrorCode::kUnavailable, "this node has too many connections"});
    }
    return listener_ != nullptr;
  }

  void connectTo(const std::vector<Tcp::endpoint>& endpoints) {
    asio::async_connect(socket_, endpoints,
                        [self = self()](const AsioError& error, const Tcp::endpoint&) {
                          if (self->survives(error)) self->start();
                        });
  }

  void start() {
    AsioError error;
    socket_.set_option(Tcp::no_delay(true), error);
    if (!survives(error)) return;
    is_connected_ = true;
    receive({});  // That opens the handshake, or finds what an adopted session has read ahead.
    writeSoon();
  }

  // Once the handshake is complete, since the greeting is bound to it.
  bool isOpen() {
    if (tls_ && !tls_->isEstablished()) return false;
    if (const std::string& secret = loop_->options.cluster_secret; !greeting_ && !secret.empty()) {
      greeting_.emplace(secret, tls_ ? tls_->binding() : "", is_caller_);
    }
    return true;
  }
  bool carriesCalls() { return isOpen() && (!greeting_ || greeting_->isDone()); }

  void read() {
    socket_.async_read_some(asio::buffer(input_),
                            [self = self()](const AsioError& error, size_t count) {
                              if (self->survives(error))
                                self->receive({self->input_.data(), count});
                            });
  }

  void receive(std::string_view bytes) {
    closeIfError(catchFailure([&] {
      const bool carried_calls = carriesCalls();
      // A stranger cannot keep its connection by trickling bytes.
      if (carried_calls) ticks_since_read_ = 0;
      tls_ ? decrypt(bytes) : deliver(bytes);
      if (!carried_calls) writeSoon();
    }));
    if (listener_) read();
  }

  void decrypt(std::string_view bytes) {
    tls_->feed(bytes);
    while (const size_t count = valueOrFail(tls_->read(input_))) deliver({input_.data(), count});
  }

  void deliver(std::string_view bytes) {
    if (!carriesCalls()) greeting_->read(bytes);
    if (!carriesCalls()) return;
    reader_->read(bytes, [this](Message message) {
      if (message.kind != MessageKind::kPing) listener_->onMessage(*this, std::move(message));
    });
  }

  // Put off, so that all that this turn of the loop sends goes in one write.
  void writeSoon() {
    if (!is_connected_ || std::exchange(is_writing_, true)) return;
    asio::post(loop_->context, [self = self()] { self->write(); });
  }

  void fillOutput() {
    output_.clear();
    if (isOpen() && greeting_) output_ += greeting_->takeOutput();
    if (carriesCalls()) writer_.fill(output_, kWriteBytes);
    if (!tls_) return;
    failIfError(tls_->write(output_));
    output_ = tls_->takeOutput();
  }

  void write() {
    if (listener_) closeIfError(catchFailure([&] { fillOutput(); }));
    if (!listener_) return;
    is_writing_ = !output_.empty();
    if (!is_writing_) return;
    ticks_since_write_ = 0;
    asio::async_write(socket_, asio::buffer(output_),
                      [self = self()](const AsioError& error, size_t) {
                        if (self->survives(error)) self->write();
                      });
  }

  const std::shared_ptr<State> loop_;
  std::shared_ptr<ChannelListener> listener_;  // nullptr once closed.
  Tcp::resolver resolver_{loop_->context};
  Tcp::socket socket_{loop_->context};
  bool is_connected_ = false;
  bool is_caller_ = false;
  std::shared_ptr<TlsSession> tls_;
  std::optional<Greeting> greeting_;

  std::vector<char> input_ = std::vector<char>(kReadBytes);
  std::optional<FrameReader> reader_{loop_->options.message_bytes_max};
  int64_t ticks_since_read_ = 0;

  FrameWriter writer_;
  std::string output_;  // What is being written.
  bool is_writing_ = false;
  int64_t ticks_since_write_ = 0;
};

void ChannelLoop::State::awaitTick() {
  timer.expires_after(ChannelListener::kTickPeriod);
  timer.async_wait([this](const AsioError&) {
    if (!ticking) return;
    for (const auto& channel : std::vector(channels.begin(), channels.end())) channel->tick();
    awaitTick();
  });
}

void ChannelLoop::State::closeAll() {
  ticking = false;
  timer.cancel();
  for (const auto& channel : std::exchange(channels, {})) {
    channel->close({ErrorCode::kUnavailable, "this node is stopping"});
  }
}

ChannelLoop::ChannelLoop(const ChannelOptions& options) : state_(std::make_shared<State>(options)) {
  state_->awaitTick();
  state_->thread = std::thread([this] { state_->context.run(); });
}

ChannelLoop::~ChannelLoop() { stop(); }

std::shared_ptr<Channel> ChannelLoop::connect(std::string host, uint16_t port,
                                              std::shared_ptr<ChannelListener> listener) {
  auto channel = std::make_shared<TcpChannel>(state_, std::move(listener));
  state_->post([channel, host = std::move(host), port] { channel->connect(host, port); });
  return channel;
}

void ChannelLoop::adopt(Socket socket, std::shared_ptr<ChannelListener> listener) {
  const auto channel = std::make_shared<TcpChannel>(state_, std::move(listener));
  const Socket::Parts parts = std::move(socket).release();
  if (!state_->post([channel, parts] { channel->adopt(parts); })) ::close(parts.descriptor);
}

void ChannelLoop::stop() {
  std::call_once(state_->stop_once, [this] {
    {
      const std::scoped_lock lock(state_->mutex);
      state_->stopping = true;
      asio::post(state_->context, [this] { state_->closeAll(); });
    }
    state_->thread.join();
  });
}

}  // namespace gamay
