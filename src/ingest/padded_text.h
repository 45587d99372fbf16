#pragma once

#include <cstring>
#include <string_view>

namespace gamay {

inline constexpr size_t kTextPaddingBytes = 16;

// Reads and writes up to kTextPaddingBytes past the ends. So a short text takes one move, where
// memcpy() takes a call, and branches on the length that are hard to predict.
inline void copyPadded(std::string_view text, char* target) {
  if (text.size() <= kTextPaddingBytes) {
    std::memcpy(target, text.data(), kTextPaddingBytes);
  } else {
    std::memcpy(target, text.data(), text.size());
  }
}

}  // namespace gamay
