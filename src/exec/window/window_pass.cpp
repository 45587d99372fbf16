#include "exec/window/window_pass.h"

#include "common/check.h"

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

}  // namespace

WindowPass::WindowPass(const WindowNode& node, std::span<const Type> input_types,
                       const QueryContext& context)
    : rows_(node, input_types, context), memory_(*context.memory, MemoryUse::kQuery) {
  for (const WindowCall& call : node.calls) {
    calls_.push_back({makeColumn(call, node.order, context)});
  }
}

const BatchView* WindowPass::step() {
  if (!std::exchange(has_front_, true)) {
    rows_.advance();
    results_.clear();
  }
  while (results_.size() < calls_.size()) {
    const Vector* result = compute(calls_[results_.size()]);
    if (result == nullptr) break;
    results_.push_back(result);
  }
  reserveMemory();
  if (results_.size() < calls_.size()) return nullptr;

  has_front_ = false;
  wanted_end_ = rows_.frontEnd() + 1;
  output_ = rows_.front(rows_.frontEnd()).view;
  output_.columns.insert(output_.columns.end(), results_.begin(), results_.end());
  return &output_;
}

const Vector* WindowPass::compute(Call& call) {
  if (canCompute(call)) return call.column->compute(rows_.front(call.seen_end));
  if (call.seen_end == rows_.end()) {
    wanted_end_ = call.seen_end + 1;
    return nullptr;
  }
  if (call.seen_end >= rows_.frontEnd()) call.column->await(rows_.front(call.seen_end));
  const BatchView rows = rows_.batchAt(call.seen_end);
  call.column->take(rows);
  call.seen_end += static_cast<int64_t>(rows.rows.size);
  return nullptr;
}

bool WindowPass::canCompute(const Call& call) {
  if (call.seen_end < rows_.frontEnd()) return false;
  return rows_.partitionEndsBy(call.seen_end) ||
         call.column->canCompute(rows_.frontEnd() - 1, rows_.front(call.seen_end).places.back());
}

void WindowPass::reserveMemory() {
  size_t bytes = rows_.memoryBytes();
  for (const Call& call : calls_) bytes += call.column->memoryBytes();
  if (const Status status = memory_.resize(bytes); !status.ok()) {
    fail(ErrorCode::kResourceLimit,
         "a window's frames need more values at once than fit in memory: narrow the frames, or "
         "add to PARTITION BY ({})",
         status.message());
  }
}

}  // namespace gamay
