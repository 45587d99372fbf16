// A table's associated columns, as they stand with its dimensions in one state of the cluster.
#pragma once

#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "table/association_config.h"

namespace gamay {

// It points into the state.
struct Association {
  AssociationConfig config;
  const TableState* dimension = nullptr;
  const Field* column = nullptr;
  std::vector<std::pair<const Field*, const Field*>>
      keys;  // The fact table's, and the dimension's.
  // Differs for each version of the dimension, so a query never reads values of another.
  std::string stored_name;
};

// kInvalidArgument unless the dimension is an offline table, and both have fitting columns.
Result<Association> resolveAssociation(const ClusterState& state, const Schema& schema,
                                       uint64_t derivations, AssociationConfig config);
// Those of `configs` that resolve.
std::vector<Association> resolveAssociations(const ClusterState& state,
                                             const TableDefinition& table,
                                             std::span<const AssociationConfig> configs);

// Whether servers have the very files that the table's records name. While a segment is being
// replaced, what is computed from the records may differ from what a scan reads.
bool isServedAsRecorded(const TableState& table);

}  // namespace gamay
