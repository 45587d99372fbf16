// An aid that a table lacks, and the change that would give it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advisor/aid.h"
#include "advisor/workload.h"
#include "table/advisor_config.h"

namespace gamay {

struct Proposal {
  Aid aid;
  std::string summary;
  AdvisorConfig::Addition addition;
  std::optional<CatalogView> view;
  std::vector<std::string> preserving_joins;  // Those that it relies on, by the statistics.

  // Once it has been chosen, and given those chosen before it.
  double saved_ms = 0;  // Of the logged queries.
  double speedup = 1;   // Of those that it helps.
  uint32_t query_count = 0;
};

// All that might help the habits. A view has only its name and its query so far.
std::vector<Proposal> candidatesFor(const TableState& table, std::span<const Habit> habits);

}  // namespace gamay
