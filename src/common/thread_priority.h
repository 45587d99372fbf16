#pragma once

#include <chrono>
#include <cstddef>

namespace gamay {

// Names the calling thread, for `top -H` and profilers, in at most 15 characters.
void nameThisThread(const char* name);

// Gives the calling thread a smaller share of a busy core, and asks for its time slice. A thread
// that wakes takes the core at once from one whose slice is longer than its own.
//
// It needs no privilege. Where a sandbox refuses it, the thread stays an ordinary one.
void tuneThisThread(int added_niceness, std::chrono::nanoseconds slice);

// While one lives, its thread counts as wanting a core for work other than a query's.
class BackgroundWork {
 public:
  BackgroundWork();
  BackgroundWork(const BackgroundWork&) = delete;
  BackgroundWork& operator=(const BackgroundWork&) = delete;
  ~BackgroundWork();

  // In the whole process.
  static size_t count();
};

}  // namespace gamay
