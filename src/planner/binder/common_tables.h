// WITH.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "planner/binder/bind_context.h"
#include "sql/syntax.h"

namespace gamay {

struct CommonTable {
  std::string_view name;
  const CommonTable* previous = nullptr;
  BoundRows rows;
  // Where its relation has gone, unless that reads an outer query's row. Then each use is a copy.
  std::optional<uint32_t> shared_index;
};

// Adds them to `environment`, which can be used for as long as the result lives.
std::vector<std::unique_ptr<CommonTable>> bindCommonTables(BindContext& context,
                                                           Environment& environment,
                                                           std::span<const sql::CommonTable> with);

// Nothing if there is none of that name.
std::optional<BoundRows> readCommonTable(BindContext& context, const Environment& environment,
                                         std::string_view name);

std::vector<std::string> commonTableNames(const Environment& environment);

}  // namespace gamay
