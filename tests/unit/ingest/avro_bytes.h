// Writes Avro's binary encoding, including what no sound writer would.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace gamay {

inline std::string avroLong(int64_t value) {
  uint64_t zigzag = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  std::string bytes;
  for (; zigzag >= 0x80; zigzag >>= 7) bytes += static_cast<char>(zigzag | 0x80);
  return bytes + static_cast<char>(zigzag);
}

inline std::string avroBytes(std::string_view bytes) {
  return avroLong(std::ssize(bytes)) + std::string(bytes);
}

// From the JSON of its fields.
inline std::string avroRecordSchema(std::string_view fields) {
  return fmt::format(R"({{"type": "record", "name": "R", "fields": [{}]}})", fields);
}

}  // namespace gamay
