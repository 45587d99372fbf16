#include "planner/cost/join_graph.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "common/hash.h"
#include "expr/expr_columns.h"
#include "planner/cost/fingerprint.h"
#include "planner/logical/conditions.h"
#include "planner/logical/walk.h"

namespace gamay {
namespace {

using logical::Relation;

// A definition is written out in the conditions that read it, and may itself be written out.
constexpr size_t kGrowthMax = 64;

size_t nodeCount(const Expr& expr) {
  size_t count = 1;
  for (const Expr& argument : expr.args) count += nodeCount(argument);
  return count;
}

size_t growthBy(const Relation& relation) {
  size_t growth = 1;
  if (const auto* compute = relation.as<logical::Compute>()) {
    for (const auto& each : compute->definitions) growth = std::max(growth, nodeCount(each.value));
  }
  return growth;
}

bool movesFreely(const Relation& relation) {
  bool is_free = true;
  logical::forEachExpr(relation, [&](const Expr& expr) {
    is_free &= !logical::isVolatile(expr) && !logical::needsScan(expr);
  });
  return is_free;
}

class GraphBuilder {
 public:
  GraphBuilder(ExprBuilder& builder, Estimator& estimator,
               absl::FunctionRef<Estimate(Relation&)> prepare)
      : builder_(builder), estimator_(estimator), prepare_(prepare) {}

  JoinGraph build(Relation tree) && {
    add(std::move(tree), 1);
    for (JoinGraph::Leaf& leaf : graph_.leaves) leaf.estimate = prepare_(leaf.relation);
    noteOwners();
    sortLeaves();
    noteOwners();
    for (JoinGraph::Leaf& leaf : graph_.leaves) {
      if (leaf.attachment) placeAttachment(leaf);
    }
    for (Written& condition : written_) placeCondition(std::move(condition));
    settleClasses();
    return std::move(graph_);
  }

 private:
  struct Written {
    Expr expr;
    LeafSet below = 0;
  };

  // Taking the tree apart. Each of these returns the leaves that it added.

  // `growth` is how many times larger the definitions above may make an expression.
  LeafSet add(Relation relation, size_t growth) {
    growth *= growthBy(relation);
    if (!isReorderable(relation) || leaves_promised_ == JoinGraph::kLeavesMax ||
        growth > kGrowthMax) {
      return addLeaf(std::move(relation));
    }
    if (relation.as<logical::Join>() != nullptr) return addJoin(std::move(relation), growth);
    const LeafSet below = add(std::move(relation.inputs[0]), growth);
    logical::forEachExpr(relation, [&](Expr& expr) { logical::substitute(expr, definitions_); });
    if (auto* filter = relation.as<logical::Filter>()) {
      for (Expr& expr : filter->conditions) written_.push_back({std::move(expr), below});
      return below;
    }
    for (logical::Definition& definition : relation.as<logical::Compute>()->definitions) {
      definitions_.emplace(definition.variable.id, definition.value);
      graph_.definitions.push_back(std::move(definition));
    }
    return below;
  }

  LeafSet addLeaf(Relation relation) {
    graph_.leaves.push_back({.relation = std::move(relation)});
    return leafSetOf(graph_.leaves.size() - 1);
  }

  LeafSet addJoin(Relation relation, size_t growth) {
    ++leaves_promised_;
    logical::Join& join = *relation.as<logical::Join>();
    if (join.kind == JoinKind::kRight || !logical::yieldsLeft(join.kind)) {
      join.kind = *mirrorOf(join.kind);
      std::swap(relation.inputs[0], relation.inputs[1]);
    }
    const bool is_inner = join.kind == JoinKind::kInner;
    const LeafSet left = add(std::move(relation.inputs[0]), growth);
    const LeafSet right = is_inner ? add(std::move(relation.inputs[1]), growth)
                                   : addLeaf(std::move(relation.inputs[1]));
    logical::forEachExpr(relation, [&](Expr& expr) { logical::substitute(expr, definitions_); });
    if (is_inner) {
      for (Expr& expr : join.conditions) written_.push_back({std::move(expr), left | right});
    } else {
      graph_.leaves.back().attachment = {.join = std::move(join), .needs = left};
    }
    return left | right;
  }

