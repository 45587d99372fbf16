// A statement's text apart from its numbers and strings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gamay::sql {

struct QueryShape {
  // Equal for two statements only if they differ in nothing but their literals.
  std::string text;
  // Each literal's token, in order. They point into the statement.
  std::vector<std::string_view> literals;
};

// Throws a kSqlSyntax Failure if `statement` cannot be split into tokens.
QueryShape shapeOf(std::string_view statement);

// The text of a string's token.
std::string textOfString(std::string_view token);

}  // namespace gamay::sql
