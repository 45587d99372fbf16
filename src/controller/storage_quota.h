// A table's quota.storage, which bounds the files that uploads and loads may give it.
#pragma once

#include <set>
#include <span>
#include <string>

#include "cluster/cluster_state.h"

namespace gamay {

// Throws a Failure if the table would grow, and end past its quota, when `added` had joined it and
// `replaced` had left. With a `swap`, it counts the table as it would be once that completes.
void requireStorageQuota(const TableState& table, std::span<const SegmentRecord> added,
                         std::set<std::string> replaced, const std::string& swap = "");

}  // namespace gamay
