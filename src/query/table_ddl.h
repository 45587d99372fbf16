// CREATE TABLE is another spelling of a schema and a table config. These turn each into the other.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sql/table_command.h"

namespace gamay {

struct LakeSourceState;
struct TableDefinition;

// The body for /tableConfigs. `name` is the command's, in full. Throws a Failure.
std::string bundleOf(const sql::TableCommand& command, const std::string& name);

// The dimensions of its associated columns. None if it is faulty, which the controller reports.
std::vector<std::string> dimensionsIn(std::string_view bundle_json);

// The settings as a JSON object, and such an object as settings.
std::string configOf(std::span<const sql::ConfigSetting> settings);
std::vector<std::string> settingsOf(std::string_view config_json);

// Secrets are hidden.
std::string createStatementOf(const TableDefinition& table, bool is_half_of_hybrid);
std::string createStatementOf(const LakeSourceState& source);

// In quotes only where it must be.
std::string nameAsSql(std::string_view name);

}  // namespace gamay
