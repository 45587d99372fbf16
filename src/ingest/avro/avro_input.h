// Reads Avro's binary encoding from bytes that nobody vouches for. Whatever they hold, it stays
// within them, and its work is in proportion to their size. Faults throw a kInvalidArgument
// Failure.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "ingest/avro/avro_schema.h"

namespace gamay {

// A copy reads on from the same place.
class AvroInput {
 public:
  explicit AvroInput(std::string_view bytes)
      : at_(bytes.data()),
        end_(bytes.data() + bytes.size()),
        values_left_(kFreeValues + kValuesPerByteMax * bytes.size()) {}

  size_t bytesLeft() const { return static_cast<size_t>(end_ - at_); }

  // Also an int.
  int64_t readLong() {
    uint64_t zigzag = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      if (at_ == end_) failAsShort();
      const auto byte = static_cast<uint8_t>(*at_++);
      zigzag |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
    }
    failAsDamaged("a number has more than 64 bits");
  }

  bool readBoolean() {
    const char byte = readRaw(1).front();
    if (byte != 0 && byte != 1) failAsDamaged("a boolean is neither 0 nor 1");
    return byte == 1;
  }

  template <typename Number>
  Number readLittleEndian() {
    Number number;
    std::memcpy(&number, readRaw(sizeof(Number)).data(), sizeof(Number));
    return number;
  }

  std::string_view readRaw(uint64_t size) {
    if (size > bytesLeft()) failAsShort();
    at_ += size;
    return {at_ - size, size};
  }

  // A string, or bytes.
  std::string_view readSized() { return readRaw(static_cast<uint64_t>(readLong())); }
  // Bytes, or a fixed.
  std::string_view readBytes(const AvroType& type) {
    return type.fixed_size ? readRaw(*type.fixed_size) : readSized();
  }

  const std::string& readSymbol(const AvroType& enumeration) {
    return enumeration.names[readIndex(enumeration.names.size())];
  }
  size_t readIndex(size_t count) {
    const auto index = static_cast<uint64_t>(readLong());
    if (index >= count) failAsDamaged("a union or an enum has no such member");
    return index;
  }
  // The type of the value that comes next: `type` itself, or a branch of that union.
  const AvroType& readBranch(const AvroType& type) {
    return type.kind == AvroKind::kUnion ? *type.children[readIndex(type.children.size())] : type;
  }
  const AvroType& readBranch(const AvroType&& type) = delete;

  // Calls `read_item` for each item of an array or a map.
  template <typename ReadItem>
  void forEachItem(ReadItem read_item) {
    while (auto count = static_cast<uint64_t>(readLong())) {
      if (static_cast<int64_t>(count) < 0) {
        count = 0 - count;
        readLong();  // The size of these items.
      }
      expectValues(count);
      for (; count > 0; --count) read_item();
    }
  }

  // To be called before reading `count` values. Some take no bytes, so a few bytes could otherwise
  // stand for any number of them.
  void expectValues(uint64_t count) {
    if (count > values_left_) failAsDamaged("it claims more values than its bytes can hold");
    values_left_ -= count;
  }

  // `depth` counts the records, arrays and maps around the value.
  void skip(const AvroType& type, int depth);
  static void checkDepth(int depth);

  [[noreturn]] static void failAsDamaged(std::string_view cause);

 private:
  static constexpr uint64_t kFreeValues = 1 << 16;
  static constexpr uint64_t kValuesPerByteMax = 64;

  [[noreturn]] static void failAsShort();

  const char* at_;
  const char* end_;
  uint64_t values_left_;
};

}  // namespace gamay
