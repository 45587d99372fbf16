#include "advisor/sql_text.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

#include "expr/aggregate.h"
#include "expr/scalar_function.h"
#include "planner/binder/expr_builder.h"

namespace gamay {
namespace {

using Text = std::optional<std::string>;

constexpr auto kOperators = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"plus", " + "}, {"minus", " - "}, {"times", " * "}, {"divide", " / "}, {"mod", " % "}});

Text literalOf(const Value& value) {
  if (value.isNull()) return std::nullopt;
  switch (value.type().id) {
    case TypeId::kInt:
    case TypeId::kLong:
      return fmt::to_string(value.as<int64_t>());
    case TypeId::kDouble:
      return fmt::to_string(value.as<double>());
    case TypeId::kString:
      return '\'' + absl::StrReplaceAll(value.as<std::string_view>(), {{"'", "''"}}) + '\'';
    default:
      return std::nullopt;
  }
}

Text joined(std::span<const Text> parts, std::string_view separator) {
  if (std::ranges::count(parts, Text()) > 0) return std::nullopt;
  return absl::StrJoin(parts, separator, [](std::string* out, const Text& part) { *out += *part; });
}

Text callOf(std::string_view function, std::string_view lead, std::span<const Text> arguments) {
  const Text listed = joined(arguments, ", ");
  return listed ? Text(fmt::format("{}({}{})", function, lead, *listed)) : std::nullopt;
}

}  // namespace

Text SqlText::of(const Expr& expr) const {
  if (expr.kind == ExprKind::kColumn) return variables.at(expr.index);
  if (ExprBuilder::isConstant(expr)) return literalOf(builder.valueOf(expr));
  if (expr.kind != ExprKind::kCast && expr.kind != ExprKind::kCall) return std::nullopt;
  std::vector<Text> arguments;
  arguments.reserve(expr.args.size());
  for (const Expr& argument : expr.args) arguments.push_back(of(argument));
  if (expr.kind == ExprKind::kCast) {
    return arguments[0] ? Text(fmt::format("CAST({} AS {})", *arguments[0], expr.type.name()))
                        : std::nullopt;
  }
  const std::string_view name = expr.function->name.substr(0, expr.function->name.find(':'));
  for (const auto& [function, symbol] : kOperators) {
    if (name == function) return callOf("", "", std::array{joined(arguments, symbol)});
  }
  return callOf(name, "", arguments);
}

Text SqlText::of(const AggregateCall& call) const {
  if (call.filter) return std::nullopt;
  std::vector<Text> arguments;
  arguments.reserve(call.arguments.size() + call.settings.size());
  for (const Expr& argument : call.arguments) arguments.push_back(of(argument));
  if (arguments.empty()) arguments.emplace_back("*");
  for (const AggregateSetting& setting : call.settings) {
    const auto* value = std::get_if<Value>(&setting);
    arguments.push_back(value != nullptr ? literalOf(*value) : std::nullopt);
  }
  return callOf(call.function->name, call.distinct ? "DISTINCT " : "", arguments);
}

}  // namespace gamay
