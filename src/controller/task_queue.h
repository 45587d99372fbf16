// Drives the steps of task_steps.h: it answers minions and, while its controller leads, does what
// time and the servers have made due.
#pragma once

#include <string>

#include "cluster/background_loop.h"
#include "cluster/task_service.h"
#include "controller/controller_context.h"

namespace gamay {

// Safe to call from any thread.
class TaskQueue final : public TaskService {
 public:
  // `context` must outlive it.
  explicit TaskQueue(ControllerContext& context);

  Result<LeaseReply> leaseSubtask(const LeaseRequest& request) override;
  Status reportSubtask(const SubtaskReport& report) override;

  // Deletes the task's records. What it has not applied yet, it never will.
  void remove(const std::string& task);

  // For the observer of the controller's view.
  void noteChange(const ClusterState& state);

  void requestStop();
  // Also waits for the work in hand. For the owner's thread.
  void stop();

 private:
  void advance();
  void commitLoads();
  void commitLoad(const TaskState& task, const std::vector<const SubtaskState*>& subtasks);

  ControllerContext& context_;
  BackgroundLoop steps_;
  BackgroundLoop loads_;  // These wait for servers, which must hold up no lease.
};

}  // namespace gamay
