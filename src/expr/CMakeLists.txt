gamay_library(expr
  PUBLIC gamay_common
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::strings absl::time hwy::hwy PkgConfig::xxhash re2::re2
          utf8proc::utf8proc absl::city absl::crc32c OpenSSL::Crypto ZLIB::ZLIB h3::h3
  TEST_LINKS absl::time re2::re2)

# Only one file sees simdjson.
target_link_libraries(gamay_expr PRIVATE $<LINK_ONLY:simdjson::simdjson>)
set_source_files_properties(json/json_document.cpp PROPERTIES
  COMPILE_DEFINITIONS $<TARGET_PROPERTY:simdjson::simdjson,INTERFACE_COMPILE_DEFINITIONS>)

# Boost.Geometry is slow to compile, and slower still with full inlining.
set_source_files_properties(geo/topology.cpp PROPERTIES
  COMPILE_OPTIONS -fno-inline-functions SKIP_PRECOMPILE_HEADERS ON)
