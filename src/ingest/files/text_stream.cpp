#include "ingest/files/text_stream.h"

#include <absl/strings/match.h>
#include <iconv.h>

#include "common/check.h"
#include "ingest/byte_order_mark.h"

namespace gamay {
namespace {

using namespace std::string_view_literals;

constexpr size_t kMarkBytesMax = 4;

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

Converter converterFrom(const std::string& encoding) {
  const iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  return {reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter, iconv_close};
}

// Empty for UTF-8.
std::string encodingOf(std::string_view head, const std::string& given) {
  if (withoutByteOrderMark(head).size() < head.size()) return "";
  if (head.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (head.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (head.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (head.starts_with("\xFE\xFF")) return "UTF-16BE";
  const bool is_utf16 = absl::EqualsIgnoreCase(given, "UTF-16");
  if (!given.empty() && !is_utf16) return absl::EqualsIgnoreCase(given, "UTF-8") ? "" : given;
  // A header or a JSON value starts with an ASCII character, which in UTF-16 is half zero.
  const size_t zero = head.substr(0, 2).find('\0');
  if (zero == 0) return "UTF-16BE";
  return zero == 1 || is_utf16 ? "UTF-16LE" : "";
}

class ConvertedStream final : public ByteStream {
 public:
  ConvertedStream(ByteWindow input, std::string encoding)
      : input_(std::move(input)),
        encoding_(std::move(encoding)),
        converter_(converterFrom(encoding_)) {
    GAMAY_CHECK(converter_ != nullptr);
  }

  size_t read(std::span<char> target) override {
    size_t filled = 0;
    while (filled < target.size() && (!unread_.empty() || convertMore())) {
      const size_t count = unread_.copy(target.data() + filled, target.size() - filled);
      unread_.remove_prefix(count);
      filled += count;
    }
    return filled;
  }

 private:
  static constexpr size_t kStepBytes = size_t{64} << 10;
  static constexpr size_t kCharacterBytesMax = 16;

  bool convertMore() {
    input_.extendTo(kCharacterBytesMax);
    const std::string_view bytes = input_.bytes();
    if (bytes.empty()) return false;
    char* in = const_cast<char*>(bytes.data());  // iconv only reads it.
    size_t in_left = bytes.size();
    char* out = converted_.resize(kStepBytes);
    size_t out_left = kStepBytes;
    iconv(converter_.get(), &in, &in_left, &out, &out_left);
    if (in_left == bytes.size()) {
      fail(ErrorCode::kInvalidArgument,
           "the text is not {} at byte {}; set the reader's encoding, or save the file as UTF-8",
           encoding_, offset_);
    }
    input_.consume(bytes.size() - in_left);
    offset_ += bytes.size() - in_left;
    unread_ = {converted_.data(), kStepBytes - out_left};
    return true;
  }

  ByteWindow input_;
  std::string encoding_;
  Converter converter_;
  Buffer<char> converted_;
  std::string_view unread_;
  uint64_t offset_ = 0;
};

}  // namespace

void failForLongRecord(uint64_t line) {
  fail(ErrorCode::kInvalidArgument,
       "line {}: the row that starts here is longer than {} MiB; look for a quote or a bracket "
       "that is never closed",
       line, kRecordBytesMax >> 20);
}

bool isKnownEncoding(const std::string& name) {
  // After "//" come options, such as to drop what cannot be read.
  return !absl::StrContains(name, '/') && converterFrom(name) != nullptr;
}

ByteWindow openText(const InputFile& file, const std::string& encoding) {
  ByteWindow text(contentOf(file));
  text.extendTo(kMarkBytesMax);
  if (std::string actual = encodingOf(text.bytes(), encoding); !actual.empty()) {
    auto converted = std::make_unique<ConvertedStream>(std::move(text), std::move(actual));
    text = ByteWindow(std::move(converted));
    text.extendTo(kMarkBytesMax);
  }
  text.consume(text.bytes().size() - withoutByteOrderMark(text.bytes()).size());
  return text;
}

}  // namespace gamay
