// A shared relation with one reader takes that reader's place, where the other rules can see it.
#include "planner/rules/rules.h"
#include "planner/rules/shared_relations.h"

namespace gamay::logical {

void inlineSharedReadOnce(Query& query) {
  if (query.shared.empty()) return;
  tidyShared(query);
  const std::vector<size_t> readers = countReaders(query);
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      const auto* rows = relation.as<SharedRows>();
      if (!rows || readers[rows->index] > 1) return;
      replaceReader(relation, std::exchange(query.shared[rows->index], {}), {});
    });
  });
  tidyShared(query);
}

}  // namespace gamay::logical
