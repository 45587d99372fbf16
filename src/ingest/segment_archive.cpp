#include "ingest/segment_archive.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <charconv>
#include <numeric>

#include "common/limits.h"
#include "ingest/gzip.h"
#include "net/http.h"
#include "storage/scratch_file.h"

namespace gamay {
namespace {

constexpr std::string_view kEntryName = "segment.gamay";

// The parts of a POSIX tar header that matter here, by offset.
constexpr size_t kBlockBytes = 512;
constexpr size_t kModeAt = 100;
constexpr size_t kSizeAt = 124;
constexpr size_t kSizeDigits = 11;
constexpr size_t kChecksumAt = 148;
constexpr size_t kKindAt = 156;
constexpr size_t kMagicAt = 257;
constexpr char kRegularFile = '0';
constexpr char kAttributes = 'x';  // Of the next entry, as POSIX has them.

// The source is a comment, which any tar passes over.
constexpr std::string_view kSourceAttribute = " comment=gamay-source ";
constexpr std::string_view kSourceVersion = "1";

size_t paddingAfter(size_t bytes) { return (kBlockBytes - (bytes % kBlockBytes)) % kBlockBytes; }

std::string tarHeader(char kind, size_t file_bytes) {
  std::string header(kBlockBytes, '\0');
  const auto put = [&](size_t at, std::string_view text) { header.replace(at, text.size(), text); };
  put(0, kEntryName);
  put(kModeAt, "0000644");
  put(kSizeAt, fmt::format("{:0{}o}", file_bytes, kSizeDigits));
  header[kKindAt] = kind;
  put(kMagicAt, {"ustar\0"
                 "00",
                 8});
  put(kChecksumAt, "        ");
  put(kChecksumAt, fmt::format("{:06o}{}", std::accumulate(header.begin(), header.end(), 0), '\0'));
  return header;
}

// An attribute starts with its own length, those digits included.
std::string sourceEntry(const SegmentSource& source) {
  const std::string rest = fmt::format("{}{}\n", kSourceAttribute, formatSegmentSource(source));
  size_t bytes = rest.size();
  while (bytes != rest.size() + fmt::formatted_size("{}", bytes)) ++bytes;
  return fmt::format("{}{}{}{}", tarHeader(kAttributes, bytes), bytes, rest,
                     std::string(paddingAfter(bytes), '\0'));
}

Result<SegmentUpload> onlyFileIn(std::string_view tar) {
  SegmentUpload upload;
  size_t file_count = 0;
  while (tar.size() >= kBlockBytes && tar.front() != '\0') {
    const std::string_view header = tar.substr(0, kBlockBytes);
    tar.remove_prefix(kBlockBytes);
    size_t bytes = 0;
    const char* const digits = header.data() + kSizeAt;
    if (std::from_chars(digits, digits + kSizeDigits, bytes, 8).ec != std::errc() ||
        bytes > tar.size()) {
      return Status(ErrorCode::kCorrupt, "the archive is not a whole tar file; build it again");
    }
    std::string_view content = tar.substr(0, bytes);
    if (header[kKindAt] == kRegularFile) {
      upload.bytes = content;
      ++file_count;
    } else if (header[kKindAt] == kAttributes) {
      content.remove_prefix(std::min(content.size(), content.find(' ')));
      if (absl::ConsumePrefix(&content, kSourceAttribute)) {
        GAMAY_ASSIGN_OR_RETURN(upload.source,
                               parseSegmentSource(content.substr(0, content.find('\n'))));
      }
    }
    tar.remove_prefix(std::min(tar.size(), bytes + paddingAfter(bytes)));
  }
  if (file_count != 1) {
    return makeError(ErrorCode::kInvalidArgument,
                     "the archive holds {} files, not one segment file. Segments built by Pinot "
                     "cannot be loaded; build them from their data with `gamay "
                     "LaunchDataIngestionJob`",
                     file_count);
  }
  return upload;
}

}  // namespace

Status writeSegmentArchive(const SegmentUpload& segment, WritableFile& output) {
  const size_t bytes = segment.bytes.size();
  if (bytes >> (3 * kSizeDigits) != 0) {
    return {ErrorCode::kResourceLimit, "the segment is larger than 8 GiB; split its data file"};
  }
  const std::string header =
      (segment.source ? sourceEntry(*segment.source) : "") + tarHeader(kRegularFile, bytes);
  const std::string trailer(paddingAfter(bytes) + (2 * kBlockBytes), '\0');
  return writeGzip(std::array<std::string_view, 3>{header, segment.bytes, trailer}, output);
}

Result<SegmentUpload> extractSegment(std::string_view upload, ScratchFile& scratch) {
  if (!isGzip(upload)) {
    // A segment is read in place, and a form's part may start anywhere.
    if (reinterpret_cast<uintptr_t>(upload.data()) % alignof(std::max_align_t) != 0) {
      GAMAY_RETURN_IF_ERROR(scratch.append(upload));
      GAMAY_ASSIGN_OR_RETURN(upload, scratch.bytes());
    }
    return SegmentUpload{upload};
  }
  GAMAY_RETURN_IF_ERROR(gunzip(upload, limits::archive_size, scratch));
  GAMAY_ASSIGN_OR_RETURN(const std::string_view tar, scratch.bytes());
  return onlyFileIn(tar);
}

std::string formatSegmentSource(const SegmentSource& source) {
  return fmt::format("v={}&uri={}&label={}&stamp={}&fingerprint={}&part={}&parts={}&whole={}",
                     kSourceVersion, percentEncode(source.uri), percentEncode(source.label),
                     source.stamp, source.fingerprint, source.part, source.part_count,
                     percentEncode(source.whole_name));
}

Result<SegmentSource> parseSegmentSource(std::string_view text) {
  constexpr size_t kTextBytesMax = 16 << 10;
  const HttpRequest fields{.query = parseQueryString(text.substr(0, kTextBytesMax))};
  const auto field = [&](std::string_view name) {
    return std::string(fields.queryParameter(name).value_or(""));
  };
  SegmentSource source{.uri = field("uri"), .label = field("label"), .whole_name = field("whole")};
  if (text.size() > kTextBytesMax || field("v") != kSourceVersion || source.uri.empty() ||
      !absl::SimpleAtoi(field("stamp"), &source.stamp) ||
      !absl::SimpleAtoi(field("fingerprint"), &source.fingerprint) ||
      !absl::SimpleAtoi(field("part"), &source.part) ||
      !absl::SimpleAtoi(field("parts"), &source.part_count) ||
      (source.part_count > 0 && source.whole_name.empty())) {
    return Status(ErrorCode::kInvalidArgument,
                  "the segment's source is damaged, or needs a newer Gamay");
  }
  return source;
}

}  // namespace gamay
