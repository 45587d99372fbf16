#include "planner/binder/joins.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "common/value_text.h"
#include "planner/binder/comparisons.h"
#include "planner/binder/expression_binder.h"
#include "planner/binder/scalar_calls.h"
#include "planner/binder/type_rules.h"
#include "planner/logical/conditions.h"
#include "planner/logical/walk.h"

namespace gamay {
namespace {

using logical::Relation;
using logical::VariableSet;

JoinKind kindOf(const sql::Join& join) {
  using enum JoinKind;
  constexpr std::array kKinds = {kInner, kInner, kLeft, kRight, kFull, kSemi, kAnti};
  return kKinds.at(static_cast<size_t>(join.kind));
}

class JoinBinder {
 public:
  JoinBinder(BindContext& context, const Environment& environment, const sql::TableRef& ref,
             BoundTables left, BoundTables right)
      : context_(context),
        builder_(context.builder),
        environment_(environment),
        position_(ref.position),
        written_(std::get<sql::Join>(ref.source)),
        left_(std::move(left)),
        right_(std::move(right)),
        join_{.kind = kindOf(written_), .strategy = environment.strategy} {}

  BoundTables bind() && {
    const JoinKind kind = join_.kind;
    join_.is_dependent = dependsOn(right_.relation, left_.relation);
    builder_.moveTo(position_);
    if (join_.is_dependent && (logical::padsLeft(kind) || written_.match_condition)) {
      builder_.reject("the right side of a RIGHT, FULL or ASOF join cannot read the left one");
    }
    for (const std::string& name : sharedNames()) equate(name);
    if (logical::padsLeft(kind)) left_.scope.allowNulls();
    if (logical::padsRight(kind)) right_.scope.allowNulls();
    Scope both = left_.scope;
    both.append(right_.scope, written_.sides[1].position);

    ExpressionBinder expressions(context_, environment_, both);
    if (written_.on) {
      logical::appendConjuncts(expressions.bindCondition(*written_.on, {.name = "ON"}),
                               join_.conditions);
      std::erase_if(join_.conditions, [&](const Expr& x) { return logical::isTrue(builder_, x); });
    }
    if (written_.match_condition) bindAsof(expressions);
    Relation relation = joinWith(expressions.takeSteps(StepLevel::kRows));
    if (!logical::yieldsRight(kind)) return {std::move(relation), std::move(left_.scope)};
    both.putFirst(mergePairs(kind, relation));
    return {std::move(relation), std::move(both)};
  }

 private:
  sql::Node nameNode(std::string_view name) const {
    return {.kind = sql::NodeKind::kName, .position = position_, .text = std::string(name)};
  }

  std::vector<std::string> sharedNames() const {
    std::vector<std::string> names = written_.using_columns;
    if (!written_.is_natural) return names;
    for (const NamedColumn& column : left_.scope.visibleColumns()) {
      const NamedColumn* other = right_.scope.find(nameNode(column.name));
      if (other != nullptr && !other->is_hidden) names.emplace_back(column.name);
    }
    return names;
  }

  void equate(const std::string& name) {
    for (const auto& [earlier, other] : pairs_) {
      if (!absl::EqualsIgnoreCase(earlier.name, name)) continue;
      builder_.reject("USING names {} twice", quoteForMessage(name));
    }
    const sql::Node node = nameNode(name);
    const auto& [a, b] = pairs_.emplace_back(left_.scope.require(node), right_.scope.require(node));
    join_.conditions.push_back(
        bindScalarCall(builder_, "equals", listOf(a.variable.read(), b.variable.read())));
  }

  // The one column that stands for each pair of USING.
  std::vector<NamedColumn> mergePairs(JoinKind kind, Relation& relation) const {
    std::vector<NamedColumn> merged;
    Computation computation(builder_);
    for (const auto& [a, b] : pairs_) {
      if (kind != JoinKind::kFull) {
        merged.push_back(kind == JoinKind::kRight ? b : a);
        continue;
      }
      Expr either =
          bindScalarCall(builder_, "coalesce", listOf(a.variable.read(), b.variable.read()));
      merged.push_back({a.name, computation.define(std::move(either))});
    }
    std::move(computation).stackOn(relation);
    return merged;
  }

