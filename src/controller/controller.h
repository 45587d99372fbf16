// The controller role: it decides what should exist, and writes that to the metadata store.
#pragma once

#include <memory>

#include "cluster/rpc.h"
#include "controller/commit_calls.h"
#include "controller/controller_context.h"
#include "net/http_router.h"

namespace gamay {

class Autopilot;

// All of it must outlive the controller.
struct ControllerEnvironment {
  ClusterMember& member;
  DeepStore& deep_store;
  MemoryBudget& memory;
  const Clock& clock;
  bool is_standalone = true;  // If not, other processes share the metadata and the deep store.
  // How long a server may stay dead before its replicas are made elsewhere. 0 is for ever.
  std::chrono::milliseconds repair_after{0};
  ReadPermissions read_permissions;
  std::shared_ptr<const TlsContext> tls;
  std::shared_ptr<Fetcher> fetcher;
};

// Safe to call from any thread.
class Controller final : public ControllerService {
 public:
  // Takes the lead if it is free, and otherwise whenever it comes free.
  static Result<std::unique_ptr<Controller>> start(const ControllerEnvironment& environment);
  ~Controller() override;

  // Ends its background calls on servers. In standalone it waits for them, as the server goes
  // first.
  void requestStop();

  // The REST API, which passes what may change the state on to the leader.
  // The controller must outlive the router.
  HttpRouter routes();

  Status openPartitions(const OpenPartitionsRequest& request) override {
    return commits_.openPartitions(request);
  }
  Result<EndSegmentReply> endSegment(const EndSegmentRequest& request) override {
    return commits_.endSegment(request);
  }
  Result<SegmentFile> commitSegment(const CommitSegmentRequest& request) override {
    return commits_.commitSegment(request);
  }
  TaskService* tasks() override;
  DefinitionService* definitions() override { return definitions_.get(); }

 private:
  Controller(const ControllerEnvironment& environment, std::unique_ptr<ClusterEditor> editor);

  std::unique_ptr<ClusterEditor> editor_;
  Janitor janitor_;
  std::unique_ptr<Rebalancer> rebalancer_;
  ControllerContext context_;
  CommitCalls commits_{context_.editor, context_.deep_store, context_.clock};
  std::unique_ptr<DefinitionService> definitions_;
  std::unique_ptr<Loader> loader_;
  std::unique_ptr<Reloader> reloader_;
  std::unique_ptr<TaskQueue> task_queue_;
  std::unique_ptr<TaskScheduler> task_scheduler_;
  std::unique_ptr<ViewKeeper> view_keeper_;
  std::unique_ptr<Autopilot> autopilot_;
  BackgroundLoop election_;
};

}  // namespace gamay
