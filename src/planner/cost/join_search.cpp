#include "planner/cost/join_search.h"

#include <algorithm>

#include "common/check.h"
#include "planner/cost/cost_model.h"
#include "planner/cost/join_sizes.h"
#include "planner/logical/variables.h"

namespace gamay {
namespace {

// The two smallest leaves may be multiplied, if that gives no more rows than this.
constexpr double kSmallProductRows = 100;
constexpr size_t kSmallProductLeavesMax = 10;

// The next part of `all` after `part`, or 0 after the last. None comes before its own parts.
LeafSet nextPart(LeafSet part, LeafSet all) { return (part - all) & all; }

LeafSet leavesUpTo(size_t leaf) { return leafSetOf(leaf) | (leafSetOf(leaf) - 1); }

bool isScanned(const Expr& expr, const Estimate& estimate) {
  const ValueEstimate* values = logical::isVariable(expr) ? estimate.find(expr.index) : nullptr;
  return values != nullptr && values->is_scanned;
}

struct Side {
  LeafSet leaves;
  const JoinChoice& choice;
};

// What one join does, with its sides chosen.
struct Step {
  double pairs = 0;    // That match in their keys.
  double matched = 1;  // The share of the streamed rows that a key filter would let through.
  bool is_filtering = false;
};

class Search {
 public:
  Search(const JoinGraph& graph, Estimator& estimator, size_t splits_max)
      : graph_(graph),
        sizes_(graph, estimator),
        all_(leavesUpTo(graph.leaves.size() - 1)),
        splits_left_(splits_max),
        neighbours_(graph.leaves.size()) {}

  JoinChoices run() && {
    addLeaves();
    addEdges();
    const JoinChoices leaves = choices_;
    for (size_t leaf = graph_.leaves.size(); leaf-- > 0;) {
      pairWithOthers(leafSetOf(leaf));
      growFirstSide(leafSetOf(leaf), leavesUpTo(leaf));
    }
    if (splits_left_ == 0) {
      choices_ = leaves;
      joinGreedily();
    }
    GAMAY_CHECK(choices_.contains(all_));
    return std::move(choices_);
  }

 private:
  // The graph.

  void addLeaves() {
    for (size_t i = 0; i < graph_.leaves.size(); ++i) {
      const Estimate& leaf = graph_.leaves[i].estimate;
      choices_[leafSetOf(i)] = {.rows = leaf.rows,
                                .streaming_cost = leaf.work,
                                .first_leaf = leafSetOf(i),
                                .scanned_rows = leaf.rows};
      if (graph_.leaves[i].attachment) attached_ |= leafSetOf(i);
    }
    for (const JoinGraph::EqualityClass& equal : graph_.classes) {
      LeafSet members = 0;
      for (const auto& member : equal.members) members |= leafSetOf(member.leaf);
      connect(members);
      for (const auto& member : equal.members) {
        JoinChoice& leaf = choices_[leafSetOf(member.leaf)];
        leaf.keyed |= members;
        if (member.values.is_scanned) leaf.filtered_by |= members;
      }
    }
    for (LeafSet rest = attached_; rest != 0; rest &= rest - 1) addAttachment(firstLeafOf(rest));
  }

  void addAttachment(size_t leaf) {
    const JoinGraph::Attachment& attachment = *graph_.leaves[leaf].attachment;
    for (LeafSet rest = attachment.reads; rest != 0; rest &= rest - 1) {
      const size_t other = firstLeafOf(rest);
      connect(leafSetOf(leaf) | leafSetOf(other));
      for (const JoinShares::Key& key : sizes_.sharesOf(leaf).keys) {
        if (isScanned(*key.left, graph_.leaves[other].estimate)) {
          choices_[leafSetOf(other)].filtered_by |= leafSetOf(leaf);
        }
        if (isScanned(*key.right, graph_.leaves[leaf].estimate)) {
          choices_[leafSetOf(leaf)].filtered_by |= leafSetOf(other);
        }
      }
    }
  }

  void connect(LeafSet leaves) {
    for (LeafSet rest = leaves; rest != 0; rest &= rest - 1)
      neighbours_[firstLeafOf(rest)] |= leaves;
  }

  LeafSet neighboursOf(LeafSet leaves) const {
    LeafSet found = 0;
    for (LeafSet rest = leaves; rest != 0; rest &= rest - 1)
      found |= neighbours_[firstLeafOf(rest)];
    return found & ~leaves;
  }

