#include "exec/column_use.h"

#include <algorithm>

#include "exec/join/join_layout.h"
#include "expr/expr_columns.h"

namespace gamay {
namespace {

// Of a node's input column. Each call is given the node's operation.
class ColumnUse {
 public:
  ColumnUse(const NodePlace& reader, const PlanNode& input, uint32_t column)
      : reader_(reader), input_(input), column_(column) {}

  bool operator()(const FilterNode& filter) const {
    return isIn(filter.condition) || isUsedAbove();
  }
  bool operator()(const UnnestNode& unnest) const { return isIn(unnest.arrays) || isUsedAbove(); }
  bool operator()(const LimitNode& /*limit*/) const { return isUsedAbove(); }
  bool operator()(const ProjectNode& project) const { return isIn(project.columns); }

  bool operator()(const ExpandNode& expand) const {
    return std::ranges::any_of(expand.lists, [&](const auto& list) { return isIn(list); });
  }

  bool operator()(const AggregateNode& aggregate) const {
    return aggregate.step == AggregateStep::kFinal || isIn(aggregate.keys) ||
           std::ranges::any_of(aggregate.calls, [&](const AggregateCall& call) {
             return isIn(call.arguments) || (call.filter && isIn(*call.filter));
           });
  }

  bool operator()(const JoinNode& /*join*/) const {
    const JoinLayout layout(reader_.node);
    const JoinSide& side = &input_ == reader_.node.inputs.data() ? layout.left : layout.right;
    return std::ranges::count(side.inputs, column_) > 0;
  }

  bool operator()(const auto& /*other*/) const { return true; }

 private:
  bool isUsedAbove() const { return isColumnUsed(reader_, column_); }

  bool isIn(const Expr& expr) const {
    bool found = false;
    forEachColumn(expr, [&](const Expr& read) { found |= read.index == column_; });
    return found;
  }
  bool isIn(const std::vector<Expr>& exprs) const {
    return std::ranges::any_of(exprs, [&](const Expr& expr) { return isIn(expr); });
  }

  const NodePlace& reader_;
  const PlanNode& input_;
  const uint32_t column_;
};

}  // namespace

bool isColumnUsed(const NodePlace& place, uint32_t column) {
  if (place.parent == nullptr) return true;
  return std::visit(ColumnUse(*place.parent, place.node, column), place.parent->node.operation);
}

}  // namespace gamay
