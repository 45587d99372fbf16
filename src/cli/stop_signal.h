// How a process that serves learns that it is to stop.
#pragma once

#include <chrono>

namespace gamay {

// Holds SIGINT and SIGTERM back for wait(). Make it before the process has a second thread.
class StopSignal {
 public:
  StopSignal();
  void wait() const;
  // Whether one came.
  bool waitFor(std::chrono::milliseconds time) const;
};

}  // namespace gamay
