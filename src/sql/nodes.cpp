#include "sql/nodes.h"

#include <algorithm>

#include "sql/bounds.h"

namespace gamay::sql {

void failTooDeep(Position position) {
  failAt(position, ErrorCode::kSqlSyntax,
         "the expression nests more than {} levels deep, a fixed limit", kNestingMax);
}

void growAbove(Node& parent, uint32_t child_height) {
  parent.height = std::max(parent.height, child_height + 1);
  if (parent.height > kNestingMax) failTooDeep(parent.position);
}

void addArgument(Node& parent, Node argument) {
  growAbove(parent, argument.height);
  parent.args.push_back(std::move(argument));
}

Node makeText(Position position, std::string_view text) {
  return {.kind = NodeKind::kString, .position = position, .text = std::string(text)};
}

}  // namespace gamay::sql
