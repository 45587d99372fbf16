// What can be proved of a relation's rows. Where these say false or "may", they may just not know.
#pragma once

#include <vector>

#include "planner/logical/relation.h"
#include "planner/logical/variables.h"

namespace gamay::logical {

bool hasExactlyOneRow(const Relation& relation);

// Whether no left row of this join can match two right rows.
bool matchesAtMostOnce(const Query& query, const Relation& join);

// For an expression over what `relation` yields.
bool mayBeNull(const Relation& relation, const Expr& expr);

// The order in which its rows come, if any.
std::vector<OrderKey> orderOf(const Relation& relation);

}  // namespace gamay::logical
