// What may not be done to the segments of an upsert or dedup table. A segment there is judged
// against those before it, and is all that keeps the rows that it replaced from counting again.
#pragma once

#include <string>
#include <vector>

#include "cluster/cluster_state.h"

namespace gamay {

// Throws a Failure unless the table can be given a segment that its stream did not make just now.
void checkTakesSegments(const TableDefinition& table);

// Those of `segments` that can be deleted, in an order in which that can be cut short. In an upsert
// table, they are those that leave no earlier row of their partition behind.
std::vector<const SegmentState*> deletableAmong(const TableState& table,
                                                std::vector<const SegmentState*> segments);
// The same for all of `names`, which the table must have. Throws a Failure if one cannot be.
std::vector<std::string> orderForDeletion(const TableState& table, std::vector<std::string> names);

}  // namespace gamay
