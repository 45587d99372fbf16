#include "storage/input_file.h"

#include "common/check.h"

namespace gamay {
namespace {

class BytesInput final : public InputFile {
 public:
  explicit BytesInput(std::string_view bytes) : bytes_(bytes) {}

  uint64_t size() const override { return bytes_.size(); }
  Status read(uint64_t offset, std::span<char> target) const override {
    GAMAY_CHECK(offset + target.size() <= bytes_.size());
    bytes_.copy(target.data(), target.size(), offset);
    return {};
  }

 private:
  std::string_view bytes_;
};

}  // namespace

std::unique_ptr<InputFile> inputOfBytes(std::string_view bytes) {
  return std::make_unique<BytesInput>(bytes);
}

}  // namespace gamay
