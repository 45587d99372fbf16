// An aggregation that the query holds twice, as it does for a view that it names twice, is computed
// once.
#include <algorithm>

#include "planner/rules/rules.h"
#include "planner/rules/shared_relations.h"

namespace gamay::logical {
namespace {

// Each is compared with each other.
constexpr size_t kCandidatesMax = 200;

bool haveSameSettings(const AggregateCall& a, const AggregateCall& b) {
  return a.function == b.function && a.settings == b.settings && a.distinct == b.distinct &&
         a.arguments.size() == b.arguments.size() && a.filter.has_value() == b.filter.has_value();
}

// All but their expressions and variables. False for the operations that are never shared.
bool haveSameSettings(const Relation& a, const Relation& b) {
  if (a.operation.index() != b.operation.index()) return false;
  if (const auto* scan = a.as<Scan>()) {
    const auto same = [](const Scan::Column& x, const Scan::Column& y) {
      return x.position == y.position && x.reads_nulls == y.reads_nulls;
    };
    return scan->table->name == b.as<Scan>()->table->name &&
           std::ranges::equal(scan->columns, b.as<Scan>()->columns, same);
  }
  if (const auto* rows = a.as<SharedRows>()) {
    constexpr auto kSource = &SharedRows::Column::source;
    return rows->index == b.as<SharedRows>()->index &&
           std::ranges::equal(rows->columns, b.as<SharedRows>()->columns, {}, kSource, kSource);
  }
  if (const auto* aggregate = a.as<Aggregate>()) {
    const auto same = [](const auto& x, const auto& y) { return haveSameSettings(x.call, y.call); };
    return std::ranges::equal(aggregate->calls, b.as<Aggregate>()->calls, same);
  }
  if (const auto* join = a.as<Join>()) {
    const Join& other = *b.as<Join>();
    return join->kind == other.kind && join->strategy == other.strategy && !join->asof &&
           !other.asof && join->test.has_value() == other.test.has_value();
  }
  return a.as<Filter>() || a.as<Compute>() || a.as<Union>() || a.as<SingleRow>();
}

// Adds to `renaming` the variable of `a` for each that `b` defines.
bool areAlike(const Relation& a, const Relation& b, const ExprBuilder& builder,
              Renaming& renaming) {
  const auto alike = [&](const auto& x, const auto& y) {
    return areAlike(x, y, builder, renaming);
  };
  if (!haveSameSettings(a, b) || !std::ranges::equal(a.inputs, b.inputs, alike)) return false;
  const auto exprs_of = [](const Relation& relation) {
    std::vector<Expr> exprs;
    forEachExpr(relation, [&](const Expr& expr) { exprs.push_back(expr); });
    if (relation.as<Union>()) forEachRead(relation, [&](Variable x) { exprs.push_back(x.read()); });
    return exprs;
  };
  std::vector<Expr> of_b = exprs_of(b);
  for (Expr& expr : of_b) rename(expr, renaming);
  const auto same = [&](const Expr& x, const Expr& y) { return builder.same(x, y); };
  if (!std::ranges::equal(exprs_of(a), of_b, same)) return false;

  std::array<std::vector<Variable>, 2> defined;
  forEachDefined(a, [&](Variable variable) { defined[0].push_back(variable); });
  forEachDefined(b, [&](Variable variable) { defined[1].push_back(variable); });
  if (!std::ranges::equal(defined[0], defined[1], {}, &Variable::type, &Variable::type)) {
    return false;
  }
  for (size_t i = 0; i < defined[0].size(); ++i) renaming[defined[1][i].id] = defined[0][i];
  return true;
}

// Shares one aggregation that has repeats, the outermost first. Says whether there was one.
bool shareOne(Query& query, ExprBuilder& builder) {
  std::vector<Relation*> candidates;
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      if (relation.as<Aggregate>()) candidates.push_back(&relation);
    });
  });
  if (candidates.size() > kCandidatesMax) return false;
  for (Relation* first : std::views::reverse(candidates)) {
    std::vector<Relation*> repeats;
    for (Relation* other : candidates) {
      Renaming renaming;
      if (other != first && areAlike(*first, *other, builder, renaming)) repeats.push_back(other);
    }
    if (repeats.empty() || !outerVariablesOf(*first).empty()) continue;
    Relation body = replaceWithReader(*first, query.shared.size(), builder);
    for (Relation* repeat : repeats) {
      SharedRows rows = *first->as<SharedRows>();
      const std::vector<Variable> own = yieldedBy(*repeat);
      for (size_t i = 0; i < own.size(); ++i) rows.columns[i].variable = own[i];
      *repeat = {.operation = std::move(rows)};
    }
    query.shared.push_back(std::move(body));
    tidyShared(query);
    return true;
  }
  return false;
}

}  // namespace

void shareRepeatedAggregates(Query& query, Rewriting& rewriting) {
  constexpr int kRoundsMax = 8;
  for (int round = 0; round < kRoundsMax && shareOne(query, rewriting.builder); ++round) {
  }
}

}  // namespace gamay::logical
