// Turns the syntax of an expression into an Expr, by the rules of the clause that it stands in.
#pragma once

#include <array>
#include <map>
#include <span>
#include <string_view>

#include "planner/binder/bind_context.h"
#include "planner/binder/steps.h"
#include "sql/syntax.h"

namespace gamay {

class Grouping;
class Windows;
struct Branch;

// Whether a name may stand for the select item that has it as an alias.
enum class Aliases : uint8_t { kNever, kAfterColumns, kBeforeColumns };

struct Clause {
  std::string_view name;  // For messages.
  Aliases aliases = Aliases::kNever;
  // If given, the clause reads its groups, and may add aggregates. Its keys must be complete.
  Grouping* grouping = nullptr;
  Windows* windows = nullptr;  // Null where no window function may stand.
};

// Everything that it is given must outlive it.
class ExpressionBinder {
 public:
  ExpressionBinder(BindContext& context, const Environment& environment, const Scope& scope,
                   std::span<const sql::SelectItem* const> items = {})
      : context_(context),
        builder_(context.builder),
        environment_(environment),
        scope_(scope),
        items_(items) {}

  Expr bind(const sql::Node& node, const Clause& clause);
  Expr bindCondition(const sql::Node& node, const Clause& clause);
  // Keeps the rows for which `condition` is true.
  void filter(logical::Relation& rows, const sql::Node& condition, std::string_view clause);

  // What the expressions bound since the last call need beneath them.
  Steps takeSteps(StepLevel level) { return std::exchange(steps_[static_cast<size_t>(level)], {}); }

  // The select item that has the kName node `name` as its alias, or nullptr.
  const sql::SelectItem* findAlias(const sql::Node& name) const;
  // The column that a kName node means, here or in an outer query.
  const NamedColumn& columnNamed(const sql::Node& name) const;
  // The column of this query's rows that `expr` is, or nullptr.
  const NamedColumn* columnReadBy(const Expr& expr) const;
  bool readsOuterQuery(const Expr& expr) const { return outer_reads_.isReadBy(expr); }
  // Whether it is an aggregate of this query's rows. One of outer columns alone is the outer one's.
  bool isOwnAggregate(const sql::Node& node) const;

 private:
  // Where in its clause a node stands.
  struct Place {
    Clause clause;
    const Branch* branch = nullptr;
    bool wants_array = false;  // Even if it is a group key, which stands for one element.
    bool tests_null = false;   // IS NULL sees nulls even with null handling off.
  };

  struct RandomCall {
    Expr seed;
    bool is_over_groups = false;  // Where it was bound first.
  };

  // A whole reads only what the clause has. A part may still read the rows behind its groups.
  Expr bindWhole(const sql::Node& node, const Place& place);
  Expr bindPart(const sql::Node& node, const Place& place);
  Expr bindNode(const sql::Node& node, const Place& place);
  Expr bindName(const sql::Node& name, const Place& place);
  Expr bindOuter(const sql::Node& node, bool tests_null);
  Expr bindCall(const sql::Node& call, const Place& place);
  Expr bindRandom(const sql::Node& call, const Place& place);
  Arguments rowIdentity(const sql::Node& call, const Place& place);
  std::string_view searchSettingsOf(const Expr& expr, const Place& place) const;

  // In group_expressions.cpp.
  std::optional<Expr> findKeyBesideArray(const sql::Node& node, const Clause& clause);
  Expr bindAggregateCall(const sql::Node& call, std::string_view name, const Place& place);
  Expr bindGroupingCall(const sql::Node& call, const Place& place);
  Expr bindOver(const sql::Node& call, const Place& place);
  // Rewrites `expr` to read the groups. Returns a column that is in no key or aggregate, if any is.
  const NamedColumn* liftToGroups(Expr& expr, const Grouping& grouping) const;

  // In subquery_expressions.cpp.
  Arguments bindRow(const sql::Node& node, const Place& place, bool is_whole);
  Expr bindCallOnRows(const sql::Node& call, std::string_view name, const Place& place);
  // Nothing if every row reaches the place.
  std::optional<Expr> conditionToReach(const Place& place) const;
  Arguments bindSubqueryNode(const sql::Node& node, const Place& place);
  void addStep(logical::Relation step, const Clause& clause);

  BindContext& context_;
  ExprBuilder& builder_;
  const Environment& environment_;
  const Scope& scope_;
  std::span<const sql::SelectItem* const> items_;
  std::array<Steps, 3> steps_;
  std::map<uint32_t, const NamedColumn*> row_reads_;  // By variable.
  logical::VariableSet outer_reads_;
  logical::VariableSet window_results_;  // And what is computed from them.
  std::map<const sql::Node*, RandomCall> random_calls_;
  std::optional<NamedColumn> row_number_;
};

// The clause of an outer query that a subquery stands in.
struct EnclosingQuery {
  ExpressionBinder& binder;
  Clause clause;
};

inline Environment within(const EnclosingQuery& outer, Environment environment) {
  environment.outer = &outer;
  return environment;
}

}  // namespace gamay
