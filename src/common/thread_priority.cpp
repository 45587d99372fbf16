#include "common/thread_priority.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

namespace gamay {
namespace {

// The argument of sched_setattr(2), which older C libraries do not declare.
struct KernelScheduling {
  uint32_t size = sizeof(KernelScheduling);
  uint32_t policy = SCHED_OTHER;
  uint64_t flags = 0;
  int32_t niceness = 0;
  uint32_t priority = 0;
  uint64_t slice_nanoseconds = 0;  // Linux ignores it before 6.12.
  uint64_t deadline = 0;
  uint64_t period = 0;
};

std::atomic<size_t> background_count = 0;

}  // namespace

void nameThisThread(const char* name) { pthread_setname_np(pthread_self(), name); }

void tuneThisThread(int added_niceness, std::chrono::nanoseconds slice) {
  KernelScheduling wanted{.niceness = getpriority(PRIO_PROCESS, 0) + added_niceness,
                          .slice_nanoseconds = static_cast<uint64_t>(slice.count())};
  if (sched_getscheduler(0) == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &wanted, 0);
}

BackgroundWork::BackgroundWork() { ++background_count; }
BackgroundWork::~BackgroundWork() { --background_count; }
size_t BackgroundWork::count() { return background_count; }

}  // namespace gamay
