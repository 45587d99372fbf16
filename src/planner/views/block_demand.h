// Divides a query into blocks of joined tables, and finds what is wanted of each.
#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "planner/views/join_block.h"

namespace gamay::logical {

// The expressions are written out.
struct BlockDemand {
  const JoinBlock& block;
  bool is_aggregated = false;
  std::vector<Expr> keys;  // If it is not, a value of each row.
  std::vector<AggregateCall> calls;
};

// `relation` is the block, or the aggregate of it, and may be replaced. `yielded` is what is read
// of it.
using DemandVisitor = absl::FunctionRef<void(Relation& relation, const BlockDemand& demand,
                                             const std::vector<Variable>& yielded)>;

// `query` is as normalize() leaves it.
void forEachDemand(Query& query, const ExprBuilder& builder, DemandVisitor visit);

}  // namespace gamay::logical
