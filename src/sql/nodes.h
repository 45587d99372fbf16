// Makes the nodes of expressions, and keeps their heights within kNestingMax.
#pragma once

#include <string_view>
#include <utility>

#include "sql/syntax.h"

namespace gamay::sql {

[[noreturn]] void failTooDeep(Position position);

void growAbove(Node& parent, uint32_t child_height);
void addArgument(Node& parent, Node argument);

Node makeText(Position position, std::string_view text);

template <typename... Nodes>
Node makeCall(std::string_view function, Position position, Nodes... arguments) {
  Node call{.kind = NodeKind::kCall, .position = position, .text = std::string(function)};
  call.args.reserve(sizeof...(arguments));
  (addArgument(call, std::move(arguments)), ...);
  return call;
}

}  // namespace gamay::sql
