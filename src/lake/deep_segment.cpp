#include "lake/deep_segment.h"

#include <algorithm>

namespace gamay {
namespace {

using Part = CacheKey::Part;

constexpr uint64_t kFirstTailBytes = 2048;

// The positions, among the footer's columns, of those that a request needs.
std::vector<size_t> columnsFor(const FetchRequest& request, const SegmentInfo& info) {
  std::vector<ColumnId> wanted = request.columns;
  std::set<ColumnId> seen;
  std::vector<size_t> positions;
  while (!wanted.empty()) {
    const ColumnId id = wanted.back();
    wanted.pop_back();
    if (!seen.insert(id).second) continue;
    const auto column = std::ranges::find(info.columns, id, &ColumnInfo::id);
    const bool is_stored = column != info.columns.end();
    if (is_stored) positions.push_back(column - info.columns.begin());
    const auto more = request.fallbacks.find(id);
    if (more != request.fallbacks.end() && (!is_stored || column->null_count == info.row_count))
      wanted.insert(wanted.end(), more->second.begin(), more->second.end());
  }
  return positions;
}

// It is one piece, since a column's dictionary and indexes are of all its rows.
class DeepSegment final : public RemoteRows, public std::enable_shared_from_this<DeepSegment> {
 public:
  DeepSegment(std::shared_ptr<Fetcher> fetcher, DeepFile file,
              std::map<ColumnId, ValueBounds> bounds)
      : fetcher_(std::move(fetcher)), file_(std::move(file)), bounds_(std::move(bounds)) {}

  ValueBounds boundsOf(ColumnId column) const override {
    const auto found = bounds_.find(column);
    return found == bounds_.end() ? ValueBounds() : found->second;
  }

  std::optional<std::vector<PinnedSegment>> findAtHand(const FetchRequest& request) const override {
    if (!mayPass(request)) return std::vector<PinnedSegment>();
    const auto footer = fetcher_->cache().memory().find<SegmentFooter>(key_.with(Part::kOutline));
    if (!footer) return std::nullopt;
    const auto piece = std::make_shared<ChunkSegment>(footer->info.row_count);
    for (const size_t position : columnsFor(request, footer->info)) {
      Chunk chunk = fetcher_->cache().findInMemory(keyOfColumn(position));
      if (!chunk) return std::nullopt;
      piece->add(footer->info.columns[position].id, std::move(chunk));
    }
    return std::vector{PinnedSegment::whole(piece)};
  }

  std::vector<RemotePiece> divide(const FetchRequest& request) const override {
    if (!mayPass(request)) return {};
    const auto footer =
        namingFile(file_.name, [&] { return DeepSegmentFile(*fetcher_, file_, request).footer(); });
    RemotePiece piece{.fetch = [self = shared_from_this(), footer](const FetchRequest& asked) {
      return namingFile(self->file_.name, [&] { return self->fetch(*footer, asked); });
    }};
    // As it is fetched, and as it is kept.
    for (const size_t position : columnsFor(request, footer->info))
      piece.memory_bytes += 2 * footer->info.columns[position].size_bytes;
    return {std::move(piece)};
  }

  bool post(std::function<void()> work) const override { return fetcher_->post(std::move(work)); }

  std::string fetchSection(SectionKind kind) const override {
    return namingFile(file_.name, [&] {
      const FetchRequest request;
      DeepSegmentFile file(*fetcher_, file_, request);
      const auto footer = file.footer();
      const auto found = footer->sections.find(kind);
      return std::string(found == footer->sections.end() ? "" : file.section(found->second));
    });
  }

 private:
  bool mayPass(const FetchRequest& request) const {
    return request.condition.mayPass([this](ColumnId column) { return boundsOf(column); });
  }

  CacheKey keyOfColumn(size_t position) const { return key_.with(Part::kColumn).with(position); }

  PinnedSegment fetch(const SegmentFooter& footer, const FetchRequest& request) const {
    if (!mayPass(request)) return {};
    ChunkCache& cache = fetcher_->cache();
    const auto piece = std::make_shared<ChunkSegment>(footer.info.row_count);
    std::vector<size_t> missing;
    std::vector<ByteRange> ranges;
    for (const size_t position : columnsFor(request, footer.info)) {
      if (Chunk chunk = cache.find(keyOfColumn(position))) {
        piece->add(footer.info.columns[position].id, std::move(chunk));
        continue;
      }
      missing.push_back(position);
      for (const auto& [kind, place] : footer.columns[position].sections)
        ranges.push_back({place.offset, place.size_bytes});
    }
    DeepSegmentFile file(*fetcher_, file_, request);
    file.bytes().prefetch(std::move(ranges));
    fetcher_->decode([&] {
      for (const size_t position : missing) {
        EncodedColumn column{footer.info.columns[position], footer.columns[position].encoding};
        for (const auto& [kind, place] : footer.columns[position].sections)
          column.sections[kind] = file.section(place);
        piece->add(footer.info.columns[position].id,
                   cache.add(keyOfColumn(position), std::move(column), footer.info.row_count));
      }
    });
    return PinnedSegment::whole(piece);
  }

  const std::shared_ptr<Fetcher> fetcher_;
  const DeepFile file_;
  const std::map<ColumnId, ValueBounds> bounds_;
  const CacheKey key_ = DeepSegmentFile::keyOf(file_);
};

}  // namespace

DeepSegmentFile::DeepSegmentFile(Fetcher& fetcher, const DeepFile& file,
                                 const FetchRequest& request)
    : cache_(fetcher.cache().memory()),
      file_(file),
      bytes_(
          fetcher, file.size_bytes,
          [&](uint64_t offset, std::span<char> target) {
            fetcher.readDeep(file, offset, target, request.patience);
          },
          request.bytes_read.get()) {}

CacheKey DeepSegmentFile::keyOf(const DeepFile& file) {
  return CacheKey::of(file.name, file.table).with(file.checksum);
}

std::shared_ptr<const SegmentFooter> DeepSegmentFile::footer() {
  const CacheKey key = keyOf(file_).with(Part::kOutline);
  if (auto known = cache_.find<SegmentFooter>(key)) return known;
  const size_t size = SegmentFooter::bytesNeeded(bytes_.tail(kFirstTailBytes));
  auto footer =
      std::make_shared<const SegmentFooter>(SegmentFooter::read(bytes_.tail(size), bytes_.size()));
  if (footer->info.checksum != file_.checksum)
    fail(ErrorCode::kCorrupt, "its checksum is not the one that was committed");
  return cache_.keep(key, std::move(footer), 4 * size);
}

std::string_view DeepSegmentFile::section(const SectionPlace& place) {
  const std::string_view bytes = bytes_.view({place.offset, place.size_bytes});
  place.verify(bytes, "a section");
  return bytes;
}

std::shared_ptr<const RemoteRows> openDeepSegment(std::shared_ptr<Fetcher> fetcher, DeepFile file,
                                                  std::map<ColumnId, ValueBounds> bounds) {
  return std::make_shared<DeepSegment>(std::move(fetcher), std::move(file), std::move(bounds));
}

}  // namespace gamay
