// The rules for changing views and logical tables. Those that take a transaction add their writes
// to it. All throw the reason why a change may not be made.
#pragma once

#include <string_view>

#include "cluster/definition_service.h"
#include "cluster/view_record.h"
#include "controller/controller_context.h"

namespace gamay {

// For anything but a physical table: it must be a valid name, and taken by nothing.
void requireFreeName(const ClusterState& state, std::string_view name);
// kAlreadyExists if SQL would take `name` for a view, a logical table or a lake's.
void requireNoViewNamed(const ClusterState& state, std::string_view name);
// kConflict if a logical table reads this table, or has this schema.
void requireNoLogicalTableReads(const ClusterState& state, std::string_view name_with_type);
void requireNoLogicalTableHas(const ClusterState& state, std::string_view schema);

// kNotFound if there is none.
const LogicalTableState& requireLogicalTable(const ClusterState& state, std::string_view name);

void addLogicalTable(const ClusterState& state, Transaction& transaction,
                     const LogicalTableConfig& config);
void replaceLogicalTable(const ClusterState& state, Transaction& transaction,
                         const LogicalTableConfig& config);
void dropLogicalTable(const ClusterState& state, Transaction& transaction, std::string_view name);

void applyViewChange(const ClusterState& state, Transaction& transaction, const ViewChange& change);

}  // namespace gamay
