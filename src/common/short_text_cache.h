// Stands before a table of texts, and remembers what that gave for recent ones of up to 16 bytes.
// Such a text is compared as two words, so a hit follows no pointer and hardly branches on length.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace gamay {

template <typename T>
class ShortTextCache {
 public:
  ShortTextCache() : slots_(kSlotsMin) {}

  // nullptr if it is not remembered.
  const T* find(std::string_view text) const {
    if (text.size() > kTextBytesMax) return nullptr;
    const Key key(text);
    const Slot& slot = slots_[placeOf(key)];
    return slot.key.isSameAs(key) ? &slot.value : nullptr;
  }

  // It grows while texts take one another's places.
  void remember(std::string_view text, T value) {
    if (text.size() > kTextBytesMax) return;
    if (slots_.size() < kSlotsMax && ++remembered_count_ > slots_.size() / 4) {
      slots_.assign(slots_.size() * 2, {});
      remembered_count_ = 0;
    }
    const Key key(text);
    slots_[placeOf(key)] = {key, value};
  }

  size_t memoryBytes() const { return slots_.size() * sizeof(Slot); }

 private:
  static constexpr size_t kTextBytesMax = 16;
  static constexpr size_t kSlotsMin = 16;
  static constexpr size_t kSlotsMax = 4096;

  // Its loads overlap, and between them take each byte.
  struct Key {
    Key() = default;
    explicit Key(std::string_view text) : size(text.size()) {
      if (size >= 4) {
        const auto four_at = [&](size_t first) {
          uint32_t bytes = 0;
          std::memcpy(&bytes, text.data() + first, sizeof(bytes));
          return uint64_t{bytes};
        };
        const size_t step = size >= 8 ? 4 : 0;
        front = four_at(0) << 32 | four_at(step);
        back = four_at(size - 4 - step) << 32 | four_at(size - 4);
      } else if (size > 0) {
        const auto one_at = [&](size_t place) { return static_cast<uint8_t>(text[place]); };
        front = one_at(0) << 16 | one_at(size / 2) << 8 | one_at(size - 1);
      }
    }
    bool isSameAs(const Key& other) const {
      return ((front ^ other.front) | (back ^ other.back) | (size ^ other.size)) == 0;
    }

    uint64_t front = 0;
    uint64_t back = 0;
    size_t size = SIZE_MAX;
  };

  struct Slot {
    Key key;
    T value{};
  };

  size_t placeOf(const Key& key) const {
    const uint64_t hash = (key.front ^ std::rotl(key.back, 23)) * 0x9E37'79B9'7F4A'7C15;
    return (hash >> 32) * slots_.size() >> 32;
  }

  std::vector<Slot> slots_;
  size_t remembered_count_ = 0;
};

}  // namespace gamay
