#include "lake/rows/piece_reader.h"

#include <algorithm>
#include <set>

#include "common/bits.h"
#include "lake/rows/deletes.h"
#include "lake/side/side_container.h"
#include "segment/constant_column.h"

namespace gamay {
namespace {

// A few pages of a column cannot be cached. Once it has been asked for more often than this, it is
// read whole, and can.
constexpr uint32_t kSparseReadsMax = 2;
// What a value takes on its way from a page to a chunk.
constexpr uint64_t kDecodingBytesPerRow = 40;
constexpr uint64_t kChunkBytesPerRow = 4;

}  // namespace

PieceReader::PieceReader(const OpenLakeFile& file, const FileOutline& outline, size_t piece,
                         const FetchRequest& request)
    : file_(file),
      outline_(outline),
      piece_(piece),
      request_(request),
      row_count_(outline.pieces()[piece].row_count),
      cache_(file.reader.fetcher->cache()),
      chunks_(std::make_shared<ChunkSegment>(row_count_)) {}

ValueBounds PieceReader::boundsOf(ColumnId id) const {
  const LakeColumn* column = file_.reader.schema->find(id);
  if (column == nullptr || file_.file().constants.contains(id)) return file_.file().boundsOf(id);
  const FieldPath stored = column->findIn(outline_.fields());
  if (stored.empty()) return {.may_have_values = false};
  return column->hasOrder() ? outline_.boundsOf(piece_, stored, column->field.type) : ValueBounds();
}

bool PieceReader::mayPass() const {
  return request_.condition.mayPass([this](ColumnId id) { return boundsOf(id); });
}

uint64_t PieceReader::memoryBytes() {
  collect(/*may_wait=*/false);
  uint64_t bytes = missing_.empty() ? 0 : row_count_ * kDecodingBytesPerRow;
  for (const Missing& each : missing_)
    bytes += outline_.bytesOf(piece_, each.stored) + (row_count_ * kChunkBytesPerRow);
  return bytes;
}

Chunk PieceReader::readSide(const SideFile& side) const {
  Result<Chunk> chunk = catchFailure(
      [&] { return SideFileReader(*file_.reader.fetcher, side, request_).readColumn(piece_); });
  return chunk.ok() ? *std::move(chunk) : nullptr;  // Then it is computed.
}

bool PieceReader::collect(bool may_wait) {
  const auto add = [&](ColumnId id, Chunk chunk) {
    const bool is_found = chunk != nullptr;
    if (is_found) chunks_->add(id, std::move(chunk));
    return is_found;
  };
  bool is_complete = true;
  std::set<ColumnId> seen;
  for (std::vector<ColumnId> left = request_.columns; !left.empty();) {
    const ColumnId id = left.back();
    left.pop_back();
    if (!seen.insert(id).second) continue;
    if (const auto constant = file_.file().constants.find(id);
        constant != file_.file().constants.end()) {
      if (!constant->second.isNull()) add(id, std::make_shared<ConstantColumn>(constant->second));
      continue;
    }
    if (const LakeColumn* column = file_.reader.schema->find(id)) {
      FieldPath stored = column->findIn(outline_.fields());
      const CacheKey key = file_.keyOfChunk(piece_, *column);
      if (!stored.empty() && !add(id, may_wait ? cache_.find(key) : cache_.findInMemory(key)))
        missing_.push_back({column, std::move(stored)});
      continue;
    }
    const auto side = std::ranges::find(file_.segment->sides, id, &SideFile::column);
    if (side != file_.segment->sides.end()) {
      if (add(id, cache_.findInMemory(SideFileReader::keyOfColumn(*side, piece_)))) continue;
      if (may_wait && add(id, readSide(*side))) continue;
      is_complete = false;
    }
    if (const auto more = request_.fallbacks.find(id); more != request_.fallbacks.end())
      left.insert(left.end(), more->second.begin(), more->second.end());
  }
  return is_complete && missing_.empty();
}

std::optional<PinnedSegment> PieceReader::findAtHand() {
  if (!collect(/*may_wait=*/false)) return std::nullopt;
  if (!file_.file().deletes.empty()) {
    undeleted_ = cache_.memory().find<LiveRows>(keyOfLiveRows(file_, piece_));
    if (!undeleted_) return std::nullopt;
  }
  return pin();
}

PinnedSegment PieceReader::fetch(std::optional<LiveRows> wanted) {
  wanted_ = std::move(wanted);
  if (isRuledOut() || !mayPass()) return {};
  const LakeAccess access = file_.reader.accessFor(request_);
  if (!file_.file().deletes.empty()) undeleted_ = liveRowsOf(file_, outline_, piece_, access);
  collect(/*may_wait=*/true);
  if (missing_.empty()) return pin();

  RemoteFile bytes = access.open(file_.file().stored);
  narrowToEnough();
  narrowByChunks();
  if (!isRuledOut()) narrowByPages(bytes);
  if (const std::vector<Missing> first = takeLookedUpColumns(); !first.empty() && !isRuledOut()) {
    load(first, bytes);
    narrowByChunks();
  }
  if (isRuledOut()) return {};
  load(missing_, bytes);
  return pin();
}

void PieceReader::narrowToEnough() {
  if (!request_.rows_enough || undeleted_ || *request_.rows_enough >= row_count_) return;
  LiveRows first(wordsForBits(row_count_));
  markRun(first, 0, *request_.rows_enough);
  keepCommonRows(wanted_, std::move(first));
}

void PieceReader::narrowByChunks() {
  const RowId end = wanted_ ? endOfRows(*wanted_) : row_count_;
  if (end == 0) return;
  const auto mark = [&](const ColumnTest& test) {
    const Column* column = chunks_->findColumn(test.column);
    std::optional<LiveRows> rows = column != nullptr ? test.markRows(*column, end) : std::nullopt;
    if (rows) rows->resize(wordsForBits(row_count_));
    return rows;
  };
  keepCommonRows(wanted_, request_.condition.markRows(mark));
}

void PieceReader::narrowByPages(RemoteFile& bytes) {
  const auto find_unread = [&](const ColumnTest& test) -> const Missing* {
    const auto found = std::ranges::find(missing_, test.column,
                                         [](const Missing& each) { return each.column->id; });
    return found != missing_.end() && test.ranges && found->column->hasOrder() ? &*found : nullptr;
  };
  std::vector<ByteRange> indexes;
  request_.condition.forEachTest([&](const ColumnTest& test) {
    if (const Missing* unread = find_unread(test))
      std::ranges::copy(outline_.pageIndexOf(piece_, unread->stored), std::back_inserter(indexes));
  });
  bytes.prefetch(std::move(indexes));
  const auto mark = [&](const ColumnTest& test) -> std::optional<LiveRows> {
    const Missing* unread = find_unread(test);
    if (unread == nullptr) return std::nullopt;
    return outline_.markPages(piece_, unread->stored, unread->column->field.type, test, bytes);
  };
  keepCommonRows(wanted_, request_.condition.markRows(mark));
}

// Reading them first costs a round trip, which pays where few rows are likely to be left.
std::vector<PieceReader::Missing> PieceReader::takeLookedUpColumns() {
  std::set<ColumnId> looked_up;
  request_.condition.forEachTest([&](const ColumnTest& test) {
    if (test.isLookup()) looked_up.insert(test.column);
  });
  const auto own = std::ranges::partition(
      missing_, [&](const Missing& each) { return !looked_up.contains(each.column->id); });
  if (own.size() == missing_.size()) return {};
  std::vector<Missing> first(own.begin(), own.end());
  missing_.erase(own.begin(), own.end());
  return first;
}

void PieceReader::load(std::span<const Missing> columns, RemoteFile& bytes) {
  const bool has_few = wanted_ && FileOutline::areFew(countBits(*wanted_), row_count_);
  std::vector<const LiveRows*> rows;
  std::vector<ByteRange> ranges;
  for (const auto& [column, stored] : columns) {
    const bool is_sparse =
        has_few && cache_.memory().countUse(file_.keyOfChunk(piece_, *column)) <= kSparseReadsMax;
    rows.push_back(is_sparse ? &*wanted_ : nullptr);
    if (is_sparse)
      std::ranges::copy(outline_.pageIndexOf(piece_, stored), std::back_inserter(ranges));
  }
  bytes.prefetch(std::exchange(ranges, {}));
  std::vector<ColumnRead> plans;
  for (const auto& [column, stored] : columns) {
    plans.push_back(outline_.planRead(piece_, stored, column->field, rows[plans.size()], bytes));
    std::ranges::copy(plans.back().ranges, std::back_inserter(ranges));
  }
  bytes.prefetch(std::move(ranges));

  file_.reader.fetcher->decode([&] {
    for (size_t i = 0; i < columns.size(); ++i) {
      request_.patience.requireWanted();
      const auto& [column, stored] = columns[i];
      const RowRun last = plans[i].runs.back();
      std::optional<CacheKey> key;
      if (last.end - last.begin == row_count_) key = file_.keyOfChunk(piece_, *column);
      // Another scan may have read it meanwhile.
      Chunk chunk = key ? cache_.findInMemory(*key) : nullptr;
      if (!chunk) {
        Vector owner;
        const Vector values = outline_.read(piece_, stored, *column, plans[i], bytes, owner);
        chunk = cache_.add(key, encodeColumnQuickly(values), last.end);
      }
      chunks_->add(column->id, std::move(chunk));
    }
  });
  bytes.release();
}

bool PieceReader::isRuledOut() const { return wanted_ && endOfRows(*wanted_) == 0; }

// Many rows are left to the scan, whose shortcuts need them all.
PinnedSegment PieceReader::pin() {
  if (!wanted_ || !FileOutline::areFew(countBits(*wanted_), row_count_))
    return {chunks_, row_count_, undeleted_};
  const RowId end = endOfRows(*wanted_);
  if (undeleted_) keepCommonRows(wanted_, *undeleted_);
  return {chunks_, end, std::make_shared<const LiveRows>(*std::move(wanted_))};
}

}  // namespace gamay
