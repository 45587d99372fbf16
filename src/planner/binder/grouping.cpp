#include "planner/binder/grouping.h"

#include <algorithm>

#include "planner/binder/syntax_search.h"
#include "planner/logical/variables.h"
#include "planner/logical/walk.h"

namespace gamay {
namespace {

using logical::newVariable;
using logical::Relation;
using logical::Variable;

std::vector<Variable> othersLike(ExprBuilder& builder, std::vector<Variable> variables) {
  for (Variable& variable : variables) variable = newVariable(builder, variable.type);
  return variables;
}

}  // namespace

size_t Grouping::addKey(Expr value, const sql::Node& written) {
  std::optional<size_t> key = findKeyWrittenAs(written);
  if (!key) key = findKey(value);
  if (ExprBuilder::isConstant(value)) constant_keys_.emplace(&written, key.value_or(keys().size()));
  if (key) return *key;
  if (holdsSubquery(written)) keys_with_subqueries_.emplace_back(&written, keys().size());
  const Variable variable = newVariable(builder_, value.type.element());
  aggregate_.keys.push_back({variable, std::move(value)});
  return keys().size() - 1;
}

std::optional<size_t> Grouping::findKey(const Expr& value) const {
  for (size_t k = 0; k < keys().size(); ++k) {
    if (builder_.same(value, keys()[k].value)) return k;
  }
  return std::nullopt;
}

std::optional<size_t> Grouping::findKeyWrittenAs(const sql::Node& node) const {
  if (const auto found = constant_keys_.find(&node);
      found != constant_keys_.end() && sets_.size() > 1) {
    return found->second;
  }
  for (const auto& [written, key] : keys_with_subqueries_) {
    if (isWrittenAlike(node, *written)) return key;
  }
  return std::nullopt;
}

void Grouping::addSet(const std::vector<size_t>& keys) {
  std::vector<bool>& set = sets_.emplace_back(aggregate_.keys.size());
  for (const size_t key : keys) set[key] = true;
}

Expr Grouping::addCall(AggregateCall call) {
  std::vector<logical::Aggregate::Call>& calls = aggregate_.calls;
  auto equal = std::ranges::find_if(calls, [&](const logical::Aggregate::Call& other) {
    return builder_.same(call, other.call);
  });
  if (equal == calls.end()) {
    const Variable result = newVariable(builder_, call.result_type);
    equal = calls.insert(equal, {result, std::move(call)});
  }
  return builder_.column(equal->variable.id, equal->variable.type);
}

Expr Grouping::addAbsenceBits(const std::vector<size_t>& keys) {
  if (sets_.size() < 2) return integer(0);
  auto equal = std::ranges::find(absence_bits_, keys, &AbsenceBits::keys);
  if (equal == absence_bits_.end()) {
    equal = absence_bits_.insert(equal, {keys, newVariable(builder_, TypeId::kLong)});
  }
  return equal->variable.read();
}

Expr Grouping::integer(int64_t value) const {
  return builder_.constant(Value::of(TypeId::kLong, value));
}

// The keys with nulls for those that the set lacks, each GROUPING(), and then the set's number.
std::vector<Expr> Grouping::keysOfSet(size_t set) const {
  std::vector<Expr> list;
  for (size_t k = 0; k < sets_[set].size(); ++k) {
    const Expr& key = keys()[k].value;
    list.push_back(sets_[set][k] ? builder_.copy(key) : builder_.constant(Value::null(key.type)));
  }
  for (const AbsenceBits& wanted : absence_bits_) {
    int64_t bits = 0;
    for (const size_t key : wanted.keys) bits = (bits * 2) + (sets_[set][key] ? 0 : 1);
    list.push_back(integer(bits));
  }
  list.push_back(integer(static_cast<int64_t>(set)));
  return list;
}

// An empty set has its group even over no rows. So it gets one more row, which no aggregate takes.
// Leaves `relation` yielding the variables of `expand`, and the calls reading them.
void Grouping::addRowsOfEmptySets(logical::Expand& expand, Relation& relation) {
  logical::VariableSet arguments;
  for (const auto& [result, call] : aggregate_.calls) {
    for (const Expr& argument : call.arguments) arguments.insertReadBy(argument);
    if (call.filter) arguments.insertReadBy(*call.filter);
  }
  logical::Renaming renaming;
  for (const Variable argument : arguments) {
    renaming[argument.id] = expand.variables.emplace_back(newVariable(builder_, argument.type));
  }
  const Variable is_input = expand.variables.emplace_back(newVariable(builder_, TypeId::kBoolean));
  for (auto& [result, call] : aggregate_.calls) {
    for (Expr& argument : call.arguments) rename(argument, renaming);
    if (call.filter) rename(*call.filter, renaming);
    call.filter = call.filter ? builder_.make(ExprKind::kAnd, TypeId::kBoolean,
                                              listOf(is_input.read(), *std::move(call.filter)))
                              : is_input.read();
  }

  logical::Expand input{othersLike(builder_, expand.variables), std::move(expand.lists)};
  logical::Expand extra{othersLike(builder_, expand.variables)};
  for (size_t set = 0; set < sets_.size(); ++set) {
    std::vector<Expr>& list = input.lists[set];
    if (std::ranges::count(sets_[set], true) == 0) {
      std::vector<Expr>& row = extra.lists.emplace_back(list);
      for (const Variable v : arguments) row.push_back(builder_.constant(Value::null(v.type)));
      row.push_back(builder_.boolean(false));
    }
    for (const Variable v : arguments) list.push_back(builder_.column(v.id, v.type));
    list.push_back(builder_.boolean(true));
  }
  logical::Union both{expand.variables, {input.variables, extra.variables}};
  relation.stack(std::move(input));
  relation.stack(std::move(both));
  relation.inputs.emplace_back().stack(std::move(extra));
}

void Grouping::stackOn(Relation& relation) && {
  if (sets_.size() > 1) {
    logical::Expand expand;
    for (size_t set = 0; set < sets_.size(); ++set) expand.lists.push_back(keysOfSet(set));
    for (const AbsenceBits& bits : absence_bits_) aggregate_.keys.push_back({bits.variable});
    aggregate_.keys.push_back({newVariable(builder_, TypeId::kLong)});
    for (size_t k = 0; k < keys().size(); ++k) {
      expand.variables.push_back(newVariable(builder_, expand.lists[0][k].type));
      aggregate_.keys[k].value = expand.variables[k].read();
    }
    const auto is_empty = [](const std::vector<bool>& set) {
      return std::ranges::count(set, true) == 0;
    };
    if (std::ranges::any_of(sets_, is_empty)) {
      addRowsOfEmptySets(expand, relation);
    } else {
      relation.stack(std::move(expand));
    }
  }
  relation.stack(std::move(aggregate_));
}

}  // namespace gamay
