#include "exec/scan/morsel_filter.h"

#include "common/bits.h"
#include "exec/key_filter.h"
#include "exec/scan/key_choice.h"
#include "exec/scan/text_sieve.h"
#include "segment/growing_integers.h"
#include "segment/packed_column.h"

namespace gamay {
namespace {

bool isEmpty(std::span<const uint64_t> mask) {
  return std::ranges::all_of(mask, [](uint64_t word) { return word == 0; });
}

// On the heap, as filters nest.
Buffer<uint64_t> copyOf(std::span<const uint64_t> mask) {
  Buffer<uint64_t> copy;
  copy.append(mask);
  return copy;
}

}  // namespace

RowId firstCandidate(const SegmentFilter& filter, RowId row) {
  constexpr RowId kNone = std::numeric_limits<RowId>::max();
  if (filter.nulls_pass) return row;
  if (const auto* range = std::get_if<SegmentFilter::RowRange>(&filter.way)) {
    return row < range->end ? std::max(row, range->begin) : kNone;
  }
  if (const auto* list = std::get_if<SegmentFilter::RowList>(&filter.way);
      list && !list->inverted) {
    const RowId* next = std::ranges::lower_bound(list->rows, row);
    return next == list->rows.end() ? kNone : *next;
  }
  if (const auto* all = std::get_if<SegmentFilter::AllOf>(&filter.way)) {
    for (const SegmentFilter& term : all->terms) row = firstCandidate(term, row);
  } else if (const auto* any = std::get_if<SegmentFilter::AnyOf>(&filter.way)) {
    RowId first = kNone;
    for (const SegmentFilter& term : any->terms) first = std::min(first, firstCandidate(term, row));
    return first;
  }
  return row;
}

MorselFilter::MorselFilter(std::span<const ScanColumn> columns, TestEvaluators& evaluators)
    : evaluators_(evaluators) {
  vectors_.reserve(columns.size());
  for (const ScanColumn& column : columns)
    batch_.columns.push_back(&vectors_.emplace_back(column.type));
}

void MorselFilter::keepPassing(const SegmentFilter& filter, const ScannedSegment& segment,
                               RowId first_row, std::span<uint64_t> mask) {
  segment_ = &segment;
  first_row_ = first_row;
  apply(filter, mask);
}

void MorselFilter::apply(const SegmentFilter& filter, Mask mask) {
  Buffer<uint64_t> null_rows;
  if (filter.nullable_column != nullptr) {
    null_rows.resize(std::min(mask.size(), wordsForBits(segment_->row_count - first_row_)));
    filter.nullable_column->readNullBits(first_row_ / 64, null_rows);
    for (size_t word = 0; word < null_rows.size(); ++word) {
      null_rows[word] &= mask[word];
      mask[word] ^= null_rows[word];
    }
  }
  std::visit([&](const auto& way) { this->keep(way, mask); }, filter.way);
  if (!filter.nulls_pass) return;
  for (size_t word = 0; word < null_rows.size(); ++word) mask[word] |= null_rows[word];
}

void MorselFilter::keep(const SegmentFilter::Constant& way, Mask mask) {
  if (!way.passes) std::ranges::fill(mask, 0);
}

void MorselFilter::keep(const SegmentFilter::RowRange& way, Mask mask) const {
  keepBitRange(mask, std::max(way.begin, first_row_) - first_row_,
               std::max(way.end, first_row_) - first_row_);
}

void MorselFilter::keep(const SegmentFilter::RowList& way, Mask mask) const {
  std::array<uint64_t, kMorselMaskWords> listed{};
  const size_t end_row = first_row_ + mask.size() * 64;
  for (const RowId* row = std::ranges::lower_bound(way.rows, first_row_);
       row != way.rows.end() && *row < end_row; ++row) {
    setBit(listed.data(), *row - first_row_);
  }
  const uint64_t flip = way.inverted ? UINT64_MAX : 0;
  for (size_t word = 0; word < mask.size(); ++word) mask[word] &= listed[word] ^ flip;
}

void MorselFilter::keep(const SegmentFilter::PackedCodes& way, Mask mask) {
  values_read_ += way.packed->keepMatching(way.codes, first_row_ / kBlockRows, mask) * kBlockRows;
}

void MorselFilter::keep(const SegmentFilter::IndexTest& way, Mask mask) const {
  const Buffer<uint64_t> before = copyOf(way.inverted ? mask : Mask());
  way.index->keepMatching(way.codes, first_row_, mask);
  for (size_t word = 0; word < before.size(); ++word) mask[word] ^= before[word];
}

// test(rows) gives a flag for each of a batch of the rows that are left.
template <typename Test>
void MorselFilter::keepRowsThatPass(Mask mask, Test test) {
  listBits(mask, first_row_, rows_);
  std::ranges::fill(mask, 0);
  for (size_t first = 0; first < rows_.size(); first += kBatchRows) {
    const auto rows = std::span(rows_).subspan(first, std::min(kBatchRows, rows_.size() - first));
    const std::span<const uint8_t> flags = test(rows);
    if (rows.front() % 64 == 0 && rows.back() - rows.front() == rows.size() - 1) {
      packFlags(flags, &mask[(rows.front() - first_row_) / 64]);
      continue;
    }
    // The word is kept at hand, so that no row waits to read what the last one wrote.
    const RowId first_row = first_row_;
    size_t place = (rows.front() - first_row) / 64;
    uint64_t word = mask[place];
    for (size_t i = 0; i < rows.size(); ++i) {
      const size_t bit = rows[i] - first_row;
      word &= -uint64_t{std::exchange(place, bit / 64) == bit / 64};
      mask[place] = word |= uint64_t{flags[i]} << bit % 64;
    }
  }
}

void MorselFilter::keep(const SegmentFilter::ReadCodes& way, Mask mask) {
  if (const GrowingIntegers* codes = segment_->columns[way.column]->growingCodes()) {
    values_read_ += codes->keepMatching(way.codes, first_row_ / kBlockRows, mask);
    return;
  }
  keepRowsThatPass(mask, [&](std::span<const RowId> rows) -> std::span<const uint8_t> {
    Vector& column = vectors_[way.column];
    segment_->columns[way.column]->read(rows, /*with_nulls=*/false, column);
    values_read_ += rows.size();
    const Vector& values = column.type().is_array ? column.elements() : column;
    uint8_t* found = value_flags_.resize(values.size());
    if (values.dictionary() != nullptr) {
      way.codes.test(std::span(values.ids(), values.size()), found);
    } else {
      way.codes.test(std::span(values.values<int64_t>(), values.size()), found);
    }
    if (!column.type().is_array) return value_flags_;

    const uint32_t* offsets = column.offsets();
    uint8_t* passes = row_flags_.resize(rows.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      uint8_t any = 0;
      for (uint32_t element = offsets[row]; element < offsets[row + 1]; ++element)
        any |= found[element];
      passes[row] = any ^ uint8_t{way.inverted};
    }
    return row_flags_;
  });
}

void MorselFilter::keep(const SegmentFilter::Evaluate& way, Mask mask) {
  Buffer<uint64_t> passing;
  if (way.sieve) {
    passing.resize(mask.size());
    values_read_ += countBits(mask);
    way.sieve->settle(first_row_, mask, passing);
    values_read_ -= countBits(mask);
  }
  keepRowsThatPass(mask, [&](std::span<const RowId> rows) {
    for (const uint32_t column : way.test->columns) segment_->read(column, rows, vectors_[column]);
    values_read_ += rows.size() * way.test->columns.size();
    batch_.rows = Selection::first(rows.size());
    return evaluators_.passes(*way.test, batch_);
  });
  for (size_t word = 0; word < passing.size(); ++word) mask[word] |= passing[word];
}

// A filter that rejects little is left out for a while, and for longer each time. It is tried
// again because rows further on may differ.
void MorselFilter::KeyTrial::record(size_t tested, size_t kept) {
  constexpr size_t kRowsPerTrial = 4096;
  constexpr size_t kLongestPause = 256;
  rows_tested += tested;
  rows_kept += kept;
  if (rows_tested < kRowsPerTrial) return;
  const bool pays =
      static_cast<double>(rows_kept) <= kKeyShareMax * static_cast<double>(rows_tested);
  last_pause = pays ? 0 : std::min(last_pause * 4 + 2, kLongestPause);
  *this = {.morsels_to_skip = last_pause, .last_pause = last_pause};
}

void MorselFilter::keep(const SegmentFilter::ReadKeys& way, Mask mask) {
  if (key_trials_.size() <= way.test->number) key_trials_.resize(way.test->number + 1);
  KeyTrial& trial = key_trials_[way.test->number];
  const KeyFilter& keys = *way.test->keys;
  const PackedColumn* packed = segment_->columns[way.column]->packed();
  if (packed != nullptr && packed->encoding == Encoding::kInteger) {
    for (size_t word = 0; word < mask.size(); word += kBlockMaskWords) {
      const size_t block = first_row_ / kBlockRows + word / kBlockMaskWords;
      if (keys.mayPassAny(packed->codes.blockBounds(block))) continue;
      std::ranges::fill(mask.subspan(word, kBlockMaskWords), 0);
    }
  }
  if (trial.morsels_to_skip > 0) {
    --trial.morsels_to_skip;
    return;
  }
  keepRowsThatPass(mask, [&](std::span<const RowId> rows) -> std::span<const uint8_t> {
    Vector& column = vectors_[way.column];
    segment_->columns[way.column]->forReading().read(rows, /*with_nulls=*/false, column);
    keys.test(keyCodes(column, Selection::first(rows.size()), key_codes_),
              value_flags_.resize(rows.size()));
    return value_flags_;
  });
  values_read_ += rows_.size();
  trial.record(rows_.size(), countBits(mask));
}

void MorselFilter::keep(const SegmentFilter::AllOf& way, Mask mask) {
  for (const SegmentFilter& term : way.terms) {
    if (isEmpty(mask)) return;
    apply(term, mask);
  }
}

void MorselFilter::keep(const SegmentFilter::AnyOf& way, Mask mask) {
  Buffer<uint64_t> unsettled = copyOf(mask);
  Buffer<uint64_t> passing = copyOf(mask);
  for (const SegmentFilter& term : way.terms) {
    if (isEmpty(unsettled)) break;
    std::ranges::copy(unsettled, passing.begin());
    apply(term, passing);
    for (size_t word = 0; word < mask.size(); ++word) unsettled[word] ^= passing[word];
  }
  for (size_t word = 0; word < mask.size(); ++word) mask[word] ^= unsettled[word];
}

}  // namespace gamay
