# Generated code has a library of its own, to keep it from our warnings and out of our headers.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB idl CONFIGURE_DEPENDS wire/*.thrift)
foreach(file IN LISTS idl)
  cmake_path(GET file STEM stem)
  add_custom_command(
    OUTPUT ${generated}/${stem}_types.cpp ${generated}/${stem}_types.h
    COMMAND ${THRIFT_COMPILER} --gen cpp:no_default_operators -out ${generated} ${file}
    DEPENDS ${idl}
    COMMENT "Generating the Thrift types of ${stem}")
  list(APPEND generated_sources ${generated}/${stem}_types.cpp)
endforeach()
add_library(gamay_thrift_types STATIC ${generated_sources})
target_include_directories(gamay_thrift_types SYSTEM PUBLIC ${generated})
target_compile_options(gamay_thrift_types PRIVATE -w -O1)
target_link_libraries(gamay_thrift_types PUBLIC thrift::thrift)

gamay_library(cluster
  PUBLIC gamay_common gamay_exec gamay_ingest gamay_lake gamay_net gamay_planner gamay_storage
         gamay_table
  PRIVATE absl::strings gamay_thrift_types RocksDB::rocksdb-shared
  TEST_LINKS Arrow::arrow_shared gamay_thrift_types)

target_link_libraries(gamay_cluster PRIVATE zookeeper::client)
set_source_files_properties(zookeeper/connection.cpp
  PROPERTIES COMPILE_OPTIONS "-isystem;${ZOOKEEPER_CLIENT}/include")
