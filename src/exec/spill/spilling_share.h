// The memory of one thread that collects rows, and spills them when told to.
#pragma once

#include <cstddef>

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
    if (bytes <= granted_bytes_) {
      memory_.resize(bytes);
      return true;
    }
    granted_bytes_ = OperatorMemory::workingBytes(context_) / 2;
    return false;
  }

  void release() { memory_.resize(0); }
  bool wasRefused() const { return granted_bytes_ > 0; }

 private:
  const QueryContext& context_;
  OperatorMemory memory_;
  size_t granted_bytes_ = 0;
};

}  // namespace gamay
