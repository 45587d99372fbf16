// How many rows the parts of recent joins really gave, where the estimate was far off. A later plan
// of the same tables, filters and keys goes by that. It never changes an answer.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace gamay {

// Safe to call from any thread. A key is as observationKeyOf() gives.
class ObservedRows {
 public:
  std::optional<double> find(uint64_t key) const;
  // With `is_lower_bound`, a key filter or a limit may have kept rows from it.
  void note(uint64_t key, double estimated, double actual, bool is_lower_bound);

  // Whether to count the rows of this run of a plan, whose joins are known by `key`. Counting costs
  // a little, so it says yes ten times a second at most, and for one key only now and then.
  bool claimRun(uint64_t key);

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Observation {
    double rows = 0;
    Time at;
  };

  mutable std::mutex mutex_;
  std::unordered_map<uint64_t, Observation> rows_;
  std::unordered_map<uint64_t, Time> counted_at_;
  Time next_run_;
};

}  // namespace gamay
