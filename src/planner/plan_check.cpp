#include "planner/plan_check.h"

#include <algorithm>

#include "common/bytes.h"
#include "expr/aggregate.h"
#include "expr/cast.h"
#include "expr/row_kernel.h"

namespace gamay {
namespace {

using Types = std::vector<Type>;

constexpr Type kBoolean = TypeId::kBoolean;

void require(bool sound, std::string_view fault) { ByteReader::require(sound, fault); }

void checkType(Type type) {
  require(type.scale <= (type.id == TypeId::kDecimal ? Unscaled::kDigitsMax : 0), "a bad scale");
}

void checkSetting(const Value& value) {
  checkType(value.type());
  require(!value.type().is_array || value.isNull(), "an array as a setting");
}

void checkSetting(const std::vector<Value>& list) {
  for (const Value& item : list) checkSetting(item);
}

bool hasFormOf(Type type, Type listed) {
  if (type.is_array != listed.is_array) return false;
  return listed.id == TypeId::kUnknown || type.physical() == listed.physical();
}

bool isSoundCall(const Expr& call) {
  const ScalarFunction& function = *call.function;
  if (!function.takesArgumentCount(call.args.size())) return false;
  for (size_t i = 0; i < call.args.size(); ++i) {
    const Expr& argument = call.args[i];
    if (!hasFormOf(argument.type, function.argumentType(i))) return false;
    if (function.needsConstant(i) && argument.kind != ExprKind::kParameter) return false;
  }
  return hasFormOf(call.type, function.result_type);
}

bool isSoundCase(const Expr& expr) {
  for (size_t i = 0; i < expr.args.size(); ++i) {
    const bool is_when = i % 2 == 0 && i + 1 < expr.args.size();
    if (expr.args[i].type != (is_when ? kBoolean : expr.type)) return false;
  }
  return expr.args.size() % 2 == 1 && !expr.type.is_array;
}

class PlanChecker {
 public:
  PlanChecker(const Plan& plan, std::optional<std::span<const Value>> parameters)
      : plan_(plan), parameters_(parameters) {}

  void check() {
    require(!plan_.fragments.empty(), "a plan without fragments");
    require(plan_.column_names.size() == plan_.fragments[0].root.output_types.size(),
            "names that do not match the result's columns");
    for (; fragment_ < plan_.fragments.size(); ++fragment_) {
      checkNode(plan_.fragments[fragment_].root);
    }
  }

 private:
  void checkNode(const PlanNode& node) const {
    std::visit(
        [&]<typename Operation>(const Operation& operation) {
          if constexpr (requires { this->outputOf(operation); }) {
            require(node.inputs.empty(), "a source with an input");
            require(outputOf(operation) == node.output_types, "wrong output types");
          } else if constexpr (!requires { this->outputOf(operation, Types()); }) {
            require(false, "an operator that this node cannot run");
          } else {
            require(node.inputs.size() == 1, "an operator without exactly one input");
            checkNode(node.inputs[0]);
            require(outputOf(operation, node.inputs[0].output_types) == node.output_types,
                    "wrong output types");
          }
        },
        node.operation);
  }

  Types outputOf(const ScanNode& scan) const {
    require(plan_.fragments[fragment_].placement == Placement::kTableServers, "a misplaced scan");
    Types columns;
    for (const ScanColumn& column : scan.columns) {
      checkType(column.type);
      require(column.default_value.type().element() == column.type.element(),
              "a bad default value");
      if (const std::optional<Expr>& call = column.sole_use) {
        typeOf(*call, {column.type});
        require(call->kind == ExprKind::kCall && !call->args.empty() && !column.type.is_array,
                "a column's sole use that is no call of it");
      }
      columns.push_back(column.type);
    }
    if (scan.filter) require(typeOf(*scan.filter, columns) == kBoolean, "a bad filter");
    Types types;
    for (const uint32_t output : scan.outputs) {
      require(output < columns.size(), "an output that is not scanned");
      types.push_back(columns[output]);
    }
    return types;
  }

  Types outputOf(const ReceiveNode& receive) const {
    require(receive.fragment > fragment_ && receive.fragment < plan_.fragments.size(),
            "an exchange with no later fragment");
    return plan_.fragments[receive.fragment].root.output_types;
  }

  static Types outputOf(const SingleRowNode& /*node*/) { return {}; }

  Types outputOf(const FilterNode& filter, const Types& input) const {
    require(typeOf(filter.condition, input) == kBoolean, "a bad filter");
    return input;
  }

  Types outputOf(const ProjectNode& project, const Types& input) const {
    Types types;
    for (const Expr& column : project.columns) types.push_back(typeOf(column, input));
    return types;
  }

  Types outputOf(const UnnestNode& unnest, const Types& input) const {
    Types output = input;
    require(!unnest.arrays.empty(), "an unnest of nothing");
    for (const Expr& array : unnest.arrays) {
      require(typeOf(array, input).is_array, "an unnest of single values");
      output.push_back(array.type.element());
    }
    if (unnest.rules.adds_position) output.emplace_back(TypeId::kInt);
    return output;
  }

