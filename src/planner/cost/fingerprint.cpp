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

}  // namespace gamay
