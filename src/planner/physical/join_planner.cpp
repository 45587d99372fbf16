#include "planner/physical/join_planner.h"

#include <algorithm>

#include "planner/logical/conditions.h"

namespace gamay::physical {
namespace {

using logical::JoinStrategy;

// So few rows are not worth dividing, and so many are too many for every worker to hold.
constexpr double kFewRows = 10'000;
constexpr double kBroadcastRowsMax = 5'000'000;

// Whether what becomes of a right row depends on left rows that other workers may have.
bool tracksRightRows(JoinKind kind) {
  return kind == JoinKind::kRight || kind == JoinKind::kFull || kind == JoinKind::kRightSemi ||
         kind == JoinKind::kRightAnti;
}

bool dropsUnmatchedLeft(JoinKind kind) {
  return kind == JoinKind::kInner || kind == JoinKind::kSemi || kind == JoinKind::kRight ||
         kind == JoinKind::kRightSemi || kind == JoinKind::kRightAnti;
}

void addOrigins(std::vector<Origin>& origins, const std::vector<Origin>& more) {
  for (const Origin& origin : more) {
    const auto is_same = [&](const Origin& other) {
      return other.scan == origin.scan && other.column == origin.column;
    };
    if (std::ranges::none_of(origins, is_same)) origins.push_back(origin);
  }
}

}  // namespace

JoinPlanner::JoinPlanner(logical::Relation& relation, PlanDraft& draft, uint32_t worker_count)
    : relation_(relation),
      join_(*relation.as<logical::Join>()),
      draft_(draft),
      worker_count_(worker_count) {
  findKeys();
  if (join_.asof) asof_key_ = {variableFor(join_.asof->left, 0), variableFor(join_.asof->right, 1)};
}

void JoinPlanner::findKeys() {
  const VariableSet left = logical::yieldedSet(relation_.inputs[0]);
  const VariableSet right = logical::yieldedSet(relation_.inputs[1]);
  const auto take_key = [&](const Expr& condition, KeyNulls nulls_of_equals) {
    std::optional<logical::Equality> equality = logical::asEquality(condition);
    if (!equality) return false;
    if (!left.covers(*equality->left) || !right.covers(*equality->right)) {
      std::swap(equality->left, equality->right);
    }
    if (!left.covers(*equality->left) || !right.covers(*equality->right)) return false;
    keys_.push_back({variableFor(*equality->left, 0), variableFor(*equality->right, 1),
                     equality->matches_nulls ? KeyNulls::kMatchNulls : nulls_of_equals});
    return true;
  };
  if (join_.test && join_.conditions.empty()) {
    if (take_key(*join_.test, KeyNulls::kAreUnknown)) join_.test.reset();
    return;
  }
  std::erase_if(join_.conditions, [&](const Expr& condition) {
    const bool compares_sides = left.isReadBy(condition) && right.isReadBy(condition);
    return (compares_sides || join_.asof) && take_key(condition, KeyNulls::kMatchNothing);
  });
}

Variable JoinPlanner::variableFor(const Expr& value, size_t input) {
  if (logical::isVariable(value)) return logical::variableOf(value);
  const Variable variable = draft_.newVariable(value.type);
  logical::Relation& side = relation_.inputs[input];
  side.stack(logical::Compute{{{variable, value}}});
  side.estimated_rows = side.inputs[0].estimated_rows;
  return variable;
}

VariableSet JoinPlanner::reads() const {
  VariableSet read = logical::variablesOf(join_.conditions);
  if (join_.test) read.insertReadBy(*join_.test);
  const auto add = [&](const Key& key) {
    read.insert(key.left);
    read.insert(key.right);
  };
  std::ranges::for_each(keys_, add);
  if (asof_key_) add(*asof_key_);
  return read;
}

// The mark of an IN depends on whether any right row at all has a null.
bool JoinPlanner::canShuffle() const {
  return !keys_.empty() && keys_[0].nulls != KeyNulls::kAreUnknown;
}

bool JoinPlanner::wantsWholeRight(const Stream& left) const {
  if (left.placement != Placement::kWorkers || tracksRightRows(join_.kind)) return false;
  if (!canShuffle()) return true;
  if (join_.strategy != JoinStrategy::kAny) return join_.strategy != JoinStrategy::kShuffle;
  const double right_rows = relation_.inputs[1].estimated_rows;
  const bool left_can_stay = left.division.scheme == Division::kByExchange &&
                             keysMatching(left.division, &Key::left).has_value();
  const double shuffled_rows = right_rows + (left_can_stay ? 0 : left.node.estimated_rows);
  return right_rows <= kFewRows ||
         (right_rows <= kBroadcastRowsMax && right_rows * worker_count_ < shuffled_rows);
}

std::optional<std::vector<JoinPlanner::Key>> JoinPlanner::keysMatching(const Division& division,
                                                                       Side side) const {
  if (division.scheme.empty() || !canShuffle()) return std::nullopt;
  std::vector<Key> matching;
  for (const VariableSet& equals : division.keys) {
    // A table keeps a null with its default value, which another table may not share.
    const auto key = std::ranges::find_if(keys_, [&](const Key& candidate) {
      return equals.contains(candidate.*side) && (candidate.nulls == KeyNulls::kMatchNothing ||
                                                  division.scheme == Division::kByExchange);
    });
    if (key == keys_.end()) return std::nullopt;
    matching.push_back(*key);
  }
  return matching;
}

bool JoinPlanner::areColocated(const Stream& left, const Stream& right) const {
  if (left.division.scheme != right.division.scheme) return false;
  const std::optional<std::vector<Key>> keys = keysMatching(left.division, &Key::left);
  return keys && std::ranges::equal(*keys, right.division.keys,
                                    [](const Key& key, const VariableSet& equals) {
                                      return equals.contains(key.right);
                                    });
}

bool JoinPlanner::bringTogether(Stream& left, Stream& right) {
  if (!left.isSpread() && !right.isSpread()) return false;
  const bool is_hinted =
      join_.strategy == JoinStrategy::kBroadcast || join_.strategy == JoinStrategy::kShuffle;
  if (!is_hinted && areColocated(left, right)) {
    draft_.relyOn(left.division);
    draft_.relyOn(right.division);
    return true;
  }
  if (wantsWholeRight(left)) {
    draft_.broadcast(right);
    return false;
  }
  if (canShuffle() && (left.isSpread() || right.node.estimated_rows > kFewRows)) {
    shuffleBoth(left, right);
    return true;
  }
  if (left.isSpread()) draft_.gather(left, Placement::kFirstWorker);
  if (right.isSpread()) draft_.gather(right, Placement::kFirstWorker);
  return false;
}

// A side that an exchange has divided by some of the keys stays, and the other comes to it.
void JoinPlanner::shuffleBoth(Stream& left, Stream& right) {
  const auto shuffle = [&](Stream& stream, const std::vector<Key>& keys, Side side) {
    std::vector<Variable> variables(keys.size());
    std::ranges::transform(keys, variables.begin(), side);
    draft_.shuffle(stream, variables);
  };
  const auto keys_to_stay = [&](const Stream& stream, Side side) {
    return stream.division.scheme == Division::kByExchange ? keysMatching(stream.division, side)
                                                           : std::nullopt;
  };
  if (const auto left_keys = keys_to_stay(left, &Key::left)) {
    shuffle(right, *left_keys, &Key::right);
  } else if (const auto right_keys = keys_to_stay(right, &Key::right)) {
    shuffle(left, *right_keys, &Key::left);
  } else {
    shuffle(left, keys_, &Key::left);
    shuffle(right, keys_, &Key::right);
  }
}

Stream JoinPlanner::plan(Stream left, Stream right, bool is_right_local, const VariableSet& needed,
                         bool makes_key_filters) {
  const bool is_right_divided = !is_right_local && bringTogether(left, right);

  JoinNode node{.kind = join_.kind};
  for (const Key& key : keys_) {
    node.keys.push_back({left.positionOf(key.left), right.positionOf(key.right), key.nulls});
  }
  if (asof_key_ && join_.asof) {
    node.asof = {left.positionOf(asof_key_->left), right.positionOf(asof_key_->right),
                 join_.asof->comparison};
  }
  std::vector<Variable> pair = left.columns;
  std::ranges::copy(right.columns, std::back_inserter(pair));
  if (!join_.conditions.empty()) {
    node.condition =
        draft_.lower(logical::allOf(draft_.builder(), std::move(join_.conditions)), pair);
  }
  if (join_.test) node.test = draft_.lower(*std::move(join_.test), pair);
  if (join_.mark) pair.push_back(*join_.mark);
  if (makes_key_filters) addKeyFilters(left, is_right_divided, node);

  Stream joined{.placement = left.placement,
                .division = divisionOf(left, right, is_right_divided),
                .origins = originsOf(left, right)};
  for (uint32_t position = 0; position < pair.size(); ++position) {
    if (!needed.contains(pair[position])) continue;
    node.outputs.push_back(position);
    joined.columns.push_back(pair[position]);
  }
  joined.node = {.operation = std::move(node), .output_types = typesOf(joined.columns)};
  joined.node.inputs.push_back(std::move(left.node));
  joined.node.inputs.push_back(std::move(right.node));
  return joined;
}

void JoinPlanner::addKeyFilters(const Stream& left, bool is_right_divided, JoinNode& node) {
  if (!dropsUnmatchedLeft(join_.kind)) return;
  // Filtering even a small scan may pay, since its own keys then filter the largest one better.
  double largest_rows = kFewRows;
  for (const auto& [variable, origins] : left.origins) {
    for (const Origin& origin : origins)
      largest_rows = std::max(largest_rows, origin.estimated_rows);
  }
  if (relation_.inputs[1].estimated_rows > largest_rows) return;
  for (uint32_t key = 0; key < keys_.size(); ++key) {
    const auto origins = left.origins.find(keys_[key].left.id);
    if (keys_[key].nulls != KeyNulls::kMatchNothing || origins == left.origins.end()) continue;
    std::optional<KeyFilterSource> source;
    for (const Origin& origin : origins->second) {
      // A join that runs on one worker has nothing to tell the others' scans.
      if (origin.is_past_exchange && left.placement != Placement::kWorkers) continue;
      if (!source) source = {.filter = draft_.newFilterId(), .key = key};
      source->is_partial |= is_right_divided && origin.is_past_exchange;
      draft_.addKeyFilter(source->filter, origin);
    }
    if (source) node.key_filters.push_back(*source);
  }
}

Division JoinPlanner::divisionOf(const Stream& left, const Stream& right,
                                 bool is_right_divided) const {
  if (join_.kind == JoinKind::kFull) return {};
  Division division = tracksRightRows(join_.kind) ? right.division : left.division;
  if (is_right_divided) division.scans.clear();  // They have been relied on.
  if (join_.kind != JoinKind::kInner) return division;
  for (VariableSet& equals : division.keys) {
    for (const Key& key : keys_) {
      if (equals.contains(key.left)) equals.insert(key.right);
    }
  }
  return division;
}

// A row that is dropped for its key takes away only pairs that have that key, on either side. What
// an outer join then adds has nulls in its place, and no filter's join keeps those.
std::map<uint32_t, std::vector<Origin>> JoinPlanner::originsOf(Stream& left, Stream& right) const {
  std::map<uint32_t, std::vector<Origin>> origins = left.origins;
  // Without one of its right rows, these would choose another, or miss an error.
  if (!join_.asof && join_.kind != JoinKind::kSingle) {
    origins.insert(right.origins.begin(), right.origins.end());
  }
  for (const Key& key : keys_) {
    if (key.nulls == KeyNulls::kAreUnknown) continue;
    addOrigins(origins[key.left.id], right.origins[key.right.id]);
    addOrigins(origins[key.right.id], left.origins[key.left.id]);
  }
  return origins;
}

}  // namespace gamay::physical
