#include "exec/spill/operator_memory.h"

#include <algorithm>

#include "exec/query_context.h"

namespace gamay {
namespace {

constexpr size_t kWorkingBytesMin = size_t{256} << 10;

}  // namespace

OperatorMemory::OperatorMemory(const QueryContext& context)
    : context_(context), reservation_(*context.memory, MemoryUse::kQuery) {}

OperatorMemory::~OperatorMemory() { context_.operator_memory.used_bytes -= bytes(); }

bool OperatorMemory::tryResize(size_t new_bytes) {
  const size_t before = bytes();
  if (new_bytes <= before || context_.spill_file == nullptr) {
    resize(new_bytes);
    return true;
  }
  const size_t growth = new_bytes - before;
  const OperatorBudget& budget = context_.operator_memory;
  if (budget.used_bytes + growth > budget.limit_bytes) return false;
  // The last quarter is for small queries, and for what cannot spill.
  const size_t kept_free = context_.memory->processQueryLimitBytes() / 4;
  if (growth + kept_free > context_.memory->bytesLeftForQueries()) return false;
  if (!reservation_.resize(new_bytes).ok()) return false;
  count(before);
  return true;
}

void OperatorMemory::resize(size_t new_bytes) {
  const size_t before = bytes();
  if (new_bytes == before) return;
  failIfError(reservation_.resize(new_bytes));
  count(before);
}

void OperatorMemory::count(size_t bytes_before) {
  OperatorBudget& budget = context_.operator_memory;
  const size_t used = budget.used_bytes += bytes() - bytes_before;
  size_t peak = budget.peak_bytes;
  while (peak < used && !budget.peak_bytes.compare_exchange_weak(peak, used)) {
  }
}

size_t OperatorMemory::workingBytes(const QueryContext& context) {
  const size_t process_bytes = context.memory->processQueryLimitBytes();
  const size_t left = context.memory->bytesLeftForQueries();
  const size_t spare = left - std::min(left, process_bytes / 8);  // The rest is for small queries.
  const size_t limit = std::min({context.operator_memory.limit_bytes, process_bytes / 2, spare});
  return std::max(limit / 2 / context.thread_count, kWorkingBytesMin);
}

}  // namespace gamay
