// Visits the parts of relations, and rewrites their variables.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"

namespace gamay::logical {

// Inputs first. `visit` may replace the relation that it is given.
void forEachRelation(Relation& relation, absl::FunctionRef<void(Relation&)> visit);
void forEachRelation(const Relation& relation, absl::FunctionRef<void(const Relation&)> visit);

// The shared relations in order, and then the root. Only the top of each.
void forEachTree(Query& query, absl::FunctionRef<void(Relation&)> visit);

// The following see the top operation alone.

// Each whole expression.
void forEachExpr(Relation& relation, absl::FunctionRef<void(Expr&)> visit);
void forEachExpr(const Relation& relation, absl::FunctionRef<void(const Expr&)> visit);
// Each variable that it reads outside any expression, as a sort key is. Not SharedRows' sources.
void forEachBareRead(Relation& relation, absl::FunctionRef<void(Variable&)> visit);
// Both kinds of read.
void forEachRead(const Relation& relation, absl::FunctionRef<void(Variable)> visit);
// In the order in which it yields them.
void forEachDefined(const Relation& relation, absl::FunctionRef<void(Variable)> visit);

// By the id of the variable that is replaced, with one of the same type. Others stay as they are.
using Renaming = std::map<uint32_t, Variable>;
using Substitution = std::map<uint32_t, Expr>;

Variable renamed(Variable variable, const Renaming& renaming);
void rename(Expr& expr, const Renaming& renaming);
void substitute(Expr& expr, const Substitution& substitution);
// Change reads, and no definition: those of the top operation, and those of the whole tree.
void renameTopReads(Relation& relation, const Renaming& renaming);
void renameReads(Relation& relation, const Renaming& renaming);

// A copy that defines new variables, which are added to `renaming`.
Relation copyWithFreshVariables(const Relation& relation, ExprBuilder& builder, Renaming& renaming);

// Takes off the top operation, and leaves that input in its place.
void replaceWithInput(Relation& relation, size_t input = 0);

Relation makeJoin(Join join, Relation left, Relation right);

}  // namespace gamay::logical
