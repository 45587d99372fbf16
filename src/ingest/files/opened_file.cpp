#include "ingest/files/opened_file.h"

#include <algorithm>
#include <atomic>

#include "ingest/files/byte_stream.h"

namespace gamay {
namespace {

// The start of a file is looked at several times, and many files are no longer than this.
constexpr size_t kKeptBytes = size_t{1} << 20;
constexpr size_t kTarMagicOffset = 257;

void refuseContainers(std::string_view head) {
  const auto refuse = [](std::string_view kind, std::string_view fix) {
    fail(ErrorCode::kInvalidArgument, "this is {}, which is not supported; {}", kind, fix);
  };
  if (head.starts_with("PK\x03\x04")) {
    refuse("a zip archive or an Excel workbook", "unpack it, or save the sheet as CSV");
  }
  if (head.starts_with("\xD0\xCF\x11\xE0")) refuse("an Excel workbook", "save the sheet as CSV");
  if (head.starts_with("\xFD\x37zXZ")) refuse("an xz file", "unpack it, or use gzip or zstd");
  if (head.size() > kTarMagicOffset && head.substr(kTarMagicOffset).starts_with("ustar") &&
      head[kTarMagicOffset - 1] == '\0') {
    refuse("a tar archive", "unpack it");
  }
}

}  // namespace

class OpenedFile::CountedInput final : public InputFile {
 public:
  explicit CountedInput(const InputFile& file)
      : file_(file),
        start_(std::min<uint64_t>(file.size(), kKeptBytes), '\0'),
        bytes_read_(start_.size()) {
    if (!start_.empty()) failIfError(file.read(0, start_));
  }

  uint64_t size() const override { return file_.size(); }
  Status read(uint64_t offset, std::span<char> target) const override {
    const size_t kept =
        offset < start_.size() ? start_.copy(target.data(), target.size(), offset) : 0;
    if (kept == target.size()) return {};
    bytes_read_ += target.size() - kept;
    return file_.read(offset + kept, target.subspan(kept));
  }

  uint64_t bytesRead() const { return std::min<uint64_t>(bytes_read_, size()); }

 private:
  const InputFile& file_;
  std::string start_;
  mutable std::atomic<uint64_t> bytes_read_;
};

OpenedFile::OpenedFile(const InputFile& file)
    : input_(std::make_unique<CountedInput>(file)), head_(headOf(*contentOf(*input_))) {
  refuseContainers(head_);
}

OpenedFile::~OpenedFile() = default;

std::optional<FileFormat> OpenedFile::markedFormat() const {
  if (head_.starts_with("Obj\x01")) return FileFormat::kAvro;
  // A CSV header could start with these letters, but would not go on with control characters.
  const bool is_binary = std::ranges::any_of(std::string_view(head_).substr(0, 64), [](char c) {
    return static_cast<uint8_t>(c) < ' ' && c != '\t' && c != '\r' && c != '\n';
  });
  if (is_binary && head_.starts_with("PAR1")) return FileFormat::kParquet;
  if (is_binary && head_.starts_with("ORC")) return FileFormat::kOrc;
  return std::nullopt;
}

const InputFile& OpenedFile::inputFor(FileFormat format) {
  if (const std::optional<FileFormat> marked = markedFormat(); marked && marked != format) {
    fail(ErrorCode::kInvalidArgument, "this file is {0}, not {1}; set the format to {0}",
         nameOf(*marked), nameOf(format));
  }
  if (format == FileFormat::kCsv || format == FileFormat::kJson || !isCompressed(*input_)) {
    return *input_;
  }
  folder_ = valueOrFail(TemporaryDirectory::create());
  const Path path = folder_->path() / "unpacked";
  const std::unique_ptr<WritableFile> output = valueOrFail(localFileSystem().createFile(path));
  for (ByteWindow content(contentOf(*input_)); content.extend();) {
    failIfError(output->append(content.bytes()));
    content.consume(content.bytes().size());
  }
  failIfError(output->close());
  unpacked_ = valueOrFail(openLocalInput(path));
  return *unpacked_;
}

uint64_t OpenedFile::bytesRead() const { return input_->bytesRead(); }

}  // namespace gamay