  // Products are tried only along the edges that this adds beside those of conditions.
  void addEdges() {
    for (const JoinGraph::Condition& condition : graph_.conditions) connect(condition.reads);
    // So that there always is a plan: all of these, and then each attachment as it was written.
    const LeafSet plain = all_ & ~attached_;
    LeafSet last_smallest = 0;
    for (LeafSet rest = plain; rest != 0;) {
      const LeafSet smallest = leafSetOf(firstLeafOf(rest));
      LeafSet part = smallest;
      while ((neighboursOf(part) & rest) != 0) part |= neighboursOf(part) & rest;
      rest &= ~part;
      connect(smallest | std::exchange(last_smallest, smallest));
    }
    if (graph_.leaves.size() > kSmallProductLeavesMax || std::popcount(plain) < 3) return;
    if (graph_.leaves[0].estimate.rows * graph_.leaves[1].estimate.rows <= kSmallProductRows) {
      connect(leafSetOf(0) | leafSetOf(1));
    }
  }

  // Each pair of connected sets is met once, and after all the pairs that make either.

  bool spendSplit() {
    if (splits_left_ > 0) --splits_left_;
    return splits_left_ > 0;
  }

  void growFirstSide(LeafSet first, LeafSet barred) {
    const LeafSet next = neighboursOf(first) & ~barred;
    for (LeafSet more = nextPart(0, next); more != 0 && spendSplit(); more = nextPart(more, next)) {
      pairWithOthers(first | more);
    }
    for (LeafSet more = nextPart(0, next); more != 0 && splits_left_ > 0;
         more = nextPart(more, next)) {
      growFirstSide(first | more, barred | next);
    }
  }

  void pairWithOthers(LeafSet first) {
    if (!choices_.contains(first)) return;
    const LeafSet barred = first | leavesUpTo(firstLeafOf(first));
    const LeafSet next = neighboursOf(first) & ~barred;
    for (LeafSet rest = next; rest != 0 && spendSplit(); rest &= rest - 1) {
      const size_t leaf = firstLeafOf(rest);
      tryJoin(first, leafSetOf(leaf));
      growSecondSide(first, leafSetOf(leaf), barred | (next & leavesUpTo(leaf)));
    }
  }

  void growSecondSide(LeafSet first, LeafSet second, LeafSet barred) {
    const LeafSet next = neighboursOf(second) & ~barred;
    for (LeafSet more = nextPart(0, next); more != 0 && spendSplit(); more = nextPart(more, next)) {
      tryJoin(first, second | more);
    }
    for (LeafSet more = nextPart(0, next); more != 0 && splits_left_ > 0;
         more = nextPart(more, next)) {
      growSecondSide(first, second | more, barred | next);
    }
  }

  void joinGreedily() {
    std::vector<LeafSet> parts;
    for (LeafSet rest = all_; rest != 0; rest &= rest - 1) {
      parts.push_back(leafSetOf(firstLeafOf(rest)));
    }
    while (parts.size() > 1) {
      std::optional<std::tuple<double, double, size_t, size_t>> best;
      for (size_t i = 0; i < parts.size(); ++i) {
        const LeafSet near = neighboursOf(parts[i]);
        for (size_t j = i + 1; j < parts.size(); ++j) {
          if ((near & parts[j]) == 0) continue;
          if (!choices_.contains(parts[i] | parts[j])) tryJoin(parts[i], parts[j]);
          const auto joined = choices_.find(parts[i] | parts[j]);
          if (joined == choices_.end()) continue;
          const std::tuple option(joined->second.rows, joined->second.cost(), i, j);
          if (!best || option < *best) best = option;
        }
      }
      GAMAY_CHECK(best.has_value());
      const auto [rows, cost, i, j] = *best;
      parts[i] |= parts[j];
      parts.erase(parts.begin() + static_cast<ptrdiff_t>(j));
    }
  }

  // Costs.

  bool isUnattached(LeafSet leaves) const {
    return std::has_single_bit(leaves) && isWithin(leaves, attached_);
  }

  void tryJoin(LeafSet a, LeafSet b) {
    if (isUnattached(a)) std::swap(a, b);
    const auto first = choices_.find(a);
    const auto second = choices_.find(b);
    if (first == choices_.end() || second == choices_.end() || isUnattached(a)) return;
    const Side one{a, first->second};
    const Side other{b, second->second};
    if (isUnattached(b) && !isWithin(graph_.leaves[firstLeafOf(b)].attachment->needs, a)) return;

    const auto [entry, is_new] = choices_.try_emplace(a | b);
    JoinChoice& best = entry->second;
    if (is_new) best = {.rows = sizes_.rowsOf(a | b), .fixed_cost = HUGE_VAL};
    if (isUnattached(b)) {
      tryAttaching(one, other, best);
    } else {
      const double pairs = pairsOf(one, other, best.rows);
      consider(one, other, {pairs, pairs / one.choice.rows, true}, best);
      consider(other, one, {pairs, pairs / other.choice.rows, true}, best);
    }
  }

