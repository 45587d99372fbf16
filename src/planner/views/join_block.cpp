#include "planner/views/join_block.h"

#include <algorithm>

#include "expr/expr_columns.h"
#include "planner/logical/conditions.h"

namespace gamay::logical {
namespace {

// Writing out definitions that read each other can double an expression at each step.
constexpr size_t kAddedTermsMax = 10'000;

size_t termsOf(const Expr& expr) {
  size_t count = 1;
  for (const Expr& argument : expr.args) count += termsOf(argument);
  return count;
}

// Each method is false if the relation is no block.
class Flattener {
 public:
  explicit Flattener(const ExprBuilder& builder) : builder_(builder) {}

  bool add(const Relation& relation) {
    if (const auto* scan = relation.as<Scan>()) {
      block.sources.push_back({scan});
      return true;
    }
    if (const auto* filter = relation.as<Filter>()) {
      return add(relation.inputs[0]) && append(filter->conditions, block.conditions);
    }
    if (const auto* compute = relation.as<Compute>()) {
      return add(relation.inputs[0]) &&
             std::ranges::all_of(compute->definitions, [&](const auto& x) { return define(x); });
    }
    const auto* join = relation.as<Join>();
    if (join == nullptr || join->asof || join->strategy != JoinStrategy::kAny) return false;
    const Relation& left = relation.inputs[0];
    const Relation& right = relation.inputs[1];
    if (join->kind == JoinKind::kLeft) return add(left) && addOptional(right, *join);
    if (join->kind == JoinKind::kRight) return add(right) && addOptional(left, *join);
    return join->kind == JoinKind::kInner && add(left) && add(right) &&
           append(join->conditions, block.conditions);
  }

  JoinBlock block;

 private:
  bool addOptional(const Relation& side, const Join& join) {
    const auto* filter = side.as<Filter>();
    JoinBlock::Source source{(filter != nullptr ? side.inputs[0] : side).as<Scan>(), true};
    if (source.scan == nullptr || (filter != nullptr && !append(filter->conditions, source.on)) ||
        !append(join.conditions, source.on)) {
      return false;
    }
    block.sources.push_back(std::move(source));
    return true;
  }

  bool define(const Definition& definition) {
    // No function takes a null as a constant.
    if (!mayWriteOut(definition.value) || builder_.isNullConstant(definition.value)) return false;
    block.definitions.emplace(definition.variable.id, block.writtenOut(definition.value));
    return true;
  }

  bool append(const std::vector<Expr>& conditions, std::vector<Expr>& list) {
    for (const Expr& condition : conditions) {
      if (!mayWriteOut(condition)) return false;
      appendConjuncts(block.writtenOut(condition), list);
    }
    return true;
  }

  bool mayWriteOut(const Expr& expr) {
    forEachColumn(expr, [&](const Expr& column) {
      const auto found = block.definitions.find(column.index);
      if (found != block.definitions.end()) added_terms_ += termsOf(found->second);
    });
    return added_terms_ <= kAddedTermsMax && isRepeatable(expr);
  }

  const ExprBuilder& builder_;
  size_t added_terms_ = 0;
};

}  // namespace

std::optional<JoinBlock> JoinBlock::of(const Relation& relation, const ExprBuilder& builder) {
  Flattener flattener(builder);
  if (!flattener.add(relation)) return std::nullopt;
  return std::move(flattener.block);
}

bool isRepeatable(const Expr& expr) { return !isVolatile(expr) && !needsScan(expr); }

}  // namespace gamay::logical
