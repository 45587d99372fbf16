#include "exec/sort/sorted_runs.h"

#include <numeric>

namespace gamay {
namespace {

size_t chunkBytesFor(const QueryContext& context) {
  return std::clamp(OperatorMemory::workingBytes(context) / 64, size_t{8} << 10, size_t{1} << 20);
}

size_t spilledRunsPerMerge(const SortedRuns& runs, const QueryContext& context) {
  size_t chunk_bytes = 1;
  for (const auto& run : runs) chunk_bytes = std::max(chunk_bytes, run->chunkBytes());
  return std::clamp<size_t>(OperatorMemory::workingBytes(context) / 2 / chunk_bytes, 2, 256);
}

}  // namespace

SortedRun::SortedRun(std::span<const Type> types, size_t row_bytes, const QueryContext& context)
    : types_(types),
      row_bytes_(row_bytes),
      chunk_rows_(std::clamp<size_t>(chunkBytesFor(context) / row_bytes, 1, kBatchRows)),
      context_(context),
      memory_(context) {}

void SortedRun::append(const BatchView& rows) {
  Buffer<uint32_t> listed;
  const uint32_t* all = rows.rows.rows;
  if (rows.rows.isPrefix()) {
    all = listed.resize(rows.rows.size);
    std::iota(listed.begin(), listed.end(), 0);
  }
  BatchView part = rows;
  for (size_t first = 0; first < rows.rows.size; first += chunk_rows_) {
    part.rows = {all + first, std::min(chunk_rows_, rows.rows.size - first)};
    Batch chunk(types_);
    chunk.append(part);
    if (is_spilled_) {
      extents_.push_back(context_.spill_file->write(chunk));
    } else {
      memory_.resize(memory_.bytes() + chunk.memoryBytes());
      chunks_.push_back(std::move(chunk));
    }
  }
}

void SortedRun::spill() {
  is_spilled_ = true;
  for (const Batch& chunk : chunks_) extents_.push_back(context_.spill_file->write(chunk));
  chunks_.clear();
  memory_.resize(0);
}

SortedInput::Next SortedRun::next() {
  if (read_count_ == (is_spilled_ ? extents_.size() : chunks_.size())) return {.ended = true};
  if (is_spilled_) return {context_.spill_file->read(extents_[read_count_++])};
  memory_.resize(memory_.bytes() - chunks_[read_count_].memoryBytes());
  return {std::move(chunks_[read_count_++])};
}

RunReader::RunReader(SortedRuns runs, const SortSpec& spec, const QueryContext& context)
    : spec_(spec), context_(context), runs_(std::move(runs)) {}

const BatchView* RunReader::step() {
  if (!merge_) startMerge();
  const BatchView* merged = rows_left_ > 0 ? merge_->next() : nullptr;
  if (merged == nullptr) {
    merge_.reset();
    has_ended_ = longer_run_ == nullptr;
    return nullptr;
  }
  rows_ = *merged;
  rows_.rows.size = std::min<uint64_t>(rows_.rows.size, rows_left_);
  rows_left_ -= rows_.rows.size;
  if (longer_run_ == nullptr) return &rows_;
  longer_run_->append(rows_);
  return nullptr;
}

void RunReader::startMerge() {
  const size_t spilled_max = spilledRunsPerMerge(runs_, context_);
  const auto spilled = static_cast<size_t>(std::ranges::count_if(runs_, &SortedRun::isSpilled));
  const bool is_last = spilled <= spilled_max;
  const size_t count = is_last ? runs_.size() : std::min(spilled_max, spilled - spilled_max + 1);
  if (next_run_ + count > runs_.size()) next_run_ = 0;

  const auto first = runs_.begin() + static_cast<ptrdiff_t>(next_run_++);
  const auto last = first + static_cast<ptrdiff_t>(count);
  size_t row_bytes = 1;
  std::vector<std::unique_ptr<SortedInput>> inputs;
  for (auto run = first; run != last; ++run) {
    row_bytes = std::max(row_bytes, (*run)->rowBytes());
    inputs.push_back(std::move(*run));
  }
  merge_.emplace(std::move(inputs), spec_.keys, spec_.types, context_);
  rows_left_ = spec_.limit;
  longer_run_ = nullptr;
  const auto place = runs_.erase(first, last);
  if (is_last) return;
  longer_run_ =
      runs_.insert(place, std::make_unique<SortedRun>(spec_.types, row_bytes, context_))->get();
  longer_run_->spill();
}

}  // namespace gamay
