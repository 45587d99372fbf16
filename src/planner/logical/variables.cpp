#include "planner/logical/variables.h"

#include <algorithm>
#include <iterator>

#include "expr/expr_columns.h"
#include "planner/logical/walk.h"

namespace gamay::logical {
namespace {

void appendYielded(const Relation& relation, std::vector<Variable>& yielded) {
  if (const Join* join = relation.as<Join>()) {
    if (yieldsLeft(join->kind)) appendYielded(relation.inputs[0], yielded);
    if (yieldsRight(join->kind)) appendYielded(relation.inputs[1], yielded);
  } else if (!relation.inputs.empty() && !relation.as<Aggregate>() && !relation.as<Union>() &&
             !relation.as<Gapfill>() && !relation.as<AggregateHalf>()) {
    appendYielded(relation.inputs[0], yielded);
  }
  forEachDefined(relation, [&](Variable variable) { yielded.push_back(variable); });
}

}  // namespace

VariableSet::VariableSet(std::vector<Variable> variables) : sorted_(std::move(variables)) {
  std::ranges::sort(sorted_, {}, &Variable::id);
  sorted_.erase(std::ranges::unique(sorted_, {}, &Variable::id).begin(), sorted_.end());
}

void VariableSet::insert(Variable variable) {
  const auto place = std::ranges::lower_bound(sorted_, variable.id, {}, &Variable::id);
  if (place == sorted_.end() || place->id != variable.id) sorted_.insert(place, variable);
}

void VariableSet::insertAll(const VariableSet& others) {
  for (const Variable variable : others) insert(variable);
}

void VariableSet::insertReadBy(const Expr& expr) {
  forEachColumn(expr, [&](const Expr& column) { insert(variableOf(column)); });
}

bool VariableSet::contains(uint32_t id) const {
  return std::ranges::binary_search(sorted_, id, {}, &Variable::id);
}

bool VariableSet::containsAll(const VariableSet& others) const {
  return std::ranges::all_of(others, [&](Variable variable) { return contains(variable); });
}

bool VariableSet::intersects(const VariableSet& others) const {
  return std::ranges::any_of(others, [&](Variable variable) { return contains(variable); });
}

bool VariableSet::covers(const Expr& expr) const {
  if (isVariable(expr)) return contains(expr.index);
  return std::ranges::all_of(argumentsOverInput(expr), [&](const Expr& x) { return covers(x); });
}

bool VariableSet::isReadBy(const Expr& expr) const {
  if (isVariable(expr)) return contains(expr.index);
  return std::ranges::any_of(argumentsOverInput(expr), [&](const Expr& x) { return isReadBy(x); });
}

VariableSet VariableSet::intersection(const VariableSet& others) const {
  VariableSet both = *this;
  std::erase_if(both.sorted_, [&](Variable variable) { return !others.contains(variable); });
  return both;
}

VariableSet VariableSet::without(const VariableSet& others) const {
  VariableSet rest = *this;
  std::erase_if(rest.sorted_, [&](Variable variable) { return others.contains(variable); });
  return rest;
}

VariableSet variablesOf(const Expr& expr) { return variablesOf({&expr, 1}); }

VariableSet variablesOf(std::span<const Expr> exprs) {
  VariableSet read;
  for (const Expr& expr : exprs) read.insertReadBy(expr);
  return read;
}

bool yieldsLeft(JoinKind kind) {
  return kind != JoinKind::kRightSemi && kind != JoinKind::kRightAnti;
}

bool yieldsRight(JoinKind kind) {
  return kind != JoinKind::kSemi && kind != JoinKind::kAnti && kind != JoinKind::kMark;
}

bool padsLeft(JoinKind kind) { return kind == JoinKind::kRight || kind == JoinKind::kFull; }

bool padsRight(JoinKind kind) {
  return kind == JoinKind::kLeft || kind == JoinKind::kFull || kind == JoinKind::kSingle;
}

std::vector<Variable> yieldedBy(const Relation& relation) {
  std::vector<Variable> yielded;
  appendYielded(relation, yielded);
  return yielded;
}

VariableSet readByTop(const Relation& relation) {
  std::vector<Variable> read;
  forEachRead(relation, [&](Variable variable) { read.push_back(variable); });
  return VariableSet(std::move(read));
}

VariableSet outerVariablesOf(const Relation& relation) {
  std::vector<Variable> read;
  std::vector<Variable> defined;
  forEachRelation(relation, [&](const Relation& part) {
    forEachRead(part, [&](Variable variable) { read.push_back(variable); });
    forEachDefined(part, [&](Variable variable) { defined.push_back(variable); });
  });
  return VariableSet(std::move(read)).without(VariableSet(std::move(defined)));
}

}  // namespace gamay::logical
