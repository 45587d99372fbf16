// A shared relation with one reader takes that reader's place, where the other rules can see it.
#include "planner/rules/rules.h"
#include "planner/rules/shared_relations.h"

namespace gamay::logical {
namespace {

// The parser bounds how deep one query nests, but not a chain of CTEs.
constexpr size_t kHeightMax = 400;

size_t heightOf(const Relation& relation) {
  size_t height = 0;
  for (const Relation& input : relation.inputs) height = std::max(height, heightOf(input));
  return height + 1;
}

}  // namespace

void inlineSharedReadOnce(Query& query) {
  if (query.shared.empty()) return;
  tidyShared(query);
  const std::vector<size_t> readers = countReaders(query);
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      const auto* rows = relation.as<SharedRows>();
      if (!rows || readers[rows->index] > 1) return;
      Relation& body = query.shared[rows->index];
      if (heightOf(body) <= kHeightMax) replaceReader(relation, std::exchange(body, {}), {});
    });
  });
  tidyShared(query);
}

}  // namespace gamay::logical
