// The schema and table config that `gamay load` proposes for some files' columns.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ingest/files/file_survey.h"

namespace gamay {

// JSON, laid out for reading.
struct InferredTable {
  std::string schema;
  std::string config;
};

InferredTable inferTable(std::string_view name, std::span<const SurveyedColumn> columns);

// One that SQL can name without quotes: "2024 sales.csv.gz" gives t_2024_sales.
std::string tableNameFor(std::string_view file_name);

}  // namespace gamay
