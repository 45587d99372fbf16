// A scan's filter, taken apart once for all segments: ANDs and ORs of tests, with every NOT pushed
// down into a test. In that form three-valued logic needs only one bit a row: true, or not.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/value.h"
#include "expr/vector_search.h"
#include "index/index.h"
#include "planner/plan.h"

namespace gamay {

class KeyFilter;

// The condition `function(value, constants...)`. No constant is null.
struct ConstantCall {
  std::string_view function;
  std::vector<Value> constants;
};

// A test that depends on nothing but one value of one column, or on each of its elements.
struct ValueTest {
  uint32_t column = 0;
  const Expr* condition = nullptr;
  uint32_t input_position = 0;  // Where `condition` expects the value.
  std::optional<ConstantCall> call;
  std::optional<std::vector<ValueRange>> accepted_ranges;
  std::optional<IndexedMeasure> measure;
};

// Whether one column's value is among the keys of a join. A row that is not may pass all the same.
struct KeyTest {
  std::shared_ptr<const KeyFilter> keys;
  uint32_t number = 0;  // Its place among the scan's key filters.
  // They hold every key, and nothing else if the keys are listed. None if nothing is known.
  std::optional<std::vector<ValueRange>> ranges;
};

struct FilterTest {
  // Its one definition, unless it is a key test. The rest opens faster ways to it.
  const Expr* condition = nullptr;
  bool negated = false;           // A row passes where the condition is false.
  uint32_t number = 0;            // Its place among the filter's tests.
  std::vector<uint32_t> columns;  // Those that it reads.
  bool is_null_check = false;     // Of its one column.
  std::optional<ValueTest> value_test;
  std::optional<VectorSearch> vector_search;  // Of its one column. It cannot be evaluated.
  std::optional<KeyTest> key_test;            // Likewise.
};

struct FilterTerm {
  enum class Kind : uint8_t { kAllOf, kAnyOf, kTest };
  Kind kind = Kind::kAllOf;
  std::vector<FilterTerm> terms;
  FilterTest test;
};

// The result points into `scan`.
FilterTerm takeFilterApart(const ScanNode& scan, std::span<const Value> parameters);

}  // namespace gamay
