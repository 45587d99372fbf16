// Finding a text inside another, with SIMD.
#pragma once

#include <cstddef>
#include <string_view>

namespace gamay {

// As text.find(part, from), which stops at every occurrence of the part's first byte.
size_t findText(std::string_view text, std::string_view part, size_t from = 0);

}  // namespace gamay
