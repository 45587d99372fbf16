// A filter as it runs on one segment: for each test, the cheapest way that the segment offers, and
// the tests in the order that rejects rows soonest. Immutable once chosen, so threads share it.
#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "exec/scan/filter_term.h"
#include "exec/scan/test_evaluators.h"
#include "index/index.h"
#include "segment/packed_integers.h"
#include "segment/segment.h"

namespace gamay {

class TextSieve;

struct SegmentFilter {
  // Statistics or the dictionary settle it for every row.
  struct Constant {
    bool passes;
  };
  // The column is sorted.
  struct RowRange {
    RowId begin = 0;
    RowId end = 0;

    RowId size() const { return end - begin; }
  };
  // An index found these rows, which pass, or, if `inverted`, fail.
  struct RowList {
    Buffer<RowId> rows;
    bool inverted = false;
  };
  // Compares packed codes in place, skipping blocks by their extremes.
  struct PackedCodes {
    const PackedIntegers* packed = nullptr;
    CodeSet codes;
  };
  // An index tests the rows that are left. An array passes if any element is found.
  struct IndexTest {
    const Index* index = nullptr;
    CodeSet codes;
    bool inverted = false;
  };
  // Reads integers or dictionary ids, and looks them up. An array passes if any element is found.
  struct ReadCodes {
    uint32_t column = 0;
    CodeSet codes;
    bool inverted = false;
  };
  // Reads values and evaluates the test's definition, which is always possible.
  struct Evaluate {
    const FilterTest* test = nullptr;
    std::shared_ptr<TextSieve> sieve;  // If given, it first settles the rows that it can.
  };
  // Reads values and asks a join's filter, for as long as that rejects enough of them.
  struct ReadKeys {
    uint32_t column = 0;
    const KeyTest* test = nullptr;
  };
  struct AllOf {
    std::vector<SegmentFilter> terms;
  };
  struct AnyOf {
    std::vector<SegmentFilter> terms;
  };

  std::variant<Constant, RowRange, RowList, PackedCodes, IndexTest, ReadCodes, Evaluate, ReadKeys,
               AllOf, AnyOf>
      way;

  // Codes say nothing of nulls. If this is set, `way` is only for its rows that are not null.
  const Column* nullable_column = nullptr;
  bool nulls_pass = false;

  std::string_view index_name;       // Of the index that serves or settles the test, if one does.
  const FilterTest* test = nullptr;  // If this is one, for EXPLAIN.

  bool isConstant(bool passes) const {
    const auto* constant = std::get_if<Constant>(&way);
    return constant != nullptr && constant->passes == passes && nullable_column == nullptr;
  }
};

// One segment as a scan sees it.
struct ScannedSegment {
  std::span<const ScanColumn> specs;
  std::vector<const Column*> columns;  // For each of `specs`.
  RowId row_count = 0;
  const LiveRows* live_rows = nullptr;  // All rows, if null.
  size_t block_samples_max = 16;        // For estimating a test.
  // No row outside these passes the scan's filter, so a test may treat them as it likes.
  RowId window_begin = 0;
  RowId window_end = UINT32_MAX;

  SegmentFilter::RowRange window() const { return {window_begin, std::min(window_end, row_count)}; }

  void read(uint32_t column, std::span<const RowId> rows, Vector& out) const {
    columns[column]->forReading().read(rows, specs[column].reads_nulls, out);
  }
};

}  // namespace gamay
