#include "planner/binder/expression_binder.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <random>

#include "common/suggest.h"
#include "common/value_text.h"
#include "expr/expr_columns.h"
#include "planner/binder/aggregate_calls.h"
#include "planner/binder/function_rules.h"
#include "planner/binder/literals.h"
#include "planner/binder/lookup_call.h"
#include "planner/binder/overloads.h"
#include "planner/binder/scalar_calls.h"
#include "planner/binder/search_calls.h"
#include "planner/binder/suggestion.h"

namespace gamay {
namespace {

[[noreturn]] void rejectFunction(const ExprBuilder& builder, const sql::Node& call) {
  std::vector<std::string> names = scalarCallNames();
  for (const AggregateFunction& function : aggregateFunctions()) {
    names.emplace_back(function.name);
    names.push_back(fmt::format("{}mv", function.name));
  }
  builder.reject("unknown function {}{}", quoteForMessage(call.text),
                 didYouMean(closestName(canonicalFunctionName(call.text), names)));
}

}  // namespace

bool containsAggregate(const sql::Node& node) {
  const bool is_call = node.kind == sql::NodeKind::kCall;
  return (is_call && findAggregate(canonicalFunctionName(node.text)).function != nullptr) ||
         std::ranges::any_of(node.args, containsAggregate);
}

const sql::SelectItem* ExpressionBinder::findAlias(const sql::Node& name) const {
  if (name.kind != sql::NodeKind::kName || !name.qualifier.empty()) return nullptr;
  const auto found = std::ranges::find_if(items_, [&](const sql::SelectItem* item) {
    return item->alias && absl::EqualsIgnoreCase(*item->alias, name.text);
  });
  return found == items_.end() ? nullptr : *found;
}

Expr ExpressionBinder::bindOverRows(const sql::Node& node, std::string_view clause,
                                    Aliases aliases) {
  return bind(node, {.clause = clause, .aliases = aliases});
}

Expr ExpressionBinder::bindOverGroups(const sql::Node& node, Grouping& grouping, Aliases aliases,
                                      std::string_view rule) {
  if (std::optional<Expr> key = findKeyBesideArray(node, grouping, aliases)) return *std::move(key);
  Expr expr = bind(node, {.aliases = aliases, .grouping = &grouping});
  const std::optional<ColumnRead> stray = liftToGroups(expr, grouping);
  if (!stray) return expr;
  // In "SUM(x) AS x ... HAVING x > 1" the column cannot be meant, so the alias must be.
  if (aliases == Aliases::kAfterColumns) {
    return bindOverGroups(node, grouping, Aliases::kBeforeColumns, rule);
  }
  builder_.moveTo(node.position);
  builder_.reject("column '{}' must be {}", scope_.column(stray->column).name, rule);
}

// Over groups, a multi-value key's name means one element. Within another key it means them all.
std::optional<Expr> ExpressionBinder::findKeyBesideArray(const sql::Node& node,
                                                         const Grouping& grouping,
                                                         Aliases aliases) {
  const std::vector<Expr>& keys = grouping.keys;
  if (std::ranges::none_of(keys, [](const Expr& key) { return key.type.is_array; })) return {};
  const Result<Expr> expr = catchFailure([&] { return bindOverRows(node, "GROUP BY", aliases); });
  for (uint32_t k = 0; expr.ok() && k < keys.size(); ++k) {
    if (!keys[k].type.is_array && builder_.same(*expr, keys[k])) {
      return builder_.column(k, keys[k].type);
    }
  }
  return std::nullopt;
}

Expr ExpressionBinder::bind(const sql::Node& node, const Context& context) {
  Expr expr = bindNode(node, context);
  if (!expr.type.is_array || context.grouping == nullptr || context.wants_array) return expr;
  const std::vector<Expr>& keys = context.grouping->keys;
  for (uint32_t k = 0; k < keys.size(); ++k) {
    if (builder_.same(expr, keys[k])) {
      return builder_.column(ExprBuilder::kFirstGroupColumn + k, expr.type.element());
    }
  }
  return expr;
}

Expr ExpressionBinder::bindNode(const sql::Node& node, const Context& context) {
  builder_.moveTo(node.position);
  if (node.query || node.over) {
    sql::failAt(node.position, ErrorCode::kUnsupported, "subqueries and windows are not supported");
  }
  switch (node.kind) {
    case sql::NodeKind::kRow:
      builder_.reject("a list of values cannot stand here");
    case sql::NodeKind::kInterval:
      builder_.reject("an interval can only be added to or taken from a DATE or TIMESTAMP");
    case sql::NodeKind::kName:
      return bindName(node, context);
    case sql::NodeKind::kStar:
      builder_.reject("* can stand only in the select list and in COUNT(*)");
    case sql::NodeKind::kCall:
      return bindCall(node, context);
    case sql::NodeKind::kCast: {
      const Type type = bindCastType(builder_, node);
      Expr operand = bind(node.args[0], {context.clause, context.aliases, context.grouping});
      builder_.moveTo(node.position);
      return builder_.cast(std::move(operand), type);
    }
    default:
      return bindLiteral(builder_, node);
  }
}

Expr ExpressionBinder::bindName(const sql::Node& name, const Context& context) {
  if (context.aliases == Aliases::kBeforeColumns ||
      (context.aliases == Aliases::kAfterColumns && !scope_.find(name))) {
    if (const sql::SelectItem* item = findAlias(name)) {
      Context inside = context;
      inside.aliases = Aliases::kNever;
      return bind(item->expression, inside);
    }
  }
  const uint32_t position = scope_.require(name);
  const CatalogColumn& column = scope_.column(position);
  const bool reads_nulls =
      builder_.dialect() == Dialect::kStandard ||
      (column.exposes_nulls && (builder_.nullHandling() || context.tests_null));
  return builder_.column(ColumnRead{position, reads_nulls}.index(), column.type);
}

Expr ExpressionBinder::bindCall(const sql::Node& call, const Context& context) {
  const std::string name = canonicalFunctionName(call.text);
  if (!isScalarCall(name)) return bindAggregateCall(call, name, context);
  if (call.distinct || call.filter) {
    builder_.reject("DISTINCT and FILTER are for aggregates, and {} is not one", name);
  }
  Context inside = context;
  inside.wants_array = takesArray(name);
  inside.tests_null = name == "isnull" || name == "isnotnull";
  Arguments args;
  args.reserve(call.args.size());
  for (const sql::Node& argument : call.args) args.push_back(bind(argument, inside));
  builder_.moveTo(call.position);
  if (name == "lookup")
    return bindLookup(builder_, scope_.catalog(), call.position, std::move(args));
  if (name == "rand" && args.empty()) return bindRandom(call, context);
  if (isSearchCall(name)) {
    const std::string_view settings = args.empty() ? "" : searchSettingsOf(args[0], context);
    return bindSearchCall(builder_, name, std::move(args), settings);
  }
  return bindScalarCall(builder_, name, std::move(args));
}

// rand() is a hash of a seed and of what tells the rows or groups apart. So it is a function like
// any other, which no shortcut can get wrong, and an alias of it repeats its value.
Expr ExpressionBinder::bindRandom(const sql::Node& call, const Context& context) {
  const auto [entry, is_new] = random_calls_.try_emplace(&call);
  RandomCall& random = entry->second;
  if (is_new) random = {std::random_device()(), context.grouping != nullptr};

  Arguments parts = listOf(builder_.constant(Value::of(TypeId::kLong, random.seed)));
  if (random.is_over_groups && context.grouping != nullptr) {
    const std::vector<Expr>& keys = context.grouping->keys;
    for (uint32_t k = 0; k < keys.size(); ++k) {
      Expr key = builder_.column(ExprBuilder::kFirstGroupColumn + k, keys[k].type.element());
      Expr text = builder_.cast(std::move(key), TypeId::kString);
      parts.push_back(
          bindScalarCall(builder_, "coalesce", listOf(std::move(text), builder_.text("null"))));
    }
  } else if (scope_.table() != nullptr) {
    for (const char* column : {"$segmentName", "$docId"}) {
      const sql::Node name{.kind = sql::NodeKind::kName, .position = call.position, .text = column};
      if (!scope_.find(name)) builder_.reject("rand() needs a seed here, such as a column");
      parts.push_back(bindName(name, {}));
    }
  }
  Expr hash = std::move(parts[0]);
  for (Expr& part : std::span(parts).subspan(1)) {
    hash = bindOverload(builder_, findScalarFunctions("rand:mix"),
                        listOf(std::move(hash), std::move(part)));
  }
  return bindScalarCall(builder_, "rand", listOf(std::move(hash)));
}

std::string_view ExpressionBinder::searchSettingsOf(const Expr& expr,
                                                    const Context& context) const {
  if (expr.kind != ExprKind::kColumn) return {};
  if (expr.index < ExprBuilder::kFirstGroupColumn) {
    const CatalogColumn& column = scope_.column(ColumnRead::fromIndex(expr.index).column);
    return column.type.physical() == Physical::kReal ? column.vector_settings : column.text_options;
  }
  const std::vector<Expr>& keys = context.grouping->keys;
  const uint32_t key = expr.index - ExprBuilder::kFirstGroupColumn;
  return key < keys.size() ? searchSettingsOf(keys[key], context) : std::string_view();
}

Expr ExpressionBinder::bindAggregateCall(const sql::Node& call, std::string_view name,
                                         const Context& context) {
  AggregateUse use = findAggregate(name);
  if (use.function == nullptr) rejectFunction(builder_, call);
  if (context.grouping == nullptr) {
    builder_.reject("the aggregate {} cannot stand in {}{}", name, context.clause,
                    context.clause == "WHERE" ? "; use HAVING" : "");
  }
  if (context.grouping->calls.size() == kListItemsMax) {
    builder_.reject("a query can have at most {} aggregates", kListItemsMax);
  }
  const Context inside{.clause = "another aggregate",
                       .aliases = std::min(context.aliases, Aliases::kAfterColumns)};
  use.distinct = call.distinct;
  for (const sql::Node* argument : writtenArguments(builder_, *use.function, call)) {
    use.arguments.push_back(bind(*argument, inside));
  }
  if (call.filter) use.filter = builder_.condition(bind(*call.filter, inside), "FILTER");
  builder_.moveTo(call.position);
  return bindAggregate(builder_, std::move(use), *context.grouping);
}

std::optional<ColumnRead> ExpressionBinder::liftToGroups(Expr& expr,
                                                         const Grouping& grouping) const {
  if (ExprBuilder::isConstant(expr)) return std::nullopt;
  const bool is_column = expr.kind == ExprKind::kColumn;
  if (is_column && expr.index >= ExprBuilder::kFirstGroupColumn) {
    expr.index -= ExprBuilder::kFirstGroupColumn;
    return std::nullopt;
  }
  const ColumnRead read = ColumnRead::fromIndex(expr.index);
  for (uint32_t k = 0; k < grouping.keys.size(); ++k) {
    const Expr& key = grouping.keys[k];
    // A key is the same column however its nulls are read.
    const bool is_key = is_column ? key.kind == ExprKind::kColumn &&
                                        ColumnRead::fromIndex(key.index).column == read.column
                                  : builder_.same(expr, key);
    if (is_key && !key.type.is_array) {
      expr = builder_.column(k, key.type);
      return std::nullopt;
    }
  }
  if (is_column) return read;
  for (Expr& argument : argumentsOverInput(expr)) {
    if (const std::optional<ColumnRead> stray = liftToGroups(argument, grouping)) return stray;
  }
  return std::nullopt;
}

}  // namespace gamay
