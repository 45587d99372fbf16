// Asks the servers of an upsert table which rows of its durable segments count.
#pragma once

#include <map>
#include <string>

#include "cluster/cluster_state.h"
#include "cluster/rpc.h"

namespace gamay {

class ClusterMember;

// Of any replica of the segment's partition. With `lists_rows`, the segment's own entry has them.
Result<std::vector<LiveSegmentRows>> askForLiveRows(const ClusterMember& member,
                                                    const TableState& table,
                                                    const SegmentRecord& segment, bool lists_rows);

// Each LiveSegmentRows::rows_checksum, by segment. It leaves out the partitions that cannot be
// asked.
std::map<std::string, uint64_t> surveyLiveRows(const ClusterMember& member,
                                               const TableState& table);

}  // namespace gamay
