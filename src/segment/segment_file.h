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

// Verifies every checksum. Throws a kCorrupt Failure, or kUnsupported for a newer format.
SegmentContents readSegmentFile(std::string_view bytes);

}  // namespace gamay
