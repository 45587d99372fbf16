// Asks a table's servers what its sealed segments hold.
#pragma once

#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "cluster/member.h"

namespace gamay {

// Each visible segment once. Throws a Failure if a server that has some does not answer.
std::vector<SegmentInfo> surveySegments(ClusterMember& member, const TableState& table);

// Under Pinot's names. An index's settings count with it.
std::string indexNameOf(const SectionSize& section);

}  // namespace gamay
