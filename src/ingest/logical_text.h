// The texts of the logical types of Parquet, ORC, Avro and Protobuf. Nested values travel as JSON,
// and hold these as strings, which ColumnWriter::addText() reads back. There, too, a date is
// "yyyy-MM-dd", bytes are hex digits, and a decimal is a number with all of its digits.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>

namespace gamay {

inline constexpr size_t kUuidBytes = 16;

// The instant `count` units after the epoch: "2024-01-02T03:04:05.123456Z". The unit divides a
// second.
void appendIsoInstant(std::string& out, int64_t count, std::chrono::nanoseconds unit);
// `count` units after midnight: "03:04:05.123".
void appendTimeOfDay(std::string& out, int64_t count, std::chrono::nanoseconds unit);
// "123e4567-e89b-12d3-a456-426614174000".
void appendUuid(std::string& out, std::span<const char, kUuidBytes> bytes);

}  // namespace gamay
