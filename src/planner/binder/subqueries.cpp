#include "planner/binder/subqueries.h"

#include <algorithm>

#include "planner/binder/row_comparisons.h"
#include "planner/binder/scalar_calls.h"
#include "planner/logical/conditions.h"

namespace gamay {
namespace {

// Whether a row that reaches the call goes on to this argument.
Expr conditionWithin(ExprBuilder& builder, const Branch& branch) {
  const Arguments& earlier = branch.earlier;
  Arguments args;
  if (branch.function == "coalesce") {
    for (const Expr& choice : earlier) {
      args.push_back(bindScalarCall(builder, "isnull", listOf(builder.copy(choice))));
    }
    return logical::allOf(builder, std::move(args));
  }
  // The same CASE up to here, with whether this is the branch in place of each result.
  const size_t first_when = branch.function == "casevalue" ? 1 : 0;
  if (earlier.size() <= first_when) return builder.boolean(true);
  for (size_t i = 0; i < earlier.size(); ++i) {
    const bool is_result = i >= first_when && (i - first_when) % 2 == 1;
    args.push_back(is_result ? builder.boolean(false) : builder.copy(earlier[i]));
  }
  const bool follows_when = (earlier.size() - first_when) % 2 == 1;
  args.push_back(builder.boolean(true));
  if (follows_when) args.push_back(builder.boolean(false));
  return bindScalarCall(builder, branch.function, std::move(args));
}

}  // namespace

bool hasBranches(std::string_view function) {
  return function == "case" || function == "casewhen" || function == "casevalue" ||
         function == "coalesce";
}

Expr conditionOf(ExprBuilder& builder, const Branch& branch) {
  Expr within = conditionWithin(builder, branch);
  if (branch.outer == nullptr) return within;
  Expr reaches_call = conditionOf(builder, *branch.outer);
  return bindScalarCall(builder, "case",
                        listOf(std::move(reaches_call), std::move(within), builder.boolean(false)));
}

BoundSubquery bindSubquery(ExprBuilder& builder, const sql::Node& node, BoundRows rows,
                           const Arguments& operands) {
  Arguments columns;
  for (const NamedColumn& column : rows.columns) columns.push_back(column.variable.read());
  BoundSubquery bound;
  bound.step.inputs.push_back(std::move(rows.relation));
  if (node.kind == sql::NodeKind::kSubquery) {
    bound.step.operation = logical::Join{.kind = JoinKind::kSingle};
    bound.values = std::move(columns);
    return bound;
  }

  logical::Join join{.kind = JoinKind::kMark,
                     .mark = logical::newVariable(builder, TypeId::kBoolean)};
  // ALL says that there is no counterexample.
  const bool is_all = node.kind == sql::NodeKind::kAll;
  if (node.kind != sql::NodeKind::kExists) {
    if (columns.size() != operands.size()) {
      builder.reject("the subquery has {} column(s), but is compared with {} value(s)",
                     columns.size(), operands.size());
    }
    const auto is_array = [](const Expr& x) { return x.type.is_array; };
    if (std::ranges::any_of(columns, is_array) || std::ranges::any_of(operands, is_array)) {
      builder.reject("a multi-value column cannot be compared with a subquery; UNNEST it first");
    }
    const std::string name = canonicalFunctionName(node.text);
    const bool is_not_in = is_all && name == "notequals";
    Expr test = bindRowComparison(builder, is_not_in ? "equals" : name, operands, columns);
    join.test = is_all && !is_not_in ? builder.negation(std::move(test)) : std::move(test);
  }
  bound.values.push_back(is_all ? builder.negation(join.mark->read()) : join.mark->read());
  bound.step.operation = std::move(join);
  return bound;
}

bool hasOneRowAtMost(const logical::Relation& relation) {
  if (const auto* aggregate = relation.as<logical::Aggregate>()) return aggregate->keys.empty();
  if (const auto* limit = relation.as<logical::Limit>()) return limit->count && *limit->count <= 1;
  if (relation.as<logical::Compute>() != nullptr || relation.as<logical::Filter>() != nullptr) {
    return hasOneRowAtMost(relation.inputs[0]);
  }
  return relation.as<logical::SingleRow>() != nullptr;
}

}  // namespace gamay
