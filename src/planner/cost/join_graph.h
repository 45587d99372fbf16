// A tree of joins, taken apart into what it joins and the terms on which those may be put together.
#pragma once

#include <absl/functional/function_ref.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "planner/cost/estimator.h"

namespace gamay {

// A bit for each of JoinGraph::leaves.
using LeafSet = uint64_t;

constexpr LeafSet leafSetOf(size_t leaf) { return LeafSet{1} << leaf; }
constexpr size_t firstLeafOf(LeafSet leaves) { return std::countr_zero(leaves); }
constexpr bool isWithin(LeafSet some, LeafSet all) { return (some & ~all) == 0; }

struct JoinGraph {
  static constexpr size_t kLeavesMax = 64;

  // A left, semi, anti, mark or single join treats each left row alone. So it can be done to any
  // join of the leaves that it reads, and its right side can be joined in no other way.
  struct Attachment {
    logical::Join join;
    LeafSet needs = 0;
    LeafSet reads = 0;  // A part of those.
  };

  struct Leaf {
    logical::Relation relation;
    Estimate estimate;
    std::optional<Attachment> attachment;  // If it is the right side of one.
    uint64_t observation_key = 0;          // With the attachment's.
  };

  struct Condition {
    Expr expr;
    LeafSet needs = 0;  // One that may fail waits for all that the query joins before it.
    LeafSet reads = 0;
    LeafSet left_side = 0;  // These two are set for an equality that can be a key.
    LeafSet right_side = 0;
    uint64_t observation_key = 0;
  };

  // Expressions that are all equal. Any two make a key, and a join needs only one such.
  struct EqualityClass {
    struct Member {
      Expr expr;
      size_t leaf = 0;
      ValueEstimate values;
      uint64_t observation_key = 0;
    };

    std::vector<Member> members;  // Of different leaves, in their order. None is attached.
  };

  // The order of each list follows from what it holds, and not from how the query was written.
  std::vector<Leaf> leaves;
  std::vector<EqualityClass> classes;
  std::vector<Condition> conditions;  // But here one that guards another comes before it.
  std::vector<logical::Definition> definitions;  // Computed last. No condition reads them.

  // What names their join in ObservedRows, in whatever order it is made.
  uint64_t observationKeyOf(LeafSet set) const;
};

// Whether this is a join that may move, or a Filter or Compute over one that may move with it.
bool isReorderable(const logical::Relation& relation);

// `tree` is reorderable, and no Compute. `prepare` is called for each leaf, may change it, and
// gives its estimate.
JoinGraph takeApart(logical::Relation tree, ExprBuilder& builder, Estimator& estimator,
                    absl::FunctionRef<Estimate(logical::Relation&)> prepare);

// The kind that gives the same rows with the sides exchanged, if there is one.
std::optional<JoinKind> mirrorOf(JoinKind kind);

}  // namespace gamay
