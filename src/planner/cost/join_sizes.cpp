#include "planner/cost/join_sizes.h"

#include <algorithm>
#include <cmath>

#include "planner/logical/variables.h"

namespace gamay {
namespace {

using ClassMember = JoinGraph::EqualityClass::Member;

double logOf(double factor) { return std::log(std::max(factor, 1e-30)); }

}  // namespace

JoinSizes::JoinSizes(const JoinGraph& graph, Estimator& estimator)
    : graph_(graph), estimator_(estimator), attachments_(graph.leaves.size()) {
  Estimate all;
  for (size_t i = 0; i < graph.leaves.size() && !graph.leaves[i].attachment; ++i) {
    const Estimate& leaf = graph.leaves[i].estimate;
    log_factors_.emplace_back(leafSetOf(i), logOf(leaf.rows));
    all.rows = std::max(all.rows, leaf.rows);
    all.variables.insert(all.variables.end(), leaf.variables.begin(), leaf.variables.end());
    for (size_t earlier = 0; earlier < i; ++earlier) addCompositeKey(i, earlier);
  }
  std::ranges::stable_sort(composite_keys_, {}, [](const CompositeKey& key) {
    return std::pair(key.leaf, -key.log_gain);
  });
  addAttachments(all, estimator);

  const size_t first_condition = log_factors_.size();
  for (const JoinGraph::Condition& condition : graph.conditions) {
    condition_shares_.push_back(estimator.selectivity(all, {&condition.expr, 1}));
    log_factors_.emplace_back(condition.needs, logOf(condition_shares_.back()));
  }
  // Even the rounding of a sum must not depend on how the query was written.
  std::sort(log_factors_.begin() + static_cast<ptrdiff_t>(first_condition), log_factors_.end());

  for (const JoinGraph::EqualityClass& equal : graph.classes) {
    double fewest = HUGE_VAL;
    for (const ClassMember& each : equal.members) fewest = std::min(fewest, each.values.domain);
    std::vector<Member>& members = classes_.emplace_back();
    for (const ClassMember& each : equal.members) {
      members.push_back({leafSetOf(each.leaf),
                         logOf(each.values.lacksStatistics() ? fewest : each.values.domain),
                         logOf(1 - each.values.null_share)});
    }
    std::ranges::stable_sort(members, {}, &Member::log_domain);
  }
}

// One may read what another adds, so each waits for those that it needs.
void JoinSizes::addAttachments(Estimate& all, Estimator& estimator) {
  LeafSet added = 0;
  for (const auto& [leaf, factor] : log_factors_) added |= leaf;
  while (static_cast<size_t>(std::popcount(added)) < graph_.leaves.size()) {
    for (size_t i = 0; i < graph_.leaves.size(); ++i) {
      const JoinGraph::Leaf& leaf = graph_.leaves[i];
      if (isWithin(leafSetOf(i), added) || !isWithin(leaf.attachment->needs, added)) continue;
      added |= leafSetOf(i);
      const logical::Join& join = leaf.attachment->join;
      const JoinShares& shares = attachments_[i] =
          estimateShares(join, all, leaf.estimate, estimator);
      log_factors_.emplace_back(leafSetOf(i),
                                logOf(rowsPerLeftRow(join, shares, leaf.estimate.rows)));
      if (join.mark) all.variables.emplace_back(join.mark->id, estimateMark(shares));
      if (!logical::yieldsRight(join.kind)) continue;
      Estimate padded = leaf.estimate;
      padded.pad(1 - shares.left_matched);
      all.variables.insert(all.variables.end(), padded.variables.begin(), padded.variables.end());
    }
  }
}

void JoinSizes::addCompositeKey(size_t leaf, size_t earlier_leaf) {
  CompositeKey key{leaf, earlier_leaf};
  std::vector<ValueEstimate> own;
  std::vector<ValueEstimate> earlier;
  for (size_t i = 0; i < graph_.classes.size(); ++i) {
    const std::vector<ClassMember>& members = graph_.classes[i].members;
    const auto one = std::ranges::find(members, leaf, &ClassMember::leaf);
    const auto other = std::ranges::find(members, earlier_leaf, &ClassMember::leaf);
    if (one == members.end() || other == members.end()) continue;
    own.push_back(one->values);
    earlier.push_back(other->values);
    key.classes |= uint64_t{1} << (i % 64);
    key.log_gain += logOf(pairsPerMatch({&one->values, 1}, {&other->values, 1}));
  }
  if (own.size() < 2) return;
  key.log_gain -= logOf(pairsPerMatch(own, earlier));
  composite_keys_.push_back(key);
}

double JoinSizes::rowsOf(LeafSet leaves) const {
  if (const auto seen = estimator_.observed(graph_.observationKeyOf(leaves))) return *seen;
  double sum = 0;
  for (const auto& [needs, factor] : log_factors_) sum += isWithin(needs, leaves) ? factor : 0;

  // However many equalities were written, each member but the narrowest divides the rows once.
  for (const std::vector<Member>& members : classes_) {
    const Member* narrowest = nullptr;
    bool is_joined = false;
    for (const Member& member : members) {
      if ((member.leaf & leaves) == 0) continue;
      is_joined = narrowest != nullptr;
      if (is_joined) sum += member.log_present - member.log_domain;
      if (!is_joined) narrowest = &member;
    }
    if (is_joined) sum += narrowest->log_present;
  }

  // Likewise, a leaf gains once for each of its columns, however many others share it.
  size_t leaf = 0;
  uint64_t gained = 0;
  for (const CompositeKey& key : composite_keys_) {
    if (std::exchange(leaf, key.leaf) != key.leaf) gained = 0;
    if (isWithin(leafSetOf(leaf) | leafSetOf(key.earlier_leaf), leaves) &&
        (gained & key.classes) == 0) {
      gained |= key.classes;
      sum += key.log_gain;
    }
  }
  constexpr double kLogRowsMax = 200;
  return std::exp(std::clamp(sum, 0.0, kLogRowsMax));
}

}  // namespace gamay
