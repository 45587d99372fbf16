// What the planner needs to know about tables. The cluster's metadata implements it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/column_id.h"
#include "common/value.h"
#include "planner/query_options.h"

namespace gamay {

struct CatalogColumn {
  ColumnId id{};
  std::string name;  // As the schema spells it.
  Type type;
  Value default_value;  // What a null is stored as. Of the element's type, and not null itself.
  // Whether the table's settings expose this column's nulls. If not, Pinot's dialects see only the
  // default value. The standard dialect always sees nulls.
  bool exposes_nulls = false;
  std::string text_options;     // Those that its text index sets for TEXT_MATCH.
  bool is_hidden = false;       // It belongs to a timestamp index, and * leaves it out.
  std::string vector_settings;  // Those of its vector index.
};

struct AssociatedColumn;
struct Batch;
struct LogicalTableParts;
class TableViews;

struct CatalogTable {
  // Becomes ScanNode::table. It keeps an _OFFLINE or _REALTIME suffix if the query gave one.
  std::string name;
  std::vector<CatalogColumn> columns;  // In the schema's order, and then the hidden ones.

  // These two are set only for a dimension table. The version changes whenever its content does.
  std::vector<std::string> lookup_key;
  int64_t lookup_version = 0;

  // Set only for a logical table. A scan of it becomes a union of scans, straight after binding.
  std::shared_ptr<const LogicalTableParts> parts;

  // Set only for a system table, which is made for one query. A scan of it becomes these constants.
  std::shared_ptr<const Batch> rows;

  // Whether its star-trees hold sets of distinct values, which serve only a call left as written.
  bool stores_sets = false;

  // Each is null if there are none. `views` are the materialized ones of which it is the fact
  // table.
  std::shared_ptr<const TableViews> views;
  std::shared_ptr<const std::vector<AssociatedColumn>> associated_columns;
};

// What a materialized view has besides its query.
struct Materialization {
  uint64_t id = 0;          // Drawn at random, so a view inherits nothing from one of its name.
  std::string fact_table;   // The one whose segments it follows.
  std::string config_json;  // Settings for the table that stores it.
  bool is_advised = false;  // The advisor made it, and may drop it.

  friend bool operator==(const Materialization&, const Materialization&) = default;
};

struct CatalogView {
  std::string name;
  std::string sql;                        // A query.
  Dialect dialect = Dialect::kStandard;   // The one that it was written in.
  std::vector<std::string> column_names;  // If empty, the query's own.
  std::optional<Materialization> materialization;

  friend bool operator==(const CatalogView&, const CatalogView&) = default;
};

// Where the tables of one query lie.
struct TableLayout {
  struct Table {
    bool is_on_every_worker = false;  // Whole, so a scan of it may be Spread::kWhole.
    // If not empty, a scan may be Spread::kByPartition: equal values of this column then meet on
    // one worker, across all the tables that give the same `partitioning`.
    std::string partition_column;
    std::string partitioning;
  };

  // 1 if some server can read all of every table.
  uint32_t worker_count = 1;
  std::vector<Table> tables;  // In the order asked for. Those past its end have the defaults.
};

class ObservedRows;
struct TableStatistics;

// Safe to call from any thread.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // `name` may be in any case, and may end in _OFFLINE or _REALTIME. nullptr if there is none.
  virtual std::shared_ptr<const CatalogTable> findTable(std::string_view name) const = 0;

  // Without suffixes. Only asked for to suggest a name.
  virtual std::vector<std::string> tableNames() const = 0;

  virtual std::optional<CatalogView> findView(std::string_view /*name*/) const { return {}; }

  // These take CatalogTable::name. A plain query of one table asks for neither.
  virtual std::shared_ptr<const TableStatistics> statisticsOf(std::string_view /*table*/) const {
    return nullptr;
  }
  virtual TableLayout layoutOf(std::span<const std::string> /*tables*/) const { return {}; }
  // What earlier queries' joins have given. May be null.
  virtual const ObservedRows* observedRows() const { return nullptr; }
};

}  // namespace gamay
