#include "exec/join/join_layout.h"

#include <algorithm>

#include "expr/expr_columns.h"

namespace gamay {
namespace {

uint32_t addColumn(JoinSide& side, const PlanNode& input, uint32_t position) {
  const auto column =
      static_cast<uint32_t>(std::ranges::find(side.inputs, position) - side.inputs.begin());
  if (column == side.inputs.size()) {
    side.inputs.push_back(position);
    side.types.push_back(input.output_types[position]);
  }
  return column;
}

PairColumn addPairColumn(JoinLayout& layout, const PlanNode& plan, uint32_t position) {
  if (position == layout.pair_width) return {PairColumn::Origin::kMark, 0, position};
  const auto left_width = static_cast<uint32_t>(plan.inputs[0].output_types.size());
  const auto from_left = [&](uint32_t input) {
    return PairColumn{PairColumn::Origin::kLeft, addColumn(layout.left, plan.inputs[0], input),
                      position};
  };
  if (position < left_width) return from_left(position);

  // The left copy of a key costs less to pass on than the right one does to gather.
  const uint32_t input = position - left_width;
  const auto key = std::ranges::find(layout.node.keys, input, &JoinKey::right);
  if (layout.node.kind == JoinKind::kInner && key != layout.node.keys.end() &&
      plan.inputs[1].output_types[input].physical() == Physical::kInteger &&
      plan.inputs[1].output_types[input] == plan.inputs[0].output_types[key->left]) {
    return from_left(key->left);
  }
  return {PairColumn::Origin::kRight, addColumn(layout.right, plan.inputs[1], input), position};
}

std::vector<PairColumn> addColumnsOf(JoinLayout& layout, const PlanNode& plan, const Expr& expr) {
  std::vector<PairColumn> columns;
  forEachColumn(expr, [&](const Expr& column) {
    if (std::ranges::count(columns, column.index, &PairColumn::position) == 0) {
      columns.push_back(addPairColumn(layout, plan, column.index));
    }
  });
  return columns;
}

}  // namespace

void JoinSide::narrow(const BatchView& input, BatchView& narrowed) const {
  narrowed.columns.clear();
  for (const uint32_t position : inputs) narrowed.columns.push_back(input.columns[position]);
  narrowed.rows = input.rows;
}

void JoinSide::listKeys(std::span<const Vector* const> columns,
                        std::vector<const Vector*>& vectors) const {
  vectors.clear();
  for (const uint32_t key : keys) vectors.push_back(columns[key]);
}

JoinLayout::JoinLayout(const PlanNode& plan)
    : node(std::get<JoinNode>(plan.operation)),
      pair_width(plan.inputs[0].output_types.size() + plan.inputs[1].output_types.size()) {
  for (const JoinKey& key : node.keys) {
    left.keys.push_back(addColumn(left, plan.inputs[0], key.left));
    right.keys.push_back(addColumn(right, plan.inputs[1], key.right));
  }
  if (node.asof) {
    left.asof = addColumn(left, plan.inputs[0], node.asof->left);
    right.asof = addColumn(right, plan.inputs[1], node.asof->right);
  }
  for (const uint32_t position : node.outputs) {
    outputs.push_back(addPairColumn(*this, plan, position));
  }
  if (node.condition) condition_columns = addColumnsOf(*this, plan, *node.condition);
  if (node.test) test_columns = addColumnsOf(*this, plan, *node.test);
}

bool JoinLayout::isAnyOf(std::initializer_list<JoinKind> kinds) const {
  return std::ranges::count(kinds, node.kind) > 0;
}

bool JoinLayout::yieldsPairs() const {
  using enum JoinKind;
  return isAnyOf({kInner, kLeft, kRight, kFull, kSingle});
}

bool JoinLayout::judgesLeftRows() const {
  using enum JoinKind;
  return isAnyOf({kSemi, kAnti, kMark});
}

bool JoinLayout::yieldsUnmatchedLeft() const {
  using enum JoinKind;
  return isAnyOf({kLeft, kFull, kSingle, kAnti, kMark});
}

bool JoinLayout::yieldsUnmatchedRight() const {
  using enum JoinKind;
  return isAnyOf({kRight, kFull, kRightAnti});
}

}  // namespace gamay
