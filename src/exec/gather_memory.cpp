#include "exec/gather_memory.h"

namespace gamay {

void GatherMemory::reserveElements(const Vector& arrays, Selection rows) {
  const uint32_t* offsets = arrays.offsets();
  size_t count = 0;
  for (size_t i = 0; i < rows.size; ++i) {
    const uint32_t row = rows[i] < arrays.size() ? rows[i] : 0;
    count += offsets[row + 1] - offsets[row];
  }
  // The elements are listed first, and then copied.
  const size_t bytes = count * (sizeof(uint32_t) + sizeof(std::string_view));
  if (!memory_) memory_ = std::make_unique<MemoryReservation>(*budget_, MemoryUse::kQuery);
  if (bytes <= memory_->bytes()) return;
  failIfError(memory_->resize(bytes).withContext("a long array is repeated for many rows"));
}

}  // namespace gamay
