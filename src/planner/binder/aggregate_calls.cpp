#include "planner/binder/aggregate_calls.h"

#include <algorithm>

#include "common/value_text.h"
#include "planner/binder/scalar_calls.h"

namespace gamay {
namespace {

// By a name that may end in a percentage.
AggregateUse findSingleValueAggregate(std::string_view name) {
  if (const AggregateFunction* function = findAggregateFunction(name)) {
    return {.function = function};
  }
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const AggregateFunction* function = findAggregateFunction(name.substr(0, digits));
  if (function == nullptr || !function->takes_percentage) return {};
  return {.function = function, .percentage = parseInteger(name.substr(digits))};
}

AggregateSetting settingOf(const ExprBuilder& builder, const AggregateFunction& function,
                           const Expr& expr) {
  if (ExprBuilder::isConstant(expr)) return builder.exactValue(expr);
  const bool is_list = expr.kind == ExprKind::kCall && expr.function->name == "array" &&
                       std::ranges::all_of(expr.args, ExprBuilder::isConstant);
  if (!is_list) {
    builder.reject("{} has an argument too many, or one that must be a constant; write {}",
                   function.name, function.usage);
  }
  std::vector<Value> list;
  list.reserve(expr.args.size());
  for (const Expr& item : expr.args) list.push_back(builder.exactValue(item));
  return list;
}

AggregateCall callOf(ExprBuilder& builder, AggregateUse& use) {
  AggregateCall call{.function = use.function, .filter = std::move(use.filter)};
  if (use.distinct) {
    call.function = findAggregateFunction(use.function->with_distinct);
    if (call.function == nullptr) builder.reject("{} does not take DISTINCT", use.function->name);
    call.distinct = call.function == use.function;
  }
  const AggregateFunction& function = *call.function;
  if (use.percentage) call.settings.emplace_back(Value::of(TypeId::kLong, *use.percentage));
  for (Expr& given : use.arguments) {
    if (call.arguments.size() < function.argument_count ||
        (function.takes_conditions && given.type == TypeId::kBoolean) ||
        (function.takes_expressions && !ExprBuilder::isConstant(given))) {
      if (given.type == TypeId::kUnknown) given = builder.cast(std::move(given), TypeId::kInt);
      call.arguments.push_back(std::move(given));
    } else {
      call.settings.push_back(settingOf(builder, function, given));
    }
  }
  return call;
}

bool isNeverNull(const ExprBuilder& builder, const Expr& expr) {
  if (builder.dialect() == Dialect::kSingleStage && !builder.nullHandling()) return true;
  return ExprBuilder::isConstant(expr) && !builder.isNullConstant(expr);
}

// COUNT(x) counts rows even if x is multi-value, and need not read an x that is never null.
void simplifyCount(ExprBuilder& builder, AggregateCall& call, bool reads_no_null) {
  if (call.arguments.empty()) return;
  Expr& argument = call.arguments[0];
  if (reads_no_null || isNeverNull(builder, argument)) {
    call.arguments.clear();
  } else if (argument.type.is_array) {
    argument = bindScalarCall(builder, "arraylength", listOf(std::move(argument)));
  }
}

// The call has its standard type.
std::pair<AggregateCall, AggregateForm> resolve(ExprBuilder& builder, AggregateUse& use) {
  if (use.multi_value && (use.arguments.empty() || !use.arguments[0].type.is_array)) {
    builder.reject("{0}MV needs a multi-value column; use {0} for single values",
                   use.function->name);
  }
  AggregateCall call = callOf(builder, use);
  if (call.function->counts_rows && !use.multi_value) {
    simplifyCount(builder, call, use.reads_no_null);
  }
  Result<AggregateForm> form = catchFailure([&] { return resolveAggregate(call); });
  if (!form.ok()) builder.reject("{}", form.status().message());
  call.result_type = form->result_types[0];
  return {std::move(call), *std::move(form)};
}

// With null handling off every row has a value in every column, and every group has a row.
bool mayBeNull(const AggregateCall& call, const AggregateForm& form, const Grouping& grouping) {
  const auto is_column = [](const Expr& argument) { return argument.kind == ExprKind::kColumn; };
  return grouping.keys().empty() || call.filter || form.may_be_null_over_values ||
         !std::ranges::all_of(call.arguments, is_column);
}

}  // namespace

AggregateUse findAggregate(std::string_view name) {
  AggregateUse use = findSingleValueAggregate(name);
  if (use.function != nullptr || !name.ends_with("mv")) return use;
  use = findSingleValueAggregate(name.substr(0, name.size() - 2));
  use.multi_value = true;
  return use;
}

std::vector<const sql::Node*> writtenArguments(const ExprBuilder& builder,
                                               const AggregateFunction& function,
                                               const sql::Node& call) {
  std::vector<const sql::Node*> arguments;
  const auto take_from = [&](const sql::Node& list) {
    for (const sql::Node& argument : list.args) arguments.push_back(&argument);
  };
  if (function.clauses.empty()) {
    if (call.args.size() != 1 || call.args[0].kind != sql::NodeKind::kStar) take_from(call);
    return arguments;
  }
  size_t clause_count = 0;
  for (const std::string_view name : function.clauses) {
    const auto clause = std::ranges::find_if(call.args, [&](const sql::Node& node) {
      return node.kind == sql::NodeKind::kCall && canonicalFunctionName(node.text) == name;
    });
    if (clause != call.args.end()) {
      ++clause_count;
      take_from(*clause);
    }
    if (name == function.clauses[0] && arguments.size() != function.argument_count) break;
    if (name == function.clauses.back() && clause_count == call.args.size()) return arguments;
  }
  builder.reject("{} is written {}", function.name, function.usage);
}

AggregateCall bindStandardAggregate(ExprBuilder& builder, AggregateUse use) {
  return resolve(builder, use).first;
}

Expr bindAggregate(ExprBuilder& builder, AggregateUse use, Grouping& grouping) {
  auto [call, form] = resolve(builder, use);
  if (builder.dialect() != Dialect::kSingleStage) return grouping.addCall(std::move(call));

  const Type wanted = form.single_stage_type.value_or(call.result_type);
  const bool replaces_null =
      !builder.nullHandling() && !form.in_place_of_null.isNull() && mayBeNull(call, form, grouping);
  if (form.yields(wanted)) call.result_type = wanted;
  Expr value = builder.cast(grouping.addCall(std::move(call)), wanted);
  if (!replaces_null) return value;
  return builder.make(ExprKind::kCoalesce, wanted,
                      listOf(std::move(value), builder.constant(form.in_place_of_null)));
}

}  // namespace gamay
