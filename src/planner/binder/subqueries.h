// A subquery in an expression becomes a join beneath it, and a read of what that join adds.
#pragma once

#include <optional>
#include <string_view>

#include "planner/binder/bind_context.h"
#include "sql/syntax.h"

namespace gamay {

// An argument, while it is being bound, of a call that computes it only for some rows.
struct Branch {
  const Branch* outer = nullptr;
  std::string_view function;  // One for which hasBranches().
  const Arguments& earlier;
};

bool hasBranches(std::string_view function);

// Whether a row reaches the branch.
Expr conditionOf(ExprBuilder& builder, const Branch& branch);

struct BoundSubquery {
  logical::Relation step;  // See steps.h.
  Arguments values;        // One, or for a kSubquery one for each column.
};

// `node` is a kSubquery, kExists, kAny or kAll, and `rows` its query. The last two have `operands`.
BoundSubquery bindSubquery(ExprBuilder& builder, const sql::Node& node, BoundRows rows,
                           const Arguments& operands);

// Whether its form alone shows that it cannot have a second row.
bool hasOneRowAtMost(const logical::Relation& relation);

}  // namespace gamay
