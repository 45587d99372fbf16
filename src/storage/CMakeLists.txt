gamay_library(storage
  PUBLIC gamay_common
  PRIVATE absl::strings Arrow::arrow_shared aws::sdk PkgConfig::xxhash RocksDB::rocksdb-shared
  TEST_LINKS RocksDB::rocksdb-shared)
