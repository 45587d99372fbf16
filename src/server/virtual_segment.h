// Adds $docId, $segmentName, $hostName and $partitionId to the segments of a query that reads one.
#pragma once

#include <memory>

#include "cluster/cluster_state.h"
#include "server/served_table.h"

namespace gamay {

struct PlanNode;

bool readsVirtualColumns(const PlanNode& node);

void addVirtualColumns(PinnedRows& rows, const std::shared_ptr<const TableDefinition>& table);

}  // namespace gamay
