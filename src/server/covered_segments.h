// The segments of an upsert table that a materialized view stands for. Which of their rows count
// changes with no word in the metadata, so only a server can tell whether the view still does.
#pragma once

#include <span>
#include <vector>

#include "server/served_table.h"

namespace gamay {

// Takes them out of `rows`. kConflict unless each is there, and as it was when the view was built.
Status leaveOutCovered(std::span<const LiveSegmentRows> covered, PinnedRows& rows);

// As ServerService::findLiveRows().
Result<std::vector<LiveSegmentRows>> findLiveRowsIn(const TableState& table,
                                                    const ServedTable& served,
                                                    const LiveRowsRequest& request);

}  // namespace gamay
