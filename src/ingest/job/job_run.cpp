#include "ingest/job/job_run.h"

#include <atomic>
#include <thread>

namespace gamay {

void JobRun::step(std::string_view sentence) {
  const std::scoped_lock lock(mutex_);
  listener_.on_step(sentence);
}

void JobRun::warn(std::string_view sentence) {
  const std::scoped_lock lock(mutex_);
  listener_.on_warning(sentence);
}

void JobRun::beginStage(std::string_view stage, uint64_t total) {
  progress_ = {.stage = stage, .total = total};
  advance(0);
}

void JobRun::advance(uint64_t amount) {
  const std::scoped_lock lock(mutex_);
  progress_.done = std::min(progress_.done + amount, progress_.total);
  if (listener_.on_progress) listener_.on_progress(progress_);
}

void forEachInParallel(size_t count, size_t thread_count, const std::function<void(size_t)>& work) {
  std::vector<Status> outcomes(count);
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t i = next++; i < count; i = next++) {
      outcomes[i] = catchFailure([&] { work(i); });
      if (!outcomes[i].ok()) next = count;
    }
  };
  {
    std::vector<std::jthread> threads(std::min(thread_count, count));
    for (std::jthread& thread : threads) thread = std::jthread(take_turns);
  }
  for (const Status& outcome : outcomes) failIfError(outcome);
}

}  // namespace gamay
