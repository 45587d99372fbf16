// (a AND b) OR (a AND c) becomes a AND (b OR c), so that a can be a join's key or reach a scan.
#include <algorithm>

#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

using Conditions = std::vector<Expr>;

// Each candidate is looked for in every branch.
constexpr size_t kCandidatesMax = 64;

void appendBranches(const Expr& condition, std::vector<Conditions>& branches) {
  if (condition.kind != ExprKind::kOr) return appendConjuncts(condition, branches.emplace_back());
  for (const Expr& operand : condition.args) appendBranches(operand, branches);
}

bool saysTheSame(const ExprBuilder& builder, const Expr& a, const Expr& b) {
  return builder.same(a, b) ||
         (isCallOf(a, "equals") && isCallOf(b, "equals") && builder.same(a.args[0], b.args[1]) &&
          builder.same(a.args[1], b.args[0]));
}

void factor(Expr disjunction, Rewriting& rewriting, Conditions& out) {
  ExprBuilder& builder = rewriting.builder;
  std::vector<Conditions> branches;
  appendBranches(disjunction, branches);
  const size_t first_common = out.size();
  const Conditions candidates = branches[0];
  for (const Expr& candidate : candidates | std::views::take(kCandidatesMax)) {
    const auto is_it = [&](const Expr& x) { return saysTheSame(builder, x, candidate); };
    const auto has_it = [&](const Conditions& x) { return std::ranges::any_of(x, is_it); };
    const auto starts_so = [&](const Conditions& x) { return !x.empty() && is_it(x[0]); };
    const bool is_common = rewriting.canFail(candidate) ? std::ranges::all_of(branches, starts_so)
                                                        : std::ranges::all_of(branches, has_it);
    if (!is_common) continue;
    for (Conditions& branch : branches) std::erase_if(branch, is_it);
    out.push_back(candidate);
  }
  if (out.size() == first_common) return out.push_back(std::move(disjunction));
  if (std::ranges::any_of(branches, &Conditions::empty)) return;
  Conditions remainders;
  for (Conditions& branch : branches) remainders.push_back(allOf(builder, std::move(branch)));
  out.push_back(anyOf(builder, std::move(remainders)));
}

void factorAll(Conditions& conditions, Rewriting& rewriting) {
  Conditions flat;
  for (Expr& condition : std::exchange(conditions, {})) appendConjuncts(std::move(condition), flat);
  for (Expr& condition : flat) {
    if (condition.kind == ExprKind::kOr) {
      factor(std::move(condition), rewriting, conditions);
    } else if (!isTrue(rewriting.builder, condition)) {
      conditions.push_back(std::move(condition));
    }
  }
}

}  // namespace

void factorDisjunctions(Query& query, Rewriting& rewriting) {
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      if (auto* filter = relation.as<Filter>()) factorAll(filter->conditions, rewriting);
      if (auto* join = relation.as<Join>()) factorAll(join->conditions, rewriting);
    });
  });
}

}  // namespace gamay::logical
