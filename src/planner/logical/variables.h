// What a relation yields, and what it reads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"

namespace gamay::logical {

// Iterates in the order of ids.
class VariableSet {
 public:
  VariableSet() = default;
  explicit VariableSet(std::vector<Variable> variables);

  void insert(Variable variable);
  void insertAll(const VariableSet& others);
  void insertReadBy(const Expr& expr);

  bool contains(uint32_t id) const;
  bool contains(Variable variable) const { return contains(variable.id); }
  bool containsAll(const VariableSet& others) const;
  bool intersects(const VariableSet& others) const;
  // Whether it has all that `expr` reads, which holds for a constant; and whether it has any.
  bool covers(const Expr& expr) const;
  bool isReadBy(const Expr& expr) const;

  VariableSet intersection(const VariableSet& others) const;
  VariableSet without(const VariableSet& others) const;

  bool empty() const { return sorted_.empty(); }
  size_t size() const { return sorted_.size(); }
  auto begin() const { return sorted_.begin(); }
  auto end() const { return sorted_.end(); }
  const std::vector<Variable>& list() const { return sorted_; }

 private:
  std::vector<Variable> sorted_;
};

inline Variable newVariable(ExprBuilder& builder, Type type) {
  return {.id = builder.newVariableId(), .type = type};
}

inline bool isVariable(const Expr& expr) { return expr.kind == ExprKind::kColumn; }
// The one that a kColumn reads.
inline Variable variableOf(const Expr& column) { return {.id = column.index, .type = column.type}; }

VariableSet variablesOf(const Expr& expr);
VariableSet variablesOf(std::span<const Expr> exprs);

// Whether a join of this kind yields the variables of that side.
bool yieldsLeft(JoinKind kind);
bool yieldsRight(JoinKind kind);
// Whether it may put nulls in their place, for a row of the other side that has no match.
bool padsLeft(JoinKind kind);
bool padsRight(JoinKind kind);

// Those of its inputs that it passes on, and then its own.
std::vector<Variable> yieldedBy(const Relation& relation);
inline VariableSet yieldedSet(const Relation& relation) { return VariableSet(yieldedBy(relation)); }

// What the top operation reads, not counting its inputs, nor the sources of SharedRows.
VariableSet readByTop(const Relation& relation);

// What the whole tree reads and does not define: its references to the queries around it.
VariableSet outerVariablesOf(const Relation& relation);

}  // namespace gamay::logical
