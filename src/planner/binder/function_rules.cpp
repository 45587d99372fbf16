#include "planner/binder/function_rules.h"

#include <algorithm>
#include <array>

#include "common/value_text.h"
#include "expr/cast.h"
#include "expr/date_time_format.h"
#include "expr/time/calendar.h"
#include "expr/type_families.h"
#include "planner/binder/overloads.h"
#include "planner/binder/type_rules.h"

namespace gamay {
namespace {

constexpr Type kLong = TypeId::kLong;
constexpr Type kTimestamp = TypeId::kTimestamp;

struct Call {
  ExprBuilder& builder;
  std::string_view name;
  Arguments args;

  bool isIn(Dialect dialect) const { return builder.dialect() == dialect; }

  void requireArguments(size_t count, bool or_more = false) const {
    if (args.size() == count || (or_more && args.size() > count)) return;
    builder.reject("{} takes {}{} argument(s), but has {}", name, or_more ? "at least " : "", count,
                   args.size());
  }

  // The argument's value, if it is a constant text.
  std::optional<std::string> constantText(size_t position) const {
    if (position >= args.size()) return std::nullopt;
    const Expr& arg = args[position];
    if (!ExprBuilder::isConstant(arg) || !isText(arg.type) || builder.isNullConstant(arg)) {
      return std::nullopt;
    }
    return std::string(builder.exactValue(arg).as<std::string_view>());
  }
};

Expr bindPlainly(Call call, std::string_view variant = "") {
  if (variant.empty() && call.isIn(Dialect::kStandard)) variant = "sql";
  auto overloads = findScalarFunctions(fmt::format("{}:{}", call.name, variant));
  if (overloads.empty()) overloads = findScalarFunctions(call.name);
  if (overloads.empty()) call.builder.reject("{} has a syntax of its own", call.name);
  return bindOverload(call.builder, overloads, std::move(call.args));
}

// Gives a call or a constant another type of the same physical values, at no cost when it runs.
Expr retyped(ExprBuilder& builder, Expr expr, Type type) {
  if (expr.kind != ExprKind::kCall) return builder.cast(std::move(expr), type);
  expr.type = type;
  return expr;
}

Expr timestampIf(bool is_timestamp, ExprBuilder& builder, Expr millis) {
  return is_timestamp ? retyped(builder, std::move(millis), kTimestamp) : std::move(millis);
}

bool isInstant(Type type) { return type == kTimestamp || type == TypeId::kDate; }

// NOLINTNEXTLINE(performance-unnecessary-value-param): all rules have one signature.
Expr bindNow(Call call) {
  call.requireArguments(0);
  const Type type = call.isIn(Dialect::kSingleStage) ? kLong : kTimestamp;
  return call.builder.now(type);
}

Expr bindAgo(Call call) {
  ExprBuilder& builder = call.builder;
  call.requireArguments(1);
  call.args.push_back(builder.now(kLong));
  const bool is_timestamp = call.isIn(Dialect::kStandard) && call.name == "ago";
  return timestampIf(is_timestamp, builder, bindPlainly(std::move(call), "from"));
}

Expr bindFromDateTime(Call call) {
  ExprBuilder& builder = call.builder;
  const bool is_timestamp = !call.isIn(Dialect::kSingleStage);
  return timestampIf(is_timestamp, builder, bindPlainly(std::move(call)));
}

Expr bindDateTrunc(Call call) {
  ExprBuilder& builder = call.builder;
  const size_t unit_position = call.args.size() == 5 ? 4 : 2;
  const auto unit = parseTimeUnit(call.constantText(unit_position).value_or("MILLISECONDS"));
  const bool is_timestamp = call.isIn(Dialect::kStandard) && call.args.size() > 1 &&
                            isInstant(call.args[1].type) && unit.ok() &&
                            *unit == std::chrono::milliseconds(1);
  return timestampIf(is_timestamp, builder, bindPlainly(std::move(call)));
}

Expr bindTimestampAdd(Call call) {
  ExprBuilder& builder = call.builder;
  call.requireArguments(3);
  const bool is_timestamp = !call.isIn(Dialect::kSingleStage) && isInstant(call.args[2].type);
  return timestampIf(is_timestamp, builder, bindPlainly(std::move(call)));
}

// A LONG counts milliseconds, as now() and most of Pinot's time columns do.
Expr bindPlusInterval(Call call) {
  ExprBuilder& builder = call.builder;
  call.requireArguments(3);
  Expr time = std::move(call.args[0]);
  if (isText(time.type) || time.type == TypeId::kUnknown) {
    time = builder.cast(std::move(time), kTimestamp);
  }
  if (!isInstant(time.type) && time.type != kLong) {
    builder.reject("an interval can be added to a DATE, a TIMESTAMP or a LONG, not to {}",
                   time.type.name());
  }
  const std::optional<CalendarUnit> unit = findCalendarUnit(call.constantText(2).value_or(""));
  if (time.type == TypeId::kDate && unit < CalendarUnit::kDay) {
    time = builder.cast(std::move(time), kTimestamp);
  }
  Expr count = std::move(call.args[1]);
  if (isReal(count.type) || isDecimal(count.type)) {
    count = bindPlainly({builder, call.name, listOf(std::move(count))}, "count");
  }
  const Type type = time.type;
  Expr sum = bindPlainly({builder, "timestampadd",
                          listOf(std::move(call.args[2]), std::move(count), std::move(time))});
  if (type != TypeId::kDate) return retyped(builder, std::move(sum), type);
  return builder.cast(bindPlainly({builder, "toepochdays", listOf(std::move(sum))}), type);
}

Expr bindDateTimeConvert(Call call) {
  ExprBuilder& builder = call.builder;
  // A bad format is reported along with the other constants.
  const auto format = DateTimeFormat::parse(call.constantText(2).value_or("EPOCH"));
  if (format.ok() && format->hasPattern()) return bindPlainly(std::move(call), "text");
  const bool is_timestamp = call.isIn(Dialect::kStandard) && call.name == "datetimeconvert" &&
                            format.ok() && format->isTimestamp();
  return timestampIf(is_timestamp, builder, bindPlainly(std::move(call)));
}

Expr bindExtract(Call call) {
  static constexpr auto kParts = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"isoyear", "yearofweek"}, {"isodow", "dayofweek"}, {"epoch", "toepochseconds"}});
  static constexpr auto kFunctions = std::to_array<std::string_view>(
      {"year", "quarter", "month", "week", "yearofweek", "day", "dayofweek", "dayofyear", "hour",
       "minute", "second", "millisecond"});
  ExprBuilder& builder = call.builder;
  call.requireArguments(2);
  const std::string written = call.constantText(0).value_or("");
  const std::string part = canonicalFunctionName(written);
  const auto* const special =
      std::ranges::find(kParts, part, &std::pair<std::string_view, std::string_view>::first);
  const auto overloads = findScalarFunctions(special != kParts.end() ? special->second : part);
  if (special == kParts.end() &&
      (overloads.empty() || std::ranges::count(kFunctions, overloads[0]->name) == 0)) {
    builder.reject(
        "EXTRACT takes YEAR, QUARTER, MONTH, WEEK, DAY, DOW, DOY, HOUR, MINUTE, SECOND, "
        "MILLISECOND or EPOCH, not {}",
        quoteForMessage(written));
  }
  Expr number = bindOverload(builder, overloads, listOf(std::move(call.args[1])));
  return call.isIn(Dialect::kSingleStage) ? number : retyped(builder, std::move(number), kLong);
}

