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

GroupStates::GroupStates(const AggregateShape& shape, MemoryBudget& budget)
    : shape_(shape),
      budget_(budget),
      table_(shape.keyTypes()),
      size_(shape.key_count == 0 ? 1 : 0) {
  accumulators_.reserve(shape.forms.size());
  for (size_t call = 0; call < shape.forms.size(); ++call) {
    accumulators_.push_back(shape.forms[call].make_accumulator(shape.result_types[call]));
    accumulators_.back()->grow(size_);
  }
}

size_t GroupStates::memoryBytes() const {
  size_t bytes = table_.memoryBytes();
  for (const auto& accumulator : accumulators_) bytes += accumulator->memoryBytes();
  return bytes;
}

const uint32_t* GroupStates::findGroups(Columns keys, size_t rows) {
  if (keys.empty()) return nullptr;
  table_.findOrAdd(keys, rows, groups_.resize(rows));
  size_ = table_.size();
  return groups_.data();
}

const uint32_t* GroupStates::numberRows(size_t rows) {
  size_ = rows;
  groups_.resize(rows);
  std::iota(groups_.begin(), groups_.end(), 0);
  return groups_.data();
}

void GroupStates::update(const std::function<void(size_t, Accumulator&)>& feed) {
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

void GroupStates::merge(const BatchView& states) {
  columns_ = states.columns;
  if (!states.rows.isPrefix()) {
    selected_.resize(columns_.size());
    for (size_t i = 0; i < columns_.size(); ++i) {
      selected_[i].gather(*columns_[i], states.rows);
      columns_[i] = &selected_[i];
    }
  }
  struct {
    const uint32_t* groups;
    size_t count;
    Columns rest;
  } rows{findGroups(Columns(columns_).first(shape_.key_count), states.rows.size), states.rows.size,
         Columns(columns_).subspan(shape_.key_count)};
  update([&](size_t call, Accumulator& accumulator) {
    const size_t width = shape_.forms[call].state_types.size();
    accumulator.merge(rows.rest.first(width), rows.groups, rows.count);
    rows.rest = rows.rest.subspan(width);
  });
}

Selection GroupStates::startBatch(size_t first, size_t rows_max, Batch& out) {
  groups_.resize(std::min(rows_max, size_ - first));
  std::iota(groups_.begin(), groups_.end(), first);
  const Selection groups = Selection::of(groups_);
  out.clear();
  out.row_count = groups.size;
  for (size_t key = 0; key < shape_.key_count; ++key) {
    table_.appendKeys(key, groups, out.columns[key]);
  }
  return groups;
}

void GroupStates::appendStates(Selection groups, Batch& out) {
  std::span<Vector> rest = std::span(out.columns).subspan(shape_.key_count);
  for (size_t call = 0; call < accumulators_.size(); ++call) {
    const size_t width = shape_.forms[call].state_types.size();
    accumulators_[call]->writeStates(groups, rest.first(width));
    rest = rest.subspan(width);
  }
}

void GroupStates::writeStates(size_t first, Batch& out) {
  const size_t rows_max = kStateBatchBytes / (memoryBytes() / size_ + 1);
  appendStates(startBatch(first, std::clamp<size_t>(rows_max, 1, kBatchRows), out), out);
}

void GroupStates::writeStatesWithoutKeys(Batch& out) {
  out.clear();
  out.row_count = size_;
  appendStates(Selection::first(size_), out);
}

void GroupStates::writeResults(size_t first, Batch& out) {
  const Selection groups = startBatch(first, kBatchRows, out);
  for (size_t call = 0; call < accumulators_.size(); ++call) {
    accumulators_[call]->writeResults(groups, out.columns[shape_.key_count + call]);
  }
}

}  // namespace gamay
