// The part of ExpressionBinder that knows groups and windows.
#include <algorithm>

#include "common/suggest.h"
#include "common/value_text.h"
#include "expr/expr_columns.h"
#include "planner/binder/aggregate_calls.h"
#include "planner/binder/expression_binder.h"
#include "planner/binder/scalar_calls.h"
#include "planner/binder/suggestion.h"
#include "planner/binder/syntax_search.h"
#include "planner/binder/window_calls.h"
#include "planner/binder/windows.h"

namespace gamay {
namespace {

constexpr size_t kGroupingArgumentsMax = 63;

[[noreturn]] void rejectFunction(const ExprBuilder& builder, const sql::Node& call,
                                 std::string_view name) {
  if (isWindowFunction(name)) builder.reject("the window function {} needs OVER (...)", call.text);
  if (name == "unnest") builder.reject("UNNEST stands in FROM: CROSS JOIN UNNEST(x) AS t(element)");
  std::vector<std::string> names = scalarCallNames();
  for (const AggregateFunction& function : aggregateFunctions()) {
    names.emplace_back(function.name);
    names.push_back(fmt::format("{}mv", function.name));
  }
  builder.reject("unknown function {}{}", quoteForMessage(call.text),
                 didYouMean(closestName(name, names)));
}

}  // namespace

bool ExpressionBinder::isOwnAggregate(const sql::Node& node) const {
  if (!isAggregateCall(node)) return false;
  if (environment_.outer == nullptr) return true;
  const auto is_name = [](const sql::Node& part) { return part.kind == sql::NodeKind::kName; };
  return !holdsNode(node, is_name) || holdsNode(node, [&](const sql::Node& part) {
    return part.query || (is_name(part) && (scope_.find(part) || findAlias(part)));
  });
}

// Over groups, a multi-value key's name means one element. Within another key it means them all.
std::optional<Expr> ExpressionBinder::findKeyBesideArray(const sql::Node& node,
                                                         const Clause& clause) {
  const std::vector<logical::Definition>& keys = clause.grouping->keys();
  const auto is_array = [](const logical::Definition& key) { return key.value.type.is_array; };
  if (std::ranges::none_of(keys, is_array) || holdsSubquery(node)) return std::nullopt;
  const Result<Expr> expr = catchFailure([&] { return bind(node, {"GROUP BY", clause.aliases}); });
  const std::optional<size_t> key = expr.ok() ? clause.grouping->findKey(*expr) : std::nullopt;
  if (!key || is_array(keys[*key])) return std::nullopt;
  return keys[*key].variable.read();
}

Expr ExpressionBinder::bindAggregateCall(const sql::Node& call, std::string_view name,
                                         const Place& place) {
  AggregateUse use = findAggregate(name);
  if (use.function == nullptr) rejectFunction(builder_, call, name);
  if (!isOwnAggregate(call)) {
    holdsNode(call, [&](const sql::Node& part) {
      if (part.kind == sql::NodeKind::kName) columnNamed(part);  // Fails if it is misspelt.
      return false;
    });
    return bindOuter(call, /*tests_null=*/false);
  }
  const Clause& clause = place.clause;
  if (clause.grouping == nullptr) {
    builder_.reject("the aggregate {} cannot stand in {}{}", name, clause.name,
                    clause.name == "WHERE" ? "; use HAVING" : "");
  }
  if (clause.grouping->callCount() == kListItemsMax) {
    builder_.reject("a query can have at most {} aggregates", kListItemsMax);
  }
  const Clause inside{"another aggregate", std::min(clause.aliases, Aliases::kAfterColumns)};
  use.distinct = call.distinct;
  for (const sql::Node* argument : writtenArguments(builder_, *use.function, call)) {
    use.arguments.push_back(bind(*argument, inside));
  }
  if (call.filter) use.filter = builder_.condition(bind(*call.filter, inside), "FILTER");
  const NamedColumn* column = use.arguments.empty() ? nullptr : columnReadBy(use.arguments[0]);
  use.reads_no_null = column != nullptr && column->is_never_null;
  builder_.moveTo(call.position);
  return bindAggregate(builder_, std::move(use), *clause.grouping);
}

Expr ExpressionBinder::bindGroupingCall(const sql::Node& call, const Place& place) {
  Grouping* grouping = place.clause.grouping;
  if (grouping == nullptr) {
    builder_.reject("GROUPING needs a GROUP BY, and cannot stand in {}", place.clause.name);
  }
  if (call.args.empty() || call.args.size() > kGroupingArgumentsMax || call.distinct ||
      call.filter) {
    builder_.reject("GROUPING takes from 1 to {} keys of GROUP BY", kGroupingArgumentsMax);
  }
  std::vector<size_t> keys;
  for (const sql::Node& argument : call.args) {
    std::optional<size_t> key = grouping->findKeyWrittenAs(argument);
    for (const Aliases aliases : {Aliases::kAfterColumns, Aliases::kBeforeColumns}) {
      if (!key) key = grouping->findKey(bind(argument, {"GROUPING", aliases}));
    }
    builder_.moveTo(argument.position);
    if (!key) builder_.reject("GROUPING takes only keys of GROUP BY");
    keys.push_back(*key);
  }
  return grouping->addAbsenceBits(keys);
}

Expr ExpressionBinder::bindOver(const sql::Node& call, const Place& place) {
  const Clause& clause = place.clause;
  if (clause.windows == nullptr) {
    const bool filters = clause.name == "WHERE" || clause.name == "HAVING";
    builder_.reject("a window function cannot stand in {}{}", clause.name,
                    filters ? "; use QUALIFY" : "");
  }
  const Clause inside{"another window function", std::min(clause.aliases, Aliases::kAfterColumns),
                      clause.grouping};
  Expr result =
      clause.windows->add(call, [&](const sql::Node& part) { return bind(part, inside); });
  window_results_.insertReadBy(result);
  return result;
}

const NamedColumn* ExpressionBinder::liftToGroups(Expr& expr, const Grouping& grouping) const {
  const NamedColumn* column = columnReadBy(expr);
  if (expr.args.empty() && column == nullptr) return nullptr;
  for (const logical::Definition& key : grouping.keys()) {
    // A key is the same column however its nulls are read.
    const NamedColumn* key_column = column == nullptr ? nullptr : columnReadBy(key.value);
    const bool is_key = key_column != nullptr ? key_column->variable == column->variable
                                              : builder_.same(expr, key.value);
    if (is_key && !key.value.type.is_array) {
      expr = key.variable.read();
      return nullptr;
    }
  }
  if (column != nullptr) return column;
  for (Expr& argument : argumentsOverInput(expr)) {
    if (const NamedColumn* stray = liftToGroups(argument, grouping)) return stray;
  }
  return nullptr;
}

}  // namespace gamay
