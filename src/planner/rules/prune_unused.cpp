// Drops the definitions that nobody reads, and the operations that are left with no effect.
#include <algorithm>

#include "planner/rules/properties.h"
#include "planner/rules/rules.h"
#include "planner/rules/shared_relations.h"

namespace gamay::logical {
namespace {

// Goes from readers to definers. As each variable is defined once, one set serves the whole query.
class Pruner {
 public:
  explicit Pruner(const Query& query) : query_(query) {
    for (const Variable output : query.outputs) need(output);
  }

  void prune(Relation& relation) {
    while (pruneTop(relation)) replaceWithInput(relation);
    forEachRead(relation, [&](Variable variable) { need(variable); });
    // A dependent join's right side reads its left one.
    for (Relation& input : std::views::reverse(relation.inputs)) prune(input);
  }

 private:
  void need(Variable variable) {
    if (variable.id >= needed_.size()) needed_.resize(std::max<size_t>(64, 2 * variable.id));
    needed_[variable.id] = true;
  }
  bool isNeeded(Variable variable) const {
    return variable.id < needed_.size() && needed_[variable.id];
  }

  // Whether none is left.
  template <typename Item>
  bool dropUnneeded(std::vector<Item>& items) const {
    std::erase_if(items, [&](const Item& item) { return !isNeeded(item.variable); });
    return items.empty();
  }

  // Each of `lists` has an item for each of `variables`.
  template <typename Item>
  void dropUnneeded(std::vector<Variable>& variables, std::vector<std::vector<Item>>& lists) const {
    for (std::vector<Item>& list : lists) {
      std::vector<Item> kept;
      for (size_t i = 0; i < variables.size(); ++i) {
        if (isNeeded(variables[i])) kept.push_back(std::move(list[i]));
      }
      list = std::move(kept);
    }
    std::erase_if(variables, [&](Variable variable) { return !isNeeded(variable); });
  }

  // Whether its first input can take its place.
  bool pruneTop(Relation& relation) {
    if (auto* compute = relation.as<Compute>()) return dropUnneeded(compute->definitions);
    if (auto* window = relation.as<Window>()) return dropUnneeded(window->calls);
    if (const auto* join = relation.as<Join>()) {
      if (join->kind == JoinKind::kMark) return !isNeeded(*join->mark);
      const auto is_needed = [&](Variable variable) { return isNeeded(variable); };
      return join->kind == JoinKind::kLeft &&
             std::ranges::none_of(yieldedBy(relation.inputs[1]), is_needed) &&
             matchesAtMostOnce(query_, relation);
    }
    if (auto* scan = relation.as<Scan>()) {
      dropUnneeded(scan->columns);
    } else if (auto* rows = relation.as<SharedRows>()) {
      dropUnneeded(rows->columns);
      for (const SharedRows::Column& column : rows->columns) need(column.source);
    } else if (auto* aggregate = relation.as<Aggregate>()) {
      if (dropUnneeded(aggregate->calls) && aggregate->keys.empty()) relation = {};
    } else if (auto* expand = relation.as<Expand>()) {
      dropUnneeded(expand->variables, expand->lists);
    } else if (auto* all = relation.as<Union>()) {
      dropUnneeded(all->variables, all->sources);
    }
    return false;
  }

  const Query& query_;
  std::vector<bool> needed_;
};

}  // namespace

void pruneUnused(Query& query) {
  Pruner pruner(query);
  pruner.prune(query.root);
  std::vector<bool> is_read(query.shared.size());
  const auto note_readers = [&](const Relation& relation) {
    if (const auto* rows = relation.as<SharedRows>()) is_read[rows->index] = true;
  };
  if (!query.shared.empty()) forEachRelation(std::as_const(query.root), note_readers);
  for (size_t i = query.shared.size(); i-- > 0;) {
    if (!is_read[i]) continue;
    pruner.prune(query.shared[i]);
    forEachRelation(std::as_const(query.shared[i]), note_readers);
  }
  tidyShared(query);
}

}  // namespace gamay::logical
