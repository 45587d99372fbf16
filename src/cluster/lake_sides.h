// The side files of a lake table are the segments of a hidden table, which stay in the deep store.
// Each is named after all that it was made from, so one that is found is current.
#pragma once

#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "lake/lake_read.h"

namespace gamay {

// Without its type.
std::string sideStorageNameOf(TableId lake_table);
bool isSideStorageName(std::string_view name);
// nullptr if there is none yet.
const TableState* findSideStorage(const ClusterState& state, const TableDefinition& lake_table);

// An index, or an associated column.
struct SideSpec {
  std::string name;
  std::string column_name;
  SideKind kind = SideKind::kBitmap;
  ColumnId column{};
  uint64_t fingerprint = 0;

  std::string segmentNameFor(const LakeFile& file) const;
  // nullptr if it is not built.
  const SegmentFile* findFor(const LakeFile& file, const TableState& storage) const;

  friend bool operator==(const SideSpec&, const SideSpec&) = default;
};

// Those that can be made of the table as it is. `state` has the lake tables.
std::vector<SideSpec> sidesOf(const ClusterState& state, const TableDefinition& lake_table);

}  // namespace gamay
