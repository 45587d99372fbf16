#include "planner/views/table_views.h"

#include "common/checksum.h"
#include "expr/expr_columns.h"

namespace gamay {

TableViews::Aggregated::Aggregated(const AggregateCall& call, ColumnMask read)
    : state(checksumOf(stateKeyOf(call))), columns(read) {}

TableViews::View::View(std::string view_name, std::shared_ptr<const ViewShape> view_shape)
    : name(std::move(view_name)), shape(std::move(view_shape)) {
  const auto mask_of = [&](const std::vector<Expr>& exprs, bool with_equals) {
    ColumnMask mask = 0;
    for (const Expr& expr : exprs) {
      forEachColumn(expr, [&](const Expr& read) {
        for (size_t i = 0; i < shape->columns.size(); ++i) {
          if (shape->columns[i].first_equal != shape->columns[read.index].first_equal) continue;
          // A query could name any of several equal columns, so none of them is required.
          if (!with_equals && i != read.index) return;
        }
        mask |= maskOf(shape->describe(read.index).id);
      });
    }
    return mask;
  };
  for (size_t i = 0; i < shape->columns.size(); ++i) {
    if (shape->columns[i].source == 0) read_columns |= maskOf(shape->describe(i).id);
  }
  for (const Expr& condition : shape->conditions) {
    if (condition.kind != ExprKind::kOr) condition_columns |= mask_of({condition}, false);
  }
  key_columns = mask_of(shape->keys, true) | mask_of(shape->conditions, true);
  for (const ViewShape::Source& source : shape->sources) key_columns |= mask_of(source.on, true);
  for (const ViewShape::Call& each : shape->calls)
    aggregated.emplace_back(each.call, mask_of(each.call.arguments, true));
}

}  // namespace gamay
