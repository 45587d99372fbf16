#include "exec/window/window_pass.h"

#include <algorithm>

#include "common/check.h"
#include "common/ordered_code.h"

namespace gamay {
namespace {

std::unique_ptr<WindowColumn> makeColumn(const WindowCall& call, std::span<const SortKey> order,
                                         const QueryContext& context) {
  switch (call.function) {
    using enum WindowFunction;
    case kAggregate:
      return makeAggregateColumn(call, order, context);
    case kRowNumber:
    case kRank:
    case kDenseRank:
    case kPercentRank:
    case kCumeDist:
    case kNtile:
      return makeRankColumn(call, context);
    case kLag:
    case kLead:
      return makeNeighbourColumn(call, context);
    case kFirstValue:
    case kLastValue:
    case kNthValue:
      return makeFrameValueColumn(call, order, context);
  }
  GAMAY_UNREACHABLE();
}

// Sets `bits` for each row that differs from the one before it. `before` may hold that of the
// first.
void markChanges(const Vector& values, const Vector& before, uint8_t bits, uint8_t* changes) {
  withPhysicalType(values.type().physical(), [&]<typename T>() {
    const auto differ = [](T a, bool a_is_null, T b, bool b_is_null) {
      if (a_is_null || b_is_null) return a_is_null != b_is_null;
      if constexpr (std::is_same_v<T, double>) {
        return orderedCode(a) != orderedCode(b);
      } else {
        return a != b;
      }
    };
    const T* slots = values.values<T>();
    if (before.size() > 0 &&
        differ(before.at<T>(0), before.isNull(0), slots[0], values.isNull(0))) {
      changes[0] |= bits;
    }
    for (size_t row = 1; row < values.size(); ++row) {
      const bool changed =
          differ(slots[row - 1], values.isNull(row - 1), slots[row], values.isNull(row));
      changes[row] |= changed ? bits : 0;
    }
  });
}

}  // namespace

WindowPass::WindowPass(const WindowNode& node, std::span<const Type> input_types,
                       const QueryContext& context)
    : node_(node),
      types_(input_types),
      memory_(*context.memory, MemoryUse::kQuery),
      last_row_(input_types) {
  for (const WindowCall& call : node.calls) {
    columns_.push_back(makeColumn(call, node.order, context));
  }
}

bool WindowPass::needsRows() const {
  if (input_has_ended_ || !placed_.places.empty()) return false;
  if (waiting_.empty()) return true;
  const int64_t row = first_waiting_ + static_cast<int64_t>(waiting_.front().row_count) - 1;
  const RowPlace place{spanAround(partition_starts_, row), spanAround(peer_starts_, row)};
  return place.partition.end == rows_seen_ && !std::ranges::all_of(columns_, [&](auto& column) {
           return column->canCompute(row, place);
         });
}

void WindowPass::take(const BatchView& rows) {
  Batch& batch = waiting_.emplace_back(types_);
  batch.append(rows);
  waiting_bytes_ += batch.memoryBytes();
  findBoundaries(batch);
  rows_seen_ += static_cast<int64_t>(batch.row_count);
  const BatchView view = batch.view();
  for (const auto& column : columns_) column->take(view);
  reserveMemory();
}

void WindowPass::findBoundaries(const Batch& batch) {
  constexpr uint8_t kNewPeers = 1;
  constexpr uint8_t kNewPartition = 3;
  uint8_t* changes = changes_.assign(batch.row_count, 0);
  if (rows_seen_ == 0) changes[0] = kNewPartition;
  for (const uint32_t column : node_.partition_columns) {
    markChanges(batch.columns[column], last_row_.columns[column], kNewPartition, changes);
  }
  for (const SortKey& key : node_.order) {
    markChanges(batch.columns[key.column], last_row_.columns[key.column], kNewPeers, changes);
  }
  for (uint32_t row = 0; row < batch.row_count; ++row) {
    if (changes[row] != 0) peer_starts_.push_back(rows_seen_ + row);
    if (changes[row] == kNewPartition) partition_starts_.push_back(rows_seen_ + row);
  }
  const auto last = static_cast<uint32_t>(batch.row_count - 1);
  last_row_.clear();
  last_row_.append({batch.view().columns, {&last, 1}});
}

RowSpan WindowPass::spanAround(const std::deque<int64_t>& starts, int64_t row) const {
  const auto next = std::ranges::upper_bound(starts, row);
  return {*(next - 1), next == starts.end() ? rows_seen_ : *next};
}

// Also forgets the starts that no later row needs.
void WindowPass::placeRows(std::deque<int64_t>& starts, RowSpan RowPlace::* span) {
  const auto first_span = [&] {
    return RowSpan{starts[0], starts.size() > 1 ? starts[1] : rows_seen_};
  };
  RowSpan current = first_span();
  int64_t row = first_waiting_;
  for (RowPlace& place : places_) {
    if (row++ == current.end) {
      starts.pop_front();
      current = first_span();
    }
    place.*span = current;
  }
}

const BatchView* WindowPass::step() {
  if (placed_.places.empty()) {
    places_.resize(waiting_.front().row_count);
    placeRows(partition_starts_, &RowPlace::partition);
    placeRows(peer_starts_, &RowPlace::peers);
    placed_ = {first_waiting_, places_, waiting_.front().view()};
    results_.clear();
  }
  while (results_.size() < columns_.size()) {
    const Vector* result = columns_[results_.size()]->compute(placed_);
    if (result == nullptr) break;
    results_.push_back(result);
  }
  reserveMemory();
  if (results_.size() < columns_.size()) return nullptr;

  first_waiting_ = placed_.end();
  placed_.places = {};
  done_ = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_bytes_ -= done_.memoryBytes();
  output_ = done_.view();
  output_.columns.insert(output_.columns.end(), results_.begin(), results_.end());
  return &output_;
}

void WindowPass::reserveMemory() {
  size_t bytes =
      waiting_bytes_ + (partition_starts_.size() + peer_starts_.size()) * sizeof(int64_t);
  for (const auto& column : columns_) bytes += column->memoryBytes();
  if (const Status status = memory_.resize(bytes); !status.ok()) {
    fail(ErrorCode::kResourceLimit,
         "a window's frames need more of one partition at once than fits in memory: narrow the "
         "frames, or add to PARTITION BY ({})",
         status.message());
  }
}

}  // namespace gamay
