// The rules by which a job's segments join a table, so that each file's rows are there once.
//
//   The file is           Its segments
//   new                   are added
//   in the table          replace those that it has, unless it now holds another span of time
//   merged, purged        are skipped; or, if it has changed and was merged, are refused
//   or expired
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"

namespace gamay {

struct LoadPlan {
  std::vector<SegmentRecord> added;
  std::vector<SegmentRecord> refreshed;  // Each gives its file to the segment of the same name.
  std::set<std::string> replaced;        // These go.
  size_t skipped_count = 0;              // Of files.
  std::vector<std::string> warnings;
};

// Each of `staged` has a name, a file and perhaps a source. Throws a Failure that names the file
// unless they can all be taken.
LoadPlan planLoad(const ClusterState& state, const TableState& table,
                  std::vector<SegmentRecord> staged);
// Throws kUnavailable if a segment that the plan replaces has been purged since it was made.
void requireNoPurgeSince(const TableState& planned, const TableState& table, const LoadPlan& plan);

}  // namespace gamay
