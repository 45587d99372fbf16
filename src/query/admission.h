// Bounds the queries that a broker runs at once, and those that wait. Small and large ones have
// places and a queue of their own, so neither class can keep the other out.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>

#include "exec/query_resources.h"
#include "query/query_client.h"

namespace gamay {

struct AdmissionCounts {
  uint32_t running = 0;
  uint32_t waiting = 0;
  uint64_t refused = 0;  // So far.
};

// Safe to call from any thread. It must outlive its places.
class Admission {
 public:
  // The right to run, until it is destroyed.
  class Place {
   public:
    Place(Place&& other) noexcept
        : admission_(std::exchange(other.admission_, nullptr)), is_large_(other.is_large_) {}
    ~Place();

    bool isLarge() const { return is_large_; }
    // Trades a small place for a large one, if one is free. With `even_if_full`, it always does.
    bool tryGrow(bool even_if_full);

   private:
    friend class Admission;
    Place(Admission& admission, bool is_large) : admission_(&admission), is_large_(is_large) {}

    Admission* admission_;
    bool is_large_;
  };

  Admission(ClassLimits small, ClassLimits large) : classes_{{{small}, {large}}} {}

  // Places go in the order of asking. Fails as `check` does, or with overloaded() if the queue is
  // full or the turn has not come by `until`.
  Result<Place> enter(bool is_large, std::chrono::steady_clock::time_point until,
                      const QueryCheck& check);

  AdmissionCounts counts(bool is_large) const;

 private:
  struct Waiter {
    std::condition_variable changed;
    bool has_place = false;
  };

  struct QueryClass {
    bool hasRoom() const { return running_count < limits.running_max; }
    void leave();

    ClassLimits limits;
    uint32_t running_count = 0;
    std::deque<Waiter*> waiters;  // Empty while there is room.
    uint64_t refused_count = 0;
  };

  QueryClass& classOf(bool is_large) { return classes_[is_large ? 1 : 0]; }

  mutable std::mutex mutex_;
  std::array<QueryClass, 2> classes_;
};

}  // namespace gamay
