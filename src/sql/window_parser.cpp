#include "sql/window_parser.h"

#include "sql/expression_parser.h"

namespace gamay::sql {
namespace {

using BoundKind = FrameBound::Kind;

OrderItem parseOrderItem(TokenStream& tokens) {
  OrderItem item{.expression = parseExpression(tokens)};
  item.descending = !tokens.accept("ASC") && tokens.accept("DESC");
  if (tokens.accept("NULLS")) {
    item.nulls_first = tokens.at("FIRST");
    if (!tokens.accept("FIRST") && !tokens.accept("LAST")) tokens.failExpecting("FIRST or LAST");
  }
  return item;
}

FrameBound parseFrameBound(TokenStream& tokens) {
  if (tokens.accept("CURRENT", "ROW")) return {};
  if (tokens.accept("UNBOUNDED", "PRECEDING")) return {.kind = BoundKind::kUnboundedPreceding};
  if (tokens.accept("UNBOUNDED", "FOLLOWING")) return {.kind = BoundKind::kUnboundedFollowing};
  FrameBound bound{.kind = BoundKind::kPreceding, .offset = parseExpression(tokens)};
  if (tokens.accept("FOLLOWING")) {
    bound.kind = BoundKind::kFollowing;
  } else if (!tokens.accept("PRECEDING")) {
    tokens.failExpecting("PRECEDING or FOLLOWING");
  }
  return bound;
}

Frame::Exclusion parseExclusion(TokenStream& tokens) {
  if (!tokens.accept("EXCLUDE") || tokens.accept("NO", "OTHERS")) return Frame::Exclusion::kNone;
  if (tokens.accept("CURRENT", "ROW")) return Frame::Exclusion::kCurrentRow;
  if (tokens.accept("GROUP")) return Frame::Exclusion::kGroup;
  if (tokens.accept("TIES")) return Frame::Exclusion::kTies;
  tokens.failExpecting("CURRENT ROW, GROUP, TIES or NO OTHERS");
}

bool atFrame(const TokenStream& tokens) {
  return tokens.at("ROWS") || tokens.at("RANGE") || tokens.at("GROUPS");
}

Frame parseFrame(TokenStream& tokens) {
  if (tokens.at("GROUPS")) tokens.failUnsupported("GROUPS frames");
  Frame frame{.position = tokens.position(), .counts_rows = tokens.at("ROWS")};
  tokens.take();
  const bool has_end = tokens.accept("BETWEEN");
  frame.start = parseFrameBound(tokens);
  if (has_end) {
    tokens.expect("AND");
    frame.end = parseFrameBound(tokens);
  }
  if (frame.end.kind < frame.start.kind || frame.start.kind == BoundKind::kUnboundedFollowing ||
      frame.end.kind == BoundKind::kUnboundedPreceding) {
    failAt(frame.position, ErrorCode::kSqlSyntax, "this frame ends before it starts");
  }
  frame.exclusion = parseExclusion(tokens);
  return frame;
}

}  // namespace

Window parseWindow(TokenStream& tokens) {
  Window window{.position = tokens.position()};
  if (!tokens.accept("(")) {
    window.base = tokens.takeName("'(' or a window's name");
    return window;
  }
  if (tokens.atName() && !tokens.at("PARTITION", "BY") && !atFrame(tokens)) {
    window.base = tokens.take().text();
  }
  if (tokens.accept("PARTITION", "BY")) window.partition_by = parseExpressions(tokens);
  window.order_by = parseOrderBy(tokens);
  if (atFrame(tokens)) window.frame = parseFrame(tokens);
  tokens.expect(")");
  return window;
}

std::vector<OrderItem> parseOrderBy(TokenStream& tokens) {
  if (!tokens.accept("ORDER")) return {};
  tokens.expect("BY");
  return tokens.takeList([&] { return parseOrderItem(tokens); });
}

}  // namespace gamay::sql
