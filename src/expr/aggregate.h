// Aggregate functions. They follow standard SQL: nulls are skipped, and over no values all but the
// counts and collections give null. Each says how Pinot's single-stage dialect differs, and the
// binder applies that.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/vector.h"
#include "expr/aggregate_call.h"
#include "expr/scalar_function.h"

namespace gamay {

using Columns = std::span<const Vector* const>;

// The states of one aggregate for groups numbered from zero. For one thread at a time.
//
// A state is written as a row of ordinary vectors. That alone lets states be merged across
// threads and servers, partitioned by key, and serialised like any other batch.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  // Adds empty states until there are `group_count`.
  virtual void grow(size_t group_count) = 0;

  // Drops all groups but keeps their memory. False, changing nothing, if it has no way to.
  virtual bool clear() { return false; }

  // Takes the first `rows` of `arguments`, each into its group. A null `groups` means group 0
  // throughout.
  virtual void add(Columns arguments, const uint32_t* groups, size_t rows) = 0;

  // As add(), for rows that writeStates() wrote.
  virtual void merge(Columns states, const uint32_t* groups, size_t rows) = 0;

  // What writeStates() would give if each of the first `rows` of `arguments` were a group, for an
  // aggregate that needs next to no work for that. Valid until the next call. Changes no state.
  virtual Columns viewAsStates(Columns /*arguments*/, size_t /*rows*/) { return {}; }

  // These append a row for each of `groups`.
  virtual void writeStates(Selection groups, std::span<Vector> states) = 0;
  virtual void writeResults(Selection groups, Vector& results) = 0;

  virtual size_t memoryBytes() const = 0;
};

// What an aggregate makes of one call's argument types and settings.
struct AggregateForm {
  // What the accumulator is given. The engine converts each argument as CAST does, and a lone
  // array argument stands for its elements unless an array is listed here.
  std::vector<Type> argument_types;
  std::vector<Type> state_types;
  std::vector<Type> result_types;  // Those that it can yield, the standard one first.
  std::function<std::unique_ptr<Accumulator>(Type result)> make_accumulator;

  // In the single-stage dialect: the result's type if that differs, and what stands for a null
  // result when null handling is off.
  std::optional<Type> single_stage_type;
  Value in_place_of_null;
  bool may_be_null_over_values = false;  // As the sample variance of one value is.

  // If set, a star-tree can store the states, and they serve every call on the same values whose
  // form has this key. Segments hold both, so a new layout of the state takes a new key.
  std::string state_key;

  bool yields(Type type) const { return std::ranges::count(result_types, type) > 0; }
};

struct AggregateFunction {
  std::string_view name;  // Lower case, without underscores; as are `aliases`.
  std::vector<std::string_view> aliases;
  std::string_view usage;  // "percentile(x, p)"
  std::string_view summary;
  FunctionExample example;  // Over kAggregateExampleRows.

  // The first `argument_count` arguments of a call are computed for each row; the rest are its
  // settings. With `takes_conditions`, the BOOLEANs among the rest are computed for each row too.
  size_t argument_count = 1;
  size_t settings_min = 0;
  size_t settings_max = 0;
  bool takes_conditions = false;
  bool takes_expressions = false;  // So are all among the rest that are not constants.
  // If any, the arguments are written inside calls with these names, such as STEPS(a, b), and are
  // taken from them in this order. The first holds the `argument_count`.
  std::vector<std::string_view> clauses;
  // Whether it only counts the rows whose argument is not null, and so may be given none.
  bool counts_rows = false;
  // Whether its first setting is a percentage, which may end its name instead: percentile95.
  bool takes_percentage = false;
  // The aggregate that computes name(DISTINCT x), if any. If that is this one, the call says so.
  std::string_view with_distinct;
  // Whether a DOUBLE argument may arrive as a LONG vector of the same values.
  bool takes_integers_for_doubles = false;

  // For resolveAggregate(), which has checked the counts above.
  AggregateForm (*resolve)(const AggregateCall& call) = nullptr;
};

// The table that the examples read.
inline constexpr std::string_view kAggregateExampleRows = R"(| `t` | `x` | `y` | `s` |
|---|---|---|---|
| 1 | 2 | 1.5 | 'a' |
| 2 | 2 | 2.5 | 'b' |
| 3 | 4 | 0.5 | 'a' |
| 4 | 8 | 3.5 | 'c' |
)";

std::span<const AggregateFunction> aggregateFunctions();

// By name or alias. nullptr if there is none.
const AggregateFunction* findAggregateFunction(std::string_view name);

// Throws a kSqlValidation Failure if the function cannot take the call's arguments or settings.
// Does not read the call's filter or result type.
AggregateForm resolveAggregate(const AggregateCall& call);

}  // namespace gamay
