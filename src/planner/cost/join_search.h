// Finds the cheapest way to put a join graph together.
#pragma once

#include <unordered_map>

#include "planner/cost/join_graph.h"

namespace gamay {

// The best way known to join some leaves.
struct JoinChoice {
  LeafSet streamed = 0;  // Both are 0 for a single leaf.
  LeafSet held = 0;
  double rows = 1;
  LeafSet keyed = 0;  // The leaves that share a class of equalities with one of these.

  // Rows stream from one leaf through all the joins on the way. A later join's key filter drops
  // some before they are even read, and so saves that share of `streaming_cost`.
  double fixed_cost = 0;
  double streaming_cost = 0;
  LeafSet first_leaf = 0;
  LeafSet filtered_by = 0;  // The leaves whose keys could do so.
  double scanned_rows = 0;  // Those that the filters so far let through.

  double cost() const { return fixed_cost + streaming_cost; }
};

// Has the set of all the leaves, and both sides of each choice.
using JoinChoices = std::unordered_map<LeafSet, JoinChoice>;

// Tries every split of every connected set of leaves, bushy ones too. If those are more than
// `splits_max`, it keeps making the join with the fewest rows instead.
JoinChoices searchJoins(const JoinGraph& graph, Estimator& estimator, size_t splits_max = 50'000);

}  // namespace gamay
