#pragma once

#include <cstddef>

namespace gamay {

// For a large block that is about to be filled. One call gets all its pages, which is far cheaper
// than a fault for each.
void prefault(void* block, size_t bytes);

}  // namespace gamay
