// A join that asks only whether there is a match needs no order, DISTINCT or LIMIT on that side.
#include <algorithm>

#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

// `any_row_serves` says that nothing above tells one row from another.
void simplify(Relation& side, bool any_row_serves) {
  const auto* limit = side.as<Limit>();
  const auto* sort = side.as<Sort>();
  auto* aggregate = side.as<Aggregate>();
  const auto is_array = [](const Definition& key) { return key.value.type.is_array; };
  if ((limit && any_row_serves && limit->offset == 0 && limit->count != 0) ||
      (sort && (!sort->limit || (any_row_serves && sort->limit != 0)))) {
    replaceWithInput(side);
    simplify(side, any_row_serves);
  } else if (aggregate && any_row_serves && !aggregate->keys.empty() && aggregate->calls.empty() &&
             std::ranges::none_of(aggregate->keys, is_array)) {
    side.operation = Compute{std::exchange(aggregate->keys, {})};
  } else if (side.as<Compute>()) {
    simplify(side.inputs[0], any_row_serves);
  }
}

}  // namespace

void simplifyExistenceTests(Query& query) {
  forEachTree(query, [](Relation& tree) {
    forEachRelation(tree, [](Relation& relation) {
      const auto* join = relation.as<Join>();
      if (!join || yieldsRight(join->kind)) return;
      const bool any_row_serves = join->conditions.empty() && !join->test;
      simplify(relation.inputs[1], any_row_serves);
      // One row settles it for all.
      if (any_row_serves && !join->is_dependent) relation.inputs[1].stack(Limit{.count = 1});
    });
  });
}

}  // namespace gamay::logical
