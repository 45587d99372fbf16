#include "exec/key_codes.h"

#include "common/checksum.h"
#include "common/ordered_code.h"

namespace gamay {
namespace {

int64_t codeOf(int64_t value) { return value; }
int64_t codeOf(double value) { return orderedCode(value); }
int64_t codeOf(std::string_view value) { return static_cast<int64_t>(checksumOf(value)); }

template <typename T>
void writeCodes(const Vector& keys, Selection rows, int64_t* codes) {
  if (keys.dictionary() == nullptr) {
    const T* values = keys.values<T>();
    for (size_t i = 0; i < rows.size; ++i) codes[i] = codeOf(values[rows[i]]);
    return;
  }
  const Dictionary dictionary = *keys.dictionary();
  const uint32_t* ids = keys.ids();
  for (size_t i = 0; i < rows.size; ++i) codes[i] = codeOf(dictionary.at<T>(ids[rows[i]]));
}

}  // namespace

std::span<const int64_t> keyCodes(const Vector& keys, Selection rows, Buffer<int64_t>& scratch) {
  const Physical physical = keys.type().physical();
  if (physical == Physical::kInteger && keys.dictionary() == nullptr && rows.isPrefix()) {
    return {keys.values<int64_t>(), rows.size};
  }
  int64_t* codes = scratch.resize(rows.size);
  withPhysicalType(physical, [&]<typename T>() { writeCodes<T>(keys, rows, codes); });
  return {codes, rows.size};
}

Selection withoutNullKeys(const Vector& keys, Selection rows, Buffer<uint32_t>& scratch) {
  if (keys.nulls() == nullptr) return rows;
  scratch.clear();
  for (size_t i = 0; i < rows.size; ++i) {
    if (!keys.isNull(rows[i])) scratch.push(rows[i]);
  }
  return Selection::of(scratch);
}

}  // namespace gamay
