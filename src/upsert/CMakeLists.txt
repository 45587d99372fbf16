gamay_library(upsert
  PUBLIC gamay_segment roaring::roaring
  PRIVATE absl::flat_hash_set RocksDB::rocksdb-shared
  TEST_LINKS absl::strings nlohmann_json::nlohmann_json)