  Types outputOf(const AggregateNode& aggregate, const Types& input) const {
    const bool is_final = aggregate.step == AggregateStep::kFinal;
    Types results;
    for (const Expr& key : aggregate.keys) {
      require(!typeOf(key, input).is_array, "an array as a group key");
      require(!is_final || (key.kind == ExprKind::kColumn && key.index == results.size()),
              "final keys that are not the first columns");
      results.push_back(key.type);
    }
    Types states = results;
    for (const AggregateCall& call : aggregate.calls) {
      for (const Expr& argument : call.arguments) {
        checkType(is_final ? argument.type : typeOf(argument, input));
      }
      for (const AggregateSetting& setting : call.settings) {
        std::visit([](const auto& given) { checkSetting(given); }, setting);
      }
      require(is_final || !call.filter || typeOf(*call.filter, input) == kBoolean, "a bad filter");
      const Result<AggregateForm> form = catchFailure([&] { return resolveAggregate(call); });
      require(form.ok(), "an aggregate with arguments that it cannot take");
      require(form->yields(call.result_type), "an aggregate of the wrong type");
      std::ranges::copy(form->state_types, std::back_inserter(states));
      results.push_back(call.result_type);
    }
    require(!is_final || states == input, "states that do not match their aggregates");
    return is_final ? results : states;
  }

  static Types outputOf(const SortNode& sort, const Types& input) {
    require(!sort.keys.empty(), "a sort without keys");
    for (const SortKey& key : sort.keys) {
      require(key.column < input.size() && !input[key.column].is_array, "a bad sort key");
    }
    return input;
  }

  static Types outputOf(const LimitNode& /*limit*/, const Types& input) { return input; }

  static Types outputOf(const GapfillNode& gapfill, Types input) {
    constexpr int64_t kMillisMax = INT64_MAX / 4;
    const auto is_single = [&](uint32_t at) { return at < input.size() && !input[at].is_array; };
    require(is_single(gapfill.time_column) && !gapfill.series_columns.empty() &&
                std::ranges::all_of(gapfill.series_columns, is_single),
            "a gap fill of bad columns");
    require(gapfill.bucket_ms > 0 && gapfill.bucket_ms < kMillisMax && gapfill.span_ms > 0 &&
                gapfill.start_ms > -kMillisMax && gapfill.end_ms < kMillisMax,
            "a gap fill of bad times");
    input.push_back(input[gapfill.time_column]);
    return input;
  }

  Type typeOf(const Expr& expr, const Types& input) const {
    checkType(expr.type);
    for (size_t i = 0; i < expr.args.size(); ++i) {
      if (expr.kind == ExprKind::kAnyElement && i == 1) {
        typeOf(expr.args[1], {expr.args[0].type.element()});
      } else {
        typeOf(expr.args[i], input);
      }
    }
    require(isSound(expr, input), "an ill-typed expression");
    return expr.type;
  }

  bool isSound(const Expr& expr, const Types& input) const {
    const size_t count = expr.args.size();
    const bool is_boolean = expr.type == kBoolean;
    const bool is_uniform =
        std::ranges::all_of(expr.args, [&](const Expr& arg) { return arg.type == expr.type; });
    switch (expr.kind) {
      case ExprKind::kColumn:
        return count == 0 && expr.index < input.size() && input[expr.index] == expr.type;
      case ExprKind::kParameter:
        return count == 0 && !expr.type.is_array && isGiven(expr);
      case ExprKind::kCall:
        return isSoundCall(expr);
      case ExprKind::kCast:
        return count == 1 && !expr.type.is_array && canCast(expr.args[0].type, expr.type);
      case ExprKind::kAnd:
      case ExprKind::kOr:
        return count >= 2 && is_boolean && is_uniform;
      case ExprKind::kNot:
        return count == 1 && is_boolean && is_uniform;
      case ExprKind::kIsNull:
        return count == 1 && is_boolean;
      case ExprKind::kCase:
        return isSoundCase(expr);
      case ExprKind::kCoalesce:
        return count >= 1 && is_uniform && !expr.type.is_array;
      case ExprKind::kAnyElement:
        return count == 2 && is_boolean && expr.args[0].type.is_array &&
               expr.args[1].type == kBoolean;
    }
    return false;
  }

  bool isGiven(const Expr& parameter) const {
    if (!parameters_) return true;
    if (parameter.index >= parameters_->size()) return false;
    const Value& value = (*parameters_)[parameter.index];
    return value.type() == parameter.type && (value.isNull() || value.type() != TypeId::kUnknown);
  }

  const Plan& plan_;
  std::optional<std::span<const Value>> parameters_;
  size_t fragment_ = 0;
};

}  // namespace

void checkPlan(const Plan& plan, std::optional<std::span<const Value>> parameters) {
  PlanChecker(plan, parameters).check();
}

}  // namespace gamay
