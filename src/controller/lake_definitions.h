// The rules for changing external tables, catalogs and their indexes.
#pragma once

#include "cluster/definition_service.h"
#include "controller/cluster_editor.h"

namespace gamay {

// Adds its writes to the transaction, or throws the reason why the change may not be made.
void applyLakeChange(const ClusterState& state, Transaction& transaction, const LakeChange& change);

}  // namespace gamay
