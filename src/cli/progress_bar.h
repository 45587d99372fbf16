// Shows how far a long command has got, below the lines that it prints.
#pragma once

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>

#include "common/clock.h"

namespace gamay {

// A terminal gets a bar that is redrawn in place, and anything else a line now and again. A command
// that ends soon shows neither. For one thread at a time.
class ProgressBar {
 public:
  ProgressBar(std::FILE* stream, bool is_terminal, const Clock& clock)
      : stream_(stream), is_terminal_(is_terminal), clock_(clock) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  // Cheap enough to call for each batch.
  void update(std::string_view stage, uint64_t done, uint64_t total);
  // Call these around anything else that is printed.
  void erase();
  void redraw();

 private:
  std::FILE* const stream_;
  const bool is_terminal_;
  const Clock& clock_;
  WallTime last_shown_ = clock_.now();
  WallTime stage_began_ = last_shown_;
  std::string stage_;
  std::string bar_;  // Empty until it is first due.
};

// Whether the stream takes the control codes that redraw a line.
bool isTerminal(std::FILE* stream);

}  // namespace gamay
