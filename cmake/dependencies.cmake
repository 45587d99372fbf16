# The libraries of environment.yml, with the targets that they provide.
find_package(absl CONFIG REQUIRED)           # absl::strings, absl::time, ...
find_package(Arrow CONFIG REQUIRED)          # Arrow::arrow_shared
find_package(CLI11 CONFIG REQUIRED)          # CLI11::CLI11
find_package(CURL REQUIRED)                  # CURL::libcurl, which Arrow and librdkafka bring
find_package(fmt CONFIG REQUIRED)            # fmt::fmt
find_package(GTest CONFIG REQUIRED)          # GTest::gmock, GTest::gtest_main
find_package(h3 CONFIG REQUIRED)             # h3::h3
find_package(hwy CONFIG REQUIRED)            # hwy::hwy
find_package(Iconv REQUIRED)                 # Iconv::Iconv
find_package(nlohmann_json CONFIG REQUIRED)  # nlohmann_json::nlohmann_json
find_package(OpenSSL REQUIRED)               # OpenSSL::SSL, OpenSSL::Crypto
find_package(Parquet CONFIG REQUIRED)        # Parquet::parquet_shared
find_package(Protobuf CONFIG REQUIRED)       # protobuf::libprotobuf
find_package(re2 CONFIG REQUIRED)            # re2::re2
find_package(roaring CONFIG REQUIRED)        # roaring::roaring
find_package(RocksDB CONFIG REQUIRED)        # RocksDB::rocksdb-shared
find_package(simdjson CONFIG REQUIRED)       # simdjson::simdjson
find_package(spdlog CONFIG REQUIRED)         # spdlog::spdlog
find_package(Threads REQUIRED)               # Threads::Threads
find_package(Thrift CONFIG REQUIRED)         # thrift::thrift
find_package(utf8proc CONFIG REQUIRED)       # utf8proc::utf8proc
find_package(yaml-cpp CONFIG REQUIRED)       # yaml-cpp::yaml-cpp
find_package(ZLIB REQUIRED)                  # ZLIB::ZLIB
find_package(zstd CONFIG REQUIRED)           # zstd::libzstd

# libcurl, libedit, libiconv, ORC and the AWS SDK are not named in environment.yml. They come with Arrow.

# The package names a libm that exists only where it was built.
set_target_properties(h3::h3 PROPERTIES INTERFACE_LINK_LIBRARIES m)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)   # PkgConfig::libedit
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)        # PkgConfig::lz4
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka)   # PkgConfig::rdkafka
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)  # PkgConfig::xxhash

# Asio and Beast are header-only, and the compiler already searches the environment's headers.

# Its package asks for libraries that only its own build needed.
find_library(ORC_LIBRARY orc REQUIRED)

find_program(THRIFT_COMPILER thrift REQUIRED)

# ZooKeeper's C client is not in conda-forge. Some builds of it use OpenSSL and Cyrus SASL.
execute_process(
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/zookeeper-client
  OUTPUT_VARIABLE ZOOKEEPER_CLIENT
  OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
find_library(SASL_LIBRARY sasl2 REQUIRED)
add_library(zookeeper::client STATIC IMPORTED)
set_target_properties(zookeeper::client PROPERTIES
  IMPORTED_LOCATION ${ZOOKEEPER_CLIENT}/libzookeeper_mt.a
  INTERFACE_LINK_LIBRARIES "OpenSSL::SSL;${SASL_LIBRARY}")

# The AWS SDK comes with Arrow, which cannot ask for encryption or choose where roles are assumed.
add_library(aws::sdk INTERFACE IMPORTED)
foreach(part IN ITEMS cpp-sdk-s3 cpp-sdk-sts cpp-sdk-core crt-cpp)
  find_library(AWS_${part}_LIBRARY aws-${part} REQUIRED)
  target_link_libraries(aws::sdk INTERFACE ${AWS_${part}_LIBRARY})
endforeach()
