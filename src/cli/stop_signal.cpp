#include "cli/stop_signal.h"

#include <pthread.h>

#include <csignal>

namespace gamay {
namespace {

sigset_t stopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

StopSignal::StopSignal() {
  const sigset_t signals = stopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void StopSignal::wait() const {
  const sigset_t signals = stopSignals();
  int received = 0;
  sigwait(&signals, &received);
}

bool StopSignal::waitFor(std::chrono::milliseconds time) const {
  const sigset_t signals = stopSignals();
  const timespec limit{time.count() / 1000, time.count() % 1000 * 1'000'000};
  return sigtimedwait(&signals, nullptr, &limit) > 0;
}

}  // namespace gamay
