// $1, $2 and so on become literals, which the plan cache then treats as it does any others.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "broker/postgres/statement.h"
#include "broker/postgres/types.h"

namespace gamay::pg {

struct Parameter {
  Oid type = 0;  // 0 if the client left it open. It is then read as a string literal would be.
  std::optional<std::string_view> bytes;
  bool is_binary = false;
};

// The highest number that it uses.
size_t countParameters(const Pieces& statement);

// Throws a Failure for a value that is not of its type. With `only_describes`, there are no values.
Pieces withParameters(Pieces statement, std::span<const Parameter> parameters, bool only_describes);

}  // namespace gamay::pg
