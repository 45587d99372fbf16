// Takes conditions apart and puts them together, and says which may be moved.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"
#include "planner/logical/variables.h"

namespace gamay::logical {

inline bool isCallOf(const Expr& expr, std::string_view function) {
  return expr.kind == ExprKind::kCall && expr.function->name == function;
}

// Points into the condition. The sides are no arrays, and their physical values compare directly,
// though their types may differ as INT and LONG do.
struct Equality {
  const Expr* left = nullptr;
  const Expr* right = nullptr;
  bool matches_nulls = false;  // IS NOT DISTINCT FROM, and not =.
};

std::optional<Equality> asEquality(const Expr& condition);
// The same if each side reads only its own set, and something of it. It is turned to match them.
std::optional<Equality> asEquality(const Expr& condition, const VariableSet& left,
                                   const VariableSet& right);

// Of two sides such as an Equality has.
Expr makeEquality(ExprBuilder& builder, Expr left, Expr right, bool matches_nulls = false);

// Appends the operands of an AND, at any depth, or else the condition itself.
void appendConjuncts(Expr condition, std::vector<Expr>& conjuncts);
// TRUE and FALSE for none.
Expr allOf(ExprBuilder& builder, std::vector<Expr> conditions);
Expr anyOf(ExprBuilder& builder, std::vector<Expr> conditions);

// Adds them to the Filter on top of `relation`, after its own, or else stacks one if there are any.
void addFilter(Relation& relation, std::vector<Expr> conditions);

bool isTrue(const ExprBuilder& builder, const Expr& expr);
// Whether it is the constant FALSE or null.
bool isNeverTrue(const ExprBuilder& builder, const Expr& expr);

// Whether some row might make it an error. Such an expression must not be computed for rows that
// the query as written would have dropped before. Given the builder, it knows x % 7 to be safe.
bool canFail(const Expr& expr, const ExprBuilder* builder = nullptr);
// Whether it holds a rand() that has no seed.
bool isVolatile(const Expr& expr);
// Whether it holds a VECTOR_SIMILARITY, which only a scan can compute.
bool needsScan(const Expr& expr);

// Whether the value is null, and whether the condition is not true, where all of `nulls` are null.
bool isNullWhere(const Expr& expr, const VariableSet& nulls);
bool rejectsNulls(const Expr& condition, const VariableSet& nulls);

}  // namespace gamay::logical
