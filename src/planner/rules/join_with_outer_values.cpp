// Makes any dependent join an ordinary one. The subquery is computed once, for all the distinct
// values of the outer variables that it reads, and its rows carry those values up to the join. The
// left side is shared between the join and that domain of values.
#include <algorithm>

#include "common/status.h"
#include "planner/rules/aggregate_calls.h"
#include "planner/rules/properties.h"
#include "planner/rules/rules.h"
#include "planner/rules/shared_relations.h"

namespace gamay::logical {
namespace {

Variable addRowNumber(Relation& relation, Window window, Rewriting& rewriting) {
  const Variable number = rewriting.newVariable(TypeId::kLong);
  window.calls.push_back(
      {number, {.function = WindowFunction::kRowNumber, .result_type = TypeId::kLong}});
  relation.stack(std::move(window));
  return number;
}

// Where the limit above it is enough, so that rows are numbered only once.
void dropNeedlessTopN(Relation& relation) {
  const auto* limit = relation.as<Limit>();
  auto* sort = limit ? relation.inputs[0].as<Sort>() : nullptr;
  if (sort && limit->count && sort->limit == limit->offset + *limit->count) sort->limit.reset();
}

// A Renaming here gives the copies of outer variables that a relation yields. It has all the keys.
class Domain {
 public:
  // `left` is a SharedRows. `keys` tell its rows apart as far as the subquery can.
  Domain(Rewriting& rewriting, const Relation& left, VariableSet outer, VariableSet keys)
      : rewriting_(rewriting), left_(left), outer_(std::move(outer)), keys_(std::move(keys)) {}

  // Makes `relation` give its rows for each value of the domain.
  Renaming bind(Relation& relation) {
    if (!readsOuter(relation)) return joinTo(relation, nullptr);
    if (relation.as<Join>()) return bindJoin(relation);
    if (relation.as<Union>()) return bindUnion(relation);
    if (relation.as<Gapfill>()) {
      fail(ErrorCode::kSqlValidation, "a subquery with GAPFILL cannot read the query around it");
    }
    std::vector<OrderKey> order = orderOf(relation);
    dropNeedlessTopN(relation);
    Renaming copies = bindInput(relation.inputs[0], readByTop(relation));
    renameTopReads(relation, copies);
    for (OrderKey& key : order) key.variable = renamed(key.variable, copies);

    if (relation.as<Aggregate>()) return bindAggregate(relation, copies);
    if (auto* window = relation.as<Window>()) {
      std::ranges::copy(keysIn(copies), std::back_inserter(window->partition));
    } else if (const auto* sort = relation.as<Sort>()) {
      limitEach(relation, {.count = sort->limit}, {keysIn(copies), std::move(order)});
    } else if (const auto* limit = relation.as<Limit>()) {
      limitEach(relation, *limit, {keysIn(copies), std::move(order)});
    }
    return copies;
  }

  std::vector<Variable> keysIn(const Renaming& copies) const {
    std::vector<Variable> keys = keys_.list();
    for (Variable& key : keys) key = renamed(key, copies);
    return keys;
  }

  void matchKeys(const Renaming& left, const Renaming& right, Join& join) {
    std::vector<Expr> conditions;
    for (const Variable key : keys_) {
      conditions.push_back(makeEquality(rewriting_.builder, renamed(key, left).read(),
                                        renamed(key, right).read(), !isNumbered()));
    }
    join.conditions.insert(join.conditions.begin(), conditions.begin(), conditions.end());
  }

 private:
  bool isNumbered() const { return !keys_.containsAll(outer_); }
  bool readsOuter(const Relation& tree) const { return outerVariablesOf(tree).intersects(outer_); }

  Relation values(Renaming& copies) {
    Relation rows = copyWithFreshVariables(left_, rewriting_.builder, copies);
    if (isNumbered()) return rows;
    Aggregate distinct;
    const Renaming read = std::exchange(copies, {});
    for (const Variable key : keys_) {
      copies[key.id] = rewriting_.newVariable(key.type);
      distinct.keys.push_back({copies[key.id], read.at(key.id).read()});
    }
    rows.stack(std::move(distinct));
    return rows;
  }

  // Joins it to every value of the domain or, given its copies of the keys, to their value.
  Renaming joinTo(Relation& relation, const Renaming* keys) {
    Renaming copies;
    Relation domain = values(copies);
    Join join;
    if (keys != nullptr) matchKeys(*keys, copies, join);
    relation = relation.as<SingleRow>()
                   ? std::move(domain)
                   : makeJoin(std::move(join), std::move(relation), std::move(domain));
    return copies;
  }

  // Only keys pass an aggregation or a union, so other outer variables may need fetching again.
  Renaming bindInput(Relation& input, const VariableSet& read_above) {
    const Renaming copies = bind(input);
    const bool has_all = std::ranges::all_of(read_above.intersection(outer_),
                                             [&](Variable x) { return copies.contains(x.id); });
    return has_all ? copies : joinTo(input, &copies);
  }

