#include "planner/cost/join_order.h"

#include <algorithm>

#include "planner/cost/join_search.h"
#include "planner/logical/conditions.h"
#include "planner/logical/walk.h"

namespace gamay {
namespace {

using logical::Relation;

struct Built {
  Relation relation;
  Estimate estimate;
};

std::vector<Estimate> listOfEstimates(Estimate first) {
  std::vector<Estimate> list;
  list.push_back(std::move(first));
  return list;
}

// Makes the tree that the choices describe, out of the graph's parts.
class TreeBuilder {
 public:
  TreeBuilder(JoinGraph& graph, ExprBuilder& builder, Estimator& estimator)
      : graph_(graph),
        builder_(builder),
        estimator_(estimator),
        choices_(searchJoins(graph, estimator)) {}

  Built buildAll() {
    Built all = build(~LeafSet{0} >> (JoinGraph::kLeavesMax - graph_.leaves.size()));
    if (!graph_.definitions.empty()) stack(all, logical::Compute{std::move(graph_.definitions)});
    return all;
  }

 private:
  Built build(LeafSet leaves) {
    const JoinChoice& choice = choices_.at(leaves);
    if (choice.held == 0) {
      JoinGraph::Leaf& leaf = graph_.leaves[firstLeafOf(leaves)];
      return {std::move(leaf.relation), std::move(leaf.estimate)};
    }
    logical::Join join;
    std::vector<Expr> conditions = takeConditions(choice);
    if (JoinGraph::Attachment* attachment = attachmentOf(choice.held)) {
      join = std::move(attachment->join);
    } else if (JoinGraph::Attachment* mirrored = attachmentOf(choice.streamed)) {
      join = std::move(mirrored->join);
      join.kind = *mirrorOf(join.kind);
    } else {
      join.conditions = keysOf(choice);
      std::ranges::move(std::exchange(conditions, {}), std::back_inserter(join.conditions));
    }

    Built streamed = build(choice.streamed);
    Built held = build(choice.held);
    std::vector<Estimate> inputs = listOfEstimates(std::move(streamed.estimate));
    inputs.push_back(std::move(held.estimate));
    Built joined{
        logical::makeJoin(std::move(join), std::move(streamed.relation), std::move(held.relation))};
    joined.estimate = estimator_.derive(joined.relation, std::move(inputs));
    if (!conditions.empty()) stack(joined, logical::Filter{std::move(conditions)});
    joined.relation.observation_key = graph_.observationKeyOf(leaves);
    estimator_.correct(joined.estimate, joined.relation.observation_key);
    return joined;
  }

  template <typename Operation>
  void stack(Built& built, Operation above) {
    built.relation.stack(std::move(above));
    built.estimate = estimator_.derive(built.relation, listOfEstimates(std::move(built.estimate)));
  }

  JoinGraph::Attachment* attachmentOf(LeafSet side) {
    auto& attachment = graph_.leaves[firstLeafOf(side)].attachment;
    return std::has_single_bit(side) && attachment ? &*attachment : nullptr;
  }

  // Those that this join is the first to have all the leaves for.
  std::vector<Expr> takeConditions(const JoinChoice& choice) {
    std::vector<Expr> taken;
    for (JoinGraph::Condition& condition : graph_.conditions) {
      const auto is_below = [&](LeafSet side) {
        return isWithin(condition.needs, side) && !std::has_single_bit(side);
      };
      if (isWithin(condition.needs, choice.streamed | choice.held) && !is_below(choice.streamed) &&
          !is_below(choice.held)) {
        taken.push_back(std::move(condition.expr));
      }
    }
    return taken;
  }

  // Each side gives the member of its largest table: a key filter saves the most there, and the
  // columns of a composite key stay together.
  std::vector<Expr> keysOf(const JoinChoice& choice) const {
    std::vector<Expr> keys;
    for (const JoinGraph::EqualityClass& equal : graph_.classes) {
      const auto member_in = [&](LeafSet side) {
        const JoinGraph::EqualityClass::Member* largest = nullptr;
        for (const auto& member : equal.members) {
          if (isWithin(leafSetOf(member.leaf), side)) largest = &member;
        }
        return largest;
      };
      const auto* left = member_in(choice.streamed);
      const auto* right = member_in(choice.held);
      if (left == nullptr || right == nullptr) continue;
      keys.push_back(logical::makeEquality(builder_, left->expr, right->expr));
    }
    return keys;
  }

  JoinGraph& graph_;
  ExprBuilder& builder_;
  Estimator& estimator_;
  const JoinChoices choices_;
};

Estimate order(Relation& relation, ExprBuilder& builder, Estimator& estimator) {
  if (isReorderable(relation) && relation.as<logical::Compute>() == nullptr) {
    JoinGraph graph = takeApart(std::move(relation), builder, estimator,
                                [&](Relation& leaf) { return order(leaf, builder, estimator); });
    Built built = TreeBuilder(graph, builder, estimator).buildAll();
    relation = std::move(built.relation);
    return std::move(built.estimate);
  }
  std::vector<Estimate> inputs;
  inputs.reserve(relation.inputs.size());
  for (Relation& input : relation.inputs) inputs.push_back(order(input, builder, estimator));
  const auto* join = relation.as<logical::Join>();
  if (join != nullptr && join->kind == JoinKind::kFull &&
      join->strategy == logical::JoinStrategy::kAny && inputs[0].rows < inputs[1].rows) {
    std::swap(relation.inputs[0], relation.inputs[1]);
    std::swap(inputs[0], inputs[1]);
  }
  return estimator.derive(relation, std::move(inputs));
}

bool hasJoin(const Relation& relation) {
  return relation.as<logical::Join>() != nullptr || std::ranges::any_of(relation.inputs, hasJoin);
}

}  // namespace

void orderJoins(logical::Query& query, ExprBuilder& builder, Estimator& estimator) {
  if (!hasJoin(query.root) && std::ranges::none_of(query.shared, hasJoin)) return;
  for (uint32_t index = 0; index < query.shared.size(); ++index) {
    estimator.noteShared(index, order(query.shared[index], builder, estimator));
  }
  order(query.root, builder, estimator);
}

}  // namespace gamay
