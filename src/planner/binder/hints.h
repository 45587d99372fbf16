// Pinot's hints. None changes an answer, and those that Gamay has no use for are ignored.
#pragma once

#include <optional>
#include <span>

#include "planner/logical/relation.h"
#include "sql/syntax.h"

namespace gamay {

// What the hints of a SELECT ask of its joins and those of its subqueries, if anything.
std::optional<logical::JoinStrategy> joinStrategyOf(std::span<const sql::Hint> hints);

}  // namespace gamay