  void limitEach(Relation& relation, Limit limit, Window window) {
    replaceWithInput(relation);
    if (limit.offset == 0 && !limit.count) return;
    ExprBuilder& builder = rewriting_.builder;
    const auto bound = [&](uint64_t number) {
      return builder.constant(Value::of(TypeId::kLong, static_cast<int64_t>(number)));
    };
    constexpr uint64_t kRowsMax = INT64_MAX / 2;
    const uint64_t skipped = std::min(limit.offset, kRowsMax);
    const uint64_t last = skipped + std::min(limit.count.value_or(kRowsMax), kRowsMax);
    const Variable number = addRowNumber(relation, std::move(window), rewriting_);
    Arguments range = listOf(number.read(), bound(skipped + 1), bound(last));
    addFilter(relation,
              listOf(builder.call("between", TypeId::kLong, TypeId::kBoolean, std::move(range))));
  }

  Renaming bindAggregate(Relation& relation, Renaming copies) {
    Aggregate& aggregate = *relation.as<Aggregate>();
    if (aggregate.keys.empty()) {
      // A value with no rows must still have its group, so it gets a row that no call sees.
      Relation& input = relation.inputs[0];
      const Variable is_real = rewriting_.newVariable(TypeId::kBoolean);
      input.stack(Compute{{{is_real, rewriting_.builder.boolean(true)}}});
      const Renaming of_input = std::exchange(copies, {});
      Relation domain = values(copies);
      Join join{.kind = JoinKind::kLeft};
      matchKeys(copies, of_input, join);
      input = makeJoin(std::move(join), std::move(domain), std::move(input));
      for (Aggregate::Call& call : aggregate.calls) {
        restrictCall(call.call, is_real.read(), rewriting_.builder);
      }
    }
    Renaming grouped;
    for (const Variable key : keys_) {
      grouped[key.id] = rewriting_.newVariable(key.type);
      aggregate.keys.push_back({grouped[key.id], copies.at(key.id).read()});
    }
    return grouped;
  }

  Renaming bindUnion(Relation& relation) {
    Union& all = *relation.as<Union>();
    for (size_t i = 0; i < relation.inputs.size(); ++i) {
      const Renaming copies = bindInput(relation.inputs[i], VariableSet(all.sources[i]));
      for (Variable& source : all.sources[i]) source = renamed(source, copies);
      std::ranges::copy(keysIn(copies), std::back_inserter(all.sources[i]));
    }
    Renaming united;
    for (const Variable key : keys_) {
      all.variables.push_back(united[key.id] = rewriting_.newVariable(key.type));
    }
    return united;
  }

  Renaming bindJoin(Relation& relation) {
    Join& join = *relation.as<Join>();
    Relation& left = relation.inputs[0];
    Relation& right = relation.inputs[1];
    VariableSet read = readByTop(relation);
    if (join.is_dependent) {  // Its turn comes later, with the copies among its outer variables.
      read.insertAll(outerVariablesOf(right));
      Renaming copies = bindInput(left, read);
      renameReads(right, copies);
      renameTopReads(relation, copies);
      return copies;
    }
    const bool left_serves = !padsLeft(join.kind) && !readsOuter(right);
    const bool right_serves = join.kind == JoinKind::kInner && !join.asof && !readsOuter(left);
    if (left_serves || right_serves) {
      Renaming copies = bindInput(left_serves ? left : right, read);
      renameTopReads(relation, copies);
      return copies;
    }
    Renaming of_left = bindInput(left, read);
    Renaming of_right = bind(right);
    renameTopReads(relation, of_left);
    matchKeys(of_left, of_right, join);
    if (join.kind != JoinKind::kFull) return padsLeft(join.kind) ? of_right : of_left;

    Renaming of_either;
    Compute either;
    for (const Variable key : keys_) {
      of_either[key.id] = rewriting_.newVariable(key.type);
      Arguments sides = listOf(of_left[key.id].read(), of_right[key.id].read());
      either.definitions.push_back(
          {of_either[key.id],
           rewriting_.builder.make(ExprKind::kCoalesce, key.type, std::move(sides))});
    }
    relation.stack(std::move(either));
    return of_either;
  }

  Rewriting& rewriting_;
  const Relation& left_;
  VariableSet outer_;
  VariableSet keys_;
};

// From the outermost join inwards, so that no left side reads an outer variable when it is shared.
struct Decorrelation {
  Rewriting& rewriting;
  size_t first_index = 0;
  std::vector<Relation> shared;

  void visit(Relation& relation) {
    Join* join = relation.as<Join>();
    if (!join || !join->is_dependent) {
      for (Relation& input : relation.inputs) visit(input);
      return;
    }
    Relation& left = relation.inputs[0];
    Relation& right = relation.inputs[1];
    visit(left);
    join->is_dependent = false;
    if (const VariableSet outer = outerVariablesOf(right); !outer.empty()) {
      // Arrays cannot be compared, so then each left row is a value of its own.
      const bool has_array = std::ranges::any_of(outer, [](Variable x) { return x.type.is_array; });
      VariableSet keys = has_array ? VariableSet({addRowNumber(left, {}, rewriting)}) : outer;
      shared.push_back(replaceWithReader(left, first_index + shared.size(), rewriting.builder));
      Domain domain(rewriting, left, outer, std::move(keys));
      domain.matchKeys({}, domain.bind(right), *join);
    }
    visit(right);
  }
};

}  // namespace

void joinWithOuterValues(Query& query, Rewriting& rewriting) {
  Decorrelation decorrelation{rewriting, query.shared.size()};
  forEachTree(query, [&](Relation& tree) { decorrelation.visit(tree); });
  std::ranges::move(decorrelation.shared, std::back_inserter(query.shared));
  tidyShared(query);
}

}  // namespace gamay::logical
