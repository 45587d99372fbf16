// As much of pg_catalog and information_schema as clients read to list tables and columns. Each of
// Gamay's databases is a schema there, and the default one is `public`.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "query/system_tables.h"

namespace gamay::pg {

inline constexpr std::string_view kDatabaseName = "gamay";
inline constexpr std::string_view kDefaultSchema = "public";

// `name` has its schema.
bool isCatalogTable(std::string_view name);
// An ExtraTables.
std::shared_ptr<const CatalogTable> makeCatalogTable(const std::string& name,
                                                     const SystemContext& context);

}  // namespace gamay::pg
