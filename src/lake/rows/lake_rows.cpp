#include "lake/rows/lake_rows.h"

#include <algorithm>

#include "common/bits.h"
#include "common/log.h"
#include "lake/rows/piece_reader.h"
#include "lake/side/side_container.h"
#include "segment/constant_column.h"

namespace gamay {
namespace {

using Pieces = std::vector<PinnedSegment>;

class LakeRows final : public Segment,
                       private RemoteRows,
                       public std::enable_shared_from_this<LakeRows> {
 public:
  explicit LakeRows(OpenLakeFile open) : open_(std::move(open)), file_(open_.file()) {}

  RowId rowCount() const override {
    return std::clamp<uint64_t>(file_.row_count, 1, kSegmentValuesMax);
  }
  const Column* findColumn(ColumnId /*id*/) const override { return nullptr; }
  const RemoteRows* remoteRows() const override { return this; }

 private:
  ValueBounds boundsOf(ColumnId column) const override { return file_.boundsOf(column); }
  bool post(std::function<void()> work) const override { return fetcher().post(std::move(work)); }

  std::optional<Pieces> findAtHand(const FetchRequest& request) const override {
    if (!file_.mayPass(request.condition)) return Pieces();
    if (std::optional<PinnedSegment> rows = fromMetadata(request)) return Pieces{*std::move(rows)};
    const auto outline =
        fetcher().cache().memory().find<FileOutline>(keyOfOutline(open_.key, file_.stored.layout));
    if (!outline || findHelpfulSide(request) != nullptr) return std::nullopt;
    return namingFile(file_.stored.location, [&]() -> std::optional<Pieces> {
      requireRecordedRows(*outline);
      Pieces pieces;
      for (size_t piece = 0; piece < outline->pieces().size(); ++piece) {
        PieceReader reader(open_, *outline, piece, request);
        if (!reader.mayPass()) continue;
        std::optional<PinnedSegment> rows = reader.findAtHand();
        if (!rows) return std::nullopt;
        pieces.push_back(*std::move(rows));
      }
      return pieces;
    });
  }

  std::vector<RemotePiece> divide(const FetchRequest& request) const override {
    if (!file_.mayPass(request.condition)) return {};
    if (std::optional<PinnedSegment> rows = fromMetadata(request))
      return {{.fetch = [rows](const FetchRequest& /*asked*/) { return *rows; }}};
    const std::vector<uint8_t> is_ruled_out = ruleOutBySides(request);
    if (!is_ruled_out.empty() && std::ranges::count(is_ruled_out, 0) == 0) return {};

    const auto outline = outlineOf(open_.reader.accessFor(request), file_.stored);
    std::vector<RemotePiece> pieces;
    namingFile(file_.stored.location, [&] {
      requireRecordedRows(*outline);
      for (size_t piece = 0; piece < outline->pieces().size(); ++piece) {
        PieceReader reader(open_, *outline, piece, request);
        if ((piece < is_ruled_out.size() && is_ruled_out[piece] != 0) || !reader.mayPass())
          continue;
        pieces.push_back({reader.memoryBytes(),
                          [self = shared_from_this(), outline, piece](const FetchRequest& asked) {
                            return self->fetch(*outline, piece, asked);
                          }});
      }
    });
    return pieces;
  }

  PinnedSegment fetch(const FileOutline& outline, size_t piece, const FetchRequest& request) const {
    return namingFile(file_.stored.location, [&] {
      std::optional<LiveRows> wanted = markBySides(piece, request);
      if (wanted && wanted->size() != wordsForBits(outline.pieces()[piece].row_count))
        wanted.reset();
      return PieceReader(open_, outline, piece, request).fetch(std::move(wanted));
    });
  }

  void requireRecordedRows(const FileOutline& outline) const {
    if (file_.is_count_exact && outline.rowCount() != file_.row_count)
      fail(ErrorCode::kCorrupt, "it has {} rows, but its table records {}", outline.rowCount(),
           file_.row_count);
  }

  // A count, or a query of partition columns, need not open the file.
  std::optional<PinnedSegment> fromMetadata(const FetchRequest& request) const {
    if (!file_.is_count_exact || file_.row_count != rowCount() || !file_.deletes.empty() ||
        request.lists_every_piece)
      return std::nullopt;
    const auto piece = std::make_shared<ChunkSegment>(rowCount());
    for (const ColumnId id : request.columns) {
      const auto constant = file_.constants.find(id);
      if (constant == file_.constants.end()) return std::nullopt;
      if (!constant->second.isNull())
        piece->add(id, std::make_shared<ConstantColumn>(constant->second));
    }
    return PinnedSegment::whole(piece);
  }

  const SideFile* findHelpfulSide(const FetchRequest& request) const {
    const SideFile* found = nullptr;
    for (const SideFile& side : open_.segment->sides) {
      request.condition.forEachTest([&](const ColumnTest& test) {
        if (mayHelp(side, test)) found = &side;
      });
    }
    return found;
  }

  // An index that cannot be read is as good as none.
  std::optional<LiveRows> markBySides(size_t piece, const FetchRequest& request) const {
    const auto mark = [&](const ColumnTest& test) {
      std::optional<LiveRows> rows;
      for (const SideFile& side : open_.segment->sides) {
        if (mayHelp(side, test))
          keepCommonRows(rows, SideFileReader(fetcher(), side, request).markRows(piece, test));
      }
      return rows;
    };
    const auto rows = catchFailure([&] { return request.condition.markRows(mark); });
    return rows.ok() ? *rows : std::nullopt;
  }

  // A flag for each piece, or none. It comes before the footer, which may then not be needed.
  std::vector<uint8_t> ruleOutBySides(const FetchRequest& request) const {
    const SideFile* side = findHelpfulSide(request);
    if (side == nullptr) return {};
    const Result<size_t> count =
        catchFailure([&] { return SideFileReader(fetcher(), *side, request).pieceCount(); });
    if (!count.ok() && count.status().code() != ErrorCode::kCancelled)
      logWarning("scanning {} without its index: {}", file_.stored.location,
                 count.status().message());
    std::vector<uint8_t> is_ruled_out(count.ok() ? *count : 0);
    fetcher().forEach(is_ruled_out.size(), [&](size_t piece) {
      const std::optional<LiveRows> rows = markBySides(piece, request);
      is_ruled_out[piece] = rows && endOfRows(*rows) == 0 ? 1 : 0;
    });
    return is_ruled_out;
  }

  Fetcher& fetcher() const { return *open_.reader.fetcher; }

  const OpenLakeFile open_;
  const LakeFile& file_;
};

}  // namespace

PinnedSegment openLakeSegment(const LakeReader& reader,
                              std::shared_ptr<const LakeSegment> segment) {
  const LakeAccess access{*reader.fetcher, *reader.store, reader.source_id};
  const CacheKey key = access.keyOf(segment->file->stored);
  return PinnedSegment::whole(
      std::make_shared<LakeRows>(OpenLakeFile{reader, std::move(segment), key}));
}

}  // namespace gamay