  double pairsOf(Side a, Side b, double rows) const {
    bool has_key = (a.choice.keyed & b.leaves) != 0;
    double share_of_rest = 1;
    for (size_t i = 0; i < graph_.conditions.size(); ++i) {
      const JoinGraph::Condition& condition = graph_.conditions[i];
      if (!isWithin(condition.needs, a.leaves | b.leaves) || isWithin(condition.needs, a.leaves) ||
          isWithin(condition.needs, b.leaves)) {
        continue;
      }
      const auto is_key = [&](LeafSet left, LeafSet right) {
        return isWithin(condition.left_side, left) && isWithin(condition.right_side, right);
      };
      if (condition.left_side != 0 && (is_key(a.leaves, b.leaves) || is_key(b.leaves, a.leaves))) {
        has_key = true;
      } else {
        share_of_rest *= sizes_.shareOf(i);
      }
    }
    const double all_pairs = a.choice.rows * b.choice.rows;
    return has_key && share_of_rest > 0 ? std::min(all_pairs, rows / share_of_rest) : all_pairs;
  }

  void tryAttaching(Side left, Side right, JoinChoice& best) const {
    const JoinKind kind = graph_.leaves[firstLeafOf(right.leaves)].attachment->join.kind;
    const JoinShares& shares = sizes_.sharesOf(firstLeafOf(right.leaves));
    const double pairs = left.choice.rows * right.choice.rows * shares.of_keys;
    // Where only the first match counts, the rest are not tried.
    const double tried = kind == JoinKind::kLeft ? pairs : left.choice.rows / shares.of_rest;
    consider(left, right, {std::min(pairs, tried), shares.left_matched, kind == JoinKind::kSemi},
             best);
    if (mirrorOf(kind)) consider(right, left, {pairs, pairs / right.choice.rows, true}, best);
  }

  // A key whose streamed side comes from a later leaf is of no use to the first one's scan.
  double shareLetThrough(Side streamed, Side held) const {
    const LeafSet first = streamed.choice.first_leaf;
    if (first == streamed.leaves || isUnattached(held.leaves)) return 0;
    const auto known = choices_.find(first | held.leaves);
    const double rows =
        known != choices_.end() ? known->second.rows : sizes_.rowsOf(first | held.leaves);
    return std::min(1.0, rows / graph_.leaves[firstLeafOf(first)].estimate.rows);
  }

  void consider(Side streamed, Side held, Step step, JoinChoice& best) const {
    const JoinChoice& in = streamed.choice;
    const double held_rows = held.choice.rows;
    const bool is_filtered =
        step.is_filtering && step.matched < 1 && (in.filtered_by & held.leaves) != 0;
    const double kept = is_filtered ? std::max(step.matched, shareLetThrough(streamed, held)) : 1;
    const JoinChoice choice{
        .streamed = streamed.leaves,
        .held = held.leaves,
        .rows = best.rows,
        .keyed = in.keyed | held.choice.keyed,
        .fixed_cost = in.fixed_cost + held.choice.cost() + cost::ofHolding(held_rows) +
                      (is_filtered ? cost::kTestKey * in.scanned_rows : 0),
        .streaming_cost = (kept * (in.streaming_cost + cost::ofProbing(in.rows, held_rows))) +
                          (cost::kTryPair * step.pairs) + (cost::kYieldRow * best.rows),
        .first_leaf = in.first_leaf,
        .filtered_by = isUnattached(streamed.leaves) ? 0 : in.filtered_by,
        .scanned_rows = in.scanned_rows * kept};
    // Sums in another order differ in their last bits, which must not decide.
    if (choice.cost() < best.cost() * (1 - 1e-9)) best = choice;
  }

  const JoinGraph& graph_;
  const JoinSizes sizes_;
  const LeafSet all_;
  size_t splits_left_;
  LeafSet attached_ = 0;
  std::vector<LeafSet> neighbours_;
  JoinChoices choices_;
};

}  // namespace

JoinChoices searchJoins(const JoinGraph& graph, Estimator& estimator, size_t splits_max) {
  return Search(graph, estimator, splits_max).run();
}

}  // namespace gamay