// Casts all arguments to one type, and returns that.
Type unifyArguments(Call& call) {
  call.requireArguments(1, /*or_more=*/true);
  Type type;
  for (const Expr& arg : call.args) {
    const std::optional<Type> common = commonType(type, arg.type);
    if (arg.type.is_array) call.builder.reject("{} takes single values, not arrays", call.name);
    if (!common) {
      call.builder.reject("no type holds both {} and {}; cast one of them", type.name(),
                          arg.type.name());
    }
    type = *common;
  }
  for (Expr& arg : call.args) arg = call.builder.cast(std::move(arg), type);
  return type;
}

// What the overload for values of `type` lists.
Type listedType(Type type) {
  if (type.physical() == Physical::kInteger) return kLong;
  return type.physical() == Physical::kReal ? TypeId::kDouble : TypeId::kString;
}

// As a balanced tree of pairs, so that a long list stays shallow.
Expr chooseAmong(const Call& call, std::span<Expr> values) {
  if (values.size() == 1) return std::move(values[0]);
  ExprBuilder& builder = call.builder;
  const Type type = values[0].type;
  Expr a = chooseAmong(call, values.first(values.size() / 2));
  Expr b = chooseAmong(call, values.subspan(values.size() / 2));
  if (!builder.nullHandling() && !builder.isNullConstant(a) && !builder.isNullConstant(b)) {
    return builder.call(call.name, listedType(type), type, listOf(std::move(a), std::move(b)));
  }
  Expr chosen =
      builder.call(call.name, listedType(type), type, listOf(builder.copy(a), builder.copy(b)));
  return builder.make(ExprKind::kCoalesce, type,
                      listOf(std::move(chosen), std::move(a), std::move(b)));
}

Expr bindChoice(Call call) {
  unifyArguments(call);
  return chooseAmong(call, call.args);
}

Expr bindArray(Call call) {
  ExprBuilder& builder = call.builder;
  Type type = unifyArguments(call);
  if (isDecimal(type)) type = TypeId::kDouble;  // No column is an array of decimals.
  for (Expr& arg : call.args) {
    if (builder.isNullConstant(arg)) builder.reject("an array cannot hold a null");
    arg = builder.cast(std::move(arg), type);
  }
  return builder.call("array", listedType(type), type.array(), std::move(call.args));
}

