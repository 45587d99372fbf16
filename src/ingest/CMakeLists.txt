gamay_library(ingest
  PUBLIC gamay_common gamay_net gamay_planner gamay_segment gamay_storage gamay_table
  PRIVATE absl::cleanup absl::crc32c absl::flat_hash_map absl::strings Arrow::arrow_shared
          CURL::libcurl hwy::hwy Iconv::Iconv ${ORC_LIBRARY} nlohmann_json::nlohmann_json Parquet::parquet_shared
          PkgConfig::rdkafka protobuf::libprotobuf re2::re2 RocksDB::rocksdb-shared
          simdjson::simdjson yaml-cpp::yaml-cpp ZLIB::ZLIB
  TEST_LINKS Arrow::arrow_shared hwy::hwy Parquet::parquet_shared PkgConfig::rdkafka)
