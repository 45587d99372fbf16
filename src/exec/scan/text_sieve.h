// Settles most rows of a test on compressed texts from their codes, so that few need decoding.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "common/text_pattern.h"
#include "exec/scan/filter_term.h"
#include "segment/segment.h"

namespace gamay {

class PackedIntegers;

// For one test on one segment. Safe to use from any thread. It prepares nothing until it has been
// given enough rows to repay that, and takes no account of nulls.
class TextSieve {
 public:
  // nullptr if the test or the column does not suit. Both must outlive it.
  static std::shared_ptr<TextSieve> of(const FilterTest& test, const Column& column);

  // `ids` are those of the rows among `texts`, or null if each row has its own.
  TextSieve(const FilterTest& test, const CompressedTexts& texts, const PackedIntegers* ids);

  // Takes the rows that it settles out of `mask`, which starts at a block and covers whole ones,
  // and writes those of them that pass to `passing`.
  void settle(RowId first_row, std::span<uint64_t> mask, std::span<uint64_t> passing);

 private:
  bool isReadyAfter(size_t rows);
  void markEntries();
  void markSuspects(size_t block, std::span<uint64_t> suspects) const;

  const FilterTest& test_;
  const CompressedTexts& texts_;
  const PackedIntegers* ids_;
  std::optional<std::string_view> sought_;  // If the test is for equality, or its opposite.
  bool others_pass_;                        // The rows that are no suspects.

  std::atomic<size_t> rows_seen_ = 0;
  std::once_flag preparing_;
  std::optional<ByteSet> codes_;
  Buffer<uint64_t> suspect_entries_;
  std::atomic<size_t> parts_taken_ = 0;
  std::atomic<size_t> parts_marked_ = 0;
};

}  // namespace gamay
