// Plans one join: finds its keys, brings matching rows to one worker, and sets up its key filters.
#pragma once

#include <optional>
#include <vector>

#include "planner/physical/plan_draft.h"

namespace gamay::physical {

// Its arguments must outlive it.
class JoinPlanner {
 public:
  // Keys that are expressions become Computes on the relation's inputs, which are yet to be
  // planned.
  JoinPlanner(logical::Relation& relation, PlanDraft& draft, uint32_t worker_count);

  // What the join reads of its inputs.
  VariableSet reads() const;

  // Whether it is best that each worker holds all the right rows. `left` is planned already.
  bool wantsWholeRight(const Stream& left) const;

  // With `is_right_local`, each worker reads all of `right` for itself.
  Stream plan(Stream left, Stream right, bool is_right_local, const VariableSet& needed,
              bool makes_key_filters);

 private:
  struct Key {
    Variable left;
    Variable right;
    KeyNulls nulls = KeyNulls::kMatchNothing;
  };
  using Side = Variable Key::*;

  void findKeys();
  Variable variableFor(const Expr& value, size_t input);

  bool canShuffle() const;
  // For each key of the division, a key of the join that stands for it.
  std::optional<std::vector<Key>> keysMatching(const Division& division, Side side) const;
  bool areColocated(const Stream& left, const Stream& right) const;
  // True if each worker then holds only a part of the right rows.
  bool bringTogether(Stream& left, Stream& right);
  void shuffleBoth(Stream& left, Stream& right);

  void addKeyFilters(const Stream& left, bool is_right_divided, JoinNode& node);
  Division divisionOf(const Stream& left, const Stream& right, bool is_right_divided) const;
  std::map<uint32_t, std::vector<Origin>> originsOf(Stream& left, Stream& right) const;

  logical::Relation& relation_;
  logical::Join& join_;
  PlanDraft& draft_;
  const uint32_t worker_count_;
  std::vector<Key> keys_;
  std::optional<Key> asof_key_;
};

}  // namespace gamay::physical
