// Whether a materialized view has what a part of a query needs, and how that is computed from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/views/block_demand.h"
#include "planner/views/view_shape.h"

namespace gamay::logical {

// Its expressions read `stored`, and the variables of the sources that the view does not stand for.
struct ViewMatch {
  struct Call {
    AggregateCall call;
    std::vector<Variable> states;  // As in AggregateHalf.
  };

  std::vector<std::optional<Variable>> stored;  // For each of ViewShape::stored that is read.
  std::vector<JoinBlock::Source> other_sources;
  std::vector<Expr> conditions;
  std::vector<Expr> keys;
  std::vector<Call> calls;
  ViewFacts needed;
};

// The block's source `fact` is to be the view's fact table. If there is no match, and `reason` is
// not null, it says why.
//
// A dimension that the query lacks is dropped, leaf by leaf, which needs its join to preserve the
// fact rows. So one view serves any subset of its dimensions.
std::optional<ViewMatch> matchView(const ViewShape& view, const BlockDemand& demand, size_t fact,
                                   ExprBuilder& builder, std::string* reason);

}  // namespace gamay::logical