// A constant as an element of type `element`, if some element could equal it.
std::optional<Value> asElement(const ExprBuilder& builder, const Expr& constant, Type element) {
  if (builder.isNullConstant(constant)) return std::nullopt;
  if (!canCast(constant.type, element)) {
    builder.reject("cannot compare {} with {}", element.name(), constant.type.name());
  }
  const Value value = builder.exactValue(constant);
  const Result<Value> converted = castValue(value, element);
  if (!converted.ok() && !isNumber(value.type()))
    builder.reject("{}", converted.status().message());
  if (!converted.ok()) return std::nullopt;
  if (!isInteger(element) || !isNumber(value.type())) return *converted;
  const Result<Value> back = castValue(*converted, value.type());
  return back.ok() && *back == value ? std::optional(*converted) : std::nullopt;
}

Expr bindValueIn(Call call) {
  ExprBuilder& builder = call.builder;
  call.requireArguments(2, /*or_more=*/true);
  const Type type = call.args[0].type;
  if (!type.is_array) builder.reject("valueIn takes a multi-value column, not {}", type.name());
  Arguments args = listOf(std::move(call.args[0]));
  for (const Expr& arg : std::span(call.args).subspan(1)) {
    if (!ExprBuilder::isConstant(arg)) builder.reject("the values of valueIn must be constants");
    if (std::optional<Value> value = asElement(builder, arg, type.element())) {
      args.push_back(builder.constant(*std::move(value)));
    }
  }
  std::vector<Type> listed = {listedType(type).array()};
  if (args.size() > 1) listed.push_back(listedType(type));
  return builder.call(*findScalarFunction("valuein", listed), type, std::move(args));
}

// The second argument is read in the type of the first one's elements.
Expr bindWithElement(Call call) {
  call.requireArguments(2);
  if (call.args[0].type.is_array) {
    call.args[1] = call.builder.cast(std::move(call.args[1]), call.args[0].type.element());
  }
  return bindPlainly(std::move(call));
}

// The same where that loses nothing: a FLOAT array holds 0.1, but no INT array holds 2.5.
Expr bindElementSearch(Call call) {
  call.requireArguments(2);
  const bool is_numeric = isInteger(call.args[0].type.element()) && isNumber(call.args[1].type);
  return is_numeric ? bindPlainly(std::move(call)) : bindWithElement(std::move(call));
}

// The value keeps its own type, since an INT and a DOUBLE of one number have different hashes.
Expr bindSketchOfValue(Call call) {
  call.requireArguments(1, /*or_more=*/true);
  Expr& value = call.args[0];
  if (isDecimal(value.type)) value = call.builder.cast(std::move(value), TypeId::kString);
  std::vector<const ScalarFunction*> overloads;
  for (const ScalarFunction* function : findScalarFunctions(call.name)) {
    if (function->argument_types[0] == listedType(value.type)) overloads.push_back(function);
  }
  if (value.type.is_array) call.builder.reject("{} takes a single value, not an array", call.name);
  if (call.args.size() > 2) call.requireArguments(2);
  if (call.args.size() == 2) {
    call.args[1] = call.builder.cast(std::move(call.args[1]), kLong);
    if (!ExprBuilder::isConstant(call.args[1])) {
      call.builder.reject("argument 2 of {} must be a constant", call.name);
    }
  }
  const ScalarFunction& function = *overloads[call.args.size() - 1];
  Expr sketch = call.builder.call(function, TypeId::kBytes, std::move(call.args));
  call.builder.checkConstants(sketch);
  return sketch;
}

struct Rule {
  std::string_view name;
  Expr (*bind)(Call);
};

constexpr auto kRules = std::to_array<Rule>({
    {"now", bindNow},
    {"ago", bindAgo},
    {"agomv", bindAgo},
    {"fromdatetime", bindFromDateTime},
    {"datetrunc", bindDateTrunc},
    {"timestampadd", bindTimestampAdd},
    {"plusinterval", bindPlusInterval},
    {"datetimeconvert", bindDateTimeConvert},
    {"datetimeconvertwindowhop", bindDateTimeConvert},
    {"extract", bindExtract},
    {"least", bindChoice},
    {"greatest", bindChoice},
    {"array", bindArray},
    {"valuein", bindValueIn},
    {"arraycontains", bindElementSearch},
    {"arrayindexof", bindElementSearch},
    {"arrayindexesof", bindElementSearch},
    {"arrayremove", bindElementSearch},
    {"arraypushback", bindWithElement},
    {"arraypushfront", bindWithElement},
    {"tohll", bindSketchOfValue},
    {"tothetasketch", bindSketchOfValue},
});

}  // namespace

Expr bindFunction(ExprBuilder& builder, std::string_view name, Arguments args) {
  Call call{builder, name, std::move(args)};
  const auto* const rule = std::ranges::find(kRules, name, &Rule::name);
  return rule != kRules.end() ? rule->bind(std::move(call)) : bindPlainly(std::move(call));
}

bool takesArray(std::string_view name) {
  const auto overloads = findScalarFunctions(name);
  return name == "arraytomv" || name == "mapvalue" ||
         (!overloads.empty() && std::ranges::any_of(overloads[0]->argument_types, &Type::is_array));
}

}  // namespace gamay
