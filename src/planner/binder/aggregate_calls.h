// Calls of aggregates. The aggregates themselves follow standard SQL; what they say that Pinot's
// single-stage dialect does differently, in result types and over no rows, is wrapped around them.
#pragma once

#include <optional>
#include <string_view>

#include "expr/aggregate.h"
#include "planner/binder/expr_builder.h"
#include "planner/binder/grouping.h"
#include "sql/syntax.h"

namespace gamay {

struct AggregateUse {
  const AggregateFunction* function = nullptr;
  bool multi_value = false;  // Written as countMV, sumMV...
  bool distinct = false;
  std::optional<int64_t> percentage;  // Written as percentile95.
  Arguments arguments;                // As written, settings included. None for *.
  std::optional<Expr> filter;
  bool reads_no_null = false;  // The first argument is a column that has none.
};

// Has no function unless the canonical `name` is an aggregate's.
AggregateUse findAggregate(std::string_view name);

// The arguments of a `call` of `function`, taken out of its clauses if it has any. None for *.
std::vector<const sql::Node*> writtenArguments(const ExprBuilder& builder,
                                               const AggregateFunction& function,
                                               const sql::Node& call);

// The call as standard SQL has it.
AggregateCall bindStandardAggregate(ExprBuilder& builder, AggregateUse use);

// Adds the call to `grouping`, and returns its value in the dialect.
Expr bindAggregate(ExprBuilder& builder, AggregateUse use, Grouping& grouping);

}  // namespace gamay
