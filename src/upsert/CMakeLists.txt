gamay_library(upsert
  PUBLIC gamay_segment roaring::roaring
  PRIVATE absl::flat_hash_set RocksDB::rocksdb-shared)
