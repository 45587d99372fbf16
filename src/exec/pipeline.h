// A source, and the chain of operators through which it pushes its rows.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "exec/operator.h"
#include "exec/operators/meter.h"
#include "exec/profile.h"

namespace gamay {

// How to make one. Each part names its plan node by that node's place in FragmentProfile.
struct PipelineSpec {
  static constexpr uint32_t kNoNode = UINT32_MAX;

  struct Stage {
    uint32_t node = 0;
    // If empty, the node passes its rows on as they are.
    std::function<std::unique_ptr<Operator>(Operator& next)> make;
  };

  RowSupply* supply = nullptr;
  uint32_t source_node = 0;
  std::vector<Stage> stages;                                         // From the source on.
  std::function<std::unique_ptr<Operator>(const Waker&)> make_sink;  // If empty, rows are dropped.
  uint32_t sink_node = kNoNode;
  bool is_serial = false;  // One of its operators must see every row.
};

// One thread's copy. What the spec refers to must outlive it. Errors are thrown as Failures.
class Pipeline {
 public:
  Pipeline(const PipelineSpec& spec, Profiling profiling, Waker waker);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  // Does about a batch of work. Says kEnough when all is done.
  Flow step();

  bool sourceIsDone() const { return source_is_done_; }

  // Empty unless the query is measured.
  FragmentProfile profile() const;

 private:
  struct MeteredNode {
    const Meter* meter = nullptr;
    uint32_t node = 0;
  };

  void meterLast(uint32_t node);
  Flow produce();

  const Waker waker_;
  const bool is_measured_;
  const uint32_t source_node_;
  Stopwatch stopwatch_;
  std::chrono::nanoseconds source_time_{0};
  std::vector<MeteredNode> meters_;  // Among `operators_`, and in their order.

  // Operators may point into its vectors, so it goes last.
  std::unique_ptr<Source> source_;
  bool source_is_done_ = false;
  std::vector<std::unique_ptr<Operator>> operators_;  // The last is the one that the source feeds.
  size_t wanted_count_ = 0;  // The output of the operators from here on is no longer wanted.
};

}  // namespace gamay