  // Putting the leaves in an order of their own.

  void noteOwners() {
    attached_ = 0;
    for (size_t i = 0; i < graph_.leaves.size(); ++i) {
      const JoinGraph::Leaf& leaf = graph_.leaves[i];
      for (const auto& [id, values] : leaf.estimate.variables) owners_[id] = i;
      if (!leaf.attachment) continue;
      attached_ |= leafSetOf(i);
      if (const auto& mark = leaf.attachment->join.mark) owners_[mark->id] = i;
    }
  }

  LeafSet leavesReadBy(const Expr& expr) const {
    LeafSet leaves = 0;
    forEachColumn(expr, [&](const Expr& column) { leaves |= leafSetOf(owners_.at(column.index)); });
    return leaves;
  }

  // Tells leaves that are alike apart by what they are joined to.
  std::vector<uint64_t> refine(const std::vector<uint64_t>& prints) const {
    std::vector<uint64_t> refined = prints;
    const auto note = [&](const Expr& condition) {
      for (LeafSet rest = leavesReadBy(condition); rest != 0; rest &= rest - 1) {
        const size_t leaf = firstLeafOf(rest);
        refined[leaf] += fingerprintOf(condition, builder_, [&](uint32_t variable) {
          const size_t owner = owners_.at(variable);
          const ValueEstimate* values = graph_.leaves[owner].estimate.find(variable);
          return mixBits(prints[owner] + (owner == leaf ? 1 : 0)) +
                 std::bit_cast<uint64_t>(values != nullptr ? values->domain : 0);
        });
      }
    };
    for (const Written& condition : written_) note(condition.expr);
    for (const JoinGraph::Leaf& leaf : graph_.leaves) {
      if (leaf.attachment) std::ranges::for_each(leaf.attachment->join.conditions, note);
    }
    return refined;
  }

  void sortLeaves() {
    std::vector<JoinGraph::Leaf>& leaves = graph_.leaves;
    std::vector<uint64_t> prints;
    prints.reserve(leaves.size());
    for (const auto& leaf : leaves) prints.push_back(fingerprintOf(leaf.relation, builder_));
    const auto rank = [&](size_t i) {
      return std::tuple(leaves[i].attachment.has_value(), leaves[i].estimate.rows, prints[i]);
    };
    std::vector<size_t> order(leaves.size());
    std::iota(order.begin(), order.end(), 0);
    constexpr int kRefinementsMax = 4;
    for (int round = 0;; ++round) {
      std::ranges::stable_sort(order, {}, rank);
      if (round == kRefinementsMax || std::ranges::adjacent_find(order, {}, rank) == order.end()) {
        break;
      }
      prints = refine(prints);
    }

    const auto renumber = [&](LeafSet& set) {
      const LeafSet old = std::exchange(set, 0);
      for (size_t i = 0; i < order.size(); ++i) set |= ((old >> order[i]) & 1) << i;
    };
    for (Written& condition : written_) renumber(condition.below);
    std::vector<JoinGraph::Leaf> sorted;
    sorted.reserve(leaves.size());
    for (const size_t old : order) {
      JoinGraph::Leaf& leaf = sorted.emplace_back(std::move(leaves[old]));
      if (leaf.attachment) renumber(leaf.attachment->needs);
    }
    leaves = std::move(sorted);
  }

  // Finding what each condition needs.

  // A key is computed for all the rows of its side wherever the join stands, so it never waits.
  bool isKey(const Expr& condition) const {
    const std::optional<logical::Equality> equality = logical::asEquality(condition);
    if (!equality) return false;
    const LeafSet left = leavesReadBy(*equality->left);
    const LeafSet right = leavesReadBy(*equality->right);
    return left != 0 && right != 0 && (left & right) == 0;
  }

