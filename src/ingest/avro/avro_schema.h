// An Avro schema, with its names resolved and its logical types worked out, so that decoding a
// value takes one switch.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gamay {

// Of a schema, and of the values of a recursive one.
inline constexpr int kAvroDepthMax = 200;

enum class AvroKind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kString,
  kBytes,  // Also a fixed.
  kEnum,
  kRecord,
  kArray,
  kMap,
  kUnion,

  kDecimal,
  kBigDecimal,  // Each value has its own scale.
  kDate,
  kTimeOfDay,
  kInstant,  // Also a local timestamp, which is taken to be in UTC.
  kUuid,     // As a fixed. As a string, it is one.
  kDuration,
};

struct AvroType {
  AvroKind kind = AvroKind::kNull;
  // A record's fields, a union's branches, or the one type in an array or a map.
  std::vector<const AvroType*> children;
  std::vector<std::string> names;  // A record's fields, or an enum's symbols.
  std::optional<size_t> fixed_size;
  int64_t scale = 0;                 // Of a decimal.
  std::chrono::nanoseconds unit{0};  // Of a time.
};

// Immutable, so safe to share between threads.
class AvroSchema {
 public:
  // `references` are schemas whose named types this one uses, each after those that it uses in
  // turn. Throws a kInvalidArgument Failure.
  explicit AvroSchema(std::string_view json, std::span<const std::string> references = {});
  AvroSchema(const AvroSchema&) = delete;
  AvroSchema& operator=(const AvroSchema&) = delete;

  // A record, or a union with a record among its branches.
  const AvroType& root() const { return *root_; }

 private:
  std::deque<AvroType> types_;
  const AvroType* root_;
};

}  // namespace gamay
