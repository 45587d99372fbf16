// Stands before an operator, for EXPLAIN ANALYZE. Other queries have none, and so pay nothing.
#pragma once

#include <chrono>
#include <utility>

#include "exec/operator.h"

namespace gamay {

// Times calls that nest, and charges each only with what the calls inside it did not take.
class Stopwatch {
 public:
  Flow addOwnTime(std::chrono::nanoseconds& total, const auto& work) {
    const std::chrono::nanoseconds before = std::exchange(inner_time_, {});
    const auto start = std::chrono::steady_clock::now();
    const Flow flow = work();
    const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - start;
    total += taken - inner_time_;
    inner_time_ = before + taken;
    return flow;
  }

 private:
  std::chrono::nanoseconds inner_time_{0};
};

class Meter final : public Operator {
 public:
  Meter(Operator& measured, Stopwatch& stopwatch) : measured_(measured), stopwatch_(stopwatch) {}

  Flow push(const BatchView& input) override {
    rows_in_ += input.rows.size;
    return stopwatch_.addOwnTime(time_, [&] { return measured_.push(input); });
  }
  Flow resume() override {
    return stopwatch_.addOwnTime(time_, [&] { return measured_.resume(); });
  }
  Flow drain() override {
    return stopwatch_.addOwnTime(time_, [&] { return measured_.drain(); });
  }

  uint64_t rowsIn() const { return rows_in_; }
  std::chrono::nanoseconds time() const { return time_; }

 private:
  Operator& measured_;
  Stopwatch& stopwatch_;
  uint64_t rows_in_ = 0;
  std::chrono::nanoseconds time_{0};
};

}  // namespace gamay
