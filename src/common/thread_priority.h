#pragma once

#include <chrono>

namespace gamay {

// Gives the calling thread a smaller share of a busy core, and asks for its time slice. A thread
// that wakes takes the core at once from one whose slice is longer than its own.
//
// It needs no privilege. Where a sandbox refuses it, the thread stays an ordinary one.
void tuneThisThread(int added_niceness, std::chrono::nanoseconds slice);

}  // namespace gamay
