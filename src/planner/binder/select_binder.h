// The clauses of a SELECT after FROM.
#pragma once

#include <span>

#include "planner/binder/bind_context.h"
#include "sql/syntax.h"

namespace gamay {

struct Ordering {
  std::span<const sql::OrderItem> keys;
  uint64_t offset = 0;
  uint64_t limit = sql::kLimitAll;
};

BoundRows bindSelect(BindContext& context, const Environment& environment,
                     const sql::Select& select, BoundTables source, const Ordering& ordering);

}  // namespace gamay
