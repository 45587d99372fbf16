// A segment read in place from one immutable file.
#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "segment/format.h"
#include "segment/segment.h"
#include "segment/segment_info.h"

namespace gamay {

class SealedSegment final : public Segment {
 public:
  // `bytes` is the whole file, starting on a multiple of 8, and `owner` keeps it valid. Verifies
  // every checksum and offset: kCorrupt if one is wrong, kUnsupported for a newer format.
  static Result<std::shared_ptr<const SealedSegment>> open(std::string_view bytes,
                                                           std::shared_ptr<const void> owner);
  // For a file that stays where it is. `info` need not list its columns.
  static std::shared_ptr<const SealedSegment> standFor(SegmentInfo info,
                                                       std::shared_ptr<const RemoteRows> rows);

  ~SealedSegment() override;

  const SegmentInfo& info() const { return info_; }
  std::string_view bytes() const { return bytes_; }
  // The first of that kind that belongs to no column, with its padding. Empty if there is none.
  std::string_view section(SectionKind kind) const;
  std::string_view section(ColumnId column, SectionKind kind) const;

  RowId rowCount() const override { return info_.row_count; }
  const Column* findColumn(ColumnId id) const override;
  std::span<const std::unique_ptr<StarTree>> starTrees() const override { return star_trees_; }
  const RemoteRows* remoteRows() const override { return remote_rows_.get(); }

 private:
  SealedSegment();

  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
  SegmentInfo info_;
  std::multimap<SectionKind, std::string_view> sections_;
  std::vector<std::map<SectionKind, std::string_view>> column_sections_;
  std::vector<ColumnId>
      column_ids_;  // As in `info_`, but close together: every scan searches them.
  std::vector<std::unique_ptr<Column>> columns_;
  std::vector<std::unique_ptr<StarTree>> star_trees_;
  std::shared_ptr<const RemoteRows> remote_rows_;
};

}  // namespace gamay
