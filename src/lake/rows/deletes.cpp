#include "lake/rows/deletes.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "common/bits.h"

namespace gamay {
namespace {

using Part = CacheKey::Part;
using PositionsByFile = absl::flat_hash_map<std::string, std::vector<uint64_t>>;
using KeySet = absl::flat_hash_set<std::string>;

constexpr size_t kEntryOverheadBytes = 64;

std::shared_ptr<const PositionsByFile> positionsIn(const DeleteFile& source,
                                                   const LakeAccess& access) {
  const CacheKey key = access.keyOf(source.stored).with(Part::kDeletes);
  if (auto known = access.memory().find<PositionsByFile>(key)) return known;
  static const LakeSchema kSchema(
      {LakeField::primitive("file_path", "string"), LakeField::primitive("pos", "long")}, false);
  PositionsByFile positions;
  size_t bytes = 0;
  const std::array columns = {kSchema.columns().data(), &kSchema.columns()[1]};
  forEachPieceOf(access, source.stored, columns, [&](std::span<const Vector> values) {
    std::vector<uint64_t>* own = nullptr;
    for (size_t row = 0; row < values[0].size(); ++row) {
      ByteReader::require(!values[0].isNull(row) && !values[1].isNull(row),
                          "a delete with no position");
      const auto path = values[0].at<std::string_view>(row);
      if (row == 0 || path != values[0].at<std::string_view>(row - 1)) {
        own = &positions[LakeStore::locationOf(path)];
        bytes += path.size() + kEntryOverheadBytes;
      }
      own->push_back(values[1].at<int64_t>(row));
    }
    bytes += 2 * sizeof(uint64_t) * values[0].size();
  });
  for (auto& [path, own] : positions) std::ranges::sort(own);
  return access.memory().keep(key, std::make_shared<const PositionsByFile>(std::move(positions)),
                              bytes);
}

std::vector<const LakeColumn*> keyColumnsOf(const LakeSchema& keys) {
  std::vector<const LakeColumn*> columns;
  for (const LakeColumn& column : keys.columns()) {
    if (column.source().shape == LakeField::Shape::kPrimitive) columns.push_back(&column);
  }
  return columns;
}

// Nulls are equal here.
std::string keyOfRow(std::span<const Vector> columns, size_t row) {
  ByteWriter key;
  for (const Vector& column : columns) key.putValue(column.valueAt(row));
  return key.take();
}

std::shared_ptr<const KeySet> keysIn(const DeleteFile& source, const LakeAccess& access) {
  const CacheKey key =
      access.keyOf(source.stored).with(Part::kDeletes).with(source.keys->fingerprint());
  if (auto known = access.memory().find<KeySet>(key)) return known;
  KeySet keys;
  size_t bytes = 0;
  forEachPieceOf(
      access, source.stored, keyColumnsOf(*source.keys), [&](std::span<const Vector> values) {
        for (size_t row = 0; row < values.front().size(); ++row)
          bytes += keys.insert(keyOfRow(values, row)).first->size() + kEntryOverheadBytes;
      });
  return access.memory().keep(key, std::make_shared<const KeySet>(std::move(keys)), bytes);
}

void clearBit(LiveRows& rows, uint64_t row) { rows[row / 64] &= ~(uint64_t{1} << (row % 64)); }

// `deletes` all have the same key columns.
void removeEqualRows(std::span<const DeleteFile* const> deletes, const LakeFile& file,
                     const FileOutline& outline, size_t piece, const LakeAccess& access,
                     LiveRows& live) {
  std::vector<std::shared_ptr<const KeySet>> sets(deletes.size());
  access.fetcher.forEach(sets.size(), [&](size_t i) { sets[i] = keysIn(*deletes[i], access); });
  const auto remove = [&](std::span<const Vector> values) {
    for (size_t row = 0; row < values.front().size(); ++row) {
      const std::string key = keyOfRow(values, row);
      if (std::ranges::any_of(sets, [&](const auto& set) { return set->contains(key); }))
        clearBit(live, row);
    }
  };
  withColumnsOf(access, file.stored, outline, piece, keyColumnsOf(*deletes.front()->keys),
                file.constants, remove);
}

}  // namespace

CacheKey keyOfLiveRows(const OpenLakeFile& file, size_t piece) {
  return file.key.with(Part::kLiveRows).with(file.file().rowsId()).with(piece);
}

std::shared_ptr<const LiveRows> liveRowsOf(const OpenLakeFile& file, const FileOutline& outline,
                                           size_t piece, const LakeAccess& access) {
  const CacheKey key = keyOfLiveRows(file, piece);
  if (auto known = access.memory().find<LiveRows>(key)) return known;
  const auto [first_row, row_count] = outline.pieces()[piece];
  LiveRows live(wordsForBits(row_count));
  markRun(live, 0, row_count);
  std::map<uint64_t, std::vector<const DeleteFile*>> by_keys;
  for (const auto& source : file.file().deletes) {
    if (source->keys) {
      by_keys[source->keys->fingerprint()].push_back(source.get());
      continue;
    }
    const auto positions = positionsIn(*source, access);
    const auto own = positions->find(file.file().stored.location);
    if (own == positions->end()) continue;
    for (auto at = std::ranges::lower_bound(own->second, first_row);
         at != own->second.end() && *at - first_row < row_count; ++at)
      clearBit(live, *at - first_row);
  }
  for (const auto& [keys, deletes] : by_keys)
    removeEqualRows(deletes, file.file(), outline, piece, access, live);
  const size_t bytes = live.size() * sizeof(uint64_t);
  return access.memory().keep(key, std::make_shared<const LiveRows>(std::move(live)), bytes);
}

}  // namespace gamay
