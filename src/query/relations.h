// The tables and views that a user may know of, for everything that lists or describes them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "common/user.h"
#include "planner/catalog.h"

namespace gamay {

// It points into the state that it was listed from.
struct ListedRelation {
  enum class Kind : uint8_t { kTable, kLogicalTable, kView, kExternalTable };

  std::string name;
  Kind kind = Kind::kTable;
  const Schema* schema = nullptr;         // But for a view.
  std::vector<const TableState*> halves;  // Of a table.
  const CatalogView* view = nullptr;

  // OFFLINE, REALTIME, HYBRID, LOGICAL, EXTERNAL, VIEW or MATERIALIZED VIEW.
  std::string_view typeName() const;
};

struct ListedColumn {
  std::string name;
  Type type;
  const Field* field = nullptr;  // But for a view's.

  // DIMENSION, METRIC or DATETIME.
  std::optional<std::string_view> roleName() const;
};

// Of the segments that queries read.
struct TableTotals {
  uint64_t segment_count = 0;
  uint64_t sealed_row_count = 0;
  uint64_t size_bytes = 0;  // Of one copy.
};
TableTotals totalsOf(const TableState& table);

// As the option `dialect` takes it.
std::string_view dialectName(Dialect dialect);

// By name.
std::vector<ListedRelation> listRelations(const ClusterState& state, const User& user);
std::set<std::string> listDatabases(const ClusterState& state, const User& user);

// A view is planned for them, and that fails if what it reads has gone.
Result<std::vector<ListedColumn>> columnsOf(const ListedRelation& relation, const Catalog& catalog);

}  // namespace gamay
