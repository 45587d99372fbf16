// The stored and wire forms of cluster/view_record.h and cluster/definition_service.h, under the rules of
// records.thrift.
namespace cpp gamay.wire

struct Materialization {
  1: i64 id
  2: string fact_table
  3: string config_json
  4: bool is_advised
}

struct CatalogView {
  1: string name
  2: string sql
  3: i8 dialect
  4: list<string> column_names
  5: optional Materialization materialization
}

struct ViewRecord {
  1: CatalogView view
}

struct LogicalTableRecord {
  1: string config_json
}

struct ViewChange {
  1: CatalogView view
  2: bool drops
  3: bool replaces
  4: bool is_optional
  5: i64 refresh_id
}

struct ChangeReply {
  1: bool is_changed
  2: list<string> warnings
  3: bool is_pending
}

struct TableChange {
  1: string name
  2: string bundle_json
  3: bool is_optional
}