  bool mustWait(const Expr& condition) const {
    return logical::canFail(condition, &builder_) && !isKey(condition);
  }

  void placeAttachment(JoinGraph::Leaf& leaf) const {
    JoinGraph::Attachment& attachment = *leaf.attachment;
    bool waits = false;
    const auto note = [&](const Expr& condition) {
      attachment.reads |= leavesReadBy(condition);
      waits |= mustWait(condition);
    };
    std::ranges::for_each(attachment.join.conditions, note);
    if (attachment.join.test) note(*attachment.join.test);
    attachment.reads &= ~leafSetOf(&leaf - graph_.leaves.data());
    // One that reads no leaf goes with those that its own result is compared with, or the smallest.
    if (attachment.reads == 0) {
      LeafSet partners = 0;
      for (const Written& condition : written_) {
        const LeafSet read = leavesReadBy(condition.expr);
        if ((read & leafSetOf(&leaf - graph_.leaves.data())) != 0) partners |= read & ~attached_;
      }
      attachment.reads = leafSetOf(partners != 0 ? firstLeafOf(partners) : 0);
    }
    attachment.needs = attachment.reads | (waits ? attachment.needs : 0);
  }

  void placeCondition(Written written) {
    JoinGraph::Condition condition{.reads = leavesReadBy(written.expr)};
    const bool waits = condition.reads == 0 || mustWait(written.expr);
    condition.needs = waits ? written.below : condition.reads;
    if (isKey(written.expr)) {
      const logical::Equality equality = *logical::asEquality(written.expr);
      condition.left_side = leavesReadBy(*equality.left);
      condition.right_side = leavesReadBy(*equality.right);
      if (!equality.matches_nulls && std::popcount(condition.reads) == 2 &&
          (condition.reads & attached_) == 0) {
        equate(*equality.left, *equality.right);
        return;
      }
    }
    if (std::has_single_bit(condition.needs) && (condition.needs & attached_) == 0) {
      filterLeaf(firstLeafOf(condition.needs), std::move(written.expr));
      return;
    }
    condition.expr = std::move(written.expr);
    graph_.conditions.push_back(std::move(condition));
  }

  void filterLeaf(size_t position, Expr condition) {
    JoinGraph::Leaf& leaf = graph_.leaves[position];
    leaf.estimate.thin(estimator_.selectivity(leaf.estimate, {&condition, 1}));
    logical::addFilter(leaf.relation, listOf(std::move(condition)));
  }

  // Classes of equal expressions.

  size_t classOf(const Expr& expr) {
    for (size_t i = 0; i < graph_.classes.size(); ++i) {
      for (const auto& member : graph_.classes[i].members) {
        if (builder_.same(member.expr, expr)) return i;
      }
    }
    const size_t leaf = firstLeafOf(leavesReadBy(expr));
    graph_.classes.push_back(
        {{{expr, leaf, estimator_.valuesOf(graph_.leaves[leaf].estimate, expr)}}});
    return graph_.classes.size() - 1;
  }

  void equate(const Expr& left, const Expr& right) {
    const size_t kept = classOf(left);
    const size_t merged = classOf(right);
    if (kept == merged) return;
    std::ranges::move(graph_.classes[merged].members,
                      std::back_inserter(graph_.classes[kept].members));
    graph_.classes.erase(graph_.classes.begin() + static_cast<ptrdiff_t>(merged));
  }

  void settleClasses() {
    using Member = JoinGraph::EqualityClass::Member;
    const auto rank = [](const Member& member) {
      return std::pair(member.leaf, member.values.domain);
    };
    for (JoinGraph::EqualityClass& equal : graph_.classes) {
      std::ranges::stable_sort(equal.members, {}, rank);
      std::vector<Member> kept;
      for (Member& member : equal.members) {
        if (kept.empty() || kept.back().leaf != member.leaf) {
          kept.push_back(std::move(member));
        } else {
          filterLeaf(member.leaf,
                     logical::makeEquality(builder_, kept.back().expr, std::move(member.expr)));
        }
      }
      equal.members = std::move(kept);
    }
    std::ranges::stable_sort(graph_.classes, [&](const auto& a, const auto& b) {
      return std::ranges::lexicographical_compare(a.members, b.members, {}, rank, rank);
    });
  }

