#include "exec/aggregation/state_partitions.h"

#include <numeric>

#include "exec/row_hash.h"

namespace gamay {
namespace {

// Enough that a million groups are merged in the cache, and few enough to fill side by side.
constexpr uint32_t kFirstPartsMin = 64;
constexpr uint32_t kLaterParts = 16;
constexpr uint64_t kFirstSeed = 21;
constexpr size_t kBatchBytesMax = size_t{1} << 20;
constexpr size_t kSpillStepBytes = size_t{4} << 20;

}  // namespace

StatePile::StatePile(std::vector<Batch> batches, SpilledRun spilled, const QueryContext& context)
    : context_(context),
      batches_(std::move(batches)),
      spilled_(std::move(spilled)),
      was_spilled_(!spilled_.empty()),
      memory_(context) {
  size_t bytes = 0;
  for (const Batch& batch : batches_) bytes += batch.memoryBytes();
  memory_.resize(bytes);
}

std::optional<Batch> StatePile::take() {
  std::optional<Batch> batch;
  if (!batches_.empty()) {
    batch = std::move(batches_.back());
    batches_.pop_back();
    memory_.resize(memory_.bytes() - batch->memoryBytes());
  } else if (!spilled_.empty()) {
    batch = context_.spill_file->read(spilled_.back());
    spilled_.pop_back();
  }
  return batch;
}

StatePartitions::StatePartitions(const AggregateShape& shape, uint32_t depth,
                                 const QueryContext& context)
    : shape_(shape),
      depth_(depth),
      context_(context),
      parts_(depth == 0 ? std::max(kFirstPartsMin, context.thread_count * 2) : kLaterParts) {}

std::span<const uint64_t> StatePartitions::add(const BatchView& states) {
  const size_t count = states.rows.size;
  const auto part_count = static_cast<uint32_t>(parts_.size());
  hashRows(Columns(states.columns).first(shape_.key_count), states.rows, kFirstSeed + depth_,
           hashes_.resize(count));
  uint32_t* ends = ends_.assign(part_count, 0);
  for (const uint64_t hash : hashes_) ++ends[partOf(hash, part_count)];
  std::exclusive_scan(ends, ends + part_count, ends, 0U);
  uint32_t* rows = rows_.resize(count);
  for (size_t i = 0; i < count; ++i) rows[ends[partOf(hashes_[i], part_count)]++] = states.rows[i];

  BatchView chosen = states;
  for (uint32_t part = 0, begin = 0; part < part_count; begin = ends[part++]) {
    chosen.rows = {rows + begin, ends[part] - begin};
    if (chosen.rows.size > 0) append(parts_[part], chosen);
  }
  return hashes_;
}

void StatePartitions::append(Part& part, const BatchView& rows) {
  std::vector<Batch>& batches = part.batches;
  size_t bytes_before = batches.empty() ? 0 : batches.back().memoryBytes();
  if (batches.empty() || batches.back().row_count + rows.rows.size > kBatchRows ||
      bytes_before > kBatchBytesMax) {
    const bool has_filled_one = !batches.empty() && bytes_before <= kBatchBytesMax;
    bytes_before = 0;
    for (Vector& column : batches.emplace_back(shape_.state_types).columns) {
      // Room for a whole batch spares the copies of growing, and what doubling leaves unused.
      if (!has_filled_one || column.type().is_array) continue;
      withPhysicalType(column.type().physical(),
                       [&]<typename T>() { column.resetFlat<T>(kBatchRows); });
      column.clear();
    }
  }
  batches.back().append(rows);
  bytes_ += batches.back().memoryBytes() - bytes_before;
}

void StatePartitions::spill() {
  const size_t bytes_left = bytes_ - std::min(bytes_, kSpillStepBytes);
  while (bytes_ > bytes_left) {
    Part& part = parts_[next_to_spill_];
    if (part.batches.empty()) {
      next_to_spill_ = (next_to_spill_ + 1) % parts_.size();
      continue;
    }
    part.spilled.push_back(context_.spill_file->write(part.batches.back()));
    bytes_ -= part.batches.back().memoryBytes();
    part.batches.pop_back();
  }
}

std::vector<std::unique_ptr<StatePile>> StatePartitions::takePiles() {
  std::vector<std::unique_ptr<StatePile>> piles(parts_.size());
  for (size_t i = 0; i < parts_.size(); ++i) {
    auto& [batches, spilled] = parts_[i];
    if (batches.empty() && spilled.empty()) continue;
    piles[i] = std::make_unique<StatePile>(std::move(batches), std::move(spilled), context_);
  }
  return piles;
}

}  // namespace gamay
