#include "exec/join/staged_work.h"

#include <algorithm>

namespace gamay {

class StagedWork::Worker final : public Source {
 public:
  Worker(StagedWork& work, const Waker& waker) : work_(work), waker_(waker) {}
  ~Worker() override {
    const std::scoped_lock lock(work_.mutex_);
    work_.waiting_.remove(waker_);
  }

  Flow produce(Operator& /*next*/) override { return work_.runTask(waker_); }

 private:
  StagedWork& work_;
  const Waker& waker_;
};

void StagedWork::addTasks(std::function<size_t()> count, std::function<void(size_t)> run) {
  width_ = std::max(width_, count());
  stages_.push_back({std::move(count), [run = std::move(run)](size_t task) {
                       run(task);
                       return false;
                     }});
}

void StagedWork::addTasks(size_t count, std::function<void(size_t)> run) {
  addTasks([count] { return count; }, std::move(run));
}

void StagedWork::addRuns(size_t size, size_t length, std::function<void(size_t, size_t)> run) {
  addTasks((size + length - 1) / length, [size, length, run = std::move(run)](size_t task) {
    run(task * length, std::min(length, size - task * length));
  });
}

void StagedWork::addSteps(std::function<bool()> step) {
  stages_.push_back({[] { return 1; }, [step = std::move(step)](size_t) { return step(); }});
}

void StagedWork::addStep(std::function<void()> step) {
  addTasks(1, [step = std::move(step)](size_t) { step(); });
}

// Moves on to the next stage that has tasks, if all before are done.
bool StagedWork::findTask() {
  while (tasks_done_ == task_count_ && stages_begun_ < stages_.size()) {
    task_count_ = stages_[stages_begun_++].count();
    tasks_taken_ = tasks_done_ = 0;
  }
  return tasks_taken_ < task_count_;
}

Flow StagedWork::runTask(const Waker& waker) {
  std::unique_lock lock(mutex_);
  if (!findTask()) {
    if (tasks_done_ == task_count_) return Flow::kEnough;
    waiting_.add(waker);
    return Flow::kBlocked;
  }
  const Stage& stage = stages_[stages_begun_ - 1];
  const size_t task = tasks_taken_++;
  lock.unlock();
  const bool has_more = stage.run(task);
  lock.lock();
  task_count_ += has_more ? 1 : 0;
  if (++tasks_done_ < task_count_) return Flow::kMore;

  const bool is_done = !findTask();
  if (!is_done && task_count_ == 1) return Flow::kMore;  // This thread will do that itself.
  const std::vector<Waker> wakers = waiting_.take();
  lock.unlock();
  for (const Waker& wake : wakers) wake();
  return is_done ? Flow::kEnough : Flow::kMore;
}

std::unique_ptr<Source> StagedWork::makeSource(const Waker& waker) {
  return std::make_unique<Worker>(*this, waker);
}

size_t StagedWork::partsLeft() const {
  const std::scoped_lock lock(mutex_);
  return stages_begun_ < stages_.size() ? width_ : task_count_ - tasks_taken_;
}

}  // namespace gamay
