#include "planner/plan_check.h"

#include <algorithm>

#include "common/bytes.h"
#include "expr/aggregate.h"
#include "expr/cast.h"
#include "expr/row_kernel.h"
#include "planner/logical/variables.h"
#include "planner/plan_wiring_check.h"

namespace gamay {
namespace {

using Types = std::vector<Type>;

constexpr Type kBoolean = TypeId::kBoolean;
constexpr Type kLong = TypeId::kLong;
// Of one fragment's tree. A batch is pushed through it by nested calls.
constexpr size_t kNodeDepthMax = 2048;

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

bool isSingle(uint32_t column, const Types& types) {
  return column < types.size() && !types[column].is_array;
}

bool areSingle(std::span<const uint32_t> columns, const Types& types) {
  return std::ranges::all_of(columns, [&](uint32_t column) { return isSingle(column, types); });
}

void checkOrder(std::span<const SortKey> keys, const Types& types) {
  for (const SortKey& key : keys) require(isSingle(key.column, types), "a bad sort key");
}

void checkJoinKeys(const JoinNode& join, const Types& left, const Types& right) {
  const auto compares = [&](const auto& key) {
    return isSingle(key.left, left) && isSingle(key.right, right) &&
           left[key.left].physical() == right[key.right].physical();
  };
  const bool is_like_in =
      join.kind == JoinKind::kMark && join.keys.size() == 1 && !join.condition && !join.test;
  for (const JoinKey& key : join.keys) {
    require(compares(key) && (key.nulls != KeyNulls::kAreUnknown || is_like_in), "a bad join key");
  }
  const bool may_be_asof =
      (join.kind == JoinKind::kInner || join.kind == JoinKind::kLeft) && !join.condition;
  require(!join.asof || (may_be_asof && compares(*join.asof)), "a bad ASOF key");
}

bool isSoundBound(const FrameBound& bound, const WindowFrame& frame, const WindowNode& window,
                  const Types& input) {
  using Kind = FrameBound::Kind;
  if (bound.kind != Kind::kPreceding && bound.kind != Kind::kFollowing) return true;
  if (!frame.counts_rows && window.order.size() != 1) return false;
  const Type type = frame.counts_rows ? kLong : input[window.order[0].column];
  const Value& offset = bound.offset;
  checkSetting(offset);
  if (offset.isNull() || offset.type().physical() != type.physical()) return false;
  if (type.physical() == Physical::kText) {
    return type == TypeId::kBigDecimal && offset.type() == type;
  }
  return type.physical() == Physical::kReal ? offset.as<double>() >= 0 : offset.as<int64_t>() >= 0;
}

bool takes(const WindowCall& call, const Types& arguments) {
  const Type result = call.result_type;
  switch (call.function) {
    case WindowFunction::kAggregate:
      return arguments.empty() && call.aggregate && call.aggregate->result_type == result;
    case WindowFunction::kRowNumber:
    case WindowFunction::kRank:
    case WindowFunction::kDenseRank:
      return arguments.empty() && result == kLong;
    case WindowFunction::kPercentRank:
    case WindowFunction::kCumeDist:
      return arguments.empty() && result == TypeId::kDouble;
    case WindowFunction::kNtile:
      return arguments == Types{kLong} && result == kLong;
    case WindowFunction::kLag:
    case WindowFunction::kLead:
      return arguments == Types{result, kLong, result};
    case WindowFunction::kFirstValue:
    case WindowFunction::kLastValue:
      return arguments == Types{result};
    case WindowFunction::kNthValue:
      return arguments == Types{result, kLong};
  }
  return false;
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
      const Fragment& fragment = plan_.fragments[fragment_];
      checkNode(fragment.root, 1);
      require(areSingle(fragment.hash_columns, fragment.root.output_types) &&
                  (fragment.delivery != Delivery::kHash || !fragment.hash_columns.empty()),
              "a hash of bad columns");
    }
    checkWiring(plan_);
  }

 private:
  void checkNode(const PlanNode& node, size_t depth) const {
    require(depth <= kNodeDepthMax, "a plan that nests too deeply");
    for (const PlanNode& input : node.inputs) checkNode(input, depth + 1);
    const auto output_of = [&](const auto& operation) {
      return outputOver(operation, node.inputs);
    };
    require(std::visit(output_of, node.operation) == node.output_types, "wrong output types");
  }

  template <typename Operation>
  Types outputOver(const Operation& operation, const std::vector<PlanNode>& inputs) const {
    if constexpr (requires { this->outputOf(operation); }) {
      require(inputs.empty(), "a source with an input");
      return outputOf(operation);
    } else {
      require(inputs.size() == 1, "an operator without exactly one input");
      return outputOf(operation, inputs[0].output_types);
    }
  }

  static Types outputOver(const UnionNode& /*node*/, const std::vector<PlanNode>& inputs) {
    require(!inputs.empty(), "a union of nothing");
    for (const PlanNode& input : inputs) {
      require(input.output_types == inputs[0].output_types, "a union of unlike rows");
    }
    return inputs[0].output_types;
  }

  Types outputOver(const JoinNode& join, const std::vector<PlanNode>& inputs) const {
    require(inputs.size() == 2, "a join without two inputs");
    const Types& left = inputs[0].output_types;
    const Types& right = inputs[1].output_types;
    checkJoinKeys(join, left, right);
    Types pair = left;
    std::ranges::copy(right, std::back_inserter(pair));
    const bool marks = join.kind == JoinKind::kMark;
    require(!join.condition || typeOf(*join.condition, pair) == kBoolean, "a bad join condition");
    require(!join.test || (marks && typeOf(*join.test, pair) == kBoolean), "a bad test of a mark");
    Types types;
    for (const uint32_t output : join.outputs) {
      const bool is_mark = marks && output == pair.size();
      const bool is_yielded =
          output < left.size() ? logical::yieldsLeft(join.kind) : logical::yieldsRight(join.kind);
      require(is_mark || (output < pair.size() && is_yielded), "an output that a join lacks");
      types.push_back(is_mark ? kBoolean : pair[output]);
    }
    return types;
  }

