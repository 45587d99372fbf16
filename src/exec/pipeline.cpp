#include "exec/pipeline.h"

namespace gamay {
namespace {

class Discard final : public Operator {
 public:
  Flow push(const BatchView& /*input*/) override { return Flow::kMore; }
  Flow drain() override { return Flow::kEnough; }
};

}  // namespace

Pipeline::Pipeline(const PipelineSpec& spec, Profiling profiling, Waker waker)
    : waker_(std::move(waker)),
      is_measured_(profiling == Profiling::kRun),
      source_node_(spec.source_node),
      source_(spec.supply->makeSource(waker_)) {
  operators_.push_back(spec.make_sink ? spec.make_sink(waker_) : std::make_unique<Discard>());
  meterLast(spec.sink_node);
  for (size_t i = spec.stages.size(); i-- > 0;) {
    const PipelineSpec::Stage& stage = spec.stages[i];
    if (stage.make) operators_.push_back(stage.make(*operators_.back()));
    meterLast(stage.node);
  }
  wanted_count_ = operators_.size();
}

void Pipeline::meterLast(uint32_t node) {
  if (!is_measured_) return;
  auto meter = std::make_unique<Meter>(*operators_.back(), stopwatch_);
  meters_.push_back({meter.get(), node});
  operators_.push_back(std::move(meter));
}

FragmentProfile Pipeline::profile() const {
  FragmentProfile profile;
  OperatorProfile unlisted;
  const auto of = [&](uint32_t node) -> OperatorProfile& {
    if (node == PipelineSpec::kNoNode) return unlisted;
    if (node >= profile.operators.size()) profile.operators.resize(node + 1);
    return profile.operators[node];
  };
  for (size_t i = 0; i < meters_.size(); ++i) {
    const auto [meter, node] = meters_[i];
    of(i + 1 < meters_.size() ? meters_[i + 1].node : source_node_).rows_out += meter->rowsIn();
    of(node).nanoseconds += meter->time().count();
  }
  if (is_measured_) of(source_node_).nanoseconds += source_time_.count();
  return profile;
}

Flow Pipeline::step() {
  // Downstream first, since an operator's input lasts only until the one that feeds it runs again.
  for (size_t i = 0; i < wanted_count_; ++i) {
    if (!operators_[i]->hasMore()) continue;
    const Flow flow = operators_[is_measured_ ? i + 1 : i]->resume();
    if (flow != Flow::kEnough) return flow;
    wanted_count_ = i;
    source_is_done_ = true;
    return Flow::kMore;
  }
  if (source_is_done_) return operators_.back()->drain();
  const Flow flow = produce();
  if (flow != Flow::kEnough) return flow;
  source_is_done_ = true;
  return Flow::kMore;
}

Flow Pipeline::produce() {
  const auto work = [&] { return source_->produce(*operators_.back()); };
  return is_measured_ ? stopwatch_.addOwnTime(source_time_, work) : work();
}

}  // namespace gamay
