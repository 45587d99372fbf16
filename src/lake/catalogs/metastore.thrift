// As much of the Hive metastore's protocol as reading tables takes. Only the numbers and the names
// of the calls travel.
namespace cpp gamay.metastore

struct HiveColumn {
  1: string name
  2: string type
}

struct HiveCodec {
  3: map<string, string> parameters
}

struct HiveStorage {
  1: list<HiveColumn> columns
  2: string location
  3: string input_format
  7: HiveCodec codec
}

struct HiveTable {
  7: HiveStorage storage
  8: list<HiveColumn> partition_keys
  9: map<string, string> parameters
  12: string kind
}

struct HivePartition {
  1: list<string> values
  6: HiveStorage storage
}

struct TableQuestion {
  1: string database
  2: string table
}

struct TableAnswer {
  1: HiveTable table
}

exception HiveError {
  1: string message
}

exception HiveAbsence {
  1: string message
}

service Metastore {
  list<string> get_all_databases() throws (1: HiveError error)
  list<string> get_all_tables(1: string database) throws (1: HiveError error)
  TableAnswer get_table_req(1: TableQuestion question)
      throws (1: HiveError error, 2: HiveAbsence absence)
  list<HivePartition> get_partitions(1: string database, 2: string table, 3: i16 count_max)
      throws (1: HiveAbsence absence, 2: HiveError error)
}
