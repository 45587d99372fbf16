// Those who read a variable that only repeats another read that other. No join may be dependent:
// a subquery's copy of an outer variable is null where the subquery has no row.
#include "planner/rules/rules.h"

namespace gamay::logical {

void removeAliases(Query& query) {
  Renaming originals;
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      renameTopReads(relation, originals);
      if (auto* rows = relation.as<SharedRows>()) {
        for (SharedRows::Column& column : rows->columns) {
          column.source = renamed(column.source, originals);
        }
      } else if (auto* compute = relation.as<Compute>()) {
        std::erase_if(compute->definitions, [&](const Definition& each) {
          if (!isVariable(each.value) || each.value.type != each.variable.type) return false;
          originals[each.variable.id] = variableOf(each.value);
          return true;
        });
        if (compute->definitions.empty()) replaceWithInput(relation);
      }
    });
  });
  for (Variable& output : query.outputs) output = renamed(output, originals);
}

}  // namespace gamay::logical
