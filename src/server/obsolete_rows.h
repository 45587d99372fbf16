// Tells compaction which rows of an upsert partition it may drop. A server has all the partition's
// files, of which a minion then needs only the one that it rewrites.
#pragma once

#include "cluster/rpc.h"
#include "server/served_table.h"

namespace gamay {

Result<std::vector<ObsoleteRows>> findObsoleteRowsIn(const TableState& table,
                                                     const ServedTable& served,
                                                     const ObsoleteRowsRequest& request);

}  // namespace gamay
