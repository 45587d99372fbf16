// Which parts of a view are dropped, built and merged next. Each subtask does one of those.
#pragma once

#include <span>
#include <vector>

#include "cluster/view_parts.h"
#include "tasks/task_type.h"

namespace gamay {

struct PartPlanning {
  std::vector<FactSegment> facts;  // Those that parts should cover.
  std::span<const ViewPart> parts;
  std::vector<const ViewPart*> outdated;  // By upserts.
  bool is_aggregated = false;
  bool follows_upserts = false;
};

TaskPlan planParts(const PartPlanning& planning);

// Of a subtask that builds a part: each FactSegment::identity. Empty for any other.
std::vector<uint64_t> factsToCover(const SubtaskPlan& plan);
bool mergesParts(const SubtaskPlan& plan);

}  // namespace gamay
