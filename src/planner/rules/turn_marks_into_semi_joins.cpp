// A mark join whose mark must be true is a semi join. One whose mark must be false is an anti join,
// unless a null could leave its test open, as it can with NOT IN.
#include <algorithm>

#include "planner/rules/properties.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

bool testMayBeNull(const Relation& relation) {
  const std::optional<Expr>& test = relation.as<Join>()->test;
  if (!test) return false;
  if (test->kind != ExprKind::kCall || test->function->accepted_ranges == nullptr) return true;
  return std::ranges::any_of(test->args, [&](const Expr& x) { return mayBeNull(relation, x); });
}

void turnMark(Relation& relation, Rewriting& rewriting) {
  Filter* filter = relation.as<Filter>();
  Join* join = filter ? relation.inputs[0].as<Join>() : nullptr;
  if (!join || join->kind != JoinKind::kMark) return;
  const Expr mark = join->mark->read();
  const bool is_wanted = std::erase(filter->conditions, mark) > 0;
  if (!is_wanted && (testMayBeNull(relation.inputs[0]) ||
                     std::erase(filter->conditions, rewriting.builder.negation(mark)) == 0)) {
    return;
  }
  join->kind = is_wanted ? JoinKind::kSemi : JoinKind::kAnti;
  if (join->test) appendConjuncts(*std::exchange(join->test, {}), join->conditions);
  const Definition known{*std::exchange(join->mark, {}), rewriting.builder.boolean(is_wanted)};
  relation.inputs[0].stack(Compute{{known}});
  if (filter->conditions.empty()) replaceWithInput(relation);
}

}  // namespace

void turnMarksIntoSemiJoins(Query& query, Rewriting& rewriting) {
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) { turnMark(relation, rewriting); });
  });
}

}  // namespace gamay::logical
