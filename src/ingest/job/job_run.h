// What the stages of one run of a job share.
#pragma once

#include <functional>
#include <mutex>
#include <string_view>

#include "ingest/job/job_spec.h"

namespace gamay {

struct JobProgress {
  std::string_view stage;  // "Building", "Pushing" and so on.
  uint64_t done = 0;
  uint64_t total = 0;  // In the same unit.
};

// They are called from any thread, but one call at a time.
struct JobListener {
  // These two are given a sentence.
  std::function<void(std::string_view)> on_step;
  std::function<void(std::string_view)> on_warning;
  std::function<void(const JobProgress&)> on_progress;  // May be empty.
};

// Safe to call from any thread, but for beginStage().
class JobRun {
 public:
  JobRun(const JobSpec& job, const JobListener& listener)
      : spec(job), store(job.build.s3), listener_(listener) {}

  void step(std::string_view sentence);
  void warn(std::string_view sentence);
  void beginStage(std::string_view stage, uint64_t total);
  void advance(uint64_t amount);

  const JobSpec& spec;
  FileStore store;

 private:
  const JobListener& listener_;
  std::mutex mutex_;
  JobProgress progress_;
};

// Calls `work` for each number below `count`, on up to `thread_count` threads. After a Failure, it
// starts no more, and throws that of the lowest number.
void forEachInParallel(size_t count, size_t thread_count, const std::function<void(size_t)>& work);

}  // namespace gamay
