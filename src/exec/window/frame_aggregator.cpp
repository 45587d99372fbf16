#include "exec/window/frame_aggregator.h"

namespace gamay {

std::unique_ptr<Accumulator> FramedAggregate::makeAccumulator(size_t group_count) const {
  std::unique_ptr<Accumulator> accumulator = form.make_accumulator(result_type);
  accumulator->grow(group_count);
  return accumulator;
}

void Picks::addItems(const RecentRows& items, Accumulator& accumulator) {
  if (const size_t count = gather(items)) accumulator.add(columns_, groups_.data(), count);
  groups_.clear();
}

void Picks::mergeStates(const RecentRows& states, Accumulator& accumulator) {
  if (const size_t count = gather(states)) accumulator.merge(columns_, groups_.data(), count);
  groups_.clear();
}

size_t Picks::gather(const RecentRows& rows) {
  if (slots_.empty()) return 0;
  gathered_.resize(rows.columns().size());
  columns_.clear();
  for (size_t i = 0; i < gathered_.size(); ++i) {
    gathered_[i].gather(rows.columns()[i], Selection::of(slots_));
    columns_.push_back(&gathered_[i]);
  }
  slots_.clear();
  return groups_.size();
}

}  // namespace gamay
