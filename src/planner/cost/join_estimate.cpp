#include "planner/cost/join_estimate.h"

#include <algorithm>
#include <cmath>

#include "expr/expr_columns.h"
#include "planner/cost/cost_model.h"
#include "planner/cost/estimator.h"
#include "planner/logical/conditions.h"

namespace gamay {
namespace {

// Nobody asks for the rows without a match unless there are some.
constexpr double kUnmatchedShareMin = 0.1;

bool readsOnly(const Expr& expr, const Estimate& side) {
  bool reads_some = false;
  bool reads_others = false;
  forEachColumn(expr, [&](const Expr& column) {
    (side.find(column.index) != nullptr ? reads_some : reads_others) = true;
  });
  return reads_some && !reads_others;
}

double domainProduct(std::span<const ValueEstimate> values) {
  double product = 1;
  for (const ValueEstimate& value : values) product *= value.domain;
  return product;
}

// Columns of the same two sources make one key. Other keys are taken to be independent.
double shareOfKeys(std::vector<ValueEstimate> left, std::vector<ValueEstimate> right) {
  double share = 1;
  while (!left.empty()) {
    const std::pair sources(left.back().source, right.back().source);
    std::vector<ValueEstimate> left_key;
    std::vector<ValueEstimate> right_key;
    for (auto i = std::ssize(left) - 1; i >= 0; --i) {
      if (std::pair(left[i].source, right[i].source) != sources) continue;
      left_key.push_back(left[i]);
      right_key.push_back(right[i]);
      left.erase(left.begin() + i);
      right.erase(right.begin() + i);
    }
    share /= pairsPerMatch(left_key, right_key);
  }
  return share;
}

// The share of one side's rows that find a match among `rows` rows with these keys.
double matchedShare(const JoinShares& shares, std::span<const ValueEstimate> keys, double rows) {
  const double distinct = std::min(jointDistinct(keys), rows);
  return std::min(1.0, distinct * shares.of_keys) *
         (1 - std::pow(1 - shares.of_rest, rows / distinct));
}

double unmatchedShare(double matched) { return std::max(1 - matched, kUnmatchedShareMin); }

// In the rows that match, a key has no null, and only values that the other side has too.
void narrowKey(const Expr& key, Estimate& side, const ValueEstimate& other) {
  ValueEstimate* values = logical::isVariable(key) ? side.find(key.index) : nullptr;
  if (values == nullptr) return;
  values->distinct = std::min(values->distinct, other.distinct);
  values->domain = std::min(values->domain, other.domain);
  values->null_share = 0;
}

double rowsOfJoin(const logical::Join& join, const JoinShares& shares, double left, double right) {
  const double pairs = left * right * shares.of_keys * shares.of_rest;
  switch (join.kind) {
    case JoinKind::kRight:
      return pairs + (right * (1 - shares.right_matched));
    case JoinKind::kFull:
      return pairs + (left * (1 - shares.left_matched)) + (right * (1 - shares.right_matched));
    case JoinKind::kRightSemi:
      return right * shares.right_matched;
    case JoinKind::kRightAnti:
      return right * unmatchedShare(shares.right_matched);
    default:
      return left * rowsPerLeftRow(join, shares, right);
  }
}

}  // namespace

double pairsPerMatch(std::span<const ValueEstimate> left, std::span<const ValueEstimate> right) {
  double if_independent = 1;
  double widest_column = 1;
  for (size_t i = 0; i < left.size(); ++i) {
    // The side with more values has all of the other's. Failing statistics, the smaller is a key.
    const auto [fewer, more] = std::minmax(left[i].domain, right[i].domain);
    const double values = left[i].lacksStatistics() || right[i].lacksStatistics() ? fewer : more;
    if_independent = std::min(if_independent * values, 1e100);
    widest_column = std::max(widest_column, values);
  }
  // The columns of a key are seldom independent: one side has at most a combination for each row,
  // and the other refers to those. That one has more values in its columns, or else fewer rows.
  constexpr double kClearlyMore = 1.2;
  const double ratio = domainProduct(left) / domainProduct(right);
  double combinations = std::min(jointDomain(left), jointDomain(right));
  if (ratio > kClearlyMore) combinations = jointDomain(left);
  if (ratio < 1 / kClearlyMore) combinations = jointDomain(right);
  return std::clamp(combinations, widest_column, if_independent);
}

JoinShares estimateShares(const logical::Join& join, const Estimate& left, const Estimate& right,
                          Estimator& estimator) {
  JoinShares shares;
  std::vector<ValueEstimate> left_keys;
  std::vector<ValueEstimate> right_keys;
  std::vector<Expr> rest;
  const auto add = [&](const Expr& condition) {
    std::optional<logical::Equality> key = logical::asEquality(condition);
    if (key && !readsOnly(*key->left, left)) std::swap(key->left, key->right);
    if (!key || !readsOnly(*key->left, left) || !readsOnly(*key->right, right)) {
      rest.push_back(condition);
      return;
    }
    shares.keys.push_back({key->left, key->right});
    left_keys.push_back(estimator.valuesOf(left, *key->left));
    right_keys.push_back(estimator.valuesOf(right, *key->right));
    if (key->matches_nulls) return;
    shares.of_keys *= (1 - left_keys.back().null_share) * (1 - right_keys.back().null_share);
  };
  std::ranges::for_each(join.conditions, add);
  if (join.test) add(*join.test);

  shares.of_keys *= shareOfKeys(left_keys, right_keys);
  if (!rest.empty()) {
    Estimate pairs = left;
    pairs.rows *= right.rows;
    pairs.variables.insert(pairs.variables.end(), right.variables.begin(), right.variables.end());
    shares.of_rest = estimator.selectivity(pairs, rest);
  }
  shares.left_matched = matchedShare(shares, right_keys, right.rows);
  shares.right_matched = matchedShare(shares, left_keys, left.rows);
  return shares;
}

double rowsPerLeftRow(const logical::Join& join, const JoinShares& shares, double right_rows) {
  const double matches =
      join.asof ? shares.left_matched : right_rows * shares.of_keys * shares.of_rest;
  switch (join.kind) {
    case JoinKind::kInner:
      return matches;
    case JoinKind::kLeft:
      return std::max(1.0, matches + 1 - shares.left_matched);
    case JoinKind::kSemi:
      return shares.left_matched;
    case JoinKind::kAnti:
      return unmatchedShare(shares.left_matched);
    default:
      return 1;
  }
}

ValueEstimate estimateMark(const JoinShares& shares) {
  return {.distinct = 2,
          .domain = 2,
          .true_share = 1 - unmatchedShare(shares.left_matched),
          .is_guess = false};
}

Estimate estimateJoin(const logical::Join& join, Estimate left, Estimate right,
                      Estimator& estimator) {
  const JoinShares shares = estimateShares(join, left, right, estimator);
  const double rows = std::max(1.0, rowsOfJoin(join, shares, left.rows, right.rows));
  const double left_unmatched = left.rows * (1 - shares.left_matched);
  const double right_unmatched = right.rows * (1 - shares.right_matched);
  Estimate result{.work = left.work + right.work + cost::ofHolding(right.rows) +
                          cost::ofProbing(left.rows, right.rows) + (cost::kYieldRow * rows)};

  const JoinKind kind = join.kind;
  const bool is_semi = kind == JoinKind::kSemi || kind == JoinKind::kRightSemi;
  const bool drops_left = kind == JoinKind::kInner || kind == JoinKind::kRight || is_semi;
  const bool drops_right = kind == JoinKind::kInner || kind == JoinKind::kLeft || is_semi;
  std::vector<std::pair<ValueEstimate, ValueEstimate>> keys;
  keys.reserve(shares.keys.size());
  for (const JoinShares::Key& key : shares.keys) {
    keys.emplace_back(estimator.valuesOf(left, *key.left), estimator.valuesOf(right, *key.right));
  }
  if (drops_left) left.thin(shares.left_matched);
  if (drops_right) right.thin(shares.right_matched);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (drops_left) narrowKey(*shares.keys[i].left, left, keys[i].second);
    if (drops_right) narrowKey(*shares.keys[i].right, right, keys[i].first);
  }
  if (logical::padsLeft(kind)) left.pad(std::min(1.0, right_unmatched / rows));
  if (logical::padsRight(kind)) right.pad(std::min(1.0, left_unmatched / rows));

  if (logical::yieldsLeft(kind)) result.variables = std::move(left.variables);
  if (logical::yieldsRight(kind)) {
    result.variables.insert(result.variables.end(), right.variables.begin(), right.variables.end());
  }
  if (join.mark) result.variables.emplace_back(join.mark->id, estimateMark(shares));
  result.setRows(rows);
  return result;
}

}  // namespace gamay
