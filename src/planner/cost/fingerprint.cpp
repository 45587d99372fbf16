#include "planner/cost/fingerprint.h"

#include "common/bytes.h"
#include "common/checksum.h"
#include "common/hash.h"
#include "expr/expr_columns.h"
#include "planner/logical/walk.h"

namespace gamay {

uint64_t fingerprintOf(const Expr& expr, const ExprBuilder& builder,
                       absl::FunctionRef<uint64_t(uint32_t variable)> of_variable) {
  auto sum = static_cast<uint64_t>(expr.kind) + 1;
  if (expr.kind == ExprKind::kColumn) sum += of_variable(expr.index);
  if (expr.kind == ExprKind::kCall) sum += checksumOf(expr.function->name);
  if (ExprBuilder::isConstant(expr)) {
    ByteWriter bytes;
    bytes.putValue(builder.constants()[expr.index]);
    sum += checksumOf(bytes.bytes());
  }
  for (const Expr& argument : argumentsOverInput(expr)) {
    sum += fingerprintOf(argument, builder, of_variable);
  }
  return mixBits(sum);
}

uint64_t fingerprintOf(const logical::Relation& relation, const ExprBuilder& builder) {
  uint64_t sum = relation.operation.index() + 1;
  if (const auto* scan = relation.as<logical::Scan>()) {
    sum += checksumOf(scan->table->name);
    for (const logical::Scan::Column& column : scan->columns) sum += mixBits(column.position + 1);
  } else if (const auto* rows = relation.as<logical::SharedRows>()) {
    sum += mixBits(rows->index + 1) + rows->columns.size();
  }
  logical::forEachExpr(relation, [&](const Expr& expr) {
    sum += fingerprintOf(expr, builder, [](uint32_t /*variable*/) { return uint64_t{0}; });
  });
  for (const logical::Relation& input : relation.inputs) sum += fingerprintOf(input, builder);
  return mixBits(sum);
}

uint64_t observationKeyOf(const Expr& expr, const logical::Relation& relation,
                          const ExprBuilder& builder) {
  return fingerprintOf(expr, builder, [&](uint32_t variable) {
    uint64_t position = 0;
    logical::forEachRelation(relation, [&](const logical::Relation& part) {
      const auto* scan = part.as<logical::Scan>();
      for (size_t i = 0; scan != nullptr && i < scan->columns.size(); ++i) {
        if (scan->columns[i].variable.id == variable) position = scan->columns[i].position + 1;
      }
    });
    return mixBits(position);
  });
}

uint64_t observationKeyOf(const logical::Relation& relation, const ExprBuilder& builder) {
  if (relation.observation_key != 0) return relation.observation_key;
  uint64_t sum = relation.operation.index() + 1;
  if (const auto* scan = relation.as<logical::Scan>()) sum += checksumOf(scan->table->name);
  if (const auto* limit = relation.as<logical::Limit>()) sum += mixBits(limit->count.value_or(0));
  if (relation.as<logical::SharedRows>() != nullptr) sum += fingerprintOf(relation, builder);
  logical::forEachExpr(relation,
                       [&](const Expr& expr) { sum += observationKeyOf(expr, relation, builder); });
  for (const logical::Relation& input : relation.inputs) sum += observationKeyOf(input, builder);
  return mixBits(sum);
}

}  // namespace gamay
