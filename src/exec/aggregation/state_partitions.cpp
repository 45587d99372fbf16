#include "exec/aggregation/state_partitions.h"

#include "common/hash.h"

namespace gamay {
namespace {

constexpr uint64_t kSpillStepBytes = uint64_t{4} << 20;

}  // namespace

StatePartitions::StatePartitions(const AggregateShape& shape, uint32_t part_bits, uint32_t depth,
                                 const QueryContext& context)
    : shape_(shape), part_bits_(part_bits), depth_(depth), context_(context), memory_(context) {
  startRuns();
}

void StatePartitions::startRuns() {
  runs_.emplace(shape_, part_bits_, static_cast<uint32_t>(mixBits(depth_ + 1)), *context_.memory);
}

std::span<const uint32_t> StatePartitions::add(const BatchView& states) {
  const std::span<const uint32_t> hashes = runs_->add(states);
  row_count_ += states.rows.size;
  is_spilling_ = !memory_.tryResize(runs_->memoryBytes());
  return hashes;
}

void StatePartitions::spill() {
  runs_->seal();
  spilled_.resize(partCount());
  StateRows rows{Batch(shape_.state_types)};
  for (uint64_t written = 0; next_to_spill_ < partCount();) {
    if (written >= kSpillStepBytes) return;
    if (!spilling_part_)
      spilling_part_.emplace(*runs_, PartRange{next_to_spill_, next_to_spill_ + 1});
    if (spilling_part_->read(rows)) {
      written += spilled_[next_to_spill_].emplace_back(context_.spill_file->write(rows.batch)).size;
    } else {
      spilling_part_.reset();
      ++next_to_spill_;
    }
  }
  next_to_spill_ = 0;
  is_spilling_ = false;
  startRuns();
  memory_.release();
}

bool StatePartitions::finish() {
  runs_->seal();
  is_spilling_ = runs_->rowCount() > 0 &&
                 (must_spill_ || memory_.wasRefused() || !memory_.tryResize(runs_->memoryBytes()));
  return !is_spilling_;
}

StatePartitions::Reader::Reader(const StatePartitions& source, PartRange parts)
    : source_(source), parts_(parts), in_memory_(*source.runs_, parts) {}

bool StatePartitions::Reader::read(StateRows& out) {
  if (!source_.wasSpilled()) return in_memory_.read(out);
  for (; parts_.begin < parts_.end; ++parts_.begin, extents_read_ = 0) {
    const SpilledRun& extents = source_.spilled_[parts_.begin];
    if (extents_read_ == extents.size()) continue;
    out.batch = source_.context_.spill_file->read(extents[extents_read_++]);
    out.text_hashes.clear();
    return true;
  }
  return false;
}

}  // namespace gamay
