// A scalar subquery that cannot give two rows needs no check, and is a left join that can be
// reordered. One that always gives a row is an inner join.
#include "planner/rules/properties.h"
#include "planner/rules/rules.h"

namespace gamay::logical {

void relaxSingleJoins(Query& query) {
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      Join* join = relation.as<Join>();
      if (!join || join->kind != JoinKind::kSingle || !matchesAtMostOnce(query, relation)) return;
      const bool always_matches = join->conditions.empty() && hasExactlyOneRow(relation.inputs[1]);
      join->kind = always_matches ? JoinKind::kInner : JoinKind::kLeft;
    });
  });
}

}  // namespace gamay::logical
