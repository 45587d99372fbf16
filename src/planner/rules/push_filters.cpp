// Moves each condition as far down as it can go, and makes those that read both sides of an inner
// join its conditions. One that can fail passes only operations that drop no row, and overtakes no
// other condition.
#include <algorithm>

#include "expr/expr_columns.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

using Conditions = std::vector<Expr>;

// Of definitions, written out in one condition. Each is then computed by itself.
constexpr size_t kCopiesMax = 16;

class Pusher {
 public:
  explicit Pusher(Rewriting& rewriting) : rewriting_(rewriting) {}

  // Applies `pending`, in their order, to the rows of `relation`.
  void push(Relation& relation, Conditions pending) {
    if (auto* filter = relation.as<Filter>()) {
      Conditions all = flattened(std::move(filter->conditions));
      std::ranges::move(pending, std::back_inserter(all));
      replaceWithInput(relation);
      push(relation, std::move(all));
      return;
    }
    yielded_.clear();
    Conditions stuck;
    if (relation.as<Join>()) {
      pushIntoJoin(relation, std::move(pending), stuck);
    } else if (relation.as<Union>()) {
      pushIntoUnion(relation, std::move(pending), stuck);
    } else if (relation.inputs.empty()) {
      stuck = std::move(pending);
    } else {
      Conditions passed;
      for (Expr& condition : pending) {
        const bool is_free = stuck.empty() || !rewriting_.canFail(condition) ||
                             isFutureKey(condition, relation, stuck);
        (is_free && pass(relation, condition) ? passed : stuck).push_back(std::move(condition));
      }
      push(relation.inputs[0], flattened(std::move(passed)));
    }
    addFilter(relation, std::move(stuck));
  }

 private:
  Conditions flattened(Conditions conditions) const {
    Conditions flat;
    flat.reserve(conditions.size());
    for (Expr& condition : conditions) appendConjuncts(std::move(condition), flat);
    std::erase_if(flat, [&](const Expr& x) { return isTrue(rewriting_.builder, x); });
    return flat;
  }

  // Whether the condition may go below an operation of one input. If so it is rewritten for that.
  bool pass(const Relation& relation, Expr& condition) {
    if (const auto* compute = relation.as<Compute>()) {
      return writeOut(compute->definitions, condition);
    }
    if (const auto* aggregate = relation.as<Aggregate>()) {
      return !aggregate->keys.empty() && !readsAnyOf(aggregate->calls, condition) &&
             writeOut(aggregate->keys, condition);
    }
    if (const auto* window = relation.as<Window>()) {
      return !yieldedSet(relation).without(VariableSet(window->partition)).isReadBy(condition);
    }
    if (const auto* expand = relation.as<Expand>()) {
      return !VariableSet(expand->variables).isReadBy(condition) && !expand->lists.empty();
    }
    if (const auto* unnest = relation.as<Unnest>()) {
      return !VariableSet(unnest->variables).isReadBy(condition) && !rewriting_.canFail(condition);
    }
    const auto* sort = relation.as<Sort>();
    return sort && !sort->limit;
  }

  static bool readsAnyOf(const std::vector<Aggregate::Call>& calls, const Expr& condition) {
    const VariableSet read = variablesOf(condition);
    return std::ranges::any_of(calls, [&](const auto& x) { return read.contains(x.variable); });
  }

  bool writeOut(const std::vector<Definition>& definitions, Expr& condition) {
    Substitution values;
    bool is_possible = true;
    size_t copies = 0;
    forEachColumn(std::as_const(condition), [&](const Expr& column) {
      const auto found = std::ranges::find(definitions, variableOf(column), &Definition::variable);
      if (found == definitions.end() || !is_possible) return;
      const Expr& value = found->value;
      // The types differ for a key that stands for the elements of an array.
      is_possible = value.type == column.type && !isVolatile(value) &&
                    !rewriting_.builder.isNullConstant(value) &&
                    (value.args.empty() || (++copies <= kCopiesMax && rewriting_.mayCopy(value)));
      if (is_possible) values.try_emplace(column.index, value);
    });
    if (is_possible && !values.empty()) rewriting_.substitute(condition, values);
    return is_possible;
  }

  void pushIntoUnion(Relation& relation, Conditions pending, Conditions& stuck) {
    const Union& all = *relation.as<Union>();
    Conditions passed;
    for (Expr& condition : pending) {
      const bool passes = (stuck.empty() || !rewriting_.canFail(condition)) &&
                          rewriting_.mayCopy(condition, relation.inputs.size());
      (passes ? passed : stuck).push_back(std::move(condition));
    }
    for (size_t i = 0; i < relation.inputs.size(); ++i) {
      Renaming sources;
      for (size_t k = 0; k < all.variables.size() && !passed.empty(); ++k) {
        sources[all.variables[k].id] = all.sources[i][k];
      }
      Conditions copies = passed;
      for (Expr& copy : copies) rename(copy, sources);
      push(relation.inputs[i], std::move(copies));
    }
  }

