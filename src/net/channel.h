// Connections that carry many calls' messages at once, and notice a peer that is dead or frozen.
// Only this and socket.cpp know Asio.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "common/status.h"
#include "net/frames.h"

namespace gamay {

class Socket;
class TlsContext;

struct ChannelOptions {
  size_t message_bytes_max = size_t{2} << 30U;
  // A channel closes when its peer has sent nothing, or taken nothing, for this long. A sound peer
  // pings five times as often.
  std::chrono::milliseconds silence_max = std::chrono::seconds(5);
  std::shared_ptr<const TlsContext> tls;  // For the connections that it makes. May be null.
  std::string cluster_secret;             // If not empty, both ends must know it.
};

class Channel : public std::enable_shared_from_this<Channel> {
 public:
  virtual ~Channel() = default;

  // From any thread. Tasks run in order on the loop's thread, even after the channel has closed.
  // False, and `task` is dropped, once the loop is stopping.
  virtual bool post(std::function<void(Channel&)> task) = 0;
  // From the loop's thread. Never waits, and does nothing once the channel has closed.
  virtual void send(Message message) = 0;
};

// Called on the loop's thread, so it must not wait.
class ChannelListener {
 public:
  static constexpr std::chrono::milliseconds kTickPeriod{100};

  virtual ~ChannelListener() = default;

  // A Failure that it throws closes the channel.
  virtual void onMessage(Channel& channel, Message message) = 0;
  virtual void onTick(Channel& channel) = 0;
  // The last call, made once. The cause is kUnavailable unless the peer broke the protocol.
  virtual void onClosed(const Status& cause) = 0;
};

// A thread that runs channels. Safe to call from any other thread.
class ChannelLoop {
 public:
  static constexpr size_t kChannelsMax = 4096;

  explicit ChannelLoop(const ChannelOptions& options);
  ~ChannelLoop();

  // Returns at once. What is sent waits until the connection is made.
  std::shared_ptr<Channel> connect(std::string host, uint16_t port,
                                   std::shared_ptr<ChannelListener> listener);
  void adopt(Socket socket, std::shared_ptr<ChannelListener> listener);

  // Closes every channel, and waits for the thread. Channels made later never call their listener.
  void stop();

 private:
  struct State;
  class TcpChannel;

  const std::shared_ptr<State> state_;
};

}  // namespace gamay
