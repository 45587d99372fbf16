// A view of distinct values, numbered from zero. The segment that made it owns the memory.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace gamay {

class CompressedTexts;

struct Dictionary {
  // Unique in the process, so that what was computed for an id can be kept across batches. Views
  // with one identity agree on the ids that they share: a consuming segment's dictionary grows.
  uint64_t identity = 0;
  uint32_t size = 0;
  bool sorted = false;  // Ids ascend with their values.
  // An array of the physical form or, given `text_offsets`, the texts end to end.
  const void* values = nullptr;
  const uint64_t* text_offsets = nullptr;
  // Holds the entries in place of `values`. Only Column::coded() gives such a dictionary. at() must
  // not be used on it: Vector::flat() and Vector::append() decode entries, many at a time.
  const CompressedTexts* compressed = nullptr;

  static uint64_t newIdentity();

  template <typename T>
  T at(uint32_t id) const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (text_offsets != nullptr) {
        return {static_cast<const char*>(values) + text_offsets[id],
                text_offsets[id + 1] - text_offsets[id]};
      }
    }
    return static_cast<const T*>(values)[id];
  }
};

}  // namespace gamay
