// Inner and left joins of tables, with the filters and computed values among them, as flat lists.
// Queries and materialized views are compared in this form.
#pragma once

#include <optional>
#include <vector>

#include "planner/logical/walk.h"

namespace gamay::logical {

// Its expressions read nothing but the scans' variables. It points into the relation.
struct JoinBlock {
  struct Source {
    const Scan* scan = nullptr;
    bool is_optional = false;  // It is the right side of a left join.
    std::vector<Expr> on;      // Of that join. They read only this source and earlier ones.
  };

  std::vector<Source> sources;
  std::vector<Expr> conditions;  // On the joined rows. One that guards another comes first.
  Substitution definitions;

  // Nothing if it has any other operation, or calls rand() or VECTOR_SIMILARITY.
  static std::optional<JoinBlock> of(const Relation& relation, const ExprBuilder& builder);

  // For an expression over what the relation yields.
  Expr writtenOut(Expr expr) const {
    substitute(expr, definitions);
    return expr;
  }
};

// Whether it gives the same for equal rows, wherever they are kept.
bool isRepeatable(const Expr& expr);

}  // namespace gamay::logical
