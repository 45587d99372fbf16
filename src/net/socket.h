// Blocking TCP with time limits. Only this and channel.cpp know Asio.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/status.h"

namespace gamay {

class TlsSession;

// For one thread at a time, but for interrupt(). Errors are kUnavailable, or kTimeout once the peer
// has kept a call waiting for `patience` without progress.
class Socket {
 public:
  static Result<Socket> connect(const std::string& host, uint16_t port,
                                std::chrono::milliseconds patience);
  Socket(Socket&& other) noexcept;
  ~Socket();

  // Shakes hands. All that follows goes through `session`.
  Status startTls(std::unique_ptr<TlsSession> session);

  // At least a byte, or 0 when the peer will send no more.
  Result<size_t> read(std::span<char> buffer);
  // The byte that read() would give first, left unread.
  Result<char> peek();
  // Sends both parts whole, in one packet if they fit.
  Status write(std::string_view first, std::string_view second = {});
  // Sends at least a byte, and tells how many. After a wait that was given up, the next write must
  // start with the same bytes.
  Result<size_t> writeSome(std::string_view bytes);
  // Whether the peer has closed the connection, or only its own half of it. It does not wait.
  bool hasPeerStoppedSending() const;
  // Whether the connection was reset, as it is when a peer that has closed it is sent anything.
  bool isBroken() const;
  // Ends this side, and briefly discards what the peer still sends. Closing with input unread would
  // reset the connection, and the peer could lose what was just written.
  void drain();
  // From any thread: ends the input now, and gives up soon on a peer that takes no output.
  void interrupt();
  // From any thread. While a call waits for the peer: how long that has kept this socket waiting
  // in all, less a millisecond for each byte that it has moved since. Else zero.
  std::chrono::nanoseconds stallTime() const;

  // From now on, a call that waits asks this often, and fails with kUnavailable if it says no.
  void waitOnlyWhile(std::function<bool()> is_wanted);
  void setPatience(std::chrono::milliseconds patience);

  struct Parts {
    int descriptor = -1;  // For the caller to close.
    std::shared_ptr<TlsSession> tls;
  };
  Parts release() &&;

 private:
  friend class Listener;
  struct State;
  explicit Socket(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Safe to call from any thread.
class Listener {
 public:
  // kUnavailable if the address is taken.
  static Result<Listener> open(const std::string& host, uint16_t port);
  Listener(Listener&& other) noexcept;
  ~Listener();

  uint16_t port() const;
  Result<Socket> accept(std::chrono::milliseconds patience);
  // Frees the port, and makes every accept() fail from now on.
  void shutDown();

 private:
  struct State;
  explicit Listener(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace gamay
