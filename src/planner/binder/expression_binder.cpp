#include "planner/binder/expression_binder.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "planner/binder/casts.h"
#include "planner/binder/function_rules.h"
#include "planner/binder/grouping.h"
#include "planner/binder/literals.h"
#include "planner/binder/lookup_call.h"
#include "planner/binder/overloads.h"
#include "planner/binder/scalar_calls.h"
#include "planner/binder/search_calls.h"
#include "planner/binder/subqueries.h"
#include "planner/logical/conditions.h"

namespace gamay {
namespace {

// Applies the conditions that need no step and may come first, and returns the others.
Arguments filterByOwnColumns(logical::Relation& rows, Arguments conditions) {
  const logical::VariableSet own = yieldedSet(rows);
  Arguments early;
  Arguments late;
  for (Expr& condition : conditions) {
    const bool is_early = own.covers(condition) && (late.empty() || !logical::canFail(condition));
    (is_early ? early : late).push_back(std::move(condition));
  }
  logical::addFilter(rows, std::move(early));
  return late;
}

}  // namespace

Expr ExpressionBinder::bind(const sql::Node& node, const Clause& clause) {
  return bindWhole(node, {clause});
}

Expr ExpressionBinder::bindCondition(const sql::Node& node, const Clause& clause) {
  return builder_.condition(bind(node, clause), clause.name);
}

void ExpressionBinder::filter(logical::Relation& rows, const sql::Node& condition,
                              std::string_view clause) {
  Arguments conditions;
  logical::appendConjuncts(bindCondition(condition, {.name = clause}), conditions);
  // No rule moves a condition below the numbering of rows, so a join would be left without its key.
  if (row_number_) conditions = filterByOwnColumns(rows, std::move(conditions));
  stackSteps(takeSteps(StepLevel::kRows), rows);
  logical::addFilter(rows, std::move(conditions));
}

const sql::SelectItem* ExpressionBinder::findAlias(const sql::Node& name) const {
  if (name.kind != sql::NodeKind::kName || !name.qualifier.empty()) return nullptr;
  const auto found = std::ranges::find_if(items_, [&](const sql::SelectItem* item) {
    return item->alias && absl::EqualsIgnoreCase(*item->alias, name.text);
  });
  return found == items_.end() ? nullptr : *found;
}

const NamedColumn& ExpressionBinder::columnNamed(const sql::Node& name) const {
  const Scope* blamed = &scope_;
  for (const ExpressionBinder* query = this;; query = &query->environment_.outer->binder) {
    const Scope& scope = query->scope_;
    if (!name.qualifier.empty() && scope.hasTable(name.qualifier)) return scope.require(name);
    if (const NamedColumn* column = scope.find(name)) return *column;
    if (blamed->tables().empty()) blamed = &scope;
    if (query->environment_.outer == nullptr) return blamed->require(name);
  }
}

const NamedColumn* ExpressionBinder::columnReadBy(const Expr& expr) const {
  const auto found = logical::isVariable(expr) ? row_reads_.find(expr.index) : row_reads_.end();
  return found == row_reads_.end() ? nullptr : found->second;
}

Expr ExpressionBinder::bindWhole(const sql::Node& node, const Place& place) {
  const Grouping* grouping = place.clause.grouping;
  if (grouping == nullptr) return bindPart(node, place);
  if (std::optional<Expr> key = findKeyBesideArray(node, place.clause)) return *std::move(key);
  Expr expr = bindPart(node, place);
  const NamedColumn* stray = liftToGroups(expr, *grouping);
  if (stray == nullptr) return expr;
  // In "SUM(x) AS x ... HAVING x > 1" the column cannot be meant, so the alias must be.
  if (place.clause.aliases == Aliases::kAfterColumns) {
    Place again = place;
    again.clause.aliases = Aliases::kBeforeColumns;
    return bindWhole(node, again);
  }
  builder_.moveTo(node.position);
  builder_.reject("column '{}' must be {}", stray->name, grouping->rule());
}

Expr ExpressionBinder::bindPart(const sql::Node& node, const Place& place) {
  const Grouping* grouping = place.clause.grouping;
  if (grouping == nullptr) return bindNode(node, place);
  std::optional<size_t> key = grouping->findKeyWrittenAs(node);
  if (!key) {
    Expr expr = bindNode(node, place);
    if (expr.type.is_array && !place.wants_array) key = grouping->findKey(expr);
    if (!key) return expr;
  }
  return grouping->keys()[*key].variable.read();
}

Expr ExpressionBinder::bindNode(const sql::Node& node, const Place& place) {
  builder_.moveTo(node.position);
  const BindContext::Nesting nesting(context_, 1);
  switch (node.kind) {
    case sql::NodeKind::kName:
      return bindName(node, place);
    case sql::NodeKind::kStar:
      builder_.reject("* can stand only in the select list and in COUNT(*)");
    case sql::NodeKind::kRow:
      builder_.reject("a list in parentheses can only be compared with another");
    case sql::NodeKind::kInterval:
      builder_.reject("an interval can only be added to or taken from a DATE or TIMESTAMP");
    case sql::NodeKind::kCall:
      return node.over ? bindOver(node, place) : bindCall(node, place);
    case sql::NodeKind::kCast: {
      Expr operand = bindPart(node.args[0], {place.clause, place.branch});
      builder_.moveTo(node.position);
      return bindCast(builder_, node, std::move(operand));
    }
    case sql::NodeKind::kSubquery:
    case sql::NodeKind::kExists:
    case sql::NodeKind::kAny:
    case sql::NodeKind::kAll: {
      Arguments values = bindSubqueryNode(node, place);
      if (values.size() == 1) return std::move(values[0]);
      builder_.reject("a subquery that stands for a value needs one column, not {}", values.size());
    }
    default:
      return bindLiteral(builder_, node);
  }
}

Expr ExpressionBinder::bindName(const sql::Node& name, const Place& place) {
  const Aliases aliases = place.clause.aliases;
  const sql::SelectItem* item = aliases == Aliases::kNever ? nullptr : findAlias(name);
  if (item != nullptr && (aliases == Aliases::kBeforeColumns || scope_.find(name) == nullptr)) {
    Place inside = place;
    inside.clause.aliases = Aliases::kNever;
    return bindPart(item->expression, inside);
  }
  const NamedColumn* column = scope_.find(name);
  if (column == nullptr) {
    columnNamed(name);  // Fails unless an outer query has it.
    return bindOuter(name, place.tests_null);
  }
  if (column->variable.type == TypeId::kUnknown) return builder_.constant(Value());
  const logical::Variable variable =
      place.tests_null ? column->with_nulls.value_or(column->variable) : column->variable;
  row_reads_[variable.id] = column;
  return builder_.column(variable.id, variable.type);
}

Expr ExpressionBinder::bindOuter(const sql::Node& node, bool tests_null) {
  const EnclosingQuery& outer = *environment_.outer;
  const Clause clause{.name = outer.clause.name, .grouping = outer.clause.grouping};
  Expr expr = outer.binder.bindWhole(node, {.clause = clause, .tests_null = tests_null});
  outer_reads_.insertReadBy(expr);
  return expr;
}

Expr ExpressionBinder::bindCall(const sql::Node& call, const Place& place) {
  const std::string name = canonicalFunctionName(call.text);
  if (name == "grouping" || name == "groupingid") return bindGroupingCall(call, place);
  if (!isScalarCall(name)) return bindAggregateCall(call, name, place);
  if (call.distinct || call.filter) {
    builder_.reject("DISTINCT and FILTER are for aggregates, and {} is not one", name);
  }
  if (std::ranges::count(call.args, sql::NodeKind::kRow, &sql::Node::kind) > 0) {
    return bindCallOnRows(call, name, place);
  }
  Arguments args;
  args.reserve(call.args.size());
  const Branch branch{place.branch, name, args};
  const Place inside{.clause = place.clause,
                     .branch = hasBranches(name) ? &branch : place.branch,
                     .wants_array = takesArray(name),
                     .tests_null = name == "isnull" || name == "isnotnull"};
  for (const sql::Node& argument : call.args) args.push_back(bindPart(argument, inside));
  builder_.moveTo(call.position);
  if (name == "lookup") {
    return bindLookup(builder_, context_.catalog, context_.database, call.position,
                      std::move(args));
  }
  if (name == "rand" && args.empty()) return bindRandom(call, place);
  if (isSearchCall(name)) {
    const std::string_view settings = args.empty() ? "" : searchSettingsOf(args[0], place);
    return bindSearchCall(builder_, name, std::move(args), settings);
  }
  return bindScalarCall(builder_, name, std::move(args));
}

// rand() is a hash of a seed and of what tells the rows or groups apart. So it is a function like
// any other, which no shortcut can get wrong, and an alias of it repeats its value.
Expr ExpressionBinder::bindRandom(const sql::Node& call, const Place& place) {
  const Grouping* grouping = place.clause.grouping;
  const auto [entry, is_new] = random_calls_.try_emplace(&call);
  RandomCall& random = entry->second;
  if (is_new) random = {builder_.randomSeed(), grouping != nullptr};

  Arguments parts;
  if (random.is_over_groups && grouping != nullptr) {
    for (const logical::Definition& key : grouping->keys()) {
      Expr text = builder_.cast(key.variable.read(), TypeId::kString);
      parts.push_back(
          bindScalarCall(builder_, "coalesce", listOf(std::move(text), builder_.text("null"))));
    }
  } else {
    parts = rowIdentity(call, place);
  }
  Expr hash = builder_.copy(random.seed);
  for (Expr& part : parts) {
    hash = bindOverload(builder_, findScalarFunctions("rand:mix"),
                        listOf(std::move(hash), std::move(part)));
  }
  return bindScalarCall(builder_, "rand", listOf(std::move(hash)));
}

Arguments ExpressionBinder::rowIdentity(const sql::Node& call, const Place& place) {
  const std::vector<Scope::Table>& tables = scope_.tables();
  if (tables.empty()) return {};
  if (tables.size() == 1 && tables[0].is_stored) {
    const auto read = [&](const char* column) {
      return bindName({.kind = sql::NodeKind::kName, .position = call.position, .text = column},
                      {});
    };
    return listOf(read("$segmentName"), read("$docId"));
  }
  // A step beneath a join would number the rows of one side, and not the pairs.
  if (place.clause.name == "ON") builder_.reject("rand() needs a seed here, such as a column");
  if (!row_number_) {
    row_number_ = {"rand()", logical::newVariable(builder_, TypeId::kLong)};
    row_reads_[row_number_->variable.id] = &*row_number_;
    logical::Window numbering;
    numbering.calls.push_back(
        {row_number_->variable,
         {.function = WindowFunction::kRowNumber, .result_type = TypeId::kLong}});
    addStep({.operation = std::move(numbering)}, {});
  }
  return listOf(row_number_->variable.read());
}

std::string_view ExpressionBinder::searchSettingsOf(const Expr& expr, const Place& place) const {
  if (const NamedColumn* column = columnReadBy(expr); column != nullptr) {
    const CatalogColumn* origin = column->origin;
    if (origin == nullptr) return {};
    return origin->type.physical() == Physical::kReal ? origin->vector_settings
                                                      : origin->text_options;
  }
  if (place.clause.grouping == nullptr) return {};
  for (const logical::Definition& key : place.clause.grouping->keys()) {
    if (expr == key.variable.read()) return searchSettingsOf(key.value, {});
  }
  return {};
}

}  // namespace gamay
