#include "cli/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

namespace gamay {
namespace {

constexpr std::chrono::milliseconds kRedrawPeriod(250);
constexpr std::chrono::seconds kLinePeriod(10);
constexpr std::chrono::seconds kTimeForEstimate(2);
constexpr size_t kBarWidth = 24;
constexpr const char* kEraseLine = "\r\x1b[K";

std::string timeLeft(double fraction, std::chrono::milliseconds elapsed) {
  if (fraction < 0.01 || fraction >= 1 || elapsed < kTimeForEstimate) return "";
  const auto seconds = static_cast<int64_t>(std::chrono::duration<double>(elapsed).count() *
                                            (1 - fraction) / fraction);
  return fmt::format(", {}:{:02} left", seconds / 60, seconds % 60);
}

}  // namespace

void ProgressBar::update(std::string_view stage, uint64_t done, uint64_t total) {
  const WallTime now = clock_.now();
  const bool is_new_stage = stage != stage_;
  if (is_new_stage) {
    stage_ = stage;
    stage_began_ = now;
  }
  const bool is_due = now - last_shown_ >= (is_terminal_ ? kRedrawPeriod : kLinePeriod);
  if (!is_due && !(is_new_stage && !bar_.empty())) return;
  last_shown_ = now;

  const double fraction =
      total == 0 ? 0 : static_cast<double>(std::min(done, total)) / static_cast<double>(total);
  const std::string figures = fmt::format("{}%{}", static_cast<int>(100 * fraction),
                                          timeLeft(fraction, now - stage_began_));
  if (!is_terminal_) {
    std::fputs(fmt::format("{}: {}\n", stage, figures).c_str(), stream_);
    std::fflush(stream_);
    return;
  }
  bar_ =
      fmt::format("{} [{:<{}}] {}", stage,
                  std::string(static_cast<size_t>(kBarWidth * fraction), '#'), kBarWidth, figures);
  redraw();
}

void ProgressBar::erase() {
  if (bar_.empty()) return;
  std::fputs(kEraseLine, stream_);
  std::fflush(stream_);
}

void ProgressBar::redraw() {
  if (bar_.empty()) return;
  std::fputs((kEraseLine + bar_).c_str(), stream_);
  std::fflush(stream_);
}

bool isTerminal(std::FILE* stream) {
  const char* const kind = std::getenv("TERM");
  return ::isatty(::fileno(stream)) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace gamay
