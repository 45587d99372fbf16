// A SQL expression over one row, outside any query, as a table's transforms are. It is in Pinot's
// single-stage dialect, with null handling on. These throw a Failure that gives the position.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"
#include "expr/expr.h"

namespace gamay {

struct RowField {
  std::string name;
  Type type;
  bool is_untyped = false;  // The schema lacks it. It is cast where it is compared with a number.
};

struct RowExpression {
  Expr expr;  // Over the fields that it was bound to.
  std::vector<Value> parameters;
  bool reads_clock = false;  // Its parameters hold the time at which it was bound.
};

// Each mention of a name, with the type that its place suggests, or else STRING.
std::vector<RowField> fieldsMentionedIn(std::string_view sql);

RowExpression bindRowExpression(std::string_view sql, std::span<const RowField> fields);

// "function(field, 1, 2)" or "function(*)".
struct FieldCall {
  std::string function;  // In lower case, without underscores.
  std::optional<std::string> field;
  std::vector<int64_t> settings;
};
FieldCall parseFieldCall(std::string_view sql);

// The SQL that stands for the field of exactly that name.
std::string quoteIdentifier(std::string_view name);

}  // namespace gamay
