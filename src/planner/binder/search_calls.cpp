#include "planner/binder/search_calls.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <limits>

#include "common/value_text.h"
#include "expr/cast.h"
#include "expr/text/text_query.h"
#include "expr/type_families.h"
#include "expr/vector_search.h"
#include "planner/binder/overloads.h"

namespace gamay {
namespace {

struct Call {
  ExprBuilder& builder;
  std::string_view name;
  Arguments args;
  std::string_view search_settings;

  Expr take(size_t position) { return std::move(args[position]); }
  Expr bind(Arguments given) const {
    return bindOverload(builder, findScalarFunctions(name), std::move(given));
  }

  const Expr& requireLiteral(size_t position) const {
    const Expr& argument = args[position];
    if (!ExprBuilder::isConstant(argument) || !isText(argument.type) ||
        builder.isNullConstant(argument)) {
      builder.reject("argument {} of {} must be a string in single quotes", position + 1, name);
    }
    return argument;
  }
  std::string literal(size_t position) const {
    return std::string(builder.exactValue(requireLiteral(position)).as<std::string_view>());
  }

  // The overload whose result or, if `by_argument`, whose first argument has the form of `type`.
  const ScalarFunction& overloadFor(Type type, bool by_argument) const {
    return **std::ranges::find_if(findScalarFunctions(name), [&](const ScalarFunction* function) {
      const Type listed = by_argument ? function->argument_types[0] : function->result_type;
      return listed.is_array == type.is_array && listed.physical() == type.physical();
    });
  }

