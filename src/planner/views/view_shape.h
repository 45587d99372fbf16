// What a materialized view stores: the rows or groups of a fact table, joined to its dimensions.
#pragma once

#include <bitset>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "expr/aggregate_call.h"
#include "planner/catalog.h"

namespace gamay {

// What was seen to hold for the rows of one part of a view, as it was built. A query that differs
// from the view may use only the parts in which that makes no difference. The numbers are stored.
class ViewFacts {
 public:
  static constexpr size_t kSourcesMax = 64;
  static constexpr size_t kColumnsMax = 896;
  using Bits = std::bitset<(2 * kSourcesMax) + kColumnsMax>;

  // Each fact row has at most one match in the source, and at least one.
  static size_t matchesAtMostOnce(size_t source) { return 2 * source; }
  static size_t alwaysMatches(size_t source) { return (2 * source) + 1; }
  static size_t hasNoNulls(size_t column) { return (2 * kSourcesMax) + column; }

  Bits bits;

  bool include(const ViewFacts& needed) const { return (needed.bits & ~bits).none(); }
};

// In its expressions, a kColumn's index is a position in `columns`, and a kParameter's in
// `constants`. It never changes.
struct ViewShape {
  struct Source {
    std::shared_ptr<const CatalogTable> table;
    bool is_optional = false;
    // They read only this source and earlier ones. Unless it is optional, all are equalities.
    std::vector<Expr> on;
    uint32_t presence_key = 0;  // If it is optional: the key that is true where it has a match.
  };

  struct Column {
    uint32_t source = 0;
    uint32_t position = 0;  // In its table.
    bool reads_nulls = false;
    uint32_t first_equal = 0;  // The first of the columns that inner joins make equal to it.
  };

  struct Call {
    AggregateCall call;
    std::string state_key;
    uint32_t first_state = 0;  // In `stored`.
    uint32_t state_count = 0;
  };

  struct StoredColumn {
    std::string name;
    Type type;
  };

  std::vector<Source> sources;  // The fact table first.
  std::vector<Column> columns;
  std::vector<Value> constants;
  std::vector<Expr> conditions;
  std::vector<Expr> keys;            // Without calls, a value of each joined row.
  std::vector<Call> calls;           // If there are any, the first is COUNT(*).
  std::vector<StoredColumn> stored;  // The keys, and then the calls' states.
  // Differs between any two views whose stored rows could.
  uint64_t signature = 0;

  bool isAggregated() const { return !calls.empty(); }
  const CatalogColumn& describe(size_t column) const {
    return sources[columns[column].source].table->columns[columns[column].position];
  }
  // In words: "customers matches each row at most once".
  std::string describeFact(size_t fact) const;
};

// Calls whose keys are equal, on equal arguments, have states that mean the same.
std::string stateKeyOf(const AggregateCall& call);

// The table of a view's query that it should follow: the one that reads a stream, or else the first
// if that is still empty, or else the largest. `weight_of` gives a table's rows, and the most for a
// stream.
std::string chooseFactTable(const CatalogView& view, const Catalog& catalog,
                            const std::function<uint64_t(const CatalogTable&)>& weight_of);

// `view` is materialized. Throws as planQuery() fails, with the reason if it cannot be maintained.
ViewShape shapeOf(const CatalogView& view, const Catalog& catalog);

}  // namespace gamay
