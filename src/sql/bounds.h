// The bounds on one statement's tree, which let later code recurse over it and what it becomes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sql/position.h"

namespace gamay::sql {

// The height of an expression, through any subqueries. Lists, and chains of AND or of OR, add one
// level whatever their length.
inline constexpr uint32_t kNestingMax = 256;
inline constexpr uint32_t kQueryNestingMax = 64;
// Of all that deepens a plan without nesting in the text: joins, subqueries in expressions, common
// tables, and set operators other than those that lengthen a chain of UNIONs.
inline constexpr uint32_t kJoinsMax = 256;
inline constexpr uint32_t kSelectsMax = 2048;

class Tally {
 public:
  Tally(uint32_t most, std::string_view what) : most_(most), what_(what) {}

  void add(Position position) {
    if (++count_ <= most_) return;
    failAt(position, ErrorCode::kSqlSyntax, "a statement can have at most {} {}", most_, what_);
  }
  void remove() { --count_; }

 private:
  uint32_t count_ = 0;
  uint32_t most_;
  std::string_view what_;
};

// What the parsers have met so far.
struct Bounds {
  uint32_t expression_depth = 0;
  uint32_t tallest_expression = 0;  // In the innermost subquery of an expression.
  Tally query_depth{kQueryNestingMax, "levels of queries and joins, one inside another"};
  Tally joins{kJoinsMax, "joins, subqueries, common tables and INTERSECT or EXCEPT operators"};
  Tally selects{kSelectsMax, "SELECTs"};
};

}  // namespace gamay::sql
