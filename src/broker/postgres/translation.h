// Turns what is PostgreSQL's own in a query into Gamay's SQL: its names of schemas and types, and
// the functions with which its clients read the catalog.
#pragma once

#include <string>
#include <string_view>

#include "broker/postgres/statement.h"

namespace gamay::pg {

class Settings;

std::string translate(const Pieces& statement, const Settings& settings);

}  // namespace gamay::pg
