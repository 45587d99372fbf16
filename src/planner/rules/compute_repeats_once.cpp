// A costly call that a Compute or an Aggregate holds twice is computed once, below it.
#include <algorithm>

#include "expr/expr_columns.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

// Each is compared with each other.
constexpr size_t kCallsMax = 200;

// One that reads a text is, such as a regular expression or a JSON path. Arithmetic is not, and
// scans and aggregations have quicker ways for it where they see it whole.
bool isCostly(const Expr& expr) {
  return expr.kind == ExprKind::kCall && expr.function->accepted_ranges == nullptr &&
         expr.function->name != "jsonextractindex" && !expr.args.empty() &&
         expr.args[0].type.physical() == Physical::kText && !ExprBuilder::isConstant(expr.args[0]);
}

// Those that are computed for every row, the outermost first.
void appendCostlyCalls(const Expr& expr, std::vector<const Expr*>& calls) {
  if (isCostly(expr) && calls.size() < kCallsMax) calls.push_back(&expr);
  const bool takes_all = expr.kind == ExprKind::kCall || expr.kind == ExprKind::kCast;
  for (const Expr& argument : expr.args) {
    appendCostlyCalls(argument, calls);
    if (!takes_all) break;
  }
}

std::vector<const Expr*> costlyCallsOf(const Relation& relation) {
  std::vector<const Expr*> calls;
  if (const auto* compute = relation.as<Compute>()) {
    for (const Definition& each : compute->definitions) appendCostlyCalls(each.value, calls);
  } else if (const auto* aggregate = relation.as<Aggregate>()) {
    for (const Definition& key : aggregate->keys) appendCostlyCalls(key.value, calls);
    for (const auto& [variable, call] : aggregate->calls) {
      if (call.filter) continue;
      for (const Expr& argument : call.arguments) appendCostlyCalls(argument, calls);
    }
  }
  return calls;
}

void replace(Expr& expr, const Definition& definition, const ExprBuilder& builder) {
  if (builder.same(expr, definition.value)) expr = definition.variable.read();
  for (Expr& argument : argumentsOverInput(expr)) replace(argument, definition, builder);
}

void computeOnce(Relation& relation, Rewriting& rewriting) {
  const std::vector<const Expr*> calls = costlyCallsOf(relation);
  Compute below;
  for (auto call = calls.begin(); call != calls.end(); ++call) {
    const auto is_same = [&](const Expr* x) { return rewriting.builder.same(*x, **call); };
    if (std::none_of(calls.begin(), call, is_same) && std::any_of(call + 1, calls.end(), is_same)) {
      below.definitions.push_back({rewriting.newVariable((*call)->type), **call});
    }
  }
  if (below.definitions.empty()) return;
  for (const Definition& definition : below.definitions) {
    forEachExpr(relation, [&](Expr& expr) { replace(expr, definition, rewriting.builder); });
  }
  relation.inputs[0].stack(std::move(below));
}

}  // namespace

void computeRepeatsOnce(Query& query, Rewriting& rewriting) {
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) { computeOnce(relation, rewriting); });
  });
}

}  // namespace gamay::logical
