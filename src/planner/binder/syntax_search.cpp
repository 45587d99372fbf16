#include "planner/binder/syntax_search.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "planner/binder/aggregate_calls.h"

namespace gamay {

bool holdsNode(const sql::Node& node, absl::FunctionRef<bool(const sql::Node&)> matches) {
  const auto holds = [&](const sql::Node& part) { return holdsNode(part, matches); };
  return matches(node) || std::ranges::any_of(node.args, holds) ||
         (node.filter && holds(*node.filter)) || (node.over && holdsNode(*node.over, matches));
}

bool holdsNode(const sql::Window& window, absl::FunctionRef<bool(const sql::Node&)> matches) {
  const auto holds = [&](const sql::Node& part) { return holdsNode(part, matches); };
  return std::ranges::any_of(window.partition_by, holds) ||
         std::ranges::any_of(window.order_by, holds, &sql::OrderItem::expression);
}

bool holdsSubquery(const sql::Node& node) {
  return holdsNode(node, [](const sql::Node& part) { return part.query != nullptr; });
}

bool holdsSubqueryOrWindow(const sql::Node& node) {
  return holdsNode(node, [](const sql::Node& part) { return part.query || part.over; });
}

bool isAggregateCall(const sql::Node& node) {
  return node.kind == sql::NodeKind::kCall && !node.over &&
         findAggregate(canonicalFunctionName(node.text)).function != nullptr;
}

bool isWrittenAlike(const sql::Node& a, const sql::Node& b) {
  if (a.kind != b.kind || a.distinct != b.distinct) return false;
  if (a.filter || b.filter || a.over || b.over) return false;
  const bool has_same_text =
      a.kind == sql::NodeKind::kString ? a.text == b.text : absl::EqualsIgnoreCase(a.text, b.text);
  return has_same_text && absl::EqualsIgnoreCase(a.qualifier, b.qualifier) &&
         (!a.query || a.query->source == b.query->source) &&
         std::ranges::equal(a.args, b.args, isWrittenAlike);
}

}  // namespace gamay