  Types outputOf(const ScanNode& scan) const {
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

  const Types& outputOfLater(uint32_t fragment) const {
    require(fragment > fragment_ && fragment < plan_.fragments.size(),
            "rows from no later fragment");
    return plan_.fragments[fragment].root.output_types;
  }

  Types outputOf(const ReceiveNode& receive) const {
    const Types& types = outputOfLater(receive.fragment);
    checkOrder(receive.order, types);
    return types;
  }

  Types outputOf(const KeptRowsNode& kept) const { return outputOfLater(kept.fragment); }

  static Types outputOf(const SingleRowNode& /*node*/) { return {}; }

  Types outputOf(const FilterNode& filter, const Types& input) const {
    require(typeOf(filter.condition, input) == kBoolean, "a bad filter");
    return input;
  }

  Types outputOf(const ProjectNode& project, const Types& input) const {
    return typesOf(project.columns, input);
  }

  Types outputOf(const ExpandNode& expand, const Types& input) const {
    require(!expand.lists.empty(), "an expansion to nothing");
    Types types = typesOf(expand.lists[0], input);
    for (const std::vector<Expr>& list : expand.lists) {
      require(typesOf(list, input) == types, "an expansion to unlike rows");
    }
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
    Types merged;
    require(aggregate.merging_call_count <= (is_final ? 0 : aggregate.calls.size()),
            "more merging aggregates than there are");
    for (const AggregateCall& call : aggregate.calls) {
      const bool merges =
          std::cmp_less(&call - aggregate.calls.data(), aggregate.merging_call_count);
      const Types own = statesOf(call, is_final || merges ? nullptr : &input);
      require(!merges || !call.filter || typeOf(*call.filter, input) == kBoolean, "a bad filter");
      std::ranges::copy(own, std::back_inserter(states));
      if (merges) std::ranges::copy(own, std::back_inserter(merged));
      results.push_back(call.result_type);
    }
    require(merged.size() <= input.size() &&
                std::ranges::equal(merged, std::span(input).last(merged.size())),
            "states that do not match their aggregates");
    require(!is_final || states == input, "states that do not match their aggregates");
    return is_final ? results : states;
  }

  // Without `input`, it only merges states, and its arguments are never computed.
  Types statesOf(const AggregateCall& call, const Types* input) const {
    for (const Expr& argument : call.arguments) {
      checkType(input == nullptr ? argument.type : typeOf(argument, *input));
    }
    for (const AggregateSetting& setting : call.settings) {
      std::visit([](const auto& given) { checkSetting(given); }, setting);
    }
    require(input == nullptr || !call.filter || typeOf(*call.filter, *input) == kBoolean,
            "a bad filter");
    const Result<AggregateForm> form = catchFailure([&] { return resolveAggregate(call); });
    require(form.ok(), "an aggregate with arguments that it cannot take");
    require(form->yields(call.result_type), "an aggregate of the wrong type");
    return form->state_types;
  }

  Types outputOf(const WindowNode& window, const Types& input) const {
    require(areSingle(window.partition_columns, input), "a window of bad partitions");
    checkOrder(window.order, input);
    Types output = input;
    for (const WindowCall& call : window.calls) {
      if (call.aggregate) statesOf(*call.aggregate, &input);
      require(takes(call, typesOf(call.arguments, input)) &&
                  (!call.aggregate || call.function == WindowFunction::kAggregate),
              "a window function with arguments that it cannot take");
      const WindowFrame& frame = call.frame;
      require(frame.start.kind != FrameBound::Kind::kUnboundedFollowing &&
                  frame.end.kind != FrameBound::Kind::kUnboundedPreceding &&
                  isSoundBound(frame.start, frame, window, input) &&
                  isSoundBound(frame.end, frame, window, input),
              "a bad window frame");
      output.push_back(call.result_type);
    }
    return output;
  }

  static Types outputOf(const SortNode& sort, const Types& input) {
    require(!sort.keys.empty(), "a sort without keys");
    checkOrder(sort.keys, input);
    return input;
  }

  static Types outputOf(const LimitNode& /*limit*/, const Types& input) { return input; }

  static Types outputOf(const GapfillNode& gapfill, Types input) {
    constexpr int64_t kMillisMax = INT64_MAX / 4;
    require(isSingle(gapfill.time_column, input) && !gapfill.series_columns.empty() &&
                areSingle(gapfill.series_columns, input),
            "a gap fill of bad columns");
    require(gapfill.bucket_ms > 0 && gapfill.bucket_ms < kMillisMax && gapfill.span_ms > 0 &&
                gapfill.start_ms > -kMillisMax && gapfill.end_ms < kMillisMax,
            "a gap fill of bad times");
    input.push_back(input[gapfill.time_column]);
    return input;
  }

  Types typesOf(const std::vector<Expr>& exprs, const Types& input) const {
    Types types;
    for (const Expr& expr : exprs) types.push_back(typeOf(expr, input));
    return types;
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
        return count == 0 && isGiven(expr);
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
    return value.type() == parameter.type &&
           (value.isNull() || (value.type() != TypeId::kUnknown && !value.type().is_array));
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
