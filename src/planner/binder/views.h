// A view, written out where a query reads it.
#pragma once

#include "planner/binder/bind_context.h"

namespace gamay {

// Binds it in its own dialect. It sees no name of the query that reads it.
BoundRows bindView(BindContext& context, const CatalogView& view, sql::Position position);

}  // namespace gamay
