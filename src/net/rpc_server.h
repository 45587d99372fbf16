// The answering side of net/rpc_protocol.h. It has no port of its own, but takes its connections
// from an HttpServer.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/status.h"
#include "common/worker_pool.h"
#include "net/channel.h"
#include "net/http_server.h"
#include "net/rpc_protocol.h"

namespace gamay {

// One call, as its handler sees it. Safe to use from any thread, even after the server is gone.
//
// A call is abandoned when its caller cancels it, its deadline passes or its connection is lost.
// What the handler sends after that goes nowhere, so it cannot pass for a whole answer.
class RpcCall {
 public:
  virtual ~RpcCall() = default;

  // Never waits. Says kEnough, and wakes a blocked sender, once the call is abandoned.
  virtual RpcFlow send(std::string item, const RpcWaker& waker) = 0;
  // Only the first outcome counts.
  virtual void finish(Result<std::string> outcome) = 0;
  // `canceller` must not wait. It runs at once if the call is abandoned already.
  virtual void onAbandoned(RpcCanceller canceller) = 0;
};

struct RpcMethod {
  // Must see that the call is finished, now or later. An exception that it throws does so.
  std::function<void(std::string request, const std::shared_ptr<RpcCall>& call)> handler;
  // Handlers that never wait have threads of their own, and so do not queue behind those that do.
  bool may_wait = true;
};

using RpcMethods = std::map<std::string, RpcMethod, std::less<>>;

// A call past any of these bounds is refused with kUnavailable.
struct RpcServerOptions {
  ChannelOptions channel;
  size_t waiting_handlers_max = 64;
  size_t queued_calls_max = 4096;  // For each of the two kinds of handler.
  size_t calls_per_connection_max = 4096;
};

// Safe to call from any thread.
class RpcServer {
 public:
  // It refuses, with kUnavailable, a call whose target is not `name`.
  RpcServer(std::string name, RpcMethods methods, const RpcServerOptions& options = {});
  ~RpcServer() { stop(); }

  // For HttpServerOptions. That server must stop before this one is destroyed.
  SharedProtocol protocol();

  // Closes every connection and waits for the running handlers. Not to be called from a handler.
  void stop();

 private:
  class Call;
  class Session;

  const std::string name_;
  const RpcMethods methods_;
  const RpcServerOptions options_;
  WorkerPool waiting_handlers_;
  WorkerPool prompt_handlers_;
  std::vector<std::unique_ptr<ChannelLoop>> loops_;
  std::atomic<size_t> connection_count_ = 0;
};

}  // namespace gamay
