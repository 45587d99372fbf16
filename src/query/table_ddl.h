// CREATE TABLE is another spelling of a schema and a table config. These turn each into the other.
#pragma once

#include <string>

#include "sql/table_command.h"

namespace gamay {

struct TableDefinition;

// The body for /tableConfigs. `name` is the command's, in full. Throws a Failure.
std::string bundleOf(const sql::TableCommand& command, const std::string& name);

// Secrets are hidden.
std::string createStatementOf(const TableDefinition& table, bool is_half_of_hybrid);

// In quotes only where it must be.
std::string nameAsSql(std::string_view name);

}  // namespace gamay
