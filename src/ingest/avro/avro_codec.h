// Undoes the compression of the blocks of an Avro file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace arrow::util {
class Codec;
}

namespace gamay {

// For one thread. Throws a Failure.
class AvroCodec {
 public:
  // `name` is the header's avro.codec.
  explicit AvroCodec(std::string_view name);
  ~AvroCodec();

  // Valid until the next call, and for as long as `block` is.
  std::string_view decompress(std::string_view block);

 private:
  std::string_view decompressSnappy(std::string_view block);
  std::string_view decompressStream(std::string_view block);

  std::unique_ptr<arrow::util::Codec> codec_;  // nullptr for "null".
  std::string buffer_;
};

}  // namespace gamay