  // A key is computed ahead of the conditions that it overtakes, so each side that can fail takes
  // along those that read nothing but its `scope`, or else nothing but its own variables.
  void guardKey(Expr& key, const Conditions& overtaken, std::span<const VariableSet> scopes = {}) {
    if (!isCallOf(key, "equals")) return;
    ExprBuilder& builder = rewriting_.builder;
    for (Expr& side : key.args) {
      if (!rewriting_.canFail(side)) continue;
      const auto found = std::ranges::find_if(scopes, [&](auto& x) { return x.covers(side); });
      const VariableSet scope = found == scopes.end() ? variablesOf(side) : *found;
      for (const Expr& guard : std::views::reverse(overtaken)) {
        if (!scope.covers(guard) || !rewriting_.mayCopy(guard)) continue;
        const Type type = side.type;
        side = builder.make(ExprKind::kCase, type,
                            listOf(guard, std::move(side), builder.constant(Value::null(type))));
      }
    }
  }

  const VariableSet& yieldedOnce(const Relation& relation) {
    const auto [entry, is_new] = yielded_.try_emplace(&relation);
    if (is_new) entry->second = yieldedSet(relation);
    return entry->second;
  }

  // Whether it will be a key of an inner join in `relation`, if it is pushed there.
  bool becomesKey(const Expr& condition, const Relation& relation) {
    if (relation.as<Filter>() || relation.as<Compute>()) {
      return becomesKey(condition, relation.inputs[0]);
    }
    const auto* join = relation.as<Join>();
    if (!join || join->asof || padsLeft(join->kind)) return false;
    const VariableSet& left = yieldedOnce(relation.inputs[0]);
    if (left.covers(condition)) return becomesKey(condition, relation.inputs[0]);
    if (join->kind != JoinKind::kInner) return false;
    const VariableSet& right = yieldedOnce(relation.inputs[1]);
    if (right.covers(condition)) return becomesKey(condition, relation.inputs[1]);
    return asEquality(condition, left, right).has_value();
  }

  // If so, it is made safe to overtake `stuck`. A join without its key would try every pair.
  bool isFutureKey(Expr& condition, const Relation& relation, const Conditions& stuck) {
    if (!asEquality(condition) || !becomesKey(condition, relation)) return false;
    guardKey(condition, stuck);
    return true;
  }

  void pushIntoJoin(Relation& relation, Conditions pending, Conditions& stuck) {
    using enum JoinKind;
    Join& join = *relation.as<Join>();
    const JoinKind kind = join.kind;
    std::array sides = {yieldedSet(relation.inputs[0]), yieldedSet(relation.inputs[1])};
    const auto& [left, right] = sides;
    Conditions to_left;
    Conditions to_right;

    // Of its own conditions, those on a side whose rows matter only if they match.
    const bool filters_left = kind == kInner || kind == kRight || kind == kSemi;
    const bool filters_right = kind != kRight && kind != kFull && kind != kRightAnti;
    Conditions keys;
    Conditions rest;
    for (Expr& condition : flattened(std::move(join.conditions))) {
      const bool is_safe = !rewriting_.canFail(condition);
      if (join.asof || asEquality(condition, left, right)) {
        guardKey(condition, rest, sides);
        keys.push_back(std::move(condition));
      } else if (filters_left && !right.isReadBy(condition) &&
                 (is_safe || isFutureKey(condition, relation.inputs[0], rest))) {
        to_left.push_back(std::move(condition));
      } else if (filters_right && !left.isReadBy(condition) &&
                 (is_safe || isFutureKey(condition, relation.inputs[1], rest))) {
        to_right.push_back(std::move(condition));
      } else {
        rest.push_back(std::move(condition));
      }
    }

    const bool is_plain_inner = kind == kInner && !join.asof;
    const bool keeps_left_rows = kind == kLeft || kind == kMark || kind == kSingle;
    const bool takes_right = !padsRight(kind) && yieldsRight(kind) && !join.asof;
    for (Expr& condition : pending) {
      const bool is_safe =
          !rewriting_.canFail(condition) || isFutureKey(condition, relation, stuck);
      const bool reads_mark = join.mark && VariableSet({*join.mark}).isReadBy(condition);
      if (!padsLeft(kind) && yieldsLeft(kind) && !right.isReadBy(condition) && !reads_mark &&
          (is_safe || (keeps_left_rows && stuck.empty()))) {
        to_left.push_back(std::move(condition));
      } else if (takes_right && is_safe && !left.isReadBy(condition)) {
        to_right.push_back(std::move(condition));
      } else if (is_plain_inner && is_safe) {
        const bool is_key = asEquality(condition, left, right).has_value();
        if (is_key) guardKey(condition, rest, sides);
        (is_key ? keys : rest).push_back(std::move(condition));
      } else {
        stuck.push_back(std::move(condition));
      }
    }
    std::ranges::move(rest, std::back_inserter(keys));
    join.conditions = std::move(keys);
    push(relation.inputs[0], std::move(to_left));
    push(relation.inputs[1], std::move(to_right));
  }

  Rewriting& rewriting_;
  // For the conditions at one operation. Relations move once those go on to its inputs.
  std::map<const Relation*, VariableSet> yielded_;
};

}  // namespace

void pushFilters(Query& query, Rewriting& rewriting) {
  forEachTree(query, [&](Relation& tree) { Pusher(rewriting).push(tree, {}); });
}

}  // namespace gamay::logical
