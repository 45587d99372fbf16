// What EXPLAIN learns from running a fragment, or from getting ready to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gamay {

// The numbers travel between nodes.
enum class Profiling : uint8_t {
  kOff = 0,
  kPlan = 1,  // Chooses each segment's filter, and reads no row.
  kRun = 2,   // Runs as usual, and measures each operator.
};

// One node of a segment's filter.
struct FilterStep {
  uint32_t depth = 0;
  std::string way;      // "AND", "FULL_SCAN", "INVERTED_INDEX"
  std::string details;  // For a test: "predicate:a = 1".

  friend bool operator==(const FilterStep&, const FilterStep&) = default;
};

// The segments that are filtered in one way.
struct FilterProfile {
  std::vector<FilterStep> steps;  // Each before its terms, and those in the order that they run.
  uint64_t segment_count = 0;
  uint64_t row_count = 0;
  uint32_t scan = 0;  // ScanNode::id
};

struct OperatorProfile {
  uint64_t rows_out = 0;
  int64_t nanoseconds = 0;  // Its own, without those of the operators that it feeds.
};

// Sums over threads and servers.
struct FragmentProfile {
  std::vector<FilterProfile> filters;      // Pruned segments have none.
  std::vector<OperatorProfile> operators;  // Each node before its inputs. Only with kRun.

  void add(const FilterProfile& filter);
  void add(const FragmentProfile& other);
};

}  // namespace gamay
