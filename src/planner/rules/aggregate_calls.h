// What rules need in order to move and split the calls of an Aggregate.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "planner/rules/rules.h"

namespace gamay::logical {

// With the function's standard type of result.
AggregateCall makeCall(std::string_view function, std::vector<Expr> arguments);

// Lets the call see only rows for which `condition` is true, which is tested first.
void restrictCall(AggregateCall& call, Expr condition, ExprBuilder& builder);

// Its result over no rows. Nothing if that is an array, which no constant can be.
std::optional<Value> resultOverNoRows(const AggregateCall& call);

// Whether its result over all rows follows from its results over parts of them.
bool isSplittable(const AggregateCall& call);

// The type of a splittable call's result over a part.
Type partTypeOf(const AggregateCall& call);

// Computes splittable calls in two aggregations.
class CallSplitter {
 public:
  explicit CallSplitter(Rewriting& rewriting) : rewriting_(rewriting) {}

  // The call for the lower one, whose variable is new.
  Aggregate::Call partOf(const AggregateCall& whole);
  // Adds to `upper` what merges such parts. With finish(), that defines the variable of `whole`.
  void merge(const Aggregate::Call& whole, Expr part, Aggregate& upper);
  // Adds any call, whose result, or else `in_place_of_null`, is cast to give `variable`.
  void define(Variable variable, AggregateCall call, const Value& in_place_of_null,
              Aggregate& upper);
  // To be called once the upper aggregation is on top of `relation`.
  void finish(Relation& relation);

 private:
  Rewriting& rewriting_;
  Compute results_;
};

}  // namespace gamay::logical
