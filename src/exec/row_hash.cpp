#include "exec/row_hash.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/checksum.h"
#include "common/hash.h"

namespace gamay {
namespace {

constexpr uint64_t kNullBits = 0x5851f42d4c957f2d;

uint64_t bitsOf(int64_t value) { return static_cast<uint64_t>(value); }
uint64_t bitsOf(double value) {
  return std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value + 0.0);
}
uint64_t bitsOf(std::string_view value) { return checksumOf(value); }

template <typename T>
void addKey(const Vector& key, Selection rows, uint64_t* hashes) {
  if (key.dictionary() == nullptr && key.nulls() == nullptr && rows.isPrefix()) {
    const T* values = key.values<T>();
    for (size_t i = 0; i < rows.size; ++i) hashes[i] = mixBits(hashes[i] + bitsOf(values[i]));
    return;
  }
  for (size_t i = 0; i < rows.size; ++i) {
    const uint32_t row = rows[i];
    hashes[i] = mixBits(hashes[i] + (key.isNull(row) ? kNullBits : bitsOf(key.at<T>(row))));
  }
}

}  // namespace

void hashRows(std::span<const Vector* const> keys, Selection rows, uint64_t seed,
              uint64_t* hashes) {
  std::fill_n(hashes, rows.size, mixBits(seed));
  for (const Vector* key : keys) {
    withPhysicalType(key->type().physical(), [&]<typename T>() { addKey<T>(*key, rows, hashes); });
  }
}

}  // namespace gamay
