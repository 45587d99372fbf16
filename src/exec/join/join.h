// A JoinNode as it runs in one fragment. Its steps follow one another, each on any number of
// threads: sinks take the right side, the table is built, probes take the left side, and then it
// supplies what is left, which is right rows that stand alone and all that was spilled.
#pragma once

#include <memory>

#include "exec/operator.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

// Its arguments must outlive it, and it must outlive what it makes.
class Join final : public Breaker {
 public:
  // `node` holds a JoinNode.
  Join(const PlanNode& node, const QueryContext& context);
  ~Join() override;

  std::unique_ptr<Operator> makeSink() override;
  void finishInput() override;

  // After finishInput(). Its sources push nothing; they build the table and publish key filters.
  RowSupply& tableBuilding();

  // Once the table is built. If the right side is empty and the join can yield no left row, the
  // operator says kEnough at once.
  std::unique_ptr<Operator> makeProbe(Operator& next);
  // Called once, when all probes and what they feed have drained. It frees the table, or leaves
  // that to the last of its sources.
  void finishProbing();

  std::unique_ptr<Source> makeSource(const Waker& waker) override;
  size_t partsLeft() const override;

 private:
  struct State;
  class Sink;
  class Probe;
  class SpillingProbe;
  class RightRows;

  const std::unique_ptr<State> state_;
};

}  // namespace gamay
