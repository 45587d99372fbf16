#include "planner/plan_lookups.h"

#include <algorithm>

#include "expr/lookup/lookup_source.h"

namespace gamay {
namespace {

struct UseFinder {
  std::span<const Value> parameters;
  std::vector<LookupUse>& uses;

  void find(const Expr& expr) const {
    find(expr.args);
    if (!isLookup(expr)) return;
    const Value* table = valueOf(expr.args[kLookupTable]);
    const Value* version = valueOf(expr.args[kLookupVersion]);
    if (table == nullptr || version == nullptr) return;
    LookupUse use{std::string(table->as<std::string_view>()), version->as<int64_t>()};
    if (std::ranges::count(uses, use) == 0) uses.push_back(std::move(use));
  }
  void find(const std::optional<Expr>& expr) const {
    if (expr) find(*expr);
  }
  void find(const std::vector<Expr>& exprs) const {
    for (const Expr& expr : exprs) find(expr);
  }

  const Value* valueOf(const Expr& expr) const {
    const bool has_value = expr.kind == ExprKind::kParameter && !parameters[expr.index].isNull();
    return has_value ? &parameters[expr.index] : nullptr;
  }

  void operator()(const ScanNode& scan) const { find(scan.filter); }
  void operator()(const FilterNode& filter) const { find(filter.condition); }
  void operator()(const ProjectNode& project) const { find(project.columns); }
  void operator()(const UnnestNode& unnest) const { find(unnest.arrays); }
  void operator()(const ExpandNode& expand) const {
    for (const std::vector<Expr>& list : expand.lists) find(list);
  }
  void operator()(const JoinNode& join) const {
    find(join.condition);
    find(join.test);
  }
  void operator()(const WindowNode& window) const {
    for (const WindowCall& call : window.calls) {
      find(call.arguments);
      if (!call.aggregate) continue;
      find(call.aggregate->arguments);
      find(call.aggregate->filter);
    }
  }
  void operator()(const AggregateNode& aggregate) const {
    if (aggregate.step == AggregateStep::kFinal) return;  // It only merges states.
    find(aggregate.keys);
    for (const AggregateCall& call : aggregate.calls) {
      find(call.arguments);
      find(call.filter);
    }
  }
  void operator()(const auto& /*without_expressions*/) const {}
};

}  // namespace

void addLookupUses(const PlanNode& root, std::span<const Value> parameters,
                   std::vector<LookupUse>& uses) {
  std::visit(UseFinder{parameters, uses}, root.operation);
  for (const PlanNode& input : root.inputs) addLookupUses(input, parameters, uses);
}

}  // namespace gamay
