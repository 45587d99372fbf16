#include "expr/expr_columns.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

// The members of a long IN list cost much less than as many operations.
size_t weightOf(const Expr& expr) {
  size_t weight = 1 + expr.args.size() / 16;
  for (const Expr& argument : expr.args) weight += argument.args.empty() ? 0 : weightOf(argument);
  return weight;
}

}  // namespace

bool Rewriting::canFail(const Relation& relation) const {
  bool can = false;
  forEachExpr(relation, [&](const Expr& expr) { can = can || canFail(expr); });
  return can;
}

bool Rewriting::mayCopy(const Expr& expr, size_t times) { return spend(weightOf(expr) * times); }

bool Rewriting::mayCopy(const Relation& relation) {
  size_t weight = 0;
  forEachRelation(relation, [&](const Relation& part) {
    ++weight;
    forEachExpr(part, [&](const Expr& expr) { weight += weightOf(expr); });
  });
  return spend(weight);
}

void Rewriting::substitute(Expr& expr, const Substitution& substitution) {
  if (isVariable(expr)) return logical::substitute(expr, substitution);
  if (expr.args.empty()) return;
  for (Expr& argument : argumentsOverInput(expr)) substitute(argument, substitution);
  if (expr.kind == ExprKind::kCall) {
    // Folding a part may have given a null, which no kernel takes as a constant.
    if (std::ranges::any_of(expr.args, ExprBuilder::isConstant)) {
      expr = builder.call(*expr.function, expr.type, std::move(expr.args));
    }
  } else if (std::ranges::all_of(expr.args, ExprBuilder::isConstant)) {
    expr = expr.kind == ExprKind::kCast ? builder.cast(std::move(expr.args[0]), expr.type)
                                        : builder.make(expr.kind, expr.type, std::move(expr.args));
  }
}

bool Rewriting::spend(size_t nodes) {
  if (nodes > spare_nodes_) return false;
  spare_nodes_ -= nodes;
  return true;
}

}  // namespace gamay::logical
