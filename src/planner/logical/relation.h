// What a query means, with names, types and dialect settled, and no word on how it runs.
//
// Each value has a variable, defined in one place in the whole query, and a kColumn's index is a
// variable's id. So an expression means the same wherever a rule moves it. Constants stay in the
// query's ExprBuilder until the plan is made.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "planner/catalog.h"
#include "planner/operations.h"

namespace gamay::logical {

struct Variable {
  uint32_t id = 0;
  Type type;

  Expr read() const { return {.kind = ExprKind::kColumn, .type = type, .index = id}; }
  friend bool operator==(const Variable&, const Variable&) = default;
};

struct Definition {
  Variable variable;
  Expr value;
};

struct Scan {
  struct Column {
    Variable variable;
    uint32_t position = 0;     // For columnAt(), so it may be a virtual one.
    bool reads_nulls = false;  // If not, it is never null. A column may be listed both ways.
  };

  std::shared_ptr<const CatalogTable> table;
  std::vector<Column> columns;
};

// The rows of Query::shared[index], which are computed once for all who read them.
struct SharedRows {
  struct Column {
    Variable variable;
    Variable source;  // One that the shared relation yields.
  };

  uint32_t index = 0;
  std::vector<Column> columns;
};

// One row of no columns.
struct SingleRow {};

struct Filter {
  std::vector<Expr> conditions;  // All must be true. One is computed only where those before are.
};

// Adds variables to those of its input. None of them reads another.
struct Compute {
  std::vector<Definition> definitions;
};

// Gives each row once for each list, and adds `variables` with that list's values.
struct Expand {
  std::vector<Variable> variables;
  std::vector<std::vector<Expr>> lists;
};

// Adds a variable for each array, and then any position.
struct Unnest {
  std::vector<Expr> arrays;
  std::vector<Variable> variables;
  UnnestRules rules;
};

// Yields its own variables alone. Without keys it gives exactly one row; without calls, it is
// DISTINCT.
struct Aggregate {
  struct Call {
    Variable variable;
    AggregateCall call;
  };

  std::vector<Definition> keys;  // An array puts its row in one group for each element.
  std::vector<Call> calls;
};

// One step of an Aggregate, for rows of which some were aggregated earlier. Rules leave it as it
// is. Yields its own variables alone.
struct AggregateHalf {
  struct Call {
    AggregateCall call;
    // If given, it merges these, and of its arguments only the types count. Such calls come first.
    std::vector<Variable> states;
    std::vector<Variable> variables;  // Its states or, in the final step, its result.
  };

  bool is_final = false;         // If not, a key may come out twice.
  std::vector<Definition> keys;  // No arrays. In the final step, each only reads a variable.
  std::vector<Call> calls;
};

// What the query's hints ask for.
enum class JoinStrategy : uint8_t { kAny, kBroadcast, kShuffle, kLocal };

// Yields the variables of the sides that its kind keeps. The right side is the one that is held.
struct Join {
  struct Asof {
    Expr left;
    Expr right;  // Of the same type.
    AsofComparison comparison = AsofComparison::kAtLeast;
  };

  JoinKind kind = JoinKind::kInner;
  std::vector<Expr> conditions;  // A pair matches if all are true.
  std::optional<Variable> mark;  // These two are for kMark.
  std::optional<Expr> test;
  std::optional<Asof> asof;  // Then each condition is an equality of the two sides.
  // Whether the right side may read the left one's variables, and so runs for each left row. Such a
  // join is kInner, kLeft, kSemi, kAnti, kMark or kSingle, and none is left after decorrelation.
  bool is_dependent = false;
  JoinStrategy strategy = JoinStrategy::kAny;
};

// UNION ALL. Yields its own variables alone.
struct Union {
  std::vector<Variable> variables;
  std::vector<std::vector<Variable>> sources;  // For each input, one of the same type for each.
};

struct OrderKey {
  Variable variable;
  bool descending = false;
  bool nulls_first = false;
};

// Adds a variable for each call.
struct Window {
  struct Call {
    Variable variable;
    WindowCall call;
  };

  std::vector<Variable> partition;
  std::vector<OrderKey> order;
  std::vector<Call> calls;
};

// The order lasts through each Filter, Compute and Limit above it, and into a Gapfill.
struct Sort {
  std::vector<OrderKey> keys;
  std::optional<uint64_t> limit;  // Keeps only so many of the first rows.
};

struct Limit {
  uint64_t offset = 0;
  std::optional<uint64_t> count;
};

// Yields its own variables alone, in order: one for each of `columns`, and then the span.
struct Gapfill {
  std::vector<Variable> columns;  // What the positions in `fill` mean.
  std::vector<Variable> variables;
  GapfillNode fill;
};

struct Relation {
  std::variant<SingleRow, Scan, SharedRows, Filter, Compute, Expand, Unnest, Aggregate, Join, Union,
               Window, Sort, Limit, Gapfill, AggregateHalf>
      operation;
  std::vector<Relation> inputs;
  double estimated_rows = -1;    // Negative until the optimiser has made an estimate.
  uint64_t observation_key = 0;  // If not 0, what names its rows in ObservedRows.

  template <typename Operation>
  Operation* as() {
    return std::get_if<Operation>(&operation);
  }
  template <typename Operation>
  const Operation* as() const {
    return std::get_if<Operation>(&operation);
  }

  // Puts `above` on top of what this was.
  template <typename Operation>
  void stack(Operation above) {
    Relation below = std::exchange(*this, Relation{.operation = std::move(above)});
    inputs.push_back(std::move(below));
  }
};

struct Query {
  Relation root;
  std::vector<Variable> outputs;  // One may come twice.
  std::vector<std::string> names;
  std::vector<Relation> shared;  // Each reads only those before it, and no outer variable.
};

}  // namespace gamay::logical
