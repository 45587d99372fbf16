#include "segment/segment_file.h"

#include "common/checksum.h"
#include "common/status.h"
#include "storage/file_system.h"

namespace gamay {
namespace {

// The footer's size and checksum, the format's version, the magic.
constexpr size_t kTrailerBytes = 4 + 8 + 4 + kSegmentMagic.size();

std::string header() {
  std::string bytes(kSegmentMagic);
  bytes.resize(kSectionAlignment);
  return bytes;
}

void describeSections(ColumnInfo& column, Encoding encoding, const auto& sections) {
  column.has_dictionary = encoding == Encoding::kDictionary;
  column.has_inverted_index = sections.contains(SectionKind::kInvertedIndex);
  column.size_bytes = 0;
  column.sections.clear();
  for (const auto& [kind, bytes] : sections) {
    column.size_bytes += bytes.size();
    column.sections.push_back({static_cast<uint16_t>(kind), bytes.size()});
  }
}

std::string_view readFooter(std::string_view file, uint64_t& checksum) {
  if (file.size() < kSectionAlignment + kTrailerBytes || !file.starts_with(kSegmentMagic)) {
    fail(ErrorCode::kCorrupt,
         "this is no Gamay segment (Pinot's own segment files cannot be read: build the segment "
         "again from its source data)");
  }
  ByteReader::require(file.ends_with(kSegmentMagic), "no trailer, as if the file were cut short");
  ByteReader trailer(file.substr(file.size() - kTrailerBytes));
  const auto footer_bytes = trailer.get<uint32_t>();
  checksum = trailer.get<uint64_t>();
  const auto version = trailer.get<uint32_t>();
  if (version > kSegmentFormatVersion) {
    fail(ErrorCode::kUnsupported,
         "the segment has format version {}, but this Gamay reads up to version {}: upgrade it",
         version, kSegmentFormatVersion);
  }
  ByteReader::require(version > 0 && file.starts_with(header()), "a wrong header or version");
  ByteReader::require(footer_bytes <= file.size() - kTrailerBytes, "a footer larger than the file");
  const auto footer = file.substr(file.size() - kTrailerBytes - footer_bytes, footer_bytes);
  ByteReader::require(checksumOf(footer) == checksum, "a wrong checksum on the footer");
  return footer;
}

std::pair<SectionKind, std::string_view> readSection(ByteReader& footer, std::string_view file,
                                                     std::string_view owner) {
  const SectionKind kind{footer.get<uint16_t>()};
  const auto offset = footer.get<uint64_t>();
  const auto size = footer.get<uint64_t>();
  ByteReader::require(
      offset % kSectionAlignment == 0 && offset <= file.size() && size <= file.size() - offset,
      "a section outside the file");
  const std::string_view bytes = file.substr(offset, size);
  if (checksumOf(bytes) != footer.get<uint64_t>()) {
    fail(ErrorCode::kCorrupt, "the data is damaged: found a wrong checksum on {}", owner);
  }
  return {kind, bytes};
}

StoredColumn readColumn(ByteReader& footer, std::string_view file, ColumnInfo& info) {
  info.id = ColumnId{footer.get<uint64_t>()};
  info.name = footer.getText();
  info.type = footer.getType();
  info.null_count = footer.get<uint32_t>();
  info.distinct_count = footer.get<uint64_t>();
  info.sorted = footer.get<bool>();
  StoredColumn column{.encoding = footer.getEnum(Encoding::kDecimal)};
  for (uint32_t left = footer.getCount(); left > 0; --left) {
    column.sections.insert(readSection(footer, file, "column " + info.name));
  }
  describeSections(info, column.encoding, column.sections);
  return column;
}

}  // namespace

SegmentFileWriter::SegmentFileWriter(WritableFile& file) : file_(file) { append(header()); }

void SegmentFileWriter::append(std::string_view bytes) {
  failIfError(file_.append(bytes));
  size_bytes_ += bytes.size();
}

void SegmentFileWriter::appendSection(SectionKind kind, std::string& bytes, ByteWriter& entry) {
  // The padding is part of the section, so that no byte of the file is without a checksum.
  bytes.resize(roundUp(bytes.size(), kSectionAlignment));
  entry.put(kind);
  entry.put(size_bytes_);
  entry.put(uint64_t{bytes.size()});
  entry.put(checksumOf(bytes));
  append(bytes);
}

void SegmentFileWriter::addSection(SectionKind kind, std::string bytes) {
  appendSection(kind, bytes, section_entries_);
  ++section_count_;
}

void SegmentFileWriter::addColumn(ColumnInfo column, Encoding encoding,
                                  std::map<SectionKind, std::string> sections) {
  ByteWriter& entry = column_entries_;
  entry.put(column.id);
  entry.putText(column.name);
  entry.putType(column.type);
  entry.put(column.null_count);
  entry.put(column.distinct_count);
  entry.put(column.sorted);
  entry.put(encoding);
  entry.put(static_cast<uint32_t>(sections.size()));
  for (auto& [kind, bytes] : sections) appendSection(kind, bytes, entry);
  describeSections(column, encoding, sections);
  columns_.push_back(std::move(column));
}

SegmentInfo SegmentFileWriter::finish(SegmentInfo info) {
  ByteWriter out;
  out.putText(info.name);
  out.put(info.row_count);
  out.putValue(info.time_min);
  out.putValue(info.time_max);
  out.put(static_cast<uint32_t>(columns_.size()));
  out.putRaw(column_entries_.bytes());
  if (section_count_ > 0) {
    out.put(section_count_);
    out.putRaw(section_entries_.bytes());
  }
  info.checksum = checksumOf(out.bytes());

  out.put(static_cast<uint32_t>(out.bytes().size()));
  out.put(info.checksum);
  out.put(kSegmentFormatVersion);
  out.putRaw(kSegmentMagic);
  append(out.bytes());
  info.columns = std::move(columns_);
  info.size_bytes = size_bytes_;
  return info;
}

SegmentContents readSegmentFile(std::string_view bytes) {
  SegmentContents file;
  SegmentInfo& info = file.info;
  ByteReader footer(readFooter(bytes, info.checksum));
  info.size_bytes = bytes.size();
  info.name = footer.getText();
  info.row_count = footer.get<uint32_t>();
  ByteReader::require(info.row_count <= kSegmentValuesMax, "too many rows");
  info.time_min = footer.getValue();
  info.time_max = footer.getValue();
  for (uint32_t left = footer.getCount(); left > 0; --left) {
    file.columns.push_back(readColumn(footer, bytes, info.columns.emplace_back()));
  }
  for (uint32_t left = footer.atEnd() ? 0 : footer.getCount(); left > 0; --left) {
    file.sections.insert(readSection(footer, bytes, "a section of the segment"));
  }
  return file;
}

}  // namespace gamay
