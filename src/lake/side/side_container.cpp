#include "lake/side/side_container.h"

#include <algorithm>
#include <map>

#include "common/checksum.h"

namespace gamay {
namespace {

using Part = CacheKey::Part;

constexpr uint32_t kSideVersion = 1;
// A range that reaches over more of the pages than this is not selective.
constexpr size_t kWidePageCountMin = 4;
constexpr size_t kWideShareDivisor = 4;

// The shortest key that is above `last` and not above `next`.
std::string_view separatorOf(std::string_view last, std::string_view next) {
  return next.substr(0, std::ranges::mismatch(next, last).in1 - next.begin() + 1);
}

uint32_t pageChecksum(std::string_view bytes) { return static_cast<uint32_t>(checksumOf(bytes)); }

}  // namespace

SideFileWriter::SideFileWriter(SideKind kind) : kind_(kind) {
  directory_.put(kSideVersion);
  directory_.put(kind);
  putShortText(rulesOf(kind), directory_);
}

void SideFileWriter::addPiece(const std::optional<Vector>& values, RowId row_count) {
  std::vector<SidePage> pages;
  if (values)
    pages = kind_ == SideKind::kColumn ? std::vector{SidePage{.bytes = encodeChunk(*values)}}
                                       : typeOf(kind_).write(*values);
  putVarint(row_count, directory_);
  directory_.put(!values || (values->nulls() != nullptr &&
                             std::count(values->nulls(), values->nulls() + row_count, 1) > 0));
  putVarint(pages.size(), directory_);
  for (size_t i = 0; i < pages.size(); ++i) {
    putShortText(i == 0 ? "" : separatorOf(pages[i - 1].last_key, pages[i].first_key), directory_);
    putVarint(pages[i].bytes.size(), directory_);
    directory_.put(pageChecksum(pages[i].bytes));
    pages_ += pages[i].bytes;
  }
}

SegmentInfo SideFileWriter::finish(SegmentInfo info, WritableFile& file) && {
  putVarint(0, directory_);  // No piece has so few rows.
  SegmentFileWriter writer(file);
  writer.addSection(SectionKind::kSidePages, std::move(pages_));
  writer.addSection(SectionKind::kSideDirectory, directory_.take());
  return writer.finish(std::move(info));
}

bool mayHelp(const SideFile& side, const ColumnTest& test) {
  return side.column == test.column && side.kind != SideKind::kColumn &&
         typeOf(side.kind).helps(test);
}

struct SideFileReader::Place {
  std::string separator;
  ByteRange bytes;
  uint32_t checksum = 0;
};

struct SideFileReader::Directory {
  struct Piece {
    RowId row_count = 0;
    bool has_nulls = false;
    std::vector<Place> pages;
  };
  std::vector<Piece> pieces;
};

SideFileReader::Directory SideFileReader::readDirectory(std::string_view bytes,
                                                        uint64_t pages_offset, SideKind kind) {
  ByteReader in(bytes);
  if (in.get<uint32_t>() != kSideVersion || in.getEnum(SideKind::kColumn) != kind ||
      getShortText(in) != rulesOf(kind))
    fail(ErrorCode::kUnsupported, "another release has made this side file");
  Directory directory;
  while (const auto row_count = static_cast<RowId>(getVarint(in))) {
    Directory::Piece piece{row_count, in.get<bool>()};
    for (uint64_t left = getVarint(in); left > 0; --left) {
      piece.pages.push_back(
          {std::string(getShortText(in)), {pages_offset, getVarint(in)}, in.get<uint32_t>()});
      pages_offset = piece.pages.back().bytes.end();
    }
    directory.pieces.push_back(std::move(piece));
  }
  return directory;
}

SideFileReader::SideFileReader(Fetcher& fetcher, const SideFile& side, const FetchRequest& request)
    : cache_(fetcher.cache()),
      side_(side),
      key_(DeepSegmentFile::keyOf(side.file)),
      file_(fetcher, side.file, request),
      directory_(cache_.memory().find<Directory>(key_.with(Part::kMetadata))) {
  if (directory_) return;
  const auto footer = file_.footer();
  const auto place_of = [&](SectionKind kind) {
    ByteReader::require(footer->sections.contains(kind), "no side index");
    return footer->sections.find(kind)->second;
  };
  const std::string_view bytes = file_.section(place_of(SectionKind::kSideDirectory));
  const auto directory = std::make_shared<const Directory>(
      readDirectory(bytes, place_of(SectionKind::kSidePages).offset, side.kind));
  directory_ = cache_.memory().keep(key_.with(Part::kMetadata), directory, 8 * bytes.size());
}

size_t SideFileReader::pieceCount() const { return directory_->pieces.size(); }

std::string_view SideFileReader::fetchPage(const Place& page) {
  const std::string_view bytes = file_.bytes().view(page.bytes);
  ByteReader::require(pageChecksum(bytes) == page.checksum, "a page with a wrong checksum");
  return bytes;
}

bool SideFileReader::visitPages(std::span<const Place> pages, std::span<const KeyRange> ranges,
                                const PiecePages::Visit& visit) {
  if (pages.empty()) return true;
  const auto page_of = [&](const std::string& key) {
    return &*std::prev(std::ranges::upper_bound(pages.subspan(1), key, {}, &Place::separator));
  };
  std::map<const Place*, std::vector<const KeyRange*>> asked;
  for (const KeyRange& range : ranges) {
    const Place* first = page_of(range.low);
    const Place* last = range.high ? page_of(*range.high) : &pages.back();
    if (std::cmp_greater(last - first,
                         std::max(kWidePageCountMin, pages.size() / kWideShareDivisor)))
      return false;
    for (const Place* page = first; page <= last; ++page) asked[page].push_back(&range);
  }
  const auto key_of = [&](const Place* page) {
    return key_.with(Part::kPage).with(page->bytes.offset);
  };
  std::vector<ByteRange> missing;
  for (const auto& [page, own] : asked) {
    if (!cache_.memory().find<std::string>(key_of(page))) missing.push_back(page->bytes);
  }
  file_.bytes().prefetch(std::move(missing));
  for (const auto& [page, own] : asked) {
    auto bytes = cache_.memory().find<std::string>(key_of(page));
    if (!bytes) {
      bytes = cache_.memory().keep(
          key_of(page), std::make_shared<const std::string>(fetchPage(*page)), page->bytes.size);
    }
    for (const KeyRange* range : own) visit(ByteReader(*bytes), *range);
  }
  return true;
}

std::optional<LiveRows> SideFileReader::markRows(size_t piece, const ColumnTest& test) {
  ByteReader::require(piece < pieceCount(), "too few pieces");
  const Directory::Piece& own = directory_->pieces[piece];
  if (own.has_nulls && test.nulls_pass) return std::nullopt;
  const auto for_each = [&](std::span<const KeyRange> ranges, const PiecePages::Visit& visit) {
    return visitPages(own.pages, ranges, visit);
  };
  return typeOf(side_.kind).mark(test, {own.row_count, for_each});
}

CacheKey SideFileReader::keyOfColumn(const SideFile& side, size_t piece) {
  return DeepSegmentFile::keyOf(side.file).with(Part::kColumn).with(piece);
}

Chunk SideFileReader::readColumn(size_t piece) {
  ByteReader::require(piece < pieceCount(), "too few pieces");
  const std::vector<Place>& pages = directory_->pieces[piece].pages;
  return pages.empty() ? nullptr
                       : cache_.addEncoded(keyOfColumn(side_, piece), fetchPage(pages.front()));
}

}  // namespace gamay
