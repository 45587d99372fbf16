// A subquery's ORDER BY does nothing unless a limit, a gapfill or the result sees that order.
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

void visit(Relation& relation, bool is_order_seen) {
  while (!is_order_seen && relation.as<Sort>() && !relation.as<Sort>()->limit) {
    replaceWithInput(relation);
  }
  const bool keeps_order = relation.as<Filter>() || relation.as<Compute>();
  // Users count on the order in which arrayAgg() or ROW_NUMBER() OVER () meets a sorted subquery.
  const auto* window = relation.as<Window>();
  const bool sees_order = relation.as<Limit>() || relation.as<Gapfill>() ||
                          relation.as<Aggregate>() ||
                          (window && window->partition.empty() && window->order.empty());
  for (Relation& input : relation.inputs) visit(input, keeps_order ? is_order_seen : sees_order);
}

}  // namespace

void dropUnseenSorts(Query& query) {
  for (Relation& tree : query.shared) visit(tree, /*is_order_seen=*/false);
  visit(query.root, /*is_order_seen=*/true);
}

}  // namespace gamay::logical
