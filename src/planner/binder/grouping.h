// The groups of a SELECT, whose aggregates are found as its clauses are bound.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"
#include "sql/syntax.h"

namespace gamay {

class Grouping {
 public:
  // `rule` completes the message "column x must be ..." for one that the groups do not have.
  Grouping(ExprBuilder& builder, std::string_view rule) : builder_(builder), rule_(rule) {}

  std::string_view rule() const { return rule_; }
  const std::vector<logical::Definition>& keys() const { return aggregate_.keys; }
  size_t callCount() const { return aggregate_.calls.size(); }

  // These give a position in keys(). Equal keys are one, or a repeated multi-value key would pair
  // each element with every other.
  size_t addKey(Expr value, const sql::Node& written);
  std::optional<size_t> findKey(const Expr& value) const;
  // For a key with a subquery, which binds to new variables each time. And for the very constant
  // that is a key, since it is null in the sets that lack it.
  std::optional<size_t> findKeyWrittenAs(const sql::Node& node) const;

  // A grouping set, once all keys are there. Without any, there is one of all the keys.
  void addSet(const std::vector<size_t>& keys);

  // The call's result. Equal calls are one.
  Expr addCall(AggregateCall call);
  // GROUPING(): a bit for each of these keys, from the highest, set where the row's set lacks it.
  Expr addAbsenceBits(const std::vector<size_t>& keys);

  void stackOn(logical::Relation& relation) &&;

 private:
  struct AbsenceBits {
    std::vector<size_t> keys;
    logical::Variable variable;
  };

  Expr integer(int64_t value) const;
  std::vector<Expr> keysOfSet(size_t set) const;
  void addRowsOfEmptySets(logical::Expand& expand, logical::Relation& relation);

  ExprBuilder& builder_;
  std::string_view rule_;
  logical::Aggregate aggregate_;
  std::vector<std::pair<const sql::Node*, size_t>> keys_with_subqueries_;
  std::map<const sql::Node*, size_t> constant_keys_;
  std::vector<std::vector<bool>> sets_;  // Whether each has each key.
  std::vector<AbsenceBits> absence_bits_;
};

}  // namespace gamay
