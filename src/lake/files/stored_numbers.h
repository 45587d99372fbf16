// Numbers as Parquet and Iceberg store them.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

#include "common/value.h"

namespace gamay {

// Of two's complement bytes, whose value fits.
inline int64_t bigEndianInteger(std::string_view bytes) {
  uint64_t bits = 0;
  if (bytes.size() >= sizeof(bits)) {
    std::memcpy(&bits, bytes.data() + bytes.size() - sizeof(bits), sizeof(bits));
    return static_cast<int64_t>(__builtin_bswap64(bits));
  }
  if (!bytes.empty() && static_cast<int8_t>(bytes.front()) < 0) bits = UINT64_MAX;
  for (const char byte : bytes) bits = (bits << 8) | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(bits);
}

// From the bytes of a Narrow, or of a Wide. Nothing if they are neither.
template <typename Wide, typename Narrow>
std::optional<Wide> littleEndianNumber(std::string_view bytes) {
  const auto read = [&](auto number) {
    std::memcpy(&number, bytes.data(), sizeof(number));
    return number;
  };
  if (bytes.size() == sizeof(Narrow)) return read(Narrow());
  return bytes.size() == sizeof(Wide) ? std::optional(read(Wide())) : std::nullopt;
}

// As a column stores it: NaN is null, and there is one zero.
inline Value storedReal(Type type, std::optional<double> real) {
  return real && !std::isnan(*real) ? Value::of(type, *real + 0.0) : Value::null(type);
}

}  // namespace gamay
