// An index on one column of one segment: a faster way to some predicates, which never changes an
// answer. It overrides the capabilities that it has. None of them knows of nulls: an index takes a
// null for the default value stored in its place, and the scan settles those rows itself.
#pragma once

#include <any>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/buffer.h"
#include "common/value.h"
#include "index/code_set.h"

namespace gamay {

// Rough processor time, good only for choosing between ways to do the same work.
using Cost = std::chrono::duration<double, std::nano>;

// The predicate `function(text, constants...)`.
struct IndexedCall {
  std::string_view function;         // As ScalarFunction::name has it.
  std::span<const Value> constants;  // None is null.
  // Only the texts from the first of these numbers up to the second are asked about.
  uint32_t first_text = 0;
  uint32_t end_text = UINT32_MAX;
  // If given, it keeps what an index has made of the constants, for that of the next segment.
  std::any* parsed = nullptr;
};

// The predicate that a function of the value and one constant gives a result in some ranges, as in
// `stDistance(place, constant) < 500`. A BOOLEAN's result is 0 or 1.
struct IndexedMeasure {
  std::string_view function;  // As ScalarFunction::name has it.
  Value constant;             // Not null.
  bool constant_is_first = false;
  std::vector<ValueRange> accepted;
};

struct VectorSearch;

// Safe to call from any thread.
class Index {
 public:
  struct Estimate {
    uint64_t matches = 0;
    Cost cost{};
  };

  virtual ~Index() = default;

  // Its type's name.
  virtual std::string_view name() const = 0;

  // Ruling out the segment. False only if no value or element lies in any of `ranges`.
  virtual bool mayHoldAny(std::span<const ValueRange> /*ranges*/) const { return true; }

  // Listing the rows that hold any of some codes, at once for the whole segment.

  // Nothing if it cannot, or cannot beat `scan_cost`.
  virtual std::optional<Estimate> estimateRows(const CodeSet& /*codes*/, Cost /*scan_cost*/) const {
    return std::nullopt;
  }
  // Those below `row_count`, ascending.
  virtual Buffer<uint32_t> findRows(const CodeSet& /*codes*/, uint32_t /*row_count*/) const {
    return {};
  }

  // Testing rows for some codes a morsel at a time, and only in the blocks that still have rows.

  // The cost of testing every row. Nothing if it cannot.
  virtual std::optional<Cost> estimateTest(const CodeSet& /*codes*/) const { return std::nullopt; }
  // Clears the bit of each row that holds none of `codes`. `mask` starts at `first_row` and covers
  // whole blocks, with no bit set past the last row.
  virtual void keepMatching(const CodeSet& /*codes*/, uint32_t /*first_row*/,
                            std::span<uint64_t> /*mask*/) const {}

  // Serving a call. The texts are numbered as IndexInput::values gave them: they are the entries
  // of the column's dictionary if it has one, and else its rows.

  // Nothing unless findTexts() gives just what the function would: so nothing for another function,
  // or for constants that ask for other settings than the index was built with. The matches are
  // those among all the texts.
  virtual std::optional<Estimate> estimateTexts(const IndexedCall& /*call*/) const {
    return std::nullopt;
  }
  // Of those asked about and below `text_count`, the ones that make the call true, ascending. The
  // rest make it false.
  virtual Buffer<uint32_t> findTexts(const IndexedCall& /*call*/, uint32_t /*text_count*/) const {
    return {};
  }
  // The dictionary entries that may make the call true, which the scan then evaluates.
  virtual std::optional<CodeSet> candidateEntries(const IndexedCall& /*call*/) const {
    return std::nullopt;
  }

  // A few short texts, and for each indexed text one of them for which a call gives the same.
  struct StandIns {
    std::vector<std::string> texts;  // Distinct.
    Buffer<uint32_t> of_text;
  };
  // For the texts below `text_count`, and a call that yields `type`. Nothing if it cannot.
  virtual std::optional<StandIns> findStandIns(const IndexedCall& /*call*/, Type /*type*/,
                                               uint32_t /*text_count*/) const {
    return std::nullopt;
  }

  // Sifting a sealed segment's rows, so that few are left for the scan to evaluate.

  struct SiftingEstimate {
    uint64_t matches = 0;
    Cost cost{};           // With that of evaluating the unsure rows.
    Cost cost_per_row{};   // Of evaluating.
    bool may_fail = true;  // Some row may raise an error. Such a row is always unsure.
  };
  struct SiftedRows {
    bool truth = true;        // That of the listed rows. Those in neither list have the opposite.
    Buffer<uint32_t> listed;  // Both ascend.
    Buffer<uint32_t> unsure;
  };
  // Nothing if it cannot.
  virtual std::optional<SiftingEstimate> estimateSifting(const IndexedMeasure& /*test*/) const {
    return std::nullopt;
  }
  virtual SiftedRows sift(const IndexedMeasure& /*test*/) const { return {}; }

  // Finding a sealed segment's nearest vectors. This alone is approximate.

  virtual bool findsNearest(const VectorSearch& /*search*/) const { return false; }
  // Ascending. It takes only rows whose bits are set in `eligible`, or any if that is empty.
  virtual Buffer<uint32_t> findNearest(const VectorSearch& /*search*/,
                                       std::span<const uint64_t> /*eligible*/) const {
    return {};
  }
};

}  // namespace gamay
