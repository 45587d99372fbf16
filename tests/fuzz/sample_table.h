// The table `t`, which has a column of each type and an index of each kind.
#pragma once

#include "table/schema.h"
#include "table/table_config.h"

namespace gamay {
class TestCluster;
}

namespace gamay::fuzz {

std::string sampleSchemaJson();
// With a stream if it is given the members of one's config. `more` ends in a comma.
std::string sampleConfigJson(std::string_view stream = "", std::string_view more = "");
// As JSON lines.
std::string sampleRows(int count);

const Schema& sampleSchema();
const TableConfig& sampleConfig();

// Serves the table from sealed segments and a consuming one.
TestCluster& sampleCluster();

}  // namespace gamay::fuzz
