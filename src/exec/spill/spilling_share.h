// The memory of one thread that collects rows, and spills them when told to.
#pragma once

#include <cstddef>
#include <utility>

#include "exec/spill/operator_memory.h"

namespace gamay {

// Once refused, it grants a small amount whatever the limit. Otherwise a limit that is tiny, or
// that other operators have used up, would send rows to the disk a few at a time.
class SpillingShare {
 public:
  explicit SpillingShare(const QueryContext& context) : context_(context), memory_(context) {}

  // False if the owner must spill.
  [[nodiscard]] bool tryResize(size_t bytes) {
    if (memory_.tryResize(bytes)) return true;
    if (!std::exchange(was_refused_, true)) return false;
    if (bytes > OperatorMemory::workingBytes(context_) / 2) return false;
    memory_.resize(bytes);
    return true;
  }

  void release() { memory_.resize(0); }
  bool wasRefused() const { return was_refused_; }

 private:
  const QueryContext& context_;
  OperatorMemory memory_;
  bool was_refused_ = false;
};

}  // namespace gamay
