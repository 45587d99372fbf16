#include "segment/sealed_segment.h"

#include "segment/sealed_column.h"
#include "segment/segment_file.h"
#include "segment/star_tree/star_tree.h"

namespace gamay {

SealedSegment::SealedSegment() = default;
SealedSegment::~SealedSegment() = default;

Result<std::shared_ptr<const SealedSegment>> SealedSegment::open(
    std::string_view bytes, std::shared_ptr<const void> owner) {
  return catchFailure([&] {
    SegmentContents file = readSegmentFile(bytes);
    std::shared_ptr<SealedSegment> segment(new SealedSegment());
    for (size_t i = 0; i < file.columns.size(); ++i) {
      segment->columns_.push_back(
          openSealedColumn(file.info.columns[i], file.columns[i], file.info.row_count));
      segment->column_ids_.push_back(file.info.columns[i].id);
      segment->column_sections_.push_back(std::move(file.columns[i].sections));
    }
    for (const auto& [kind, section] : file.sections) {
      if (kind != SectionKind::kStarTree) continue;
      segment->star_trees_.push_back(std::make_unique<StarTree>(section));
    }
    segment->info_ = std::move(file.info);
    segment->sections_ = std::move(file.sections);
    segment->owner_ = std::move(owner);
    segment->bytes_ = bytes;
    return std::shared_ptr<const SealedSegment>(std::move(segment));
  });
}

std::shared_ptr<const SealedSegment> SealedSegment::standFor(
    SegmentInfo info, std::shared_ptr<const RemoteRows> rows) {
  std::shared_ptr<SealedSegment> segment(new SealedSegment());
  segment->info_ = std::move(info);
  segment->remote_rows_ = std::move(rows);
  return segment;
}

std::string_view SealedSegment::section(SectionKind kind) const {
  const auto found = sections_.lower_bound(kind);
  return found != sections_.end() && found->first == kind ? found->second : std::string_view();
}

std::string_view SealedSegment::section(ColumnId column, SectionKind kind) const {
  const auto position = std::ranges::find(column_ids_, column);
  if (position == column_ids_.end()) return {};
  const auto& sections = column_sections_[position - column_ids_.begin()];
  const auto found = sections.find(kind);
  return found == sections.end() ? std::string_view() : found->second;
}

const Column* SealedSegment::findColumn(ColumnId id) const {
  const auto found = std::ranges::find(column_ids_, id);
  return found == column_ids_.end() ? nullptr : columns_[found - column_ids_.begin()].get();
}

}  // namespace gamay
