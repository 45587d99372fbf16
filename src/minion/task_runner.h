// Takes subtasks from the leading controller, runs them, and reports what they made.
#pragma once

#include <atomic>
#include <list>
#include <thread>

#include "cluster/background_loop.h"
#include "cluster/deep_store.h"
#include "cluster/member.h"
#include "cluster/task_service.h"
#include "common/clock.h"
#include "common/memory_budget.h"
#include "storage/file_system.h"
#include "storage/read_permissions.h"

namespace gamay {

class Fetcher;

// All of it must outlive the runner.
struct TaskRunnerEnvironment {
  ClusterMember& member;
  DeepStore& deep_store;
  FileSystem& files;
  Path scratch_folder;  // The runner's own. It is emptied at the start.
  MemoryBudget& memory;
  const Clock& clock;
  size_t slot_count = 1;  // How many subtasks run at once.
  ReadPermissions read_permissions;
  std::shared_ptr<Fetcher> fetcher;  // Without one, it reads no lake table.
};

// It is the observer of the member's view, where it sees new work and the end of its leases.
class TaskRunner {
 public:
  static constexpr unsigned kSlotsMax = 4;

  explicit TaskRunner(TaskRunnerEnvironment environment);
  ~TaskRunner() { stop(); }

  // Gives up what is running, and waits for that. The controller has it done again.
  void stop();

 private:
  struct Slot {
    Lease lease;
    std::atomic<bool> is_cancelled = false;
    std::atomic<bool> is_done = false;
    std::thread thread;
  };

  void runPass();
  bool holds(LeaseId lease) const;
  // Whether there is a subtask to take, or a lease in its name that it knows nothing of.
  bool hasBusinessIn(const ClusterState& state) const;
  void askForWork();
  void work(Slot& slot);
  void deliver(const SubtaskReport& report, const Slot& slot) const;

  const TaskRunnerEnvironment environment_;
  std::list<Slot> slots_;  // For the loop's thread.
  BackgroundLoop loop_;
};

}  // namespace gamay
