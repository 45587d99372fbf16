#include "exec/aggregation/group_states.h"

#include <numeric>

namespace gamay {
namespace {

// One batch can give each of thousands of aggregates a large state for each of its rows.
constexpr size_t kUnreservedBytesMax = size_t{16} << 20;
constexpr size_t kStateBatchBytes = size_t{4} << 20;

}  // namespace

AggregateShape::AggregateShape(const AggregateNode& node) : key_count(node.keys.size()) {
  for (const Expr& key : node.keys) state_types.push_back(key.type);
  forms.reserve(node.calls.size());
  for (const AggregateCall& call : node.calls) {
    const AggregateForm& form = forms.emplace_back(resolveAggregate(call));
    state_types.insert(state_types.end(), form.state_types.begin(), form.state_types.end());
    result_types.push_back(call.result_type);
  }
}

GroupStates::GroupStates(std::shared_ptr<const AggregateShape> shape, MemoryBudget& budget)
    : shape_(std::move(shape)), budget_(budget), table_(shape_->keyTypes()) {
  startAccumulators();
}

void GroupStates::startAccumulators() {
  size_ = hasKeys() ? 0 : 1;
  accumulators_.resize(shape_->forms.size());
  for (size_t call = 0; call < accumulators_.size(); ++call) {
    std::unique_ptr<Accumulator>& accumulator = accumulators_[call];
    if (!accumulator || !accumulator->clear()) {
      accumulator = shape_->forms[call].make_accumulator(shape_->result_types[call]);
    }
    accumulator->grow(size_);
  }
}

void GroupStates::clear() {
  table_.clear();
  written_count_ = 0;
  startAccumulators();
}

size_t GroupStates::memoryBytes() const {
  size_t bytes = table_.memoryBytes();
  for (const auto& accumulator : accumulators_) bytes += accumulator->memoryBytes();
  return bytes;
}

const uint32_t* GroupStates::findGroups(Columns keys, size_t rows, TextHashes text_hashes) {
  if (keys.empty()) return nullptr;
  table_.assignGroups(keys, rows, groups_.resize(rows), text_hashes);
  size_ = table_.size();
  return groups_.data();
}

const uint32_t* GroupStates::numberRows(size_t rows) {
  size_ = rows;
  groups_.resize(rows);
  std::iota(groups_.begin(), groups_.end(), 0);
  return groups_.data();
}

void GroupStates::update(absl::FunctionRef<void(size_t, Accumulator&)> feed) {
  MemoryReservation growth(budget_, MemoryUse::kQuery);
  size_t grown_bytes = 0;
  for (size_t call = 0; call < accumulators_.size(); ++call) {
    Accumulator& accumulator = *accumulators_[call];
    const size_t bytes_before = accumulator.memoryBytes();
    accumulator.grow(size_);
    feed(call, accumulator);
    grown_bytes += std::max(accumulator.memoryBytes(), bytes_before) - bytes_before;
    const bool is_last = call + 1 == accumulators_.size();
    if (grown_bytes > growth.bytes() + kUnreservedBytesMax && !is_last) {
      failIfError(growth.resize(grown_bytes));
    }
  }
}

void GroupStates::merge(const BatchView& states, TextHashes text_hashes) {
  columns_ = states.columns;
  if (!states.rows.isPrefix()) {
    selected_.resize(columns_.size());
    for (size_t i = 0; i < columns_.size(); ++i) {
      selected_[i].gather(*columns_[i], states.rows);
      columns_[i] = &selected_[i];
    }
  }
  const size_t rows = states.rows.size;
  const uint32_t* groups =
      findGroups(Columns(columns_).first(shape_->key_count), rows, text_hashes);
  Columns rest = Columns(columns_).subspan(shape_->key_count);
  update([&](size_t call, Accumulator& accumulator) {
    const size_t width = shape_->forms[call].state_types.size();
    accumulator.merge(rest.first(width), groups, rows);
    rest = rest.subspan(width);
  });
}

Selection GroupStates::startBatch(size_t rows_max, Batch& out) {
  out.clear();
  out.row_count = std::min(rows_max, size_ - written_count_);
  const size_t first = std::exchange(written_count_, written_count_ + out.row_count);
  if (!hasKeys()) return Selection::first(out.row_count);
  if (first == 0) table_.listGroups(groups_);
  const Selection groups{groups_.data() + first, out.row_count};
  for (size_t key = 0; key < shape_->key_count; ++key)
    table_.readKeys(key, groups, out.columns[key]);
  return groups;
}

void GroupStates::appendStates(Selection groups, Batch& out) {
  std::span<Vector> rest = std::span(out.columns).subspan(shape_->key_count);
  for (size_t call = 0; call < accumulators_.size(); ++call) {
    const size_t width = shape_->forms[call].state_types.size();
    accumulators_[call]->writeStates(groups, rest.first(width));
    rest = rest.subspan(width);
  }
}

bool GroupStates::writeStates(Batch& out) {
  const size_t rows_max = kStateBatchBytes / (memoryBytes() / size_ + 1);
  appendStates(startBatch(std::clamp<size_t>(rows_max, 1, kBatchRows), out), out);
  return written_count_ < size_;
}

void GroupStates::writeStatesWithoutKeys(Batch& out) {
  out.clear();
  out.row_count = size_;
  appendStates(Selection::first(size_), out);
}

bool GroupStates::writeResults(Batch& out) {
  const Selection groups = startBatch(kBatchRows, out);
  for (size_t call = 0; call < accumulators_.size(); ++call) {
    accumulators_[call]->writeResults(groups, out.columns[shape_->key_count + call]);
  }
  return written_count_ < size_;
}

}  // namespace gamay
