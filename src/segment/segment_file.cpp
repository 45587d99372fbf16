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

uint64_t sizeOf(const std::string& bytes) { return bytes.size(); }
uint64_t sizeOf(const SectionPlace& place) { return place.size_bytes; }

void describeSections(ColumnInfo& column, Encoding encoding, const auto& sections) {
  column.has_dictionary = encoding == Encoding::kDictionary;
  column.has_inverted_index = sections.contains(SectionKind::kInvertedIndex);
  column.size_bytes = 0;
  column.sections.clear();
  for (const auto& [kind, section] : sections) {
    column.size_bytes += sizeOf(section);
    column.sections.push_back({static_cast<uint16_t>(kind), sizeOf(section)});
  }
}

struct Trailer {
  explicit Trailer(std::string_view tail) {
    ByteReader::require(tail.size() >= kTrailerBytes && tail.ends_with(kSegmentMagic),
                        "no trailer, as if the file were cut short");
    ByteReader in(tail.substr(tail.size() - kTrailerBytes));
    footer_bytes = in.get<uint32_t>();
    checksum = in.get<uint64_t>();
    const auto version = in.get<uint32_t>();
    if (version > kSegmentFormatVersion) {
      fail(ErrorCode::kUnsupported,
           "the segment has format version {}, but this Gamay reads up to version {}: upgrade it",
           version, kSegmentFormatVersion);
    }
    ByteReader::require(version > 0, "a wrong header or version");
  }

  size_t footer_bytes = 0;
  uint64_t checksum = 0;
};

std::pair<SectionKind, SectionPlace> readPlace(ByteReader& footer, uint64_t file_bytes) {
  const SectionKind kind{footer.get<uint16_t>()};
  const SectionPlace place{footer.get<uint64_t>(), footer.get<uint64_t>(), footer.get<uint64_t>()};
  ByteReader::require(place.offset % kSectionAlignment == 0 && place.offset <= file_bytes &&
                          place.size_bytes <= file_bytes - place.offset,
                      "a section outside the file");
  return {kind, place};
}

SegmentFooter::PlacedColumn readColumn(ByteReader& footer, uint64_t file_bytes, ColumnInfo& info) {
  info.id = ColumnId{footer.get<uint64_t>()};
  info.name = footer.getText();
  info.type = footer.getType();
  info.null_count = footer.get<uint32_t>();
  info.distinct_count = footer.get<uint64_t>();
  info.sorted = footer.get<bool>();
  SegmentFooter::PlacedColumn column{.encoding = footer.getEnum(Encoding::kDecimal)};
  for (uint32_t left = footer.getCount(); left > 0; --left) {
    column.sections.insert(readPlace(footer, file_bytes));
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

void SectionPlace::verify(std::string_view bytes, std::string_view owner) const {
  if (checksumOf(bytes) == checksum) return;
  fail(ErrorCode::kCorrupt, "the data is damaged: found a wrong checksum on {}", owner);
}

size_t SegmentFooter::bytesNeeded(std::string_view tail) {
  return Trailer(tail).footer_bytes + kTrailerBytes;
}

SegmentFooter SegmentFooter::read(std::string_view tail, uint64_t file_bytes) {
  const Trailer trailer(tail);
  ByteReader::require(bytesNeeded(tail) <= tail.size(), "a footer larger than the file");
  const std::string_view bytes = tail.substr(tail.size() - bytesNeeded(tail), trailer.footer_bytes);
  ByteReader::require(checksumOf(bytes) == trailer.checksum, "a wrong checksum on the footer");

  SegmentFooter footer{.info = {.size_bytes = file_bytes, .checksum = trailer.checksum}};
  SegmentInfo& info = footer.info;
  ByteReader in(bytes);
  info.name = in.getText();
  info.row_count = in.get<uint32_t>();
  ByteReader::require(info.row_count <= kSegmentValuesMax, "too many rows");
  info.time_min = in.getValue();
  info.time_max = in.getValue();
  for (uint32_t left = in.getCount(); left > 0; --left) {
    footer.columns.push_back(readColumn(in, file_bytes, info.columns.emplace_back()));
  }
  for (uint32_t left = in.atEnd() ? 0 : in.getCount(); left > 0; --left) {
    footer.sections.insert(readPlace(in, file_bytes));
  }
  return footer;
}

SegmentContents readSegmentFile(std::string_view bytes) {
  if (bytes.size() < kSectionAlignment + kTrailerBytes || !bytes.starts_with(kSegmentMagic)) {
    fail(ErrorCode::kCorrupt,
         "this is no Gamay segment (Pinot's own segment files cannot be read: build the segment "
         "again from its source data)");
  }
  SegmentFooter footer = SegmentFooter::read(bytes, bytes.size());
  ByteReader::require(bytes.starts_with(header()), "a wrong header or version");
  const auto take = [&](const auto& places, auto& sections, std::string_view owner) {
    for (const auto& [kind, place] : places) {
      const std::string_view section = bytes.substr(place.offset, place.size_bytes);
      place.verify(section, owner);
      sections.emplace(kind, section);
    }
  };
  SegmentContents file{.info = std::move(footer.info)};
  for (size_t i = 0; i < footer.columns.size(); ++i) {
    StoredColumn& column = file.columns.emplace_back(footer.columns[i].encoding);
    take(footer.columns[i].sections, column.sections, "column " + file.info.columns[i].name);
  }
  take(footer.sections, file.sections, "a section of the segment");
  return file;
}

}  // namespace gamay
