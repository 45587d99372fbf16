#include "planner/binder/window_calls.h"

#include <algorithm>
#include <array>

#include "common/value_text.h"
#include "expr/type_families.h"
#include "planner/binder/aggregate_calls.h"
#include "planner/binder/type_rules.h"

namespace gamay {
namespace {

struct Form {
  std::string_view name;
  WindowFunction function;
  std::string_view usage;
  size_t arguments_min;
  size_t arguments_max;
  TypeId result;  // kUnknown if it is the first argument's.
};

constexpr auto kForms = std::to_array<Form>({
    {"rownumber", WindowFunction::kRowNumber, "ROW_NUMBER()", 0, 0, TypeId::kLong},
    {"rank", WindowFunction::kRank, "RANK()", 0, 0, TypeId::kLong},
    {"denserank", WindowFunction::kDenseRank, "DENSE_RANK()", 0, 0, TypeId::kLong},
    {"percentrank", WindowFunction::kPercentRank, "PERCENT_RANK()", 0, 0, TypeId::kDouble},
    {"cumedist", WindowFunction::kCumeDist, "CUME_DIST()", 0, 0, TypeId::kDouble},
    {"ntile", WindowFunction::kNtile, "NTILE(buckets)", 1, 1, TypeId::kLong},
    {"lag", WindowFunction::kLag, "LAG(x [, distance [, default]])", 1, 3, TypeId::kUnknown},
    {"lead", WindowFunction::kLead, "LEAD(x [, distance [, default]])", 1, 3, TypeId::kUnknown},
    {"firstvalue", WindowFunction::kFirstValue, "FIRST_VALUE(x)", 1, 1, TypeId::kUnknown},
    {"lastvalue", WindowFunction::kLastValue, "LAST_VALUE(x)", 1, 1, TypeId::kUnknown},
    {"nthvalue", WindowFunction::kNthValue, "NTH_VALUE(x, n)", 2, 2, TypeId::kUnknown},
});

const Form* findForm(std::string_view name) {
  const auto* const found = std::ranges::find(kForms, name, &Form::name);
  return found == kForms.end() ? nullptr : found;
}

void makeCount(ExprBuilder& builder, const Form& form, Expr& count, bool must_be_positive) {
  if (!isInteger(count.type) && count.type != TypeId::kUnknown) {
    builder.reject("{} needs a whole number, not {}", form.usage, count.type.name());
  }
  count = builder.cast(std::move(count), TypeId::kLong);
  if (must_be_positive && ExprBuilder::isConstant(count) && !builder.isNullConstant(count) &&
      builder.exactValue(count).as<int64_t>() < 1) {
    builder.reject("{} needs a number above zero", form.usage);
  }
}

void completeShift(ExprBuilder& builder, const Form& form, Arguments& args) {
  if (args.size() == 1) args.push_back(builder.constant(Value::of(TypeId::kLong, int64_t{1})));
  if (args.size() == 2) args.push_back(builder.constant(Value()));
  makeCount(builder, form, args[1], /*must_be_positive=*/false);
  const Type value = args[0].type;
  const Type other = args[2].type;
  const std::optional<Type> type =
      other == value || other == TypeId::kUnknown ? value : commonType(value, other);
  if (!type) {
    builder.reject("no type holds both {} and the default's {}", value.name(), other.name());
  }
  args[0] = builder.cast(std::move(args[0]), *type);
  args[2] = builder.cast(std::move(args[2]), *type);
}

WindowCall bindAggregateOver(ExprBuilder& builder, const sql::Node& call, AggregateUse use,
                             BindPart bind) {
  if (call.ignores_nulls) builder.reject("an aggregate skips nulls, and takes no IGNORE NULLS");
  use.distinct = call.distinct;
  for (const sql::Node* argument : writtenArguments(builder, *use.function, call)) {
    use.arguments.push_back(bind(*argument));
  }
  if (call.filter) use.filter = builder.condition(bind(*call.filter), "FILTER");
  builder.moveTo(call.position);
  WindowCall bound{.aggregate = bindStandardAggregate(builder, std::move(use))};
  bound.result_type = bound.aggregate->result_type;
  return bound;
}

}  // namespace

bool isWindowFunction(std::string_view name) { return findForm(name) != nullptr; }

WindowCall bindWindowCall(ExprBuilder& builder, const sql::Node& call, BindPart bind) {
  builder.moveTo(call.position);
  const std::string name = canonicalFunctionName(call.text);
  const Form* form = findForm(name);
  if (form == nullptr) {
    AggregateUse use = findAggregate(name);
    if (use.function != nullptr) return bindAggregateOver(builder, call, std::move(use), bind);
    builder.reject("OVER needs a window function or an aggregate, and {} is neither",
                   quoteForMessage(call.text));
  }
  const bool gives_value = form->result == TypeId::kUnknown;
  if (call.args.size() < form->arguments_min || call.args.size() > form->arguments_max ||
      call.distinct || call.filter || (call.ignores_nulls && !gives_value)) {
    builder.reject("{} is written {} OVER (...)", call.text, form->usage);
  }
  Arguments args;
  for (const sql::Node& argument : call.args) args.push_back(bind(argument));
  builder.moveTo(call.position);
  if (form->function == WindowFunction::kLag || form->function == WindowFunction::kLead) {
    completeShift(builder, *form, args);
  } else if (form->function == WindowFunction::kNtile ||
             form->function == WindowFunction::kNthValue) {
    makeCount(builder, *form, args.back(), /*must_be_positive=*/true);
  }
  const Type type = gives_value ? args[0].type : form->result;
  return {.function = form->function,
          .arguments = std::move(args),
          .ignores_nulls = call.ignores_nulls,
          .result_type = type};
}

}  // namespace gamay
