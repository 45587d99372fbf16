// The rows that joining any set of a graph's leaves gives, which is the same in whatever order.
#pragma once

#include <vector>

#include "planner/cost/join_estimate.h"
#include "planner/cost/join_graph.h"

namespace gamay {

// The graph must outlive it.
class JoinSizes {
 public:
  JoinSizes(const JoinGraph& graph, Estimator& estimator);

  // At least 1. Each attached leaf among them has those that it needs.
  double rowsOf(LeafSet leaves) const;

  double shareOf(size_t condition) const { return condition_shares_[condition]; }
  const JoinShares& sharesOf(size_t attached_leaf) const { return attachments_[attached_leaf]; }

 private:
  // Two leaves that share several classes match more often than if those were independent.
  struct CompositeKey {
    size_t leaf = 0;
    size_t earlier_leaf = 0;
    uint64_t classes = 0;  // A bit for each, by its position modulo 64.
    double log_gain = 0;
  };
  struct Member {
    LeafSet leaf = 0;
    double log_domain = 0;
    double log_present = 0;  // Of the share that is not null.
  };

  void addAttachments(Estimate& all, Estimator& estimator);
  void addCompositeKey(size_t leaf, size_t earlier_leaf);

  const JoinGraph& graph_;
  const Estimator& estimator_;
  std::vector<JoinShares> attachments_;  // By leaf.
  std::vector<double> condition_shares_;
  // Logarithms, since a product of 64 tables may overflow before it is divided.
  std::vector<std::pair<LeafSet, double>> log_factors_;  // Each counts in sets that have these.
  std::vector<std::vector<Member>> classes_;             // The smallest domain first.
  std::vector<CompositeKey> composite_keys_;             // By leaf, the greatest gain first.
};

}  // namespace gamay
