// Writes bound expressions as SQL again. Each gives nothing for one that has no plain spelling.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "expr/aggregate_call.h"

namespace gamay {

class ExprBuilder;

struct SqlText {
  const ExprBuilder& builder;
  std::map<uint32_t, std::string> variables;

  std::optional<std::string> of(const Expr& expr) const;
  std::optional<std::string> of(const AggregateCall& call) const;
};

}  // namespace gamay
