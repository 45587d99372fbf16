// From SQL text to a syntax tree.
#pragma once

#include <string_view>

#include "sql/bounds.h"
#include "sql/syntax.h"

namespace gamay::sql {

// Throws a Failure that gives the position: kSqlSyntax, or kUnsupported for SQL that is sound but
// not implemented. The tree points into `text`.
Statement parseStatement(std::string_view text);

enum class StatementKind : uint8_t {
  kQuery,
  kChange,       // CREATE, DROP, REFRESH, INSERT or COPY.
  kDescription,  // SHOW or DESCRIBE.
};

// By how it starts. Reads no further, and throws nothing.
StatementKind kindOfStatement(std::string_view text);

// Whether it is a call of GAPFILL.
bool isGapfill(const Node& node);

}  // namespace gamay::sql
