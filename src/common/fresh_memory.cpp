#include "common/fresh_memory.h"

#include <sys/mman.h>

#include <memory>

namespace gamay {

void prefault(void* block, size_t bytes) {
  constexpr size_t kPageBytes = 4096;
  constexpr size_t kBytesMin = 16 * kPageBytes;
  constexpr int kPopulateWrite = 23;  // Older headers lack it, and older kernels refuse it.
  if (std::align(kPageBytes, kBytesMin, block, bytes) != nullptr)
    ::madvise(block, bytes / kPageBytes * kPageBytes, kPopulateWrite);
}

}  // namespace gamay
