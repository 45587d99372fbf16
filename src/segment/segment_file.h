// The container of a sealed segment: checksummed sections, found through a footer.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/bytes.h"
#include "segment/format.h"
#include "segment/segment_info.h"

namespace gamay {

class WritableFile;

inline constexpr uint32_t kSegmentFormatVersion = 2;

// Throws a Failure if the file cannot be written.
class SegmentFileWriter {
 public:
  explicit SegmentFileWriter(WritableFile& file);

  void addColumn(ColumnInfo column, Encoding encoding, std::map<SectionKind, std::string> sections);

  // One that belongs to no column. A kind may repeat.
  void addSection(SectionKind kind, std::string bytes);

  // Writes the footer. Returns `info` with the columns, the size and the checksum filled in.
  SegmentInfo finish(SegmentInfo info);

 private:
  void append(std::string_view bytes);
  void appendSection(SectionKind kind, std::string& bytes, ByteWriter& entry);

  WritableFile& file_;
  uint64_t size_bytes_ = 0;
  std::vector<ColumnInfo> columns_;
  ByteWriter column_entries_;
  uint32_t section_count_ = 0;
  ByteWriter section_entries_;
};

struct StoredColumn {
  Encoding encoding{};
  std::map<SectionKind, std::string_view> sections;  // Each with the padding that follows it.
};

struct SegmentContents {
  SegmentInfo info;
  std::vector<StoredColumn> columns;                      // In the order of info.columns.
  std::multimap<SectionKind, std::string_view> sections;  // Those that belong to no column.
};

struct SectionPlace {
  uint64_t offset = 0;
  uint64_t size_bytes = 0;
  uint64_t checksum = 0;

  // Throws a kCorrupt Failure, naming `owner`, unless `bytes` are the section.
  void verify(std::string_view bytes, std::string_view owner) const;
};

// What a file's footer says, for a reader that takes only some of its sections.
struct SegmentFooter {
  struct PlacedColumn {
    Encoding encoding{};
    std::map<SectionKind, SectionPlace> sections;
  };

  SegmentInfo info;
  std::vector<PlacedColumn> columns;
  std::multimap<SectionKind, SectionPlace> sections;

  // How many of a file's last bytes read() needs, given the last hundred or more. These two throw
  // as readSegmentFile() does.
  static size_t bytesNeeded(std::string_view tail);
  static SegmentFooter read(std::string_view tail, uint64_t file_bytes);
};

// Verifies every checksum. Throws a kCorrupt Failure, or kUnsupported for a newer format.
SegmentContents readSegmentFile(std::string_view bytes);

}  // namespace gamay