  void bindAsof(ExpressionBinder& expressions) {
    // In the order of AsofComparison.
    constexpr auto kComparisons = std::to_array<std::string_view>(
        {"greaterthanorequal", "greaterthan", "lessthanorequal", "lessthan"});
    const sql::Node& match = *written_.match_condition;
    const auto require = [&](bool holds) {
      builder_.moveTo(match.position);
      if (holds) return;
      builder_.reject("MATCH_CONDITION must compare a value of each side with <, <=, > or >=");
    };
    const std::string written = canonicalFunctionName(match.text);
    std::string_view name = written;
    require(match.kind == sql::NodeKind::kCall && match.args.size() == 2 &&
            std::ranges::count(kComparisons, name) == 1);
    Expr a = expressions.bind(match.args[0], {.name = "MATCH_CONDITION"});
    Expr b = expressions.bind(match.args[1], {.name = "MATCH_CONDITION"});
    const VariableSet left = yieldedSet(left_.relation);
    const VariableSet right = yieldedSet(right_.relation);
    if (right.isReadBy(a)) {
      std::swap(a, b);
      name = mirroredComparison(name);
    }
    require(left.isReadBy(a) && left.covers(a) && right.isReadBy(b) && right.covers(b));
    const std::optional<Type> type = comparisonType(a.type, b.type);
    if (!type) builder_.reject("cannot compare {} with {}", a.type.name(), b.type.name());
    join_.asof = {
        builder_.cast(std::move(a), *type), builder_.cast(std::move(b), *type),
        static_cast<AsofComparison>(std::ranges::find(kComparisons, name) - kComparisons.begin())};

    builder_.moveTo(written_.on ? written_.on->position : position_);
    for (const Expr& condition : join_.conditions) {
      if (logical::asEquality(condition, left, right)) continue;
      builder_.reject("the ON of an ASOF join can only equate values of the two sides");
    }
  }

  // `steps` supply the subqueries of ON. Each goes on the side that it reads.
  Relation joinWith(Steps steps) {
    if (join_.kind == JoinKind::kInner && !join_.asof && !steps.empty()) {
      std::vector<Expr> conditions = std::exchange(join_.conditions, {});
      Relation pairs = joinSides();
      stackSteps(std::move(steps), pairs);
      logical::addFilter(pairs, std::move(conditions));
      return pairs;
    }
    if (join_.kind == JoinKind::kRight && !steps.empty()) {
      std::swap(left_.relation, right_.relation);
      join_.kind = JoinKind::kLeft;
    }
    Steps on_pairs;
    for (Relation& step : steps) {
      const VariableSet reads = readByStep(step);
      if (on_pairs.empty() && !reads.intersects(yieldedSet(left_.relation))) {
        stackStep(std::move(step), right_.relation);
      } else if (on_pairs.empty() && !reads.intersects(yieldedSet(right_.relation))) {
        stackStep(std::move(step), left_.relation);
      } else {
        on_pairs.push_back(std::move(step));
      }
    }
    if (!on_pairs.empty()) matchForEachLeftRow(std::move(on_pairs));
    return joinSides();
  }

  void matchForEachLeftRow(Steps steps) {
    if (join_.kind == JoinKind::kFull) {
      sql::failAt(written_.on->position, ErrorCode::kUnsupported,
                  "a subquery in the ON of a FULL join can read only one of its sides");
    }
    stackSteps(std::move(steps), right_.relation);
    logical::addFilter(right_.relation, std::exchange(join_.conditions, {}));
    join_.is_dependent = true;
  }

  Relation joinSides() {
    return makeJoin(std::move(join_), std::move(left_.relation), std::move(right_.relation));
  }

  BindContext& context_;
  ExprBuilder& builder_;
  const Environment& environment_;
  const sql::Position position_;
  const sql::Join& written_;
  BoundTables left_;
  BoundTables right_;
  logical::Join join_;
  std::vector<std::pair<NamedColumn, NamedColumn>> pairs_;
};

}  // namespace

BoundTables bindJoin(BindContext& context, const Environment& environment, const sql::TableRef& ref,
                     BoundTables left, BoundTables right) {
  return JoinBinder(context, environment, ref, std::move(left), std::move(right)).bind();
}

}  // namespace gamay
