// Shows a snapshot of a lake table as an offline table with a segment for each data file. So
// routing, views and tasks take it as they take any other.
#pragma once

#include "cluster/lake_record.h"
#include "cluster/lake_sides.h"

namespace gamay {

// What does not change from one call to the next stays the same object. For one thread at a time.
class LakeOverlay {
 public:
  // `name` is the table's, in lower case. Throws a Failure.
  void addTo(ClusterState& state, const LakeSourceState& source, const std::string& name,
             const std::shared_ptr<const LakeSnapshot>& snapshot);
  // Once `state` has all the lake tables, since some side files depend on others.
  void addSidesTo(ClusterState& state);

 private:
  std::shared_ptr<const LakeSnapshot> snapshot_;
  std::vector<InstanceId> servers_;
  std::shared_ptr<const TableState> plain_;

  std::vector<SideSpec> sides_;
  std::shared_ptr<const TableState> storage_;
  std::shared_ptr<const TableState> with_sides_;
};

TableId lakeTableIdOf(const LakeRecord& source, std::string_view name);

}  // namespace gamay
