// Asks a real-time table's servers how its stream is doing.
#pragma once

#include <map>
#include <string>

#include "cluster/member.h"

namespace gamay {

struct TableState;
struct ClusterState;

struct StreamSurvey {
  // Of each server that is assigned a partition or, if none is live, that would look for them.
  std::map<InstanceId, Result<StreamStatus>> replies;

  // The consumers of all that answered, and the extent from any that has it.
  StreamStatus merged() const;
};

// Asks all at once, and gives up after a few seconds on one that is frozen.
StreamSurvey surveyStream(ClusterMember& member, const ClusterState& state,
                          const TableState& table);

}  // namespace gamay
