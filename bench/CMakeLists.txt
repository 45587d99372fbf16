add_executable(gamay_seed_segments EXCLUDE_FROM_ALL seed_segments.cpp)
target_link_libraries(gamay_seed_segments PRIVATE gamay_cluster gamay_segment absl::strings)
target_precompile_headers(gamay_seed_segments REUSE_FROM gamay_pch)
# Built with the tests, one of which runs the benchmark at a small size.
add_dependencies(unit_tests gamay_seed_segments)

add_executable(gamay_index_costs EXCLUDE_FROM_ALL index_costs.cpp)
target_include_directories(gamay_index_costs PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(gamay_index_costs PRIVATE gamay_test_support gamay_exec)
target_precompile_headers(gamay_index_costs REUSE_FROM gamay_pch)
add_dependencies(unit_tests gamay_index_costs)

add_executable(gamay_planning EXCLUDE_FROM_ALL planning.cpp)
target_link_libraries(gamay_planning PRIVATE gamay_planner absl::strings)
target_precompile_headers(gamay_planning REUSE_FROM gamay_pch)
add_dependencies(unit_tests gamay_planning)

add_executable(gamay_load_generator EXCLUDE_FROM_ALL load_generator.cpp)
target_link_libraries(gamay_load_generator PRIVATE gamay_net CLI11::CLI11)
target_precompile_headers(gamay_load_generator REUSE_FROM gamay_pch)
add_dependencies(unit_tests gamay_load_generator)

add_executable(gamay_stream_driver EXCLUDE_FROM_ALL stream_driver.cpp)
target_link_libraries(gamay_stream_driver PRIVATE gamay_ingest absl::strings PkgConfig::rdkafka)
target_precompile_headers(gamay_stream_driver REUSE_FROM gamay_pch)
add_dependencies(unit_tests gamay_stream_driver)

# Off unless asked for, since Google Benchmark comes with the benchmarks' large environment.
if(GAMAY_KERNEL_BENCHMARK)
  execute_process(
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/env --file ${CMAKE_CURRENT_SOURCE_DIR}/environment.yml --prefix
    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(benchmark_DIR ${prefix}/lib/cmake/benchmark)
  find_package(benchmark CONFIG REQUIRED)
  # Not gamay_ingest, some of whose libraries both environments have.
  add_executable(gamay_kernels EXCLUDE_FROM_ALL
                 kernels.cpp ${PROJECT_SOURCE_DIR}/src/ingest/files/csv_marks.cpp)
  target_link_libraries(gamay_kernels PRIVATE gamay_common benchmark::benchmark hwy::hwy)
  target_precompile_headers(gamay_kernels REUSE_FROM gamay_pch)
endif()