  ExprBuilder& builder_;
  Estimator& estimator_;
  absl::FunctionRef<Estimate(Relation&)> prepare_;

  JoinGraph graph_;
  size_t leaves_promised_ = 1;
  std::vector<Written> written_;  // Those below come first.
  logical::Substitution definitions_;
  std::map<uint32_t, size_t> owners_;  // The leaf of each variable.
  LeafSet attached_ = 0;
};

}  // namespace

bool isReorderable(const Relation& relation) {
  if (const auto* join = relation.as<logical::Join>()) {
    // Which rows a correlated scalar subquery meets decides whether it fails.
    if (join->kind == JoinKind::kSingle && !join->conditions.empty()) return false;
    return join->kind != JoinKind::kFull && !join->asof &&
           join->strategy == logical::JoinStrategy::kAny && movesFreely(relation);
  }
  return (relation.as<logical::Filter>() != nullptr ||
          relation.as<logical::Compute>() != nullptr) &&
         isReorderable(relation.inputs[0]) && movesFreely(relation);
}

JoinGraph takeApart(Relation tree, ExprBuilder& builder, Estimator& estimator,
                    absl::FunctionRef<Estimate(Relation&)> prepare) {
  JoinGraph graph = GraphBuilder(builder, estimator, prepare).build(std::move(tree));
  for (JoinGraph::Leaf& leaf : graph.leaves) {
    leaf.observation_key = leaf.relation.observation_key = observationKeyOf(leaf.relation, builder);
    estimator.correct(leaf.estimate, leaf.observation_key);
    if (!leaf.attachment) continue;
    leaf.observation_key += mixBits(static_cast<uint64_t>(leaf.attachment->join.kind) + 1);
    for (const Expr& condition : leaf.attachment->join.conditions) {
      leaf.observation_key += observationKeyOf(condition, leaf.relation, builder);
    }
  }
  for (JoinGraph::EqualityClass& equal : graph.classes) {
    for (JoinGraph::EqualityClass::Member& member : equal.members) {
      const JoinGraph::Leaf& leaf = graph.leaves[member.leaf];
      member.observation_key =
          mixBits(leaf.observation_key + observationKeyOf(member.expr, leaf.relation, builder));
    }
  }
  for (JoinGraph::Condition& condition : graph.conditions) {
    condition.observation_key = observationKeyOf(condition.expr, {}, builder);
  }
  return graph;
}

uint64_t JoinGraph::observationKeyOf(LeafSet set) const {
  uint64_t sum = 0;
  for (LeafSet left = set; left != 0; left &= left - 1)
    sum += leaves[firstLeafOf(left)].observation_key;
  for (const EqualityClass& equal : classes) {
    uint64_t members = 0;
    size_t count = 0;
    for (const EqualityClass::Member& member : equal.members) {
      if (!isWithin(leafSetOf(member.leaf), set)) continue;
      members += member.observation_key;
      ++count;
    }
    if (count > 1) sum += mixBits(members);
  }
  for (const Condition& condition : conditions) {
    if (isWithin(condition.needs, set)) sum += condition.observation_key;
  }
  return mixBits(sum);
}

std::optional<JoinKind> mirrorOf(JoinKind kind) {
  switch (kind) {
    case JoinKind::kInner:
    case JoinKind::kFull:
      return kind;
    case JoinKind::kLeft:
      return JoinKind::kRight;
    case JoinKind::kRight:
      return JoinKind::kLeft;
    case JoinKind::kSemi:
      return JoinKind::kRightSemi;
    case JoinKind::kRightSemi:
      return JoinKind::kSemi;
    case JoinKind::kAnti:
      return JoinKind::kRightAnti;
    case JoinKind::kRightAnti:
      return JoinKind::kAnti;
    default:
      return std::nullopt;
  }
}

}  // namespace gamay
