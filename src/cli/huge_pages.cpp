#include "cli/huge_pages.h"

#include <link.h>
#include <sys/mman.h>

#include <span>

#include "common/bytes.h"

namespace gamay {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20U;
constexpr int kMadviseCollapse = 25;  // Since Linux 6.1. Older C libraries do not name it.

int collapseCode(dl_phdr_info* object, size_t /*bytes*/, void* /*argument*/) {
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const size_t start = object->dlpi_addr + segment.p_vaddr;
    const size_t begin = roundUp(start, kHugePageBytes);
    const size_t end = (start + segment.p_memsz) / kHugePageBytes * kHugePageBytes;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    if (begin < end) ::madvise(reinterpret_cast<void*>(begin), end - begin, kMadviseCollapse);
  }
  return 1;  // The program comes first, and its libraries are not wanted.
}

}  // namespace

void useHugePagesForCode() { ::dl_iterate_phdr(collapseCode, nullptr); }

}  // namespace gamay
