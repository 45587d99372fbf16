// A port on which each connection has a thread: nothing is handed off, and a slow one delays only
// its own client.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "net/socket.h"

namespace gamay {

struct TcpServerOptions {
  std::string host;
  uint16_t port = 0;  // 0 takes any free port.
  size_t connections_max = 0;
  std::chrono::milliseconds idle_time_max{0};  // Each socket's patience.
  // When all are taken, a newcomer displaces the connection whose Socket::stallTime() is longest,
  // if that is over this.
  std::chrono::milliseconds stall_time_max = std::chrono::seconds(2);
  // Runs on the connection's thread. True passes the connection on to `adopt`.
  std::function<bool(Socket&)> serve;
  std::function<void(Socket)> adopt;
  std::function<void(Socket&)> refuse;  // For one too many. It may wait, but not for long.
};

class TcpServer {
 public:
  // Listens and serves at once. kUnavailable if the address is taken.
  static Result<std::unique_ptr<TcpServer>> start(TcpServerOptions options);
  ~TcpServer() { stop(); }

  uint16_t port() const { return listener_.port(); }

  // Frees the port, ends each connection's input, and waits for the threads. Not to be called from
  // one of them. A second call does nothing.
  void stop();

 private:
  TcpServer(TcpServerOptions options, Listener listener);

  void acceptConnections();
  bool admit(Socket& socket);
  void turnAway(Socket& socket);
  // These two need the mutex.
  bool displaceStalled();
  bool keepAccepting();

  const TcpServerOptions options_;
  Listener listener_;
  std::once_flag stop_once_;

  std::mutex mutex_;  // Guards changes to all below. Once stopping, threads_ stays as it is.
  std::atomic<bool> stopping_ = false;
  std::set<Socket*> connections_;
  std::set<Socket*> displaced_;  // Those of them that are ending.
  size_t refusing_count_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace gamay
