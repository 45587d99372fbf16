// A shared relation that only scans is scanned again by each reader, if the readers filter it, or
// it has no filter of its own. Each scan can then use its indexes, and no table is held in memory.
#include <algorithm>

#include "planner/rules/rules.h"
#include "planner/rules/shared_relations.h"

namespace gamay::logical {
namespace {

struct Traits {
  bool only_scans = true;
  bool is_filtered = false;
};

Traits traitsOf(const Relation& body) {
  Traits traits;
  forEachRelation(body, [&](const Relation& part) {
    traits.only_scans &=
        part.as<Scan>() || part.as<Filter>() || part.as<Compute>() || part.as<Union>();
    traits.is_filtered |= part.as<Filter>() != nullptr;
    forEachExpr(part, [&](const Expr& expr) { traits.only_scans &= !isVolatile(expr); });
  });
  return traits;
}

}  // namespace

void inlineCheapShared(Query& query, Rewriting& rewriting) {
  if (query.shared.empty()) return;
  std::vector<bool> has_filtering_reader(query.shared.size());
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      const auto* rows = relation.as<Filter>() ? relation.inputs[0].as<SharedRows>() : nullptr;
      if (rows) has_filtering_reader[rows->index] = true;
    });
  });
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      const auto* rows = relation.as<SharedRows>();
      if (!rows) return;
      const Relation& body = query.shared[rows->index];
      const Traits traits = traitsOf(body);
      const bool pays = has_filtering_reader[rows->index] || !traits.is_filtered;
      if (!traits.only_scans || !pays || !rewriting.mayCopy(body)) return;
      Renaming renaming;
      Relation copy = copyWithFreshVariables(body, rewriting.builder, renaming);
      replaceReader(relation, std::move(copy), renaming);
    });
  });
  tidyShared(query);
}

}  // namespace gamay::logical
