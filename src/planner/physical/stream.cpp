#include "planner/physical/stream.h"

#include <algorithm>

#include "common/check.h"

namespace gamay::physical {
namespace {

template <typename T>
void keepOnly(std::vector<T>& items, std::span<const uint32_t> positions) {
  std::vector<T> kept;
  kept.reserve(positions.size());
  for (const uint32_t position : positions) kept.push_back(std::move(items[position]));
  items = std::move(kept);
}

// False if the node cannot choose its own columns.
bool keepColumns(PlanNode& node, std::span<const uint32_t> positions) {
  if (auto* scan = std::get_if<ScanNode>(&node.operation)) {
    keepOnly(scan->outputs, positions);
  } else if (auto* join = std::get_if<JoinNode>(&node.operation)) {
    keepOnly(join->outputs, positions);
  } else if (auto* project = std::get_if<ProjectNode>(&node.operation)) {
    keepOnly(project->columns, positions);
  } else {
    return false;
  }
  keepOnly(node.output_types, positions);
  return true;
}

}  // namespace

bool Division::keepsTogether(const VariableSet& variables) const {
  return !scheme.empty() && std::ranges::all_of(keys, [&](const VariableSet& key) {
    return key.intersects(variables);
  });
}

std::vector<Type> typesOf(std::span<const Variable> variables) {
  std::vector<Type> types(variables.size());
  std::ranges::transform(variables, types.begin(), &Variable::type);
  return types;
}

uint32_t Stream::positionOf(Variable variable) const {
  const auto found = std::ranges::find(columns, variable.id, &Variable::id);
  GAMAY_CHECK(found != columns.end());
  return static_cast<uint32_t>(found - columns.begin());
}

std::vector<uint32_t> Stream::positionsOf(std::span<const Variable> variables) const {
  std::vector<uint32_t> positions;
  positions.reserve(variables.size());
  for (const Variable variable : variables) positions.push_back(positionOf(variable));
  return positions;
}

std::vector<SortKey> Stream::sortKeysOf(std::span<const logical::OrderKey> keys) const {
  std::vector<SortKey> sort_keys;
  sort_keys.reserve(keys.size());
  for (const logical::OrderKey& key : keys) {
    sort_keys.push_back({positionOf(key.variable), key.descending, key.nulls_first});
  }
  return sort_keys;
}

Expr Stream::columnAt(size_t position) const {
  return {.kind = ExprKind::kColumn,
          .type = columns[position].type,
          .index = static_cast<uint32_t>(position)};
}

void Stream::stack(decltype(PlanNode::operation) operation, std::vector<Variable> variables) {
  PlanNode above{.operation = std::move(operation),
                 .output_types = typesOf(variables),
                 .estimated_rows = node.estimated_rows};
  above.inputs.push_back(std::move(node));
  node = std::move(above);
  columns = std::move(variables);
}

void Stream::select(const std::vector<Variable>& variables) {
  if (variables == columns) return;
  const std::vector<uint32_t> positions = positionsOf(variables);
  const bool repeats = VariableSet(variables).size() < variables.size();
  if (!repeats && keepColumns(node, positions)) {
    columns = variables;
    return;
  }
  ProjectNode project;
  for (const uint32_t position : positions) project.columns.push_back(columnAt(position));
  stack(std::move(project), variables);
}

std::vector<Variable> Stream::columnsAmong(const VariableSet& wanted) const {
  std::vector<Variable> found;
  std::ranges::copy_if(columns, std::back_inserter(found),
                       [&](Variable column) { return wanted.contains(column); });
  return found;
}

}  // namespace gamay::physical
