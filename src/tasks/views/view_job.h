// What a minion needs to build parts of a view. The controller plans the view's query, so a minion
// needs no catalog, and builds what the view meant when its table was named.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/records.h"
#include "planner/views/build_plans.h"
#include "table/config_document.h"

namespace gamay {

// Its functions throw a Failure.
struct ViewJob {
  struct Column {
    uint32_t source = 0;
    ColumnId id{};
  };

  std::vector<TableId> fact_tables;  // The halves.
  std::vector<TableId> dimensions;
  std::vector<Column> columns;  // As ViewShape's.
  uint32_t key_count = 0;
  LocalPlan rows;
  std::optional<LocalPlan> join_check;

  // It leaves the tables to the caller.
  static ViewJob of(const ViewShape& shape);

  std::string toSettings() const;
  static ViewJob fromSettings(const ConfigNode& settings);
};

}  // namespace gamay
