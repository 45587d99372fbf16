set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(idl ${CMAKE_CURRENT_SOURCE_DIR}/catalogs/metastore.thrift)
set(generated_sources ${generated}/metastore_types.cpp ${generated}/Metastore.cpp)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated_sources} ${generated}/metastore_types.h ${generated}/Metastore.h
  COMMAND ${THRIFT_COMPILER} --gen cpp:no_default_operators,no_skeleton -out ${generated} ${idl}
  DEPENDS ${idl}
  COMMENT "Generating the client of the Hive metastore")
add_library(gamay_metastore_client STATIC ${generated_sources})
target_include_directories(gamay_metastore_client SYSTEM PUBLIC ${generated})
target_compile_options(gamay_metastore_client PRIVATE -w -O1)
target_link_libraries(gamay_metastore_client PUBLIC thrift::thrift)

gamay_library(lake
  PUBLIC gamay_ingest
  PRIVATE absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::strings Arrow::arrow_shared
          gamay_metastore_client nlohmann_json::nlohmann_json ${ORC_LIBRARY}
          Parquet::parquet_shared simdjson::simdjson)