  Expr orElse(Expr value, Expr fallback) const {
    const Type type = value.type;
    return builder.make(ExprKind::kCoalesce, type,
                        listOf(std::move(value), builder.cast(std::move(fallback), type)));
  }
};

Expr bindTextMatch(Call call) {
  ExprBuilder& builder = call.builder;
  const Expr query = builder.cast(call.requireLiteral(1), TypeId::kString);
  std::string options(isText(call.args[0].type.element()) ? call.search_settings : "");
  if (call.args.size() > 2) options += (options.empty() ? "" : ",") + call.literal(2);
  const auto holds_by_one_text = [&] {
    const Result<bool> holds = catchFailure([&] {
      return TextQuery::parse(call.literal(1), TextOptions::parse(options)).root.holdsByOneText();
    });
    if (!holds.ok()) builder.reject("{}", holds.status().message());
    return *holds;
  };

  const auto match = [&](Expr text) {
    return call.bind(listOf(std::move(text), query, builder.text(options)));
  };
  const Type type = call.args[0].type;
  if (type != Type(TypeId::kString).array() || !holds_by_one_text()) return match(call.take(0));
  // The same answer, in the form that dictionaries and indexes speed up.
  return builder.make(ExprKind::kAnyElement, TypeId::kBoolean,
                      listOf(call.take(0), match(builder.column(0, type.element()))));
}

// Writes the arguments that VectorSearch::fromConstants() reads.
Expr bindVectorSimilarity(Call call) {
  constexpr int64_t kDefaultCount = 10;
  ExprBuilder& builder = call.builder;
  const Type type = call.args[0].type;
  if (call.args[0].kind != ExprKind::kColumn || !type.is_array || !isReal(type.element())) {
    builder.reject("argument 1 of VECTOR_SIMILARITY must be a multi-value FLOAT or DOUBLE column");
  }
  const auto is_number = [&](const Expr& expr) {
    return ExprBuilder::isConstant(expr) && isNumber(expr.type) && !builder.isNullConstant(expr);
  };
  const Expr target = call.take(1);
  if (target.kind != ExprKind::kCall || target.function->name != "array" ||
      !std::ranges::all_of(target.args, is_number)) {
    builder.reject("argument 2 of VECTOR_SIMILARITY must be an ARRAY[...] of constant numbers");
  }
  if (call.args.size() > 2 && !(is_number(call.args[2]) && isInteger(call.args[2].type))) {
    builder.reject("argument 3 of VECTOR_SIMILARITY must be a constant integer");
  }
  const VectorSettings index = call.search_settings.empty()
                                   ? VectorSettings()
                                   : VectorSettings::decode(call.search_settings);
  if (index.dimension != 0 && index.dimension != target.args.size()) {
    builder.reject("the vector has {} elements, but the column's vectorDimension is {}",
                   target.args.size(), index.dimension);
  }

  Arguments args = listOf(
      call.take(0),
      call.args.size() > 2 ? builder.cast(call.take(2), TypeId::kLong)
                           : builder.constant(Value::of(TypeId::kLong, kDefaultCount)),
      builder.text(call.args.size() > 3 ? std::string_view(call.literal(3))
                                        : kVectorMetrics[static_cast<size_t>(index.metric)].first));
  std::vector<Value> constants = {builder.exactValue(args[1]), builder.exactValue(args[2])};
  for (const Expr& element : target.args) {
    constants.push_back(valueOrFail(castValue(builder.exactValue(element), TypeId::kDouble)));
    args.push_back(builder.constant(constants.back()));
  }
  const Status status = catchFailure([&] { VectorSearch::fromConstants(constants); });
  if (!status.ok()) builder.reject("{}", status.message());
  return builder.call(*findScalarFunctions(call.name)[0], TypeId::kBoolean, std::move(args));
}

Type resultTypeOf(const Call& call) {
  const std::string name = absl::AsciiStrToUpper(call.literal(2));
  for (const Type type : {TypeId::kInt, TypeId::kLong, TypeId::kFloat, TypeId::kDouble,
                          TypeId::kBoolean, TypeId::kTimestamp, TypeId::kString}) {
    if (name == type.name()) return type;
    if (name == type.array().name()) return type.array();
  }
  for (const Type type : {TypeId::kBigDecimal, TypeId::kJson, TypeId::kBytes}) {
    if (name == type.name()) return type;
  }
  call.builder.reject(
      "{} gives INT, LONG, FLOAT, DOUBLE, BOOLEAN, TIMESTAMP or STRING, an _ARRAY of one, "
      "BIG_DECIMAL, JSON or BYTES, not {}",
      call.name, quoteForMessage(name));
}

// Writes the arguments that expr/functions/json_extraction.cpp lists.
Expr bindTypedExtraction(Call call) {
  ExprBuilder& builder = call.builder;
  const Type type = resultTypeOf(call);
  const bool has_default = call.args.size() > 3;
  Expr fallback = has_default ? builder.cast(call.take(3), type.element()) : Expr();
  if (has_default && !ExprBuilder::isConstant(fallback)) {
    builder.reject("the default of {} must be a constant {}", call.name, type.element().name());
  }
  const bool has_value = has_default && !builder.isNullConstant(fallback);
  const ScalarFunction& function = call.overloadFor(type, /*by_argument=*/false);
  Expr sample = withPhysicalType(type.physical(), [&]<typename T>() {
    return builder.constant(Value::of(function.result_type.element(), T()));
  });

  // An array's elements cannot be null, so there a null default is none.
  Arguments args =
      listOf(builder.widen(call.take(0), TypeId::kString), builder.text(call.literal(1)),
             builder.text(call.args.size() > 4 ? call.literal(4) : ""),
             builder.boolean(type.is_array ? has_value : has_default),
             type.is_array && has_value ? fallback : std::move(sample));
  if (type.is_array) args.push_back(builder.boolean(true));
  Expr value = builder.call(function, type, std::move(args));
  builder.checkConstants(value);
  if (type.is_array || !has_value) return value;
  return call.orElse(std::move(value), std::move(fallback));
}

Expr bindJsonPath(Call call) {
  Expr value = call.bind(listOf(call.take(0), call.take(1)));
  if (call.args.size() > 2) return call.orElse(std::move(value), call.take(2));
  if (isText(value.type)) return value;
  const Value fallback = value.type == TypeId::kLong
                             ? Value::of(TypeId::kLong, std::numeric_limits<int64_t>::min())
                             : Value::of(TypeId::kDouble, std::numeric_limits<double>::quiet_NaN());
  return call.orElse(std::move(value), call.builder.constant(fallback));
}

// The argument keeps its own type, which decides how it is written.
Expr bindJsonFormat(Call call) {
  const ScalarFunction& function = call.overloadFor(call.args[0].type, /*by_argument=*/true);
  return call.builder.call(function, TypeId::kString, std::move(call.args));
}

struct Form {
  std::string_view name;
  size_t arguments_min;
  size_t arguments_max;
  Expr (*bind)(Call);
};

constexpr auto kForms = std::to_array<Form>({
    {"textmatch", 2, 3, bindTextMatch},
    {VectorSearch::kFunction, 2, 4, bindVectorSimilarity},
    {"jsonextractscalar", 3, 4, bindTypedExtraction},
    {"jsonextractindex", 3, 5, bindTypedExtraction},
    {"jsonpath", 2, 3, bindJsonPath},
    {"jsonpathstring", 2, 3, bindJsonPath},
    {"jsonpathlong", 2, 3, bindJsonPath},
    {"jsonpathdouble", 2, 3, bindJsonPath},
    {"jsonformat", 1, 1, bindJsonFormat},
});

}  // namespace

bool isSearchCall(std::string_view name) {
  return std::ranges::find(kForms, name, &Form::name) != kForms.end();
}

Expr bindSearchCall(ExprBuilder& builder, std::string_view name, Arguments args,
                    std::string_view search_settings) {
  const Form& form = *std::ranges::find(kForms, name, &Form::name);
  if (args.size() < form.arguments_min || args.size() > form.arguments_max) {
    builder.reject("{} takes {} to {} arguments, but has {}", name, form.arguments_min,
                   form.arguments_max, args.size());
  }
  return form.bind({builder, name, std::move(args), search_settings});
}

}  // namespace gamay
