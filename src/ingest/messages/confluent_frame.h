// Confluent's serializers start a message with a zero byte and its schema's id, big-endian.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/status.h"

namespace gamay {

struct ConfluentFrame {
  int32_t schema_id = 0;
  std::string_view body;
};

inline std::optional<ConfluentFrame> findFrame(std::string_view payload) {
  constexpr size_t kHeadBytes = 5;
  if (payload.size() < kHeadBytes || payload.front() != '\0') return std::nullopt;
  uint32_t id = 0;
  for (size_t i = 1; i < kHeadBytes; ++i) id = id << 8 | static_cast<uint8_t>(payload[i]);
  if (id > INT32_MAX) return std::nullopt;
  return ConfluentFrame{static_cast<int32_t>(id), payload.substr(kHeadBytes)};
}

inline ConfluentFrame requireFrame(std::string_view payload) {
  if (const std::optional<ConfluentFrame> frame = findFrame(payload)) return *frame;
  fail(ErrorCode::kInvalidArgument,
       "the message does not start with a zero byte and a schema id, as Confluent's serializers "
       "write it; check stream.kafka.decoder.class.name");
}

}  // namespace gamay
