// The sources that are blocked on one thing.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "exec/exchange.h"

namespace gamay {

// Its owner's lock guards it. It refers to the wakers, so a source removes its own before it goes.
class WaitList {
 public:
  void add(const Waker& waker) {
    if (std::ranges::count(waiting_, &waker) == 0) waiting_.push_back(&waker);
  }
  void remove(const Waker& waker) { std::erase(waiting_, &waker); }

  // Empties it. These are copies, to be run once the lock is released.
  [[nodiscard]] std::vector<Waker> take() {
    std::vector<Waker> wakers;
    wakers.reserve(waiting_.size());
    for (const Waker* waker : std::exchange(waiting_, {})) wakers.push_back(*waker);
    return wakers;
  }

 private:
  std::vector<const Waker*> waiting_;
};

}  // namespace gamay
