#include "segment/segment_rewriter.h"

#include <numeric>

#include "common/check.h"
#include "index/index_type.h"
#include "segment/column_encoder.h"
#include "segment/star_tree/star_tree_writer.h"

namespace gamay {
namespace {

bool holdsValues(SectionKind kind) {
  return kind <= SectionKind::kDistinctSketch || kind == SectionKind::kHistogram ||
         (kind >= SectionKind::kCompressedTexts && kind <= SectionKind::kDecimalScale);
}

bool hasIndex(const StoredColumn& column, const IndexSpec& index) {
  const uint16_t kind = index.type->sectionKind();
  const auto settings = column.sections.find(settingsSectionOf(kind));
  return column.sections.contains(SectionKind{kind}) &&
         index.settings ==
             (settings == column.sections.end() ? "" : ByteReader(settings->second).getText());
}

// Whether the section is to stay in a column that has these indexes.
bool stays(SectionKind kind, const StoredColumn& column, std::span<const IndexSpec> indexes) {
  return holdsValues(kind) || std::ranges::any_of(indexes, [&](const IndexSpec& index) {
           const uint16_t own = index.type->sectionKind();
           return (kind == SectionKind{own} || kind == settingsSectionOf(own)) &&
                  hasIndex(column, index);
         });
}

bool hasExactly(const StoredColumn& column, std::span<const IndexSpec> indexes) {
  return std::ranges::all_of(indexes, [&](const auto& index) { return hasIndex(column, index); }) &&
         std::ranges::all_of(column.sections, [&](const auto& section) {
           return stays(section.first, column, indexes);
         });
}

EncodedColumn copyOf(const ColumnInfo& info, const StoredColumn& stored,
                     std::span<const IndexSpec> indexes) {
  EncodedColumn copy{info, stored.encoding};
  for (const auto& [kind, bytes] : stored.sections) {
    if (stays(kind, stored, indexes)) copy.sections[kind] = bytes;
  }
  return copy;
}

}  // namespace

SegmentRewriter::SegmentRewriter(const SealedSegment& stored, const Segment& rows,
                                 const SegmentSpec& spec)
    : stored_(stored), rows_(rows), spec_(spec), contents_(readSegmentFile(stored.bytes())) {}

std::optional<size_t> SegmentRewriter::findStored(ColumnId id) const {
  const std::vector<ColumnInfo>& columns = contents_.info.columns;
  const auto found = std::ranges::find(columns, id, &ColumnInfo::id);
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

std::optional<size_t> SegmentRewriter::findKept(const ColumnSpec& column) const {
  const std::optional<size_t> position = findStored(column.id);
  const bool is_kept = position && rows_.findColumn(column.id) == stored_.findColumn(column.id) &&
                       encodingSuits(contents_.info.columns[*position], stored_.rowCount(), column);
  return is_kept ? position : std::nullopt;
}

bool SegmentRewriter::isUpToDate() const {
  const auto is_as_asked = [&](const ColumnSpec& column) {
    const std::optional<size_t> kept = findKept(column);
    return kept && hasExactly(contents_.columns[*kept], column.indexes);
  };
  const auto is_stored = [&](const std::string& name) {
    return findStored(columnIdFor(name)).has_value();
  };
  return contents_.columns.size() == spec_.columns.size() + spec_.truncated_times.size() &&
         std::ranges::all_of(spec_.columns, is_as_asked) &&
         std::ranges::all_of(spec_.truncated_times, is_stored) && hasStarTreesOf(stored_, spec_);
}

Vector SegmentRewriter::readWhole(const ColumnSpec& column) const {
  const Column* source = rows_.findColumn(column.id);
  GAMAY_CHECK(source != nullptr && source->type() == column.type);
  std::vector<RowId> all(stored_.rowCount());
  std::iota(all.begin(), all.end(), 0);
  Vector values(column.type);
  source->read(all, /*with_nulls=*/true, values);
  return values;
}

void SegmentRewriter::writeColumn(const ColumnSpec& column, SegmentFileWriter& writer) const {
  std::optional<Vector> values;
  const auto read = [&]() -> const Vector& {
    return values ? *values : values.emplace(readWhole(column));
  };
  const auto copy = [&](size_t position, std::span<const IndexSpec> indexes) {
    return copyOf(contents_.info.columns[position], contents_.columns[position], indexes);
  };

  const std::optional<size_t> kept = findKept(column);
  if (kept) {
    EncodedColumn encoded = copy(*kept, column.indexes);
    ColumnSpec lacking = column;
    std::erase_if(lacking.indexes,
                  [&](const auto& index) { return hasIndex(contents_.columns[*kept], index); });
    if (!lacking.indexes.empty()) indexSealedColumn(read(), lacking, encoded);
    std::move(encoded).addTo(writer);
  } else {
    encodeColumn(read(), column).addTo(writer);
  }

  for (const std::string_view hidden : truncatedTimesOf(column, spec_)) {
    const std::optional<size_t> stored = kept ? findStored(columnIdFor(hidden)) : std::nullopt;
    (stored ? copy(*stored, {}) : encodeTruncatedTime(read(), hidden)).addTo(writer);
  }
}

SegmentInfo SegmentRewriter::write(WritableFile& file) const {
  SegmentFileWriter writer(file);
  for (const ColumnSpec& column : spec_.columns) writeColumn(column, writer);
  addStarTrees(rows_, stored_.rowCount(), spec_, writer);
  for (const auto& [kind, bytes] : contents_.sections) {
    if (kind == SectionKind::kRowHistory || kind == SectionKind::kRowPlaces ||
        kind == SectionKind::kRejectedRows) {
      writer.addSection(kind, std::string(bytes));
    }
  }
  return writer.finish(contents_.info);
}

}  // namespace gamay
