// Runs a segment's filter over one morsel: a run of whole blocks, as a mask with a bit a row.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exec/scan/segment_filter.h"

namespace gamay {

inline constexpr size_t kMorselRows = 32 * kBlockRows;
inline constexpr size_t kMorselMaskWords = kMorselRows / 64;

// No row from `row` up to the one returned passes. That one may fail too, or be past the last.
RowId firstCandidate(const SegmentFilter& filter, RowId row);

// Holds scratch space, so each thread has its own.
class MorselFilter {
 public:
  MorselFilter(std::span<const ScanColumn> columns, TestEvaluators& evaluators);

  // Clears the bits of the rows that do not pass. `mask` starts at `first_row`, covers whole
  // blocks, and has no bit set past the segment's rows.
  void keepPassing(const SegmentFilter& filter, const ScannedSegment& segment, RowId first_row,
                   std::span<uint64_t> mask);

  uint64_t valuesRead() const { return values_read_; }

 private:
  using Mask = std::span<uint64_t>;

  // How a key filter has done of late.
  struct KeyTrial {
    size_t rows_tested = 0;
    size_t rows_kept = 0;
    size_t morsels_to_skip = 0;
    size_t last_pause = 0;  // In morsels.

    void record(size_t tested, size_t kept);
  };

  void apply(const SegmentFilter& filter, Mask mask);
  static void keep(const SegmentFilter::Constant& way, Mask mask);
  void keep(const SegmentFilter::RowRange& way, Mask mask) const;
  void keep(const SegmentFilter::RowList& way, Mask mask) const;
  void keep(const SegmentFilter::PackedCodes& way, Mask mask);
  void keep(const SegmentFilter::IndexTest& way, Mask mask) const;
  void keep(const SegmentFilter::ReadCodes& way, Mask mask);
  void keep(const SegmentFilter::Evaluate& way, Mask mask);
  void keep(const SegmentFilter::ReadKeys& way, Mask mask);
  void keep(const SegmentFilter::AllOf& way, Mask mask);
  void keep(const SegmentFilter::AnyOf& way, Mask mask);

  template <typename Test>
  void keepRowsThatPass(Mask mask, Test test);

  TestEvaluators& evaluators_;
  const ScannedSegment* segment_ = nullptr;
  RowId first_row_ = 0;
  uint64_t values_read_ = 0;

  Buffer<RowId> rows_;
  std::vector<Vector> vectors_;
  BatchView batch_;
  Buffer<uint8_t> value_flags_;
  Buffer<uint8_t> row_flags_;
  Buffer<int64_t> key_codes_;
  std::vector<KeyTrial> key_trials_;
};

}  // namespace gamay
