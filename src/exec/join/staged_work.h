// Work in stages that follow one another, each of short tasks that threads share.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "exec/operator.h"
#include "exec/wait_list.h"

namespace gamay {

// All stages are added before any is run. Its sources push nothing. After a task has thrown, the
// stage never ends, and whoever stops the query must wake the sources.
class StagedWork final : public RowSupply {
 public:
  // `count` is asked when the stages before are done.
  void addTasks(std::function<size_t()> count, std::function<void(size_t task)> run);
  void addTasks(size_t count, std::function<void(size_t task)> run);
  // Cuts [0, size) into runs of at most `length`.
  void addRuns(size_t size, size_t length, std::function<void(size_t first, size_t count)> run);
  // Calls `step` on one thread at a time, until it says that it has no more to do.
  void addSteps(std::function<bool()> step);
  void addStep(std::function<void()> step);

  // Runs a task. Says kEnough if all are done, and kBlocked if others must end theirs first.
  Flow runTask(const Waker& waker);

  std::unique_ptr<Source> makeSource(const Waker& waker) override;
  size_t partsLeft() const override;

 private:
  class Worker;

  struct Stage {
    std::function<size_t()> count;
    std::function<bool(size_t)> run;  // True if the stage has one more task.
  };

  bool findTask();

  std::vector<Stage> stages_;
  size_t width_ = 1;

  mutable std::mutex mutex_;
  size_t stages_begun_ = 0;
  size_t task_count_ = 0;
  size_t tasks_taken_ = 0;
  size_t tasks_done_ = 0;
  WaitList waiting_;
};

}  // namespace gamay
