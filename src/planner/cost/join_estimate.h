// How many rows a join matches.
#pragma once

#include <span>
#include <vector>

#include "planner/cost/estimate.h"
#include "planner/logical/relation.h"

namespace gamay {

class Estimator;

// For one key of several columns, `left` from one source and `right` from another: how many pairs
// of rows there are for each that matches, nulls aside.
double pairsPerMatch(std::span<const ValueEstimate> left, std::span<const ValueEstimate> right);

// None of it depends on how many rows the left side has, except `right_matched`.
struct JoinShares {
  struct Key {
    const Expr* left = nullptr;  // These point into the join.
    const Expr* right = nullptr;
  };

  std::vector<Key> keys;
  double of_keys = 1;       // The share of all pairs whose keys match.
  double of_rest = 1;       // The share of those that pass the other conditions.
  double left_matched = 1;  // The share of that side's rows that have a match.
  double right_matched = 1;
};

JoinShares estimateShares(const logical::Join& join, const Estimate& left, const Estimate& right,
                          Estimator& estimator);

// The rows that come out for each left row. Not for a kind that yields unmatched right rows, or
// right rows alone.
double rowsPerLeftRow(const logical::Join& join, const JoinShares& shares, double right_rows);

// What a mark join adds.
ValueEstimate estimateMark(const JoinShares& shares);

Estimate estimateJoin(const logical::Join& join, Estimate left, Estimate right,
                      Estimator& estimator);

}  // namespace gamay
