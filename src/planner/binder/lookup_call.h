// LOOKUP('table', 'column', 'key', value, ...).
#pragma once

#include "planner/binder/expr_builder.h"
#include "planner/catalog.h"

namespace gamay {

// Writes the arguments that expr/lookup/lookup_source.h lists. `position` is the call's.
Expr bindLookup(ExprBuilder& builder, const Catalog& catalog, std::string_view database,
                sql::Position position, Arguments args);

}  // namespace gamay
