// How long a caller waits for a remote file.
#pragma once

#include <chrono>
#include <functional>

#include "common/status.h"

namespace gamay {

struct Patience {
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  std::function<bool()> is_wanted;  // If empty, it always is. Called on any thread.

  // Throws a kCancelled Failure once it is not.
  void requireWanted() const;

  // Repeats `attempt`, with growing pauses, while it gives kUnavailable. It ends as kIoError after
  // a minute, or early enough for that to reach whoever set the deadline.
  Status retry(const std::function<Status()>& attempt) const;
};

}  // namespace gamay
